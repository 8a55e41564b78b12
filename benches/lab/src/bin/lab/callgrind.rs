//! Reading callgrind's output files.

use std::{collections::BTreeMap, fs, path::Path};

use shoal_lab::{Case, Cost, Suite};

use crate::Result;

const EVENTS: &str = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw";

/// The calls to one function, with all that they called in turn.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Calls {
    pub count: usize,
    pub cost: Cost,
}

pub struct Profile {
    pub total: Cost,
    /// Reads and writes of data.
    pub references: f64,
    /// By symbol. It needs `--compress-strings=no`.
    pub calls: BTreeMap<String, Calls>,
}

impl Profile {
    pub fn read(path: &Path) -> Result<Self> {
        let parsed =
            fs::read_to_string(path).map_err(Into::into).and_then(|text| Self::parse(&text));
        parsed.map_err(|error| format!("{}: {error}", path.display()).into())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (mut total, mut calls) = (None, BTreeMap::<_, Calls>::new());
        let mut callee = "";
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some(events) = line.strip_prefix("events: ") {
                if events.trim() != EVENTS {
                    return Err(format!("the events are `{events}`, not `{EVENTS}`").into());
                }
            } else if let Some(counts) = line.strip_prefix("totals: ") {
                total = Some(events(counts)?);
            } else if let Some(symbol) = line.strip_prefix("cfn=") {
                callee = symbol;
            } else if let Some((count, _)) =
                line.strip_prefix("calls=").and_then(|rest| rest.split_once(' '))
            {
                // The next line has the place of the call, then its cost.
                let next = lines.next().ok_or("it ends inside a call")?;
                let entry = calls.entry(callee.to_owned()).or_default();
                entry.count += count.parse::<usize>()?;
                entry.cost = entry.cost + cost(events(next.split_once(' ').unwrap_or_default().1)?);
            }
        }
        let total @ [_, reads, writes, ..] = total.ok_or("it has no totals")?;
        Ok(Self { total: cost(total), references: reads + writes, calls })
    }
}

/// Callgrind leaves out trailing zeros.
fn events(counts: &str) -> Result<[f64; 9]> {
    let mut events = [0.0; 9];
    for (event, count) in events.iter_mut().zip(counts.split_whitespace()) {
        *event = count.parse()?;
    }
    Ok(events)
}

fn cost(events: [f64; 9]) -> Cost {
    let [instructions, _, _, _, l1_reads, l1_writes, _, ll_reads, ll_writes] = events;
    Cost { instructions, l1_misses: l1_reads + l1_writes, ll_misses: ll_reads + ll_writes }
}

/// The profile of the suite's case at `index`, from where iai-callgrind left it.
pub fn case_profile(counts: &Path, suite: Suite, index: usize, case: &Case) -> Result<Profile> {
    let file = format!("shoal-lab/simulate/lab/case.n{index}/callgrind.case.n{index}.out");
    let profile = Profile::read(&counts.join(suite.name()).join(file))?;
    if profile.total.instructions == 0.0 {
        return Err(format!("callgrind counted nothing for {}", case.name).into());
    }
    Ok(profile)
}

/// That case's cost per unit.
pub fn case_cost(counts: &Path, suite: Suite, index: usize, case: &Case) -> Result<Cost> {
    Ok(case_profile(counts, suite, index, case)?.total / case.units)
}
