//! The twin whose agents have other handles.

use serde::{Deserialize, Serialize};
use shoal_check::{Check, Twin, Warning};
use shoal_ecs::{ChildOf, SaveFormat, Uid, prelude::*, random::Random};

use crate::support::field;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Coins(u64);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Friend(Entity);

fn check(plant: fn(&mut World, &mut Schedule)) -> Check<'static> {
    let build = move |options| {
        let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
        world.register::<Coins>("Coins").copy().serde();
        world.register::<Friend>("Friend").copy().serde();
        world.spawn_batch((0..10).map(|number| (Uid(number), Coins(0))));
        plant(&mut world, &mut schedule);
        (world, schedule)
    };
    let check = Check::new(build).steps(3).without(Twin::Reloaded(SaveFormat::Ron));
    check.with(Twin::OtherHandles)
}

fn agent(world: &World, number: u64) -> Entity {
    world.query::<(Entity, &Uid)>().iter().find(|it| it.1.0 == number).unwrap().0
}

/// Only the agents from `Uid(FIRST)` on play.
fn gamble<const FIRST: u64>(mut agents: Query<(Entity, &Uid, &mut Coins)>) {
    let dice = Random::new(1).dice("gamble");
    for (me, _, coins) in agents.iter_mut().filter(|it| it.1.0 >= FIRST) {
        coins.0 = dice.roll(me).bits();
    }
}

#[test]
fn draws_keyed_by_entity() {
    let check = check(|_, schedule| _ = schedule.add(gamble::<0>.named("gamble")));
    let failure = check.with(Twin::Shuffled).run().unwrap_err();
    assert_eq!((failure.twin(), failure.step()), (Some(Twin::OtherHandles), Some(0)));
    assert_eq!((failure.system(), &*field(&failure)), (Some("gamble"), "Coins"));
}

#[test]
fn draws_keyed_by_the_handles_of_newborns() {
    let check = check(|_, schedule| _ = schedule.add(gamble::<10>));
    let check = check.inputs(|world, step| _ = world.spawn((Uid(10 + step), Coins(0))));
    assert_eq!(check.run().unwrap_err().mismatch().unwrap().uid, Some(Uid(10)));
}

#[test]
fn the_lowest_handle_wins() {
    fn reward(mut agents: Query<(Entity, &mut Coins)>) {
        agents.iter_mut().min_by_key(|it| it.0).unwrap().1.0 += 1;
    }
    let failure = check(|_, schedule| _ = schedule.add(reward)).run().unwrap_err();
    assert_eq!((failure.twin(), failure.system()), (Some(Twin::OtherHandles), Some("reward")));
}

#[test]
fn stored_handles_links_and_the_order_of_rows_follow_the_agents() {
    fn give(friends: Query<&Friend>, best: Res<Friend>, mut coins: Query<&mut Coins>) {
        for (friend, gift) in friends.iter().chain([&*best]).zip(1..) {
            coins.get_mut(friend.0).unwrap().0 += gift;
        }
    }
    fn note(changed: Query<Entity, Changed<Coins>>, mut last: Local<Vec<Entity>>) {
        *last = changed.iter().collect();
    }
    let check = check(|world, schedule| {
        world.register::<Vec<Entity>>("Entities").clone().serde();
        let [a, b, c] = [1, 2, 3].map(|number| agent(world, number));
        world.insert(a, (Friend(b),)).unwrap();
        world.insert(b, (Friend(c),)).unwrap();
        let club = world.spawn((Friend(a),));
        world.insert_resource(Friend(c));
        for (child, parent) in [(b, a), (c, a), (a, club)] {
            world.link::<ChildOf>(child, parent).unwrap();
        }
        world.on_add::<Coins>("count", 0, |_, _, _| panic!("a move is no birth")).unwrap();
        schedule.add(give).add(note.named("note"));
    });
    let report = check.run().unwrap();
    assert!(report.twins.contains(&Twin::OtherHandles), "{report}");
}

#[test]
fn what_cannot_be_moved_or_matched_skips_the_twin() {
    let assert_skips = |words: &str, plant| {
        let report = check(plant).run().unwrap();
        let [Warning::TwinSkipped { twin: Twin::OtherHandles, reason, .. }] = &report.warnings[..]
        else {
            panic!("{report}")
        };
        assert!(reason.contains(words), "{reason}");
    };
    assert_skips("no entity has a `Uid`", |world, _| world.clear());
    assert_skips("10v1 has no `Uid`", |_, schedule| {
        schedule.add(|mut commands: Commands| _ = commands.spawn((Coins(0),)));
    });
    assert_skips("readers of changes", |world, schedule| {
        let mourn = |mut lost: Removed<Coins>| lost.clear();
        schedule.add(mourn.named("mourn")).prepare(world).unwrap();
    });
    assert_skips("events from the build function", |world, _| {
        world.send(Friend(agent(world, 1)));
    });
    assert_skips("the order of some links", |world, _| {
        let [club, pet] = [(); 2].map(|()| world.spawn(()));
        world.link::<ChildOf>(agent(world, 1), club).unwrap();
        world.link::<ChildOf>(pet, club).unwrap();
    });
}
