//! What the engine's probe wrote when the program ended.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

const VERSION: u64 = 1;
const ENTITY_BYTES: u64 = 8;

#[derive(Deserialize)]
pub struct Record {
    overflowed: bool,
    /// By number. The first is for all that happened outside systems.
    pub accounts: Vec<Account>,
}

/// The work of one system, of applying its commands, or of running a chain.
#[derive(Default, Deserialize)]
pub struct Account {
    pub owner: Option<Owner>,
    pub runs: u64,
    pub sweeps: Vec<Sweeps>,
    pub lookups: Lookups,
    pub counters: Counters,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    System(System),
    /// Of the system that has this account.
    Commands(usize),
    /// The work of a fused chain apart from its members. The first of those has this account.
    Chain(usize),
}

#[derive(Default, Deserialize)]
pub struct System {
    pub name: String,
    pub schedule: String,
    /// The name of the tuple of its parameters' types.
    pub parameters: String,
    pub is_row_system: bool,
    /// It continues the chain of the system before it.
    pub is_fused: bool,
    /// Systems with the same number have no sync point between them.
    pub segment: u64,
    pub position: usize,
    /// The accounts of the systems that wait for this one.
    pub followers: Vec<usize>,
}

/// An account's loops over one query.
#[derive(Default, Deserialize)]
pub struct Sweeps {
    /// It is zero for a row system, which has one loop a run.
    pub loops: u64,
    pub rows: u64,
    pub census: Census,
}

/// A query and its matches, at about the time when they were in the most archetypes.
#[derive(Default, Deserialize)]
pub struct Census {
    pub query: String,
    /// Those that it borrows from every match.
    pub components: Vec<Component>,
    pub lends_entity: bool,
    /// It walks a sparse set and not the archetypes.
    pub is_driven: bool,
    /// The id and the rows of each.
    pub archetypes: Vec<(u64, u64)>,
    /// Each component of those archetypes, with how many of them have it.
    pub holders: Vec<(String, usize)>,
}

#[derive(Deserialize)]
pub struct Component {
    pub name: String,
    pub bytes: u64,
}

#[derive(Default, Deserialize)]
pub struct Lookups {
    pub by_handle: Trail,
    /// Searches of a `Space`.
    pub by_position: Trail,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Trail {
    pub count: u64,
    /// Those that landed far from the one before.
    pub far: u64,
    /// About how many things there were to look up.
    pub among: u64,
}

#[derive(Default, Deserialize)]
pub struct Counters {
    /// The nanoseconds for which they were enabled, those for which they counted, and each event's count.
    pub sums: Vec<u64>,
    pub threads: u64,
    pub error: String,
}

impl Record {
    pub fn read(path: &Path) -> Result<Self> {
        let damaged = "the record of the program's systems is damaged; is the disk full?";
        let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?).context(damaged)?;
        ensure!(
            json["version"] == VERSION,
            "the program's shoal-ecs does not match this shoal-lab; install the shoal-lab that came with it"
        );
        let record = Self::deserialize(json).context(damaged)?;
        ensure!(
            !record.overflowed,
            "the program has more than {} systems, chains and users of `Commands` together; \
             measure a part of it",
            record.accounts.len() - 1
        );
        Ok(record)
    }

    pub fn has_systems(&self) -> bool {
        self.accounts.iter().any(|account| account.owner.is_some() && account.runs > 0)
    }

    /// Each account that has an owner, with its number and a name that no other has.
    pub fn named_accounts(&self) -> Vec<(usize, String, &Account)> {
        let systems = || self.accounts.iter().filter_map(Account::system);
        let mut names = HashMap::<usize, String>::new();
        let mut named = Vec::<(usize, String, &Account)>::new();
        for (number, account) in self.accounts.iter().enumerate() {
            let plain = match &account.owner {
                None => continue,
                Some(Owner::Commands(system)) => format!("commands of {}", names[system]),
                Some(Owner::Chain(first)) => format!("chain of {}", names[first]),
                Some(Owner::System(System { name, schedule, .. })) => {
                    match systems().any(|it| it.name == *name && it.schedule != *schedule) {
                        true => format!("{schedule}/{name}"),
                        false => name.clone(),
                    }
                }
            };
            let (mut name, mut copies) = (plain.clone(), 1);
            while named.iter().any(|(_, taken, _)| *taken == name) {
                copies += 1;
                name = format!("{plain} #{copies}");
            }
            names.insert(number, name.clone());
            named.push((number, name, account));
        }
        named
    }
}

impl Account {
    pub fn system(&self) -> Option<&System> {
        match &self.owner {
            Some(Owner::System(system)) => Some(system),
            _ => None,
        }
    }

    pub fn rows(&self) -> u64 {
        self.sweeps.iter().map(|sweeps| sweeps.rows).sum()
    }

    /// The bytes that its loops were lent.
    pub fn borrowed_bytes(&self) -> u64 {
        self.sweeps.iter().map(|sweeps| sweeps.rows * sweeps.census.row_bytes()).sum()
    }
}

impl Census {
    pub fn row_bytes(&self) -> u64 {
        let values: u64 = self.components.iter().map(|component| component.bytes).sum();
        values + if self.lends_entity { ENTITY_BYTES } else { 0 }
    }

    pub fn rows(&self) -> u64 {
        self.archetypes.iter().map(|(_, rows)| rows).sum()
    }
}
