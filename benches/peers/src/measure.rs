//! Taking the figures of one row, in this process.

use std::time::{Duration, Instant};

use with_shoal::WorldOptions;
use workloads::{Contender, MILLION, Work};

use crate::{Result, by_hand, rows::Task};

pub const SHOAL: &str = "shoal";
pub const BY_HAND: &str = "by hand";
pub const LIBRARIES: [&str; 6] = [SHOAL, "bevy", "flecs", "hecs", "legion", "shipyard"];
const ONE_THREAD: &str = "one thread";

const ROUNDS: usize = 21;
/// A row whose steps take seconds stops after this long, once it has had `FEWEST_ROUNDS`.
const PATIENCE: Duration = Duration::from_secs(60);
const FEWEST_ROUNDS: usize = 5;
/// A sample repeats the step for about this long.
const SAMPLE: Duration = Duration::from_millis(4);
/// After this many rounds, a peer that takes `HOPELESS` times the best peer's time is left out.
const HEATS: usize = 3;
const HOPELESS: f64 = 2.0;

/// The median nanoseconds of a step, or the resident bytes of a world.
pub struct Figure {
    pub library: String,
    pub way: String,
    pub value: f64,
}

pub fn is_peer(library: &str) -> bool {
    library != SHOAL && library != BY_HAND
}

fn contender(library: &str, work: Work, options: WorldOptions) -> Option<Box<dyn Contender>> {
    match (library, work) {
        (SHOAL, _) => Some(with_shoal::contender(work, options)),
        ("bevy", _) => with_bevy::contender(work),
        ("flecs", _) => with_flecs::contender(work),
        ("hecs", _) => with_hecs::contender(work),
        ("legion", _) => with_legion::contender(work),
        ("shipyard", _) => with_shipyard::contender(work),
        (BY_HAND, Work::Iterate(count)) if count > MILLION => by_hand::sweep(count),
        (BY_HAND, Work::Mail) => Some(by_hand::mail()),
        (ONE_THREAD, Work::Scaling) => Some(with_shoal::scaling_on(1, options)),
        _ => None,
    }
}

type Entrant = (&'static str, Box<dyn Contender>);

fn entrants(task: Task, is_wanted: impl Fn(&str) -> bool, options: WorldOptions) -> Vec<Entrant> {
    let mut entrants: Vec<Entrant> = match task {
        Task::Shared(work) => {
            let libraries = LIBRARIES.into_iter().chain([BY_HAND, ONE_THREAD]);
            let wanted = libraries.filter(|library| is_wanted(library));
            wanted
                .filter_map(|library| Some((library, contender(library, work, options)?)))
                .collect()
        }
        #[cfg(feature = "state")]
        Task::Snapshot { stride } => state::snapshot(stride, options),
        #[cfg(feature = "state")]
        Task::SaveLoad => state::save_load(options),
        #[cfg(feature = "boids")]
        Task::Boids => boids::contenders(options),
        #[cfg(feature = "agents")]
        Task::Epidemic => agents::epidemic::contenders(options),
        #[cfg(feature = "agents")]
        Task::Tally => agents::tally::contenders(options),
        #[cfg(feature = "agents")]
        Task::Regroup { with_uids } => agents::regroup::contenders(with_uids, options),
        #[cfg(feature = "agents")]
        Task::Draws => agents::draws::contenders(options),
        #[cfg(feature = "links")]
        Task::Links(row) => links::contenders(row, options),
        #[cfg(feature = "steps")]
        Task::Fused => steps::fused::contenders(options),
        Task::Span => Vec::new(),
        #[cfg(not(all(
            feature = "agents",
            feature = "boids",
            feature = "links",
            feature = "state",
            feature = "steps"
        )))]
        _ => Vec::new(),
    };
    entrants.retain(|(library, _)| is_wanted(library));
    entrants
}

fn expected(task: Task, calls: usize) -> f64 {
    let after_writes = |each: usize| Work::Iterate(MILLION).expected(0) + (calls * each) as f64;
    match task {
        Task::Shared(work) => work.expected(calls),
        Task::Snapshot { stride } => after_writes(MILLION.div_ceil(stride)),
        Task::SaveLoad => after_writes(1),
        // How many results are wrong.
        Task::Boids | Task::Epidemic | Task::Tally | Task::Regroup { .. } | Task::Draws => 0.0,
        Task::Fused | Task::Span => 0.0,
        // How far the result is from the right one.
        Task::Links(_) => 0.0,
    }
}

fn check(task: Task, library: &str, contender: &mut dyn Contender, way: usize) -> Result<()> {
    for (calls, observed) in contender.run_observed(way) {
        let expected = expected(task, calls);
        if observed != expected {
            let way = contender.ways()[way];
            let wrong = format!("{observed} instead of {expected} after {calls} calls");
            return Err(format!("{library} ({way}) gave {wrong}").into());
        }
    }
    Ok(())
}

/// Otherwise, by the luck of the heap's layout, one library gets pages that another has paid for.
fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(keep: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

/// One way of one contender.
struct Lane {
    library: &'static str,
    contender: usize,
    way: usize,
    steps: usize,
    samples: Vec<f64>,
}

impl Lane {
    fn sample(&mut self, contender: &mut dyn Contender) {
        contender.prepare();
        release_free_memory();
        // The others have just used the caches. A long step would not stay in them anyway.
        if self.steps > 1 {
            contender.run(self.way, 1);
        }
        let start = Instant::now();
        contender.run(self.way, self.steps);
        self.samples.push(start.elapsed().as_nanos() as f64 / self.steps as f64);
    }

    fn mean(&self) -> f64 {
        self.samples.iter().sum::<f64>() / self.samples.len() as f64
    }

    fn median(&self) -> f64 {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() / 2]
    }
}

/// Times every way of every library in turn, round after round, and checks before and after.
pub fn times(task: Task, only: Option<&str>, options: WorldOptions) -> Result<Vec<Figure>> {
    let (mut contenders, mut lanes) = (Vec::new(), Vec::new());
    let is_wanted = |library: &str| only.is_none_or(|only| only == library);
    for (library, mut contender) in entrants(task, is_wanted, options) {
        for way in 0..contender.ways().len() {
            check(task, library, &mut *contender, way)?;
        }
        for way in 0..contender.ways().len() {
            contender.prepare();
            let (start, mut steps) = (Instant::now(), 0);
            while start.elapsed() < SAMPLE {
                contender.run(way, 1);
                steps += 1;
            }
            lanes.push(Lane { library, contender: contenders.len(), way, steps, samples: vec![] });
        }
        contenders.push(contender);
    }
    let (mut limit, start) = (f64::INFINITY, Instant::now());
    // Shoal's swarm sorts its rows once in so many steps, which a median would leave out.
    let (rounds, typical): (_, fn(&Lane) -> f64) = match task {
        Task::Shared(Work::Frame) => (with_shoal::systems::SORT_EVERY as usize, Lane::mean),
        _ => (ROUNDS, Lane::median),
    };
    for round in (0..rounds).take_while(|&it| it < FEWEST_ROUNDS || start.elapsed() < PATIENCE) {
        if round == HEATS {
            let peers = lanes.iter().filter(|lane| is_peer(lane.library));
            limit = HOPELESS * peers.map(Lane::median).fold(limit, f64::min);
        }
        // A new order in each round, so that none always inherits the same caches and heap.
        fastrand::Rng::with_seed(round as u64).shuffle(&mut lanes);
        for lane in &mut lanes {
            if lane.samples.len() != HEATS || !is_peer(lane.library) || lane.median() <= limit {
                lane.sample(&mut *contenders[lane.contender]);
            }
        }
    }
    let figures = lanes.iter().map(|lane| {
        let contender = &mut *contenders[lane.contender];
        check(task, lane.library, contender, lane.way)?;
        let way = contender.ways()[lane.way].into();
        Ok(Figure { library: lane.library.into(), way, value: typical(lane) })
    });
    figures.collect()
}

/// The span of a step as Shoal's figure, and its work as the baseline. The phases go to the error stream.
#[cfg(feature = "steps")]
pub fn work_and_span(row: &str, options: WorldOptions) -> Vec<Figure> {
    use steps::spans::Model;
    let model = match row {
        "span_swarm" => Model::Swarm,
        "span_boids" => Model::Boids,
        _ => Model::Epidemic,
    };
    let profile = steps::spans::profile(model, options);
    let per_step = |time: Duration| time.as_nanos() as f64 / profile.runs as f64;
    for phase in profile.phases.iter().take(6) {
        let [work, span] = [phase.effort.work, phase.effort.span].map(|it| per_step(it) / 1e6);
        eprintln!("  {span:.3} ms of the span and {work:.3} ms of the work: {}", phase.name);
    }
    let figure = |(library, time): (&str, _)| Figure {
        library: library.into(),
        way: "profile".into(),
        value: per_step(time),
    };
    [(SHOAL, profile.effort.span), ("work", profile.effort.work)].map(figure).into()
}

/// How much this process grows when `library` fills a world.
pub fn memory(library: &str, options: WorldOptions) -> Result<Figure> {
    let contender = contender(library, Work::Memory, options);
    let mut contender = contender.ok_or(format!("there is no library named `{library}`"))?;
    let before = resident_bytes()?;
    check(Task::Shared(Work::Memory), library, &mut *contender, 0)?;
    let value = resident_bytes()? - before;
    Ok(Figure { library: library.into(), way: contender.ways()[0].into(), value })
}

/// How much this process keeps from the first step of each contender.
pub fn growth(task: Task, only: Option<&str>, options: WorldOptions) -> Result<Vec<Figure>> {
    let mut entrants = entrants(task, |library| only.is_none_or(|only| only == library), options);
    let figures = entrants.iter_mut().map(|(library, contender)| {
        release_free_memory();
        let before = resident_bytes()?;
        check(task, library, &mut **contender, 0)?;
        release_free_memory();
        let value = resident_bytes()? - before;
        Ok(Figure { library: (*library).into(), way: contender.ways()[0].into(), value })
    });
    figures.collect()
}

fn resident_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")
        .map_err(|error| format!("`memory` needs Linux's /proc/self/status: {error}"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kibibytes = line.ok_or("/proc/self/status has no VmRSS")?.trim_end_matches("kB");
    Ok(kibibytes.trim().parse::<f64>()? * 1024.0)
}
