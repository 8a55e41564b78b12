//! Giving each instruction's cost to the system that was running.
//!
//! While the engine works for an account, on any thread, a *marker* function with that account's number
//! is on the call stack. Callgrind counts each function separately for each chain of callers, so the
//! nearest marker in the chain says whose cost it is.

use std::{collections::BTreeMap, rc::Rc};

use shoal_lab::callgrind::{Counts, Profile};

use crate::sources::{Place, Sources};

/// How far up the stack callgrind looks.
pub const MOST_CALLERS: usize = 200;
const PROBE: &str = "shoal_ecs::types::probe::";
const MARKERS_IN_A_ROW: usize = 32;

#[derive(Default)]
pub struct Attribution {
    /// By the number of the account.
    pub accounts: BTreeMap<usize, BTreeMap<Rc<Place>, Counts>>,
    pub outside: Counts,
    /// The part of `outside` that ran in a job of rayon's.
    pub on_the_pool: Counts,
    /// The part of `outside` whose callers were too many to see them all.
    pub too_deep: Counts,
}

#[derive(Debug, PartialEq)]
enum Payer {
    Account(usize),
    Probe,
}

pub fn attribute(profile: &Profile, sources: &mut Sources<'_>) -> Attribution {
    let mut found = Attribution::default();
    for function in &profile.functions {
        match payer(&function.name) {
            Some(Payer::Probe) => {}
            Some(Payer::Account(number @ 1..)) => {
                let places = found.accounts.entry(number).or_default();
                for (place, counts) in sources.places(function) {
                    *places.entry(place).or_default() += counts;
                }
            }
            payer => {
                let mut counts = Counts::default();
                function.instructions.iter().for_each(|&(_, more)| counts += more);
                found.outside += counts;
                if payer.is_none() && function.name.split('\'').count() > MOST_CALLERS {
                    found.too_deep += counts;
                } else if payer.is_none() && function.name.contains("rayon_core") {
                    found.on_the_pool += counts;
                }
            }
        }
    }
    found
}

/// `chain` has the symbols of a function and its callers, nearest first.
fn payer(chain: &str) -> Option<Payer> {
    chain.split('\'').filter(|symbol| symbol.contains("probe")).find_map(|symbol| {
        let function = format!("{:#}", rustc_demangle::demangle(symbol));
        let function = function.strip_prefix(PROBE)?;
        if function.starts_with("bookkeeping") {
            return Some(Payer::Probe);
        }
        let digits = function.strip_prefix("markers::marker::<")?.strip_suffix('>')?;
        let (high, low) = digits.split_once(", ")?;
        Some(Payer::Account(
            high.parse::<usize>().ok()? * MARKERS_IN_A_ROW + low.parse::<usize>().ok()?,
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_marker_pays() {
        let (outer, inner) =
            (format!("{PROBE}markers::marker::<0, 3>"), format!("{PROBE}markers::marker::<2, 1>"));
        assert_eq!(payer(&format!("walk'2'{inner}'run'{outer}'main")), Some(Payer::Account(65)));
        assert_eq!(payer(&format!("malloc'{PROBE}bookkeeping'{outer}")), Some(Payer::Probe));
        assert_eq!(payer("game::probe::markers::marker::<0, 3>'main"), None);
    }
}
