//! The epidemic as a Shoal world: who the people are, and the systems of a day.
//!
//! A person's `Uid` is their number. It keys every draw and orders every group, so the result depends
//! on neither handles nor the order of rows.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{
    ComponentConfig, Error, Groups, MailReader, MailWriter, Uid, Uids, WorldOptions,
    prelude::*,
    random::{self, Random},
    tally::{Count, Tally},
};

use crate::{
    population::{self, Person},
    rules::{Census, Day, Health, Scenario, Source, State, fingerprint},
};

macro_rules! components {
    ($($name:ident($field:ty))*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable, Describe)]
        #[repr(C)]
        pub struct $name(pub $field);
    )*};
}
components!(Id(u64) Age(u8) Region(u32) Household(u64) Workplace(u64));

/// The census at the start, and at the end of each day.
#[derive(Clone, Serialize, Deserialize)]
pub struct History(pub Vec<Census>);

impl History {
    pub fn latest(&self) -> Census {
        self.0[self.0.len() - 1]
    }

    fn count(&mut self, entered: &Tally<Count>) {
        let today = self.0.last_mut().expect("it starts with a census");
        for (state, &Count(people)) in (0..).zip(entered.bins()).filter(|(_, count)| count.0 > 0) {
            today.enter(State(state), people);
        }
    }
}

pub fn schedule() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add(spread).add(catch.after(spread)).add(random::advance.after(catch));
    schedule
}

/// Each ill person infects others by letter, and gets one day further. The letters wait for the next
/// system and the deaths for the sync point, so everyone sees the morning's state.
pub(crate) fn spread(
    mut people: Query<(&Uid, &Age, Option<&Household>, Option<&Workplace>, &mut Health)>,
    (households, workplaces, uids): (Groups<Household>, Groups<Workplace>, Uids),
    (scenario, random, mut history): (Res<Scenario>, Res<Random>, ResMut<History>),
    mut mail: MailWriter<Source>,
    mut commands: Commands,
) {
    let day = Day::new(*scenario, &random);
    let mut entered = Tally::<Count>::new(State::NAMES.len());
    people.par_for_each_with(
        (&mut mail, &mut commands, &mut entered),
        #[inline(always)]
        |(mail, commands, entered), (uid, age, household, workplace, health)| {
            if !health.is_ill() {
                return;
            }
            let me = uid.0 as u32;
            if health.state == State::INFECTIOUS {
                // Asked for first, so that the dice are rolled while memory answers.
                let home = household.map(|&household| households.members(household));
                let workplace = workplace.copied();
                day.at_large(me, |other| mail.send_from(*uid, Uid(other.into()), Source(me)));
                let mut infect = |other| mail.send_from(*uid, other, Source(me));
                if let Some(workplace) = workplace {
                    day.at_work(me, || workplaces.members(workplace), &mut infect);
                }
                if let Some(home) = home {
                    day.at_home(me, || home, infect);
                }
            }
            if let Some(state) = day.pass(me, &age.0, health) {
                entered.add(state.0.into(), ());
                if state == State::DEAD {
                    commands.despawn(uids.get(*uid).expect("the person is alive"));
                }
            }
        },
    );
    let yesterday = history.latest();
    history.0.push(yesterday);
    history.count(&entered);
}

/// Each susceptible person who has letters falls ill. The winner of a lottery is the source, since the
/// first letter would favour whoever has the earliest row.
pub(crate) fn catch(
    mut people: Query<(&Uid, &mut Health, &mut Source)>,
    (scenario, random, mut history): (Res<Scenario>, Res<Random>, ResMut<History>),
    mail: MailReader<Source>,
) {
    let day = Day::new(*scenario, &random);
    let mut entered = Tally::<Count>::new(State::NAMES.len());
    mail.par_for_each_with(&mut people, &mut entered, |entered, (uid, health, source), letters| {
        if health.state == State::SUSCEPTIBLE {
            let ticket = |sender: &Source| day.ticket(uid.0 as u32, *sender);
            *source = letters.iter().copied().min_by_key(ticket).expect("a recipient has a letter");
            *health = Health::JUST_INFECTED;
            entered.add(State::EXPOSED.0.into(), ());
        }
    });
    history.count(&entered);
}

pub fn register(world: &mut World) {
    world.register::<Id>("Id").pod().described();
    world.register::<Age>("Age").pod().described();
    world.register::<Region>("Region").pod().described();
    world.register::<Household>("Household").pod().described();
    world.register::<Workplace>("Workplace").pod().described();
    world.register::<Health>("Health").pod().described();
    world.register::<Source>("Source").pod();
    world.register::<Scenario>("Scenario").copy().serde();
    world.register::<History>("History").clone().serde();
}

pub fn empty_world(options: WorldOptions) -> Result<World, Error> {
    let mut world = World::with_options(options);
    world.configure(ComponentConfig::<Household>::new().grouped())?;
    world.configure(ComponentConfig::<Workplace>::new().grouped())?;
    register(&mut world);
    Ok(world)
}

/// With people who are made up from the seed.
pub fn build(scenario: Scenario, seed: u64, options: WorldOptions) -> Result<World, Error> {
    build_from(population::regions(scenario.people, seed), scenario, seed, options)
}

pub fn build_from(
    regions: impl Iterator<Item = Vec<Person>>,
    scenario: Scenario,
    seed: u64,
    options: WorldOptions,
) -> Result<World, Error> {
    let mut world = empty_world(options)?;
    world.insert_resource(scenario);
    world.insert_resource(Random::new(seed));
    world.insert_resource(History(vec![Census::at_start(scenario.people)]));
    let loner = |it: &Person| {
        let health = Health::at_start(it.number);
        (Uid(it.number.into()), Id(it.id), Age(it.age), Region(it.region), health, Source::NOBODY)
    };
    let resident = |it: &Person| loner(it).and((Household(it.household),));
    for people in regions {
        if scenario.well_mixed_r0.is_some() {
            world.spawn_batch(people.iter().map(loner));
            continue;
        }
        let worker = |it: &Person| Some(resident(it).and((Workplace(it.workplace?),)));
        world.spawn_batch(people.iter().filter_map(worker));
        world.spawn_batch(people.iter().filter(|it| it.workplace.is_none()).map(resident));
    }
    Ok(world)
}

pub fn load(path: &Path) -> Result<World, Error> {
    let mut world = empty_world(WorldOptions::new())?;
    world.load_file(path)?;
    Ok(world)
}

/// Puts the rows in a random order, which changes no result.
pub fn shuffle(world: &mut World) -> Result<(), Error> {
    let order = world.resource::<Random>()?.dice("shuffle");
    world.sort_by_key::<&Uid, _>(|&uid| order.roll(uid).bits());
    Ok(())
}

/// `World::digest` would serve too, but a version without Shoal could not print the same number.
pub fn digest(world: &World) -> u64 {
    world.query::<(&Uid, &Health, &Source)>().par_fold(
        || 0,
        |sum: u64, (uid, &health, &source)| {
            sum.wrapping_add(fingerprint(uid.0 as u32, health, source))
        },
        u64::wrapping_add,
    )
}
