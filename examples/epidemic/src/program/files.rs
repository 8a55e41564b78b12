//! People from a file, and people and censuses to one.

use std::{collections::HashMap, path::Path};

use serde::{Deserialize, Serialize};
use shoal_data::{Table, arrow_array::RecordBatch};
use shoal_ecs::World;
use shoal_study::Outcome;

use crate::{
    model::{self, Age, History, Household, Id, Region, Workplace},
    population::Person,
    rules::{Census, Health, Scenario},
};

#[derive(Serialize, Deserialize)]
struct Day {
    day: u32,
    susceptible: u64,
    exposed: u64,
    infectious: u64,
    recovered: u64,
    dead: u64,
}

/// A row for each day, as `--series` writes them.
pub fn series(history: &History) -> Result<RecordBatch, shoal_data::Error> {
    let row = |(day, &Census([susceptible, exposed, infectious, recovered, dead]))| Day {
        day,
        susceptible,
        exposed,
        infectious,
        recovered,
        dead,
    };
    shoal_data::to_batch((0..).zip(&history.0).map(row))
}

/// The living, as `--agents` writes them.
pub fn agents(scenario: Scenario) -> Table {
    let table = match scenario.well_mixed_r0 {
        None => Table::of::<(&Id, &Age, &Region, &Household, Option<&Workplace>, &Health)>(),
        Some(_) => {
            Table::of::<(&Id, &Age, &Region, Option<&Household>, Option<&Workplace>, &Health)>()
        }
    };
    table.leave_out("days_left")
}

/// The people of a file, by number. In a well-mixed epidemic they need no households.
pub fn read_population(path: &Path, is_well_mixed: bool) -> Outcome<Vec<Person>> {
    let table = match is_well_mixed {
        false => Table::of::<(&Id, &Age, &Region, &Household, Option<&Workplace>)>(),
        true => Table::of::<(&Id, &Age, &Region, Option<&Household>, Option<&Workplace>)>(),
    };
    // A person's number depends on everyone else, so the rows first go into a world of their own.
    let mut world = World::new();
    model::register(&mut world);
    let imported = table.id::<Id>().import(&mut world, path)?;
    for unused in imported.unused_columns.iter().filter(|unused| *unused != "state") {
        eprintln!("epidemic: {}: the column {unused:?} is not used", path.display());
    }
    let rows = world.query::<(&Id, &Age, &Region, Option<&Household>, Option<&Workplace>)>();
    let mut people =
        Vec::from_iter(rows.iter().map(|(id, age, region, household, workplace)| Person {
            number: 0,
            id: id.0,
            age: age.0,
            region: region.0,
            household: household.map_or(0, |it| it.0),
            workplace: workplace.map(|it| it.0),
        }));
    people.sort_unstable_by_key(|person| (person.region, person.id));
    (0..).zip(&mut people).for_each(|(number, person)| person.number = number);
    let checked = match people.is_empty() {
        true => Err("it has no people".into()),
        false if is_well_mixed => Ok(()),
        false => check_regions(&people, "household", |it| Some(it.household))
            .and_then(|()| check_regions(&people, "workplace", |it| it.workplace)),
    };
    Ok(checked.map(|()| people).map_err(|cause| format!("{}: {cause}", path.display()))?)
}

fn check_regions(
    people: &[Person],
    kind: &str,
    group: fn(&Person) -> Option<u64>,
) -> Result<(), String> {
    let mut first_members = HashMap::new();
    for (group, person) in people.iter().filter_map(|person| Some((group(person)?, person))) {
        let first: &Person = first_members.entry(group).or_insert(person);
        if first.region != person.region {
            return Err(format!(
                "{kind} {group} spans regions: person {} is in region {}, and person {} in region {}",
                first.id, first.region, person.id, person.region
            ));
        }
    }
    Ok(())
}
