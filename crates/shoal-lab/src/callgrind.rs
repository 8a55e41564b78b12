//! Reading callgrind's output files.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    ops::AddAssign,
    path::Path,
    rc::Rc,
};

use anyhow::{Context, Result, ensure};

use crate::Cost;

const CACHE_EVENTS: &str = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw";
/// They follow the others, with `--cacheuse=yes`.
const USE_EVENTS: &str = " AcCost1 SpLoss1 AcCost2 SpLoss2";

/// What callgrind counted for some code.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub struct Counts {
    /// Instructions executed.
    pub instructions: u64,
    /// Reads and writes of data.
    pub references: u64,
    /// Those that missed the first level.
    pub l1_misses: u64,
    /// Those that missed the last level too.
    pub last_level_misses: u64,
    /// Lines of data and of code that it brought into the first level.
    pub l1_lines: u64,
    /// The bytes of those lines that nothing used before they left. It needs `--cacheuse=yes`.
    pub l1_unused_bytes: u64,
    /// The same for the last level.
    pub last_level_unused_bytes: u64,
}

/// The calls to one function, with all that they called in turn.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Calls {
    /// How many there were.
    pub count: usize,
    /// What they cost together.
    pub cost: Cost,
}

/// A function's own cost, without that of its calls.
#[derive(Debug)]
pub struct Function {
    /// Its symbol. With `--separate-callers`, those of its callers follow, each after a `'`.
    pub name: Rc<str>,
    /// The executable or library that holds it.
    pub object: Rc<str>,
    /// By address in that file. It needs `--dump-instr=yes`.
    pub instructions: Vec<(u64, Counts)>,
}

/// One output file. It needs `--compress-pos=no`.
#[derive(Debug, Default)]
pub struct Profile {
    /// Of all that was counted.
    pub total: Counts,
    /// By the name of the function that was called.
    pub calls: BTreeMap<Rc<str>, Calls>,
    /// One function may come several times.
    pub functions: Vec<Function>,
}

impl Profile {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(Into::into);
        let parsed = bytes.and_then(|bytes| Self::parse(&String::from_utf8_lossy(&bytes)));
        parsed.with_context(|| format!("cannot read callgrind's profile {}", path.display()))
    }

    /// Reads a file's text.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut profile, mut total) = (Self::default(), None);
        let (mut functions, mut objects) = (Names::default(), Names::default());
        let (mut object, mut callee) = (Rc::from(""), Rc::from(""));
        // Each line of costs starts with this many numbers that say where they arose.
        let mut positions = 1;
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some(line) = line.strip_prefix("0x") {
                let (address, rest) = line.split_once(' ').context("an address has no cost")?;
                let function = profile.functions.last_mut().context("a cost has no function")?;
                let counts = Counts::parse(rest, positions - 1)?;
                function.instructions.push((u64::from_str_radix(address, 16)?, counts));
                continue;
            }
            match line.split_once(['=', ':']).unwrap_or_default() {
                ("events", events) => ensure!(
                    matches!(events.trim().strip_prefix(CACHE_EVENTS), Some("" | USE_EVENTS)),
                    "the events are `{}`, not `{CACHE_EVENTS}`",
                    events.trim()
                ),
                ("positions", kinds) => positions = kinds.split_whitespace().count().max(1),
                ("totals", counts) => total = Some(Counts::parse(counts, 0)?),
                ("ob", name) => object = objects.resolve(name)?,
                ("cob", name) => drop(objects.resolve(name)?),
                ("cfn", name) => callee = functions.resolve(name)?,
                ("fn", name) => profile.functions.push(Function {
                    name: functions.resolve(name)?,
                    object: object.clone(),
                    instructions: Vec::new(),
                }),
                ("calls", rest) => {
                    let next = lines.next().context("it ends inside a call")?;
                    let calls = profile.calls.entry(callee.clone()).or_default();
                    calls.count += rest.split(' ').next().unwrap_or_default().parse::<usize>()?;
                    calls.cost = calls.cost + Counts::parse(next, positions)?.cost();
                }
                _ => {}
            }
        }
        Ok(Self { total: total.context("it has no totals")?, ..profile })
    }
}

/// Callgrind may write a name as `(7) name` the first time, and as `(7)` from then on.
#[derive(Default)]
struct Names(HashMap<u32, Rc<str>>);

impl Names {
    fn resolve(&mut self, text: &str) -> Result<Rc<str>> {
        let numbered = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        match numbered.and_then(|(number, name)| Some((number.parse().ok()?, name.trim()))) {
            None => Ok(text.into()),
            Some((number, "")) => self.0.get(&number).cloned().context("a number has no name"),
            Some((number, name)) => {
                Ok(self.0.entry(number).insert_entry(name.into()).get().clone())
            }
        }
    }
}

impl Counts {
    /// Callgrind leaves out trailing zeros.
    fn parse(line: &str, positions: usize) -> Result<Self> {
        let mut events = [0_u64; 13];
        for (event, count) in events.iter_mut().zip(line.split_ascii_whitespace().skip(positions)) {
            *event = count.parse().with_context(|| format!("`{count}` is not a count"))?;
        }
        let [instructions, reads, writes, l1_code, l1_reads, l1_writes, rest @ ..] = events;
        let [_, last_reads, last_writes, _, l1_unused_bytes, _, last_level_unused_bytes] = rest;
        Ok(Self {
            instructions,
            references: reads + writes,
            l1_misses: l1_reads + l1_writes,
            last_level_misses: last_reads + last_writes,
            l1_lines: l1_code + l1_reads + l1_writes,
            l1_unused_bytes,
            last_level_unused_bytes,
        })
    }

    /// The three figures that tables show.
    pub fn cost(self) -> Cost {
        Cost {
            instructions: self.instructions as f64,
            l1_misses: self.l1_misses as f64,
            ll_misses: self.last_level_misses as f64,
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.references += other.references;
        self.l1_misses += other.l1_misses;
        self.last_level_misses += other.last_level_misses;
        self.l1_lines += other.l1_lines;
        self.l1_unused_bytes += other.l1_unused_bytes;
        self.last_level_unused_bytes += other.last_level_unused_bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROFILE: &str = "positions: instr line
events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw AcCost1 SpLoss1 AcCost2 SpLoss2
ob=(1) /a game
fn=(below main)
0x10 3 5
cob=(2) libc
cfn=(9) copy'main
calls=2 0x20 0
0x14 3 70 0 0 0 1 2 0 3 4
ob=(2)
fn=(9)
0x20 0 70 8 9 1 1 2 0 3 4 0 60 0 50
totals: 75 8 9 1 1 2 0 3 4
";

    #[test]
    fn the_cost_of_a_call_is_not_the_callers_own() {
        let profile = Profile::parse(PROFILE).unwrap();
        let [main, copy] = &profile.functions[..] else { panic!("there are two functions") };
        assert_eq!((&*main.name, &*main.object), ("(below main)", "/a game"));
        assert_eq!(main.instructions, [(0x10, Counts { instructions: 5, ..Counts::default() })]);
        assert_eq!((&*copy.name, &*copy.object), ("copy'main", "libc"));
        let counts = Counts {
            instructions: 70,
            references: 17,
            l1_misses: 3,
            last_level_misses: 7,
            l1_lines: 4,
            l1_unused_bytes: 60,
            last_level_unused_bytes: 50,
        };
        assert_eq!(copy.instructions, [(0x20, counts)]);
        assert_eq!(profile.calls["copy'main"], Calls { count: 2, cost: counts.cost() });
        assert_eq!(profile.total.instructions, 75);
    }

    #[test]
    fn a_damaged_profile_is_refused() {
        for (from, to, fault) in [
            ("totals", "total", "no totals"),
            ("Dr Dw", "Dw Dr", "the events are"),
            ("fn=(9)\n", "fn=(8)\n", "no name"),
            ("3 5", "3 five", "not a count"),
        ] {
            let error = Profile::parse(&PROFILE.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }
}
