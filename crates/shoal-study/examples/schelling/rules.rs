//! People with too few of their own group around them move, one at a time.

use serde::{Deserialize, Serialize};
use shoal_ecs::random::{self, Random};
use shoal_ecs::space::{Grid, Neighbourhood::Moore, SpaceError};
use shoal_ecs::{WorldOptions, prelude::*};

/// Holds each person's group.
pub type Town = Grid<2, u8>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Person {
    pub group: u8,
    pub radius: u32,
    pub wanted: usize,
    pub is_happy: bool,
}

pub fn build(
    side: i32,
    people: usize,
    radius: u32,
    wanted: usize,
    seed: u64,
    options: WorldOptions,
) -> (World, Schedule) {
    let (mut world, random) = (World::with_options(options), Random::new(seed));
    world.register::<Person>("Person").copy().serde();
    world.register::<Town>("Town").clone().serde();
    let mut town = Town::bounded([side; 2]).exclusive();
    let homes = random.stream("start", ()).shuffled(town.cells());
    for (&home, group) in homes[..people].iter().zip((0..2).cycle()) {
        let person = world.spawn((Person { group, radius, wanted, is_happy: false },));
        town.insert(person, home, group).expect("no home is given twice");
    }
    world.insert_resource(town);
    world.insert_resource(random);
    let mut schedule = Schedule::new();
    schedule.add(settle).add(random::advance);
    (world, schedule)
}

fn settle(
    mut people: Query<(Entity, &mut Person)>,
    mut town: ResMut<Town>,
    random: Res<Random>,
) -> Result<(), SpaceError> {
    let mut dice = random.stream("settle", ());
    for (me, person) in dice.shuffled(people.iter_mut()) {
        let around =
            town.neighbours(town.cell_of(me).expect("all have homes"), Moore(person.radius));
        person.is_happy = around.filter(|it| it.data == person.group).count() >= person.wanted;
        if !person.is_happy
            && let Some(home) = town.random_empty(&mut dice)
        {
            town.insert(me, home, person.group)?;
        }
    }
    Ok(())
}
