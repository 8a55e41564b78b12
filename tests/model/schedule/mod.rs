//! Random schedules. A parallel run must equal the serial one, both must follow the documented
//! order, and no two systems that conflict or are ordered may overlap. So must a run that goes
//! turn by turn, and one that is watched.

pub mod composed;
mod probe;
mod systems;
mod turns;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, LazyLock},
};

use arbitrary::{Arbitrary, Result, Unstructured};
use rayon::{ThreadPool, ThreadPoolBuilder};
use shoal_ecs::{Error, prelude::*};

use self::{
    probe::{Journal, PlannedPanic, Probe, Trace},
    systems::{BODIES, Body, GATES, Gate, Use},
    turns::Watches,
};

pub const MOST_SYSTEMS: usize = 90;
const RUNS: usize = 3;
const STAGES: [&str; 3] = ["default", "second", "third"];

static POOLS: LazyLock<[ThreadPool; 2]> = LazyLock::new(|| {
    [4, 2].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
});

#[derive(Clone)]
pub struct Case {
    pub setup: Setup,
    pub systems: Vec<Spec>,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Setup {
    #[arbitrary(with = |input: &mut Unstructured| input.choose(&[4, 1, 1024]).copied())]
    chunk_rows: usize,
    #[arbitrary(with = |input: &mut Unstructured| input.int_in_range(4..=40))]
    entities: u8,
    two_threads: bool,
    /// Each parallel run is first made once and rolled back, and so are some turns of a run.
    rehearses: bool,
    /// Puts every system in one stretch between sync points.
    one_segment: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeds,
    Fails,
    Panics,
}

#[derive(Clone)]
pub struct Spec {
    body: &'static Body,
    gate: Option<&'static Gate>,
    stage: usize,
    priority: i32,
    /// Of two linked systems the one of lower rank goes first, so there is no cycle.
    rank: u8,
    /// A system that it is ordered against, by `before` or `after`.
    link: Option<u8>,
    lingers: bool,
    outcome: Outcome,
}

impl Arbitrary<'_> for Spec {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        Ok(Self {
            body: input.choose(BODIES)?,
            gate: GATES.get(input.int_in_range(0..=9)?),
            stage: *input.choose(&[0, 0, 0, 0, 1, 2])?,
            priority: *input.choose(&[0, 0, -1, 1])?,
            rank: input.arbitrary()?,
            link: input.arbitrary()?,
            lingers: input.int_in_range(0..=3)? == 3,
            outcome: match input.arbitrary::<u8>()? {
                0..230 => Outcome::Succeeds,
                230..255 => Outcome::Fails,
                255 => Outcome::Panics,
            },
        })
    }
}

impl Spec {
    fn uses(&self) -> impl Iterator<Item = Use> {
        let of_gate = self.gate.map_or(&[][..], |gate| gate.uses);
        self.body.uses.into_iter().flatten().chain(of_gate).copied()
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        self.uses().any(|own| other.uses().any(|theirs| own.conflicts_with(theirs)))
    }
}

/// What the documentation says about a list of systems.
struct Rules {
    systems: Vec<Spec>,
    /// Each `(earlier, later)` that `before` or `after` asks for, by who asks.
    links: Vec<Option<(usize, usize)>>,
    order: Vec<usize>,
    /// How many sync points precede each system.
    segments: Vec<usize>,
}

impl Rules {
    fn new(case: &Case) -> Self {
        let mut systems = case.systems.clone();
        if case.setup.one_segment {
            systems.retain(|spec| spec.body.uses.is_some());
            systems.iter_mut().for_each(|spec| spec.stage = 0);
        }
        let count = systems.len();
        let standing = |number: usize| (systems[number].stage, systems[number].rank, number);
        let link = |own: usize| {
            let other = usize::from(systems[own].link?) % count;
            let pair = if standing(own) < standing(other) { (own, other) } else { (other, own) };
            (own != other).then_some(pair)
        };
        let links: Vec<_> = (0..count).map(link).collect();

        let (mut order, mut placed) = (Vec::new(), vec![false; count]);
        while order.len() < count {
            let mut ready: Vec<_> = placed.iter().map(|placed| !placed).collect();
            links.iter().flatten().for_each(|&(earlier, later)| ready[later] &= placed[earlier]);
            let ready = (0..count).filter(|&number| ready[number]);
            let next =
                ready.min_by_key(|&it| (systems[it].stage, systems[it].priority, it)).unwrap();
            placed[next] = true;
            order.push(next);
        }
        let mut segments = vec![0; count];
        for pair in order.windows(2) {
            let (a, b) = (&systems[pair[0]], &systems[pair[1]]);
            let syncs = a.stage != b.stage || a.body.uses.is_none() || b.body.uses.is_none();
            segments[pair[1]] = segments[pair[0]] + usize::from(syncs);
        }
        Self { systems, links, order, segments }
    }

    /// Tries to swap two systems in every rig, and takes on the new order if that is lawful.
    fn swap(&mut self, rigs: [&mut Rig; 4]) {
        let [one, other, ..] = &self.systems[..] else { return };
        let first = usize::from(one.rank) % (self.order.len() - 1);
        let second = (first + 1 + usize::from(other.rank % 3)).min(self.order.len() - 1);
        let (a, b) = (self.order[first], self.order[second]);
        let is_free = self.segments[a] == self.segments[b] && !self.links.contains(&Some((a, b)));
        let is_tied = second == first + 1 && self.systems[a].priority == self.systems[b].priority;
        for Rig { world, schedule, .. } in rigs {
            let swapped = schedule.swap(world, first, second).is_ok();
            assert!(if swapped { is_free } else { !(is_free && is_tied) }, "swapping {a} and {b}");
            let number = |text| (0..self.systems.len()).find(|&it| name(it) == text).unwrap();
            self.order = schedule.plan(world).unwrap().order().map(number).collect();
            let place = |number| self.order.iter().position(|&it| it == number);
            assert_eq!(place(b) < place(a), swapped);
            assert!(self.links.iter().flatten().all(|&(early, late)| place(early) < place(late)));
        }
    }

    fn check(&self, report: &Report, serial: bool) {
        let ran = |number: &usize| report.traces[*number].saw.is_some();
        let signed: Vec<_> = self.order.iter().copied().filter(ran).collect();
        assert_eq!(report.journal, signed, "the order in which commands applied");
        let failed = signed.iter().filter(|&&it| self.systems[it].outcome == Outcome::Fails);
        assert_eq!(report.failures, failed.map(|&it| name(it)).collect::<Vec<_>>(), "failures");

        for (place, &later) in self.order.iter().enumerate() {
            let Trace { span, saw } = report.traces[later];
            let (start, _) = span.unwrap_or_else(|| panic!("system {later} never ran"));
            if let Some((seen, _)) = saw {
                let synced = signed.iter().filter(|&&it| self.segments[it] < self.segments[later]);
                assert_eq!(seen, synced.count(), "buffers applied before system {later}");
            }
            for &earlier in &self.order[..place] {
                let must_wait = serial
                    || self.segments[earlier] != self.segments[later]
                    || [earlier, later].iter().any(|&it| self.links[it] == Some((earlier, later)))
                    || self.systems[earlier].conflicts_with(&self.systems[later]);
                let finished = report.traces[earlier].span.is_some_and(|(_, end)| end < start);
                assert!(finished || !must_wait, "system {later} did not wait for {earlier}");
            }
        }
    }
}

fn name(number: usize) -> String {
    format!("system {number}")
}

struct Report {
    traces: Vec<Trace>,
    journal: Vec<usize>,
    failures: Vec<String>,
    contents: Vec<String>,
}

struct Rig {
    world: World,
    schedule: Schedule,
    probes: Vec<Arc<Probe>>,
}

impl Rig {
    fn new(setup: Setup, rules: &Rules, parallel: bool) -> Self {
        let (mut schedule, mut probes, clock) = (Schedule::new(), Vec::new(), Arc::default());
        schedule.add_stage(STAGES[1]).add_stage(STAGES[2]);
        for (number, spec) in rules.systems.iter().enumerate() {
            let probe = Arc::new(Probe::new(number, spec, &clock, parallel));
            let mut system = (spec.body.build)(probe.clone()).named(name(number));
            if let Some(gate) = spec.gate {
                system = (gate.attach)(system, probe.clone());
            }
            system = match rules.links[number] {
                Some((earlier, later)) if earlier == number => system.before(name(later)),
                Some((earlier, _)) => system.after(name(earlier)),
                None => system,
            };
            schedule.add(system.in_stage(STAGES[spec.stage]).priority(spec.priority));
            probes.push(probe);
        }
        let world = systems::new_world(setup.chunk_rows, setup.entities);
        Self { world, schedule, probes }
    }

    fn rehearse(&mut self, run: impl FnOnce(&mut Schedule, &mut World) -> Result<(), Error>) {
        let before = self.world.snapshot().unwrap();
        self.run(run);
        self.world.restore(&before).unwrap();
        self.probes.iter().for_each(|probe| _ = probe.take_trace());
    }

    /// `None` if a system panicked as planned.
    fn run(
        &mut self,
        run: impl FnOnce(&mut Schedule, &mut World) -> Result<(), Error>,
    ) -> Option<Report> {
        let outcome = catch_unwind(AssertUnwindSafe(|| run(&mut self.schedule, &mut self.world)));
        self.world.validate().unwrap();
        let failures = match outcome {
            Ok(Ok(())) => Vec::new(),
            Ok(Err(Error::Systems(all))) => all.iter().map(|one| one.system.to_string()).collect(),
            Ok(Err(error)) => panic!("{error}"),
            Err(payload) if payload.is::<PlannedPanic>() => return None,
            Err(payload) => resume_unwind(payload),
        };
        Some(Report {
            traces: self.probes.iter().map(|probe| probe.take_trace()).collect(),
            journal: std::mem::take(&mut self.world.resource_mut::<Journal>().unwrap().0),
            failures,
            contents: systems::contents(&self.world),
        })
    }
}

impl Case {
    /// Panics at the first broken promise.
    pub fn check(&self) {
        static ONE_THREAD: LazyLock<ThreadPool> =
            LazyLock::new(|| ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let mut rules = Rules::new(self);
        let [mut serial, mut parallel, mut in_turns, mut watched] =
            [false, true, false, false].map(|it| Rig::new(self.setup, &rules, it));
        let [of_turns, of_run] = [&mut in_turns.world, &mut watched.world].map(Watches::new);
        let pool = &POOLS[usize::from(self.setup.two_threads)];
        for step in 0..RUNS {
            if step == RUNS - 1 {
                rules.swap([&mut serial, &mut parallel, &mut in_turns, &mut watched]);
            }
            if self.setup.rehearses {
                pool.install(|| parallel.rehearse(Schedule::run));
                // Each system brings two turns, so the run is dropped before it ends the step.
                let some = usize::from(self.setup.entities) % (rules.systems.len() * 2).max(1);
                in_turns.rehearse(|schedule, world| {
                    schedule.turns(world).map(|turns| turns.take(some).for_each(drop))
                });
            }
            let mut changes = vec![Vec::new(); 4];
            let expected = ONE_THREAD.install(|| serial.run(Schedule::run_serial));
            let others = pool.install(|| {
                let by_turns = in_turns.run(|schedule, world| {
                    turns::take_all(schedule, world, (&rules, &of_turns), &mut changes)
                });
                [
                    ("in parallel", parallel.run(Schedule::run)),
                    ("turn by turn", by_turns),
                    ("while watched", watched.run(Schedule::run)),
                ]
            });
            for (way, found) in &others {
                assert_eq!(found.is_none(), expected.is_none(), "whether it panicked {way}");
            }
            let Some(expected) = expected else {
                let [left, by_turns] = [&serial.world, &in_turns.world].map(systems::contents);
                return assert_eq!(by_turns, left, "the world after a panic in a turn");
            };
            rules.check(&expected, true);
            for (way, found) in others {
                let found = found.unwrap();
                rules.check(&found, way != "in parallel");
                for (number, (found, expected)) in
                    found.traces.iter().zip(&expected.traces).enumerate()
                {
                    assert_eq!(found.saw, expected.saw, "what system {number} saw {way}");
                }
                assert_eq!(found.contents, expected.contents, "the world after a run {way}");
            }
            assert!(changes.iter().flatten().all(|change| change.step == step as u64));
            assert_eq!(of_run.take(), changes, "what watches report of a whole run");
        }
        let ticks = [serial, parallel, in_turns, watched].map(|mut rig| rig.world.checkpoint());
        assert_eq!(ticks, [ticks[0]; 4]);
    }
}

impl Arbitrary<'_> for Case {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let mut case = Self { setup: input.arbitrary()?, systems: Vec::new() };
        while !input.is_empty() && case.systems.len() < MOST_SYSTEMS {
            case.systems.push(input.arbitrary()?);
        }
        Ok(case)
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { body, gate, stage, priority, outcome, .. } = self;
        write!(f, "{}, stage {stage}, priority {priority}, {outcome:?}", body.name)?;
        gate.iter().try_for_each(|gate| write!(f, ", if {}", gate.name))
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}", self.setup)?;
        let rules = Rules::new(self);
        for (number, (spec, link)) in rules.systems.iter().zip(rules.links).enumerate() {
            let link = link.map(|(earlier, later)| format!(", {earlier} before {later}"));
            writeln!(f, "{number}: {spec:?}{}", link.unwrap_or_default())?;
        }
        Ok(())
    }
}
