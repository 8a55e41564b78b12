//! The optional twins: shuffled rows and swapped systems.

use serde::{Deserialize, Serialize};
use shoal_check::{Check, Twin, Warning};
use shoal_ecs::{EntityIds, Relation, SaveFormat, Uid, WorldOptions, prelude::*};

use crate::support::*;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Agent {
    coins: u64,
    parent: Option<Entity>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Youngest(Option<Entity>);

struct Knows;

impl Relation for Knows {
    const MANY_TARGETS: bool = true;
}

/// The handles of the newborn follow the order of rows, and end up in components, links and a resource.
fn breed(
    mut agents: Query<(Entity, &Uid, &mut Agent)>,
    (mut ids, mut youngest): (EntityIds, ResMut<Youngest>),
    mut commands: Commands,
) {
    let (mut highest, founder) = (0, agents.iter().min_by_key(|it| it.1.0).unwrap().0);
    for (parent, uid, agent) in agents.iter_mut().filter(|it| it.2.coins == 0) {
        let child = ids.reserve();
        agent.coins = 1;
        commands.insert(child, (Uid(uid.0 + 100), Agent { coins: 0, parent: Some(parent) }));
        commands.link::<Knows>(child, founder);
        if uid.0 >= highest {
            (highest, youngest.0) = (uid.0, Some(child));
        }
    }
}

fn only(twin: Twin, plant: fn(&mut Schedule)) -> Check<'static> {
    let build = move |options: WorldOptions| {
        let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
        world.register::<Agent>("Agent").copy().serde();
        world.register::<Youngest>("Youngest").copy().serde();
        world.register_relation::<Knows>("Knows");
        world.insert_resource(Youngest(None));
        world.insert_resource(0_u64);
        world.spawn_batch((0..20).map(|number| (Uid(number), Agent { coins: 0, parent: None })));
        plant(&mut schedule);
        (world, schedule)
    };
    let slow = [SaveFormat::Binary, SaveFormat::Ron].map(Twin::Reloaded);
    slow.into_iter().fold(Check::new(build).steps(4).with(twin), Check::without)
}

#[test]
fn agents_with_uids_may_get_other_handles() {
    let report = only(Twin::Shuffled, |schedule| _ = schedule.add(breed)).run().unwrap();
    assert!(report.twins.contains(&Twin::Shuffled) && report.entities == 100, "{report}");
}

#[test]
fn the_first_row_wins() {
    fn reward(mut agents: Query<&mut Agent>) {
        agents
            .iter_mut()
            .find(|agent| agent.parent.is_some())
            .into_iter()
            .for_each(|it| it.coins += 5);
    }
    let plant = |schedule: &mut Schedule| _ = schedule.add(breed).add(reward);
    let failure = only(Twin::Shuffled, plant).run().unwrap_err();
    assert_eq!((failure.twin(), failure.system()), (Some(Twin::Shuffled), Some("reward")));
    assert_eq!(field(&failure), "Agent.coins");
    assert!(failure.mismatch().unwrap().uid.unwrap().0 >= 100, "{failure}");
}

#[test]
fn a_link_or_a_resource_that_follows_the_rows() {
    fn befriend(agents: Query<Entity>, mut commands: Commands) {
        commands.link::<Knows>(agents.iter().next().unwrap(), agents.iter().last().unwrap());
    }
    fn elect(agents: Query<Entity>, mut youngest: ResMut<Youngest>) {
        youngest.0 = agents.iter().last();
    }
    let linked = only(Twin::Shuffled, |schedule| _ = schedule.add(befriend)).run().unwrap_err();
    assert_eq!(linked.system(), Some("befriend"));
    assert!(field(&linked).starts_with("relation Knows.targets"), "{linked}");
    let elected = only(Twin::Shuffled, |schedule| _ = schedule.add(elect)).run().unwrap_err();
    assert_eq!((elected.system(), &*field(&elected)), (Some("elect"), "resource Youngest"));
}

#[test]
fn without_uids_entities_are_compared_by_handle() {
    fn number_rows(mut bodies: Query<&mut Body>) {
        bodies.iter_mut().zip(0..).for_each(|(body, row)| body.rank = row);
    }
    let report = check(|_, _| ()).steps(2).with(Twin::Shuffled).run().unwrap();
    assert!(report.twins.contains(&Twin::Shuffled));
    let check = check(|_, schedule| _ = schedule.add(number_rows)).steps(2);
    let failure = check.with(Twin::Shuffled).run().unwrap_err();
    assert_eq!((failure.system(), &*field(&failure)), (Some("number_rows"), "Body.rank"));
}

fn add_one(mut total: ResMut<u64>) {
    *total += 1;
}

fn add_two(mut total: ResMut<u64>) {
    *total += 2;
}

fn double(mut total: ResMut<u64>) {
    *total *= 2;
}

#[test]
fn only_the_pair_whose_order_matters_is_named() {
    let report = only(Twin::Swapped, |it| _ = it.add(add_one).add(add_two)).run().unwrap();
    assert_eq!(report.swaps, [["add_one", "add_two"]]);

    let plant = |it: &mut Schedule| _ = it.add(add_one).add(add_two).add(double.after(add_one));
    let failure = only(Twin::Swapped, plant).run().unwrap_err();
    assert_eq!(
        (failure.system(), failure.suspects()),
        (Some("add_two"), &["double".to_owned()][..])
    );
    assert_eq!(values(&failure), ["6", "4"]);
    assert!(failure.to_string().contains("with `add_two` and `double` swapped"), "{failure}");
}

#[test]
fn systems_whose_commands_collide_are_swapped_too() {
    fn set<const VALUE: u32>(agents: Query<Entity>, mut commands: Commands) {
        commands.insert_one(agents.iter().min().unwrap(), VALUE);
    }
    let failure = only(Twin::Swapped, |it| _ = it.add(set::<1>).add(set::<2>)).run().unwrap_err();
    assert_eq!(values(&failure), ["2", "1"]);
    let ordered = only(Twin::Swapped, |it| _ = it.add(set::<1>).add(set::<2>.after(set::<1>)));
    let report = ordered.run().unwrap();
    assert!(report.swaps.is_empty() && report.warnings.is_empty(), "{report}");
}

#[test]
fn a_pair_that_cannot_be_swapped_is_reported() {
    fn tidy(_: &mut World) {}
    let report = only(Twin::Swapped, |it| _ = it.add(add_one).add(tidy)).run().unwrap();
    let [Warning::TwinSkipped { twin: Twin::Swapped, reason, .. }] = &report.warnings[..] else {
        panic!("{report}")
    };
    assert!(reason.contains("`add_one` and `tidy` cannot be swapped"), "{reason}");
}
