//! Instructions and misses for each system of a program that is already built, and so has no probe.
//! It checks what `shoal-lab`, which builds a probe in, reports.
//!
//! A schedule calls each system through a function pointer, so that function is never inlined,
//! and a v0 symbol spells out the system's type.

use std::{collections::BTreeMap, path::Path};

use shoal_lab::{
    Caches, Cost,
    callgrind::{Calls, Profile},
    first_type,
    table::{grouped, markdown},
    valgrind,
};

use crate::Result;

const COMMANDS: &str = "(applying commands)";
/// Where the engine hands work to other threads.
const POOLED: [&str; 2] = ["shoal_ecs::types::pool::", "shoal_ecs::types::helpers::"];
const HOW_TO_BUILD: &str =
    "build it unstripped with RUSTFLAGS=\"-C symbol-mangling-version=v0\" cargo build --release";

pub struct Systems {
    /// Most last-level misses first.
    pub rows: Vec<(String, Calls)>,
    pub program: Cost,
}

/// Runs `command` under callgrind, and leaves the full profile at `profile`.
pub fn measure(profile: &Path, command: &[&str]) -> Result<Systems> {
    let status = valgrind::callgrind(Caches::DEFAULT, profile)
        .args(std::env::var("SHOAL_LAB_CALLGRIND").unwrap_or_default().split_whitespace())
        .args(command)
        .env("RAYON_NUM_THREADS", "1")
        .status()
        .map_err(|error| format!("cannot start valgrind: {error}"))?;
    if !status.success() {
        return Err(format!("`{}` failed under valgrind ({status})", command.join(" ")).into());
    }
    attribute(&Profile::read(profile)?)
}

pub fn attribute(profile: &Profile) -> Result<Systems> {
    let mut by_name = BTreeMap::<String, Calls>::new();
    // Callgrind marks a recursive call with `'2`; the outer call's cost includes it.
    for (symbol, calls) in profile.calls.iter().filter(|(symbol, _)| !symbol.ends_with("'2")) {
        let function = format!("{:#}", rustc_demangle::demangle(symbol));
        if function.contains("HeapJob<") && POOLED.iter().any(|it| function.contains(it)) {
            return Err("a parallel loop ran on several threads, whose misses cannot be traced \
                        to a system; give the program's own pool one thread"
                .into());
        }
        let whole_run = system_name(&function).map(|name| (name, true));
        if let Some((name, starts_run)) = whole_run.or_else(|| row_system_name(&function)) {
            let row = by_name.entry(name.into()).or_default();
            let runs = if starts_run { calls.count } else { 0 };
            *row = Calls { count: row.count + runs, cost: row.cost + calls.cost };
        }
    }
    by_name.retain(|_, calls| calls.count > 0);
    if by_name.keys().all(|name| name == COMMANDS) {
        return Err(format!("found no system; if the program runs one, {HOW_TO_BUILD}").into());
    }
    let mut rows: Vec<_> = by_name.into_iter().collect();
    rows.sort_by(|(_, a), (_, b)| b.cost.ll_misses.total_cmp(&a.cost.ll_misses));
    Ok(Systems { rows, program: profile.total.cost() })
}

fn system_name(function: &str) -> Option<&str> {
    let name = if let Some(rest) =
        function.strip_prefix("<shoal_ecs::systems::system::function::Bound<")
    {
        first_type(rest.strip_suffix("::Function>::run")?)
    } else if function.contains("::Exclusive,") && function.ends_with("::into_system::{closure#0}")
    {
        first_type(function.strip_prefix('<')?)
    } else {
        return function.ends_with("CommandBuffer>::try_apply").then_some(COMMANDS);
    };
    // Other manglings name the type parameter, and not the type.
    name.filter(|&name| name != "F")
}

/// A row system is opened once in a run, and then visits each chunk. This says which of the two it is.
fn row_system_name(function: &str) -> Option<(&str, bool)> {
    let (kind, rest) =
        function.strip_prefix("<shoal_ecs::systems::system::rows::member::")?.split_once('<')?;
    let starts_run = kind == "Bound" && rest.ends_with("::RowSystem>::open");
    let name = first_type(rest).filter(|&name| name != "F")?;
    (starts_run || rest.ends_with("::Member>::visit")).then_some((name, starts_run))
}

pub fn table(systems: &Systems) -> String {
    let row = |(name, calls): &(String, Calls)| {
        let each = (calls.cost / calls.count).figures().map(|value| grouped(value.round() as u64));
        let share = 100.0 * calls.cost.ll_misses / systems.program.ll_misses;
        let name = if name == COMMANDS { name.clone() } else { format!("`{name}`") };
        [&[name, grouped(calls.count as u64)], &each[..], &[format!("{share:.1}%")]].concat()
    };
    let header = [&["System (costs per run)", "Runs"], &Cost::NAMES[..], &["Share"]].concat();
    markdown(&header, systems.rows.iter().map(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(calls: &[(&str, &str)]) -> Profile {
        let call =
            |(symbol, cost): &(&str, &str)| format!("cfn={symbol}\ncalls=2 0\n0 {cost}\n0 7\n");
        Profile::parse(&(calls.iter().map(call).collect::<String>() + "totals: 1000")).unwrap()
    }

    fn bound(function: &str) -> String {
        let module = "shoal_ecs::systems::system::function";
        format!("<{module}::Bound<{function}, fn(u8) -> (), Role> as {module}::Function>::run")
    }

    #[test]
    fn calls_add_up_by_system() {
        let (walk, fly) = (bound("game::walk"), bound("game::fly<fn() -> u8, (u8, u8)>"));
        let calls = [(&*walk, "10"), (&fly, "5 0 0 0 1 2 0 3 4"), (&walk, "30"), ("main", "9")];
        let calls_of = |count, instructions, l1_misses, ll_misses| Calls {
            count,
            cost: Cost { instructions, l1_misses, ll_misses },
        };
        let expected = [
            ("game::fly<fn() -> u8, (u8, u8)>".into(), calls_of(2, 5.0, 3.0, 7.0)),
            ("game::walk".into(), calls_of(4, 40.0, 0.0, 0.0)),
        ];
        assert_eq!(attribute(&profile(&calls)).unwrap().rows, expected);
    }

    #[test]
    fn a_row_system_runs_once_however_many_chunks_it_visits() {
        let rows = "shoal_ecs::systems::system::rows";
        let open =
            format!("<{rows}::member::Bound<game::fall, S> as {rows}::chain::RowSystem>::open");
        let visit =
            format!("<{rows}::member::Open<game::fall, S> as {rows}::chain::Member>::visit");
        let found = attribute(&profile(&[(&open, "1"), (&visit, "10"), (&visit, "20")])).unwrap();
        let [(name, calls)] = &found.rows[..] else { panic!("there is one system") };
        assert_eq!((&**name, calls.count, calls.cost.instructions), ("game::fall", 2, 31.0));
    }

    #[test]
    fn other_manglings_get_advice() {
        let error = attribute(&profile(&[(&bound("F"), "10")])).err().unwrap();
        assert!(error.to_string().contains("symbol-mangling-version=v0"));
    }
}
