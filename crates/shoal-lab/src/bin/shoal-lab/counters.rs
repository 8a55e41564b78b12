//! The processor's and the kernel's own counters, through `perf_event`.
//!
//! This finds out which of them exist. The engine's probe then opens those on each of the program's
//! threads, and reads them whenever a thread starts or stops working for a system.

use anyhow::{Result, bail};

use crate::{
    options::CounterChoice,
    program::Program,
    record::Record,
    report::{CountedSystem, Counters},
};

struct Event {
    name: &'static str,
    /// Its type and its configuration, as the kernel numbers them.
    code: (u32, u64),
}

pub enum Plan {
    Read { events: Events, is_required: bool },
    Skip { reason: String },
}

pub struct Events {
    list: Vec<Event>,
    /// What kind they are.
    note: &'static str,
}

pub fn choose(choice: CounterChoice) -> Result<Plan> {
    if choice == CounterChoice::Off {
        return Ok(Plan::Skip { reason: "Hardware counters were not asked for.".into() });
    }
    let (is_hardware, is_required) =
        (choice != CounterChoice::Software, choice != CounterChoice::Auto);
    let (kind, note) = match is_hardware {
        true => (
            "Hardware",
            "These are the processor's own counts, from a second run outside the simulator.",
        ),
        false => (
            "Software",
            "These are the kernel's software counters, from a second run outside the simulator.",
        ),
    };
    let error = match available(is_hardware) {
        Ok(list) => return Ok(Plan::Read { events: Events { list, note }, is_required }),
        Err(error) => error,
    };
    let why = match error.kind() {
        std::io::ErrorKind::PermissionDenied => {
            "are not allowed here; `sudo sysctl kernel.perf_event_paranoid=2` allows them, unless a \
             container forbids it"
        }
        _ => "do not exist on this machine, as on most virtual ones",
    };
    let reason = format!("{kind} counters {why} (perf_event_open: {error}).");
    if is_required {
        bail!("{reason} Leave out --counters to use only the simulator.");
    }
    Ok(Plan::Skip { reason })
}

/// The events that can be opened together. It is an error if there are none.
#[cfg(target_os = "linux")]
fn available(is_hardware: bool) -> std::io::Result<Vec<Event>> {
    use perf_event::{
        Builder,
        events::{Cache, CacheId, CacheOp, CacheResult, Hardware, Software},
    };

    let l1_misses =
        Cache { which: CacheId::L1D, operation: CacheOp::READ, result: CacheResult::MISS };
    let wanted = match is_hardware {
        true => vec![
            ("Instructions", Builder::new(Hardware::INSTRUCTIONS)),
            ("Cycles", Builder::new(Hardware::CPU_CYCLES)),
            ("L1 read misses", Builder::new(l1_misses)),
            ("Cache misses", Builder::new(Hardware::CACHE_MISSES)),
        ],
        false => vec![
            ("Processor time in ns", Builder::new(Software::TASK_CLOCK)),
            ("Page faults", Builder::new(Software::PAGE_FAULTS)),
        ],
    };
    let (mut events, mut group, mut first_error) = (Vec::new(), Vec::new(), None);
    for (name, builder) in wanted {
        match group.first_mut().map_or_else(|| builder.build(), |it| builder.build_with_group(it)) {
            Ok(counter) => {
                group.push(counter);
                events.push(Event { name, code: (builder.attrs().type_, builder.attrs().config) });
            }
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.filter(|_| events.is_empty()).map_or(Ok(events), Err)
}

#[cfg(not(target_os = "linux"))]
fn available(_: bool) -> std::io::Result<Vec<Event>> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub fn read(plan: Plan, program: &Program<'_>) -> Result<Counters> {
    let only = |note| Counters { note, events: Vec::new(), systems: Vec::new() };
    let (events, is_required) = match plan {
        Plan::Skip { reason } => return Ok(only(reason)),
        Plan::Read { events, is_required } => (events, is_required),
    };
    eprintln!("shoal-lab: running `{}` again to read counters", program.built.name);
    let codes =
        events.list.iter().map(|Event { code: (kind, config), .. }| format!("{kind} {config}"));
    match program.count(&Vec::from_iter(codes).join(" ")).and_then(|it| tabulate(&it, &events)) {
        Err(error) if !is_required => {
            Ok(only(format!("Hardware counters were not read: {error:#}.")))
        }
        outcome => outcome,
    }
}

fn tabulate(record: &Record, events: &Events) -> Result<Counters> {
    if let Some(failed) = record.accounts.iter().find(|it| !it.counters.error.is_empty()) {
        bail!("the program could not read its counters: {}", failed.counters.error);
    }
    let (mut systems, mut is_scaled) = (Vec::new(), false);
    for (_, name, account) in record.named_accounts() {
        let &[enabled, counting, ref sums @ ..] = &account.counters.sums[..] else { continue };
        if counting == 0 && enabled > 0 {
            bail!("the kernel gave `{name}` no counter; another profiler may be using them");
        }
        // The kernel takes turns if more events are wanted than the processor has counters.
        is_scaled |= counting < enabled;
        let scale = enabled as f64 / counting.max(1) as f64;
        let counts = sums.iter().map(|&sum| (sum as f64 * scale).round() as u64).collect();
        let (runs, threads) = (account.runs, account.counters.threads);
        systems.push(CountedSystem { name, runs, threads, counts });
    }
    systems.sort_by_key(|system| std::cmp::Reverse(system.counts.first().copied()));
    let scaled = " They counted for only part of the time, and are scaled up.";
    Ok(Counters {
        note: format!("{}{}", events.note, if is_scaled { scaled } else { "" }),
        events: events.list.iter().map(|event| event.name.into()).collect(),
        systems,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tabulated(sums: &str, error: &str) -> Result<Counters> {
        let trail = r#"{"count":0,"far":0,"among":0}"#;
        let record = format!(
            r#"{{"overflowed":false,"accounts":[{{"runs":2,"sweeps":[],
            "owner":{{"system":{{"name":"walk","schedule":"","parameters":"","is_row_system":false,
                "is_fused":false,"segment":0,"position":0,"followers":[]}}}},
            "lookups":{{"by_handle":{trail},"by_position":{trail}}},
            "counters":{{"sums":{sums},"threads":1,"error":"{error}"}}}}]}}"#
        );
        let events = Events { list: vec![Event { name: "Cycles", code: (0, 0) }], note: "" };
        tabulate(&serde_json::from_str(&record)?, &events)
    }

    #[test]
    fn counters_that_took_turns_are_scaled_and_say_so() {
        let (whole, shared) =
            (tabulated("[80,80,7]", "").unwrap(), tabulated("[80,20,7]", "").unwrap());
        assert_eq!((whole.systems[0].counts[0], whole.note.contains("scaled")), (7, false));
        assert_eq!((shared.systems[0].counts[0], shared.note.contains("scaled")), (28, true));
    }

    #[test]
    fn counters_that_did_not_count_are_not_shown_as_zero() {
        assert!(tabulated("[80,0,0]", "").is_err());
        assert!(tabulated("[80,80,7]", "too many open files").is_err());
    }
}
