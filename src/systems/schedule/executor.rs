//! Running the systems of one segment, inline or on the pool.
//!
//! Invariant: a system starts only after every system that has an edge to it has finished, and
//! the segment's edges join every two systems whose access collides. A chain runs whole in the task of its
//! first member, so it must lie in one segment, and each later member must wait for the one before it.
#![allow(unsafe_code)]

use std::{
    sync::atomic::{
        AtomicBool, AtomicUsize,
        Ordering::{AcqRel, Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    fusing,
    graph::{Costs, Segment},
    node::{Ending, Node, Timing},
};
use crate::{
    World,
    types::meter::{self, Stopwatch},
    world::WorldCell,
};

/// A segment whose systems average more than this is timed on every run. For a cheaper one, reading
/// the clock around each system would be a large share of its cost.
const WORTH_TIMING: Duration = Duration::from_micros(2);
const MOST_UNTIMED_RUNS: u32 = 256;

#[derive(Clone, Copy)]
pub(super) struct RunOptions {
    pub may_use_pool: bool,
    pub profiling: bool,
}

/// Returns the first tick of a segment. Each of its systems has the tick of its position, and
/// commands come after them all.
#[inline]
pub(super) fn take_ticks(world: &mut World, systems: usize) -> u64 {
    let first = world.storage.tick() + 1;
    world.storage.advance_tick(systems as u64 + 1);
    first
}

impl Segment {
    /// Runs `nodes`, which are this segment's. Each node keeps its own error or panic and its
    /// commands, for the sync point that follows.
    ///
    /// # Safety
    /// The nodes are bound to this world in its present epoch, and the edges were built from
    /// their access to it.
    pub unsafe fn run(
        &mut self,
        nodes: &mut [Node],
        world: &mut World,
        options: RunOptions,
    ) -> Ending {
        #[cfg(feature = "lab")]
        if options.may_use_pool
            && !self.has_pinned
            && !nodes[0].is_exclusive()
            && super::probe::wants_pool_thread()
        {
            // SAFETY: passed on to the caller.
            return rayon_core::scope(|_| unsafe { self.run(nodes, world, options) });
        }
        let first_tick = take_ticks(world, nodes.len());
        let least_timing = if options.profiling { Timing::ForProfile } else { Timing::Off };
        if let [node] = nodes
            && node.is_exclusive()
        {
            // SAFETY: passed on to the caller.
            return Node::guard(nodes, |node, _| unsafe {
                node.run_exclusive(world, first_tick, least_timing)
            });
        }
        // A profile of an outer schedule would not see what this one handed to other threads.
        let is_unseen = || !options.profiling && meter::is_on();
        if !options.may_use_pool
            || nodes.len() < 2
            || rayon_core::current_num_threads() < 2
            || is_unseen()
        {
            // SAFETY: passed on to the caller.
            return unsafe {
                run_inline((nodes, self.has_chains), world, first_tick, least_timing)
            };
        }

        let inline_below = world.options.inline_below;
        let timing = if options.profiling { Timing::ForProfile } else { Timing::ForCost };
        self.costs.resting_runs = self.costs.resting_runs.saturating_sub(1);
        let mut pool_time = None;
        // SAFETY: passed on to the caller.
        let ending = unsafe {
            if self.costs.resting_runs == 0
                && self.costs.gain.is_none_or(|gain| gain >= inline_below)
            {
                let waiting = Stopwatch::pause();
                let ending = Dispatch::new(self, nodes, world, first_tick, timing).run();
                pool_time = Some(waiting.elapsed());
                ending
            } else if self.costs.untimed_runs == 0 || options.profiling {
                run_inline((nodes, self.has_chains), world, first_tick, timing)
            } else {
                let start = Instant::now();
                let ending = run_inline((nodes, self.has_chains), world, first_tick, Timing::Off);
                let surprising = start.elapsed() > self.costs.expected + inline_below;
                self.costs.untimed_runs = if surprising { 0 } else { self.costs.untimed_runs - 1 };
                return ending;
            }
        };
        self.review_costs(nodes, inline_below);
        if let Some(time) = pool_time.filter(|_| !inline_below.is_zero()) {
            self.costs.review_pool_run(time, inline_below);
        }
        ending
    }

    /// Estimates the time that the pool would save: the cost of all the systems, less that of the
    /// longest chain of systems that wait for each other. Those too cheap to hand over count as
    /// free.
    fn review_costs(&mut self, nodes: &[Node], inline_below: Duration) {
        let costs = &mut self.costs;
        costs.starts.clear();
        costs.starts.resize(nodes.len(), Duration::ZERO);
        let (mut shareable, mut longest) = (Duration::ZERO, Duration::ZERO);
        for (index, node) in nodes.iter().enumerate() {
            let cost = node.cost.filter(|_| !is_cheap(node, inline_below)).unwrap_or_default();
            let end = costs.starts[index] + cost;
            shareable += cost;
            longest = longest.max(end);
            for &follower in &self.followers[index] {
                costs.starts[follower] = costs.starts[follower].max(end);
            }
        }
        costs.gain = Some(shareable - longest);
        costs.expected = nodes.iter().filter_map(|node| node.cost).sum();
        let worth_timing = costs.expected > WORTH_TIMING * nodes.len() as u32;
        costs.untimed_runs = if worth_timing { 0 } else { MOST_UNTIMED_RUNS };
    }
}

impl Costs {
    /// On some machines, waking a sleeping core costs more than the estimated gain. After several
    /// runs on the pool that saved nothing, the segment runs inline for a while, and each further
    /// such run doubles that while.
    ///
    /// A long segment is exempt. Waking costs it little, and its systems' own parallel loops were
    /// more likely keeping the other threads busy.
    fn review_pool_run(&mut self, time: Duration, inline_below: Duration) {
        const PATIENCE: u32 = 4;
        let is_poor = time.saturating_add(inline_below) > self.expected && time / 20 < inline_below;
        self.poor_runs = if is_poor { (self.poor_runs + 1).min(PATIENCE + 6) } else { 0 };
        if self.poor_runs >= PATIENCE {
            self.resting_runs = 1 << self.poor_runs;
        }
    }
}

/// Too cheap to hand to another thread.
fn is_cheap(node: &Node, inline_below: Duration) -> bool {
    node.cost.is_some_and(|cost| cost < inline_below / 16)
}

/// # Safety
/// The nodes are bound to this world in its present epoch.
unsafe fn run_inline(
    (nodes, has_chains): (&mut [Node], bool),
    world: &mut World,
    first_tick: u64,
    timing: Timing,
) -> Ending {
    let world = world.as_cell();
    let tick = |index: usize| first_tick + index as u64;
    // SAFETY: one system runs at a time.
    unsafe {
        match timing {
            _ if has_chains => run_chains_inline(nodes, world, first_tick, timing),
            // Passing a constant compiles this loop without the code that reads the clock.
            Timing::Off => {
                Node::guard(nodes, |node, at| node.run_shared(world, tick(at), Timing::Off))
            }
            _ => Node::guard(nodes, |node, at| node.run_shared(world, tick(at), timing)),
        }
    }
}

/// # Safety
/// As for [`run_inline`].
#[inline(never)]
unsafe fn run_chains_inline(
    nodes: &mut [Node],
    world: WorldCell<'_>,
    mut tick: u64,
    timing: Timing,
) -> Ending {
    let mut worst = Ending::Clean;
    for chain in fusing::chains(nodes) {
        // SAFETY: one chain runs at a time.
        worst = worst.max(unsafe { run_chain(chain, world, tick, timing) });
        tick += chain.len() as u64;
        if worst == Ending::Panicked {
            break;
        }
    }
    worst
}

/// # Safety
/// The nodes are a whole chain, one system or none. They are bound to this world in its present epoch,
/// and nothing else that collides with their access runs meanwhile.
unsafe fn run_chain(nodes: &mut [Node], world: WorldCell<'_>, tick: u64, timing: Timing) -> Ending {
    // SAFETY: passed on to the caller. Binding checked every chain.
    unsafe {
        match nodes.len() {
            0 | 1 => Node::guard(nodes, |node, _| node.run_shared(world, tick, timing)),
            #[cfg(feature = "lab")]
            _ => {
                let account = nodes[0].accounts.chain;
                account.count_run();
                account.charge(|| fusing::run(nodes, world, tick, timing))
            }
            #[cfg(not(feature = "lab"))]
            _ => fusing::run(nodes, world, tick, timing),
        }
    }
}

struct Task<'a> {
    /// Taken out to run, so that no lock is held across user code. A chain's first task has all its
    /// members, and its other tasks have none.
    nodes: Mutex<&'a mut [Node]>,
    /// How many of the systems that it follows have not finished.
    waiting: AtomicUsize,
    cheap: bool,
    is_pinned: bool,
}

/// One run of a segment on the pool.
struct Dispatch<'a> {
    segment: &'a Segment,
    tasks: Vec<Task<'a>>,
    world: WorldCell<'a>,
    first_tick: u64,
    timing: Timing,
    /// The pinned tasks that are ready, for the calling thread to take.
    pinned: Mutex<Vec<usize>>,
    failed: AtomicBool,
    panicked: AtomicBool,
    /// The parent of the systems' tracing spans, on whichever thread they run.
    #[cfg(feature = "tracing")]
    caller: tracing::Span,
}

impl<'a> Dispatch<'a> {
    /// # Safety
    /// As for [`Segment::run`].
    unsafe fn new(
        segment: &'a Segment,
        nodes: &'a mut [Node],
        world: &'a mut World,
        first_tick: u64,
        timing: Timing,
    ) -> Self {
        let task = |(nodes, &waiting): (&'a mut [Node], &usize)| Task {
            cheap: nodes.iter().all(|node| is_cheap(node, world.options.inline_below)),
            is_pinned: segment.has_pinned && nodes.iter().any(|node| node.is_pinned),
            nodes: Mutex::new(nodes),
            waiting: AtomicUsize::new(waiting),
        };
        let by_position = fusing::chains(nodes).flat_map(|chain| {
            let others = std::iter::repeat_with(Default::default).take(chain.len() - 1);
            std::iter::once(chain).chain(others)
        });
        let tasks = by_position.zip(&segment.waits_for).map(task).collect();
        Self {
            segment,
            tasks,
            world: world.as_cell(),
            first_tick,
            timing,
            pinned: Mutex::default(),
            failed: AtomicBool::new(false),
            panicked: AtomicBool::new(false),
            #[cfg(feature = "tracing")]
            caller: tracing::Span::current(),
        }
    }

    fn run(&self) -> Ending {
        let roots = (0..self.tasks.len()).filter(|&index| self.segment.waits_for[index] == 0);
        match self.segment.has_pinned {
            true => self.work_with_pinned(roots.collect()),
            false => rayon_core::scope(|scope| self.work(scope, roots)),
        }
        match (self.panicked.load(Relaxed), self.failed.load(Relaxed)) {
            (true, _) => Ending::Panicked,
            (_, true) => Ending::Failed,
            _ => Ending::Clean,
        }
    }

    /// Runs the pinned systems on this thread, and offers the others to the pool.
    ///
    /// When no pinned system is ready, it waits for all that the pool has in hand. Waiting for less would
    /// take a lock, and this may be a thread that the pool needs.
    fn work_with_pinned(&self, mut ready: Vec<usize>) {
        while !ready.is_empty() {
            rayon_core::in_place_scope(|scope| {
                while !ready.is_empty() {
                    let (pinned, others): (Vec<_>, Vec<_>) =
                        ready.drain(..).partition(|&index| self.tasks[index].is_pinned);
                    if !others.is_empty() {
                        scope.spawn(move |scope| self.work(scope, others.into_iter()));
                    }
                    for index in pinned.into_iter().filter(|&index| self.run_task(index)) {
                        ready.extend(self.release_followers(index));
                    }
                    ready.append(&mut self.pinned.lock());
                }
            });
            ready.append(&mut self.pinned.lock());
        }
    }

    /// For a task that has finished: gives those that waited only for it.
    fn release_followers(&self, index: usize) -> impl Iterator<Item = usize> {
        let followers = self.segment.followers[index].iter().copied();
        followers.filter(|&follower| self.tasks[follower].waiting.fetch_sub(1, AcqRel) == 1)
    }

    /// Runs the cheap systems that become ready and one costly one, and offers the other costly
    /// ones to the pool.
    fn work<'s>(&'s self, scope: &rayon_core::Scope<'s>, ready: impl Iterator<Item = usize>) {
        #[cfg(feature = "tracing")]
        let _in_caller = self.caller.enter();
        let (mut cheap, mut costly) = (Vec::new(), None);
        let take_on = |index: usize, cheap: &mut Vec<usize>, costly: &mut Option<usize>| {
            if self.tasks[index].is_pinned {
                self.pinned.lock().push(index);
            } else if self.tasks[index].cheap {
                cheap.push(index);
            } else if costly.is_none() {
                *costly = Some(index);
            } else {
                scope.spawn(move |scope| self.work(scope, std::iter::once(index)));
            }
        };
        ready.for_each(|index| take_on(index, &mut cheap, &mut costly));
        while let Some(index) = cheap.pop().or_else(|| costly.take())
            && self.run_task(index)
        {
            self.release_followers(index).for_each(|it| take_on(it, &mut cheap, &mut costly));
        }
    }

    /// Returns `false` once any system has panicked.
    fn run_task(&self, index: usize) -> bool {
        let nodes = std::mem::take(&mut *self.tasks[index].nodes.lock());
        if self.panicked.load(Relaxed) {
            return false;
        }
        // SAFETY: every system that collides with these has finished or waits for them.
        let ending =
            unsafe { run_chain(nodes, self.world, self.first_tick + index as u64, self.timing) };
        match ending {
            Ending::Clean => {}
            Ending::Failed => self.failed.store(true, Relaxed),
            Ending::Panicked => self.panicked.store(true, Relaxed),
        }
        ending != Ending::Panicked
    }
}
