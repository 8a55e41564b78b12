//! The people at the start: made up for each seed, or read once from a file.

use shoal_study::Outcome;

use super::{cli::People, files};
use crate::{
    population::{self, HOUSEHOLD_SIZES, Person},
    rules::Scenario,
};

pub enum Population {
    Generated(u32),
    Loaded { people: Vec<Person>, has_large_households: bool },
}

impl Population {
    pub fn new(people: &People, is_well_mixed: bool) -> Outcome<Self> {
        let people = match people {
            &People::Generated(count) => return Ok(Self::Generated(count)),
            People::InFile(path) => files::read_population(path, is_well_mixed)?,
        };
        let mut households = Vec::from_iter(people.iter().map(|person| person.household));
        households.sort_unstable();
        let is_large = |members: &[u64]| members.len() > *HOUSEHOLD_SIZES.end() as usize;
        Ok(Self::Loaded {
            has_large_households: households.chunk_by(u64::eq).any(is_large),
            people,
        })
    }

    pub fn scenario(&self, well_mixed_r0: Option<f64>) -> Scenario {
        match *self {
            Self::Generated(people) => Scenario::generated(people, well_mixed_r0),
            Self::Loaded { ref people, has_large_households } => {
                Scenario { people: people.len() as u32, well_mixed_r0, has_large_households }
            }
        }
    }

    pub fn regions(&self, seed: u64) -> Box<dyn Iterator<Item = Vec<Person>> + '_> {
        match self {
            &Self::Generated(people) => Box::new(population::regions(people, seed)),
            Self::Loaded { people, .. } => {
                Box::new(people.chunk_by(|a, b| a.region == b.region).map(Vec::from))
            }
        }
    }
}
