use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, Error, SaveFormat, Uid, Uids, prelude::*};

use crate::support::{assert_says, shuffled};

#[test]
fn small_and_huge_uids_are_found_until_they_go() {
    let mut world = World::new();
    let numbers = Vec::from_iter(shuffled(5000, 1).into_iter().chain([1 << 40, u64::MAX]));
    let agents = Vec::from_iter(numbers.iter().map(|&number| world.spawn((Uid(number),))));
    agents.iter().step_by(2).for_each(|&agent| world.despawn(agent).unwrap());
    let mut file = Vec::new();
    world.save(SaveFormat::Binary, &mut file).unwrap();
    let mut loaded = World::new();
    loaded.load(&file).unwrap();
    for world in [world.fork().unwrap(), world, loaded] {
        for (&number, &agent) in numbers.iter().zip(&agents) {
            assert_eq!(
                world.uids().unwrap().get(Uid(number)),
                world.contains(agent).then_some(agent)
            );
        }
        world.validate().unwrap();
    }
}

#[test]
fn a_duplicate_is_an_error_until_it_is_mended() {
    let mut world = World::new();
    let [a, b, c] = [1, 5, 5].map(|number| world.spawn((Uid(number),)));
    world.insert_one(a, Uid(5)).unwrap();
    let is_of = |result: Result<_, Error>, expected| matches!(result, Err(Error::DuplicateUid { uid: Uid(5), holders, .. }) if holders == expected);
    assert!(is_of(world.uids().map(drop), [a, b]) && is_of(world.digest().map(drop), [a, b]));
    assert!(is_of(Schedule::new().add(|| {}).run(&mut world), [a, b]));
    assert!(is_of(Schedule::new().turns(&mut world).unwrap().finish(), [a, b]));
    assert_says(
        Schedule::new().add((|_: Uids| {}).named("find")).run(&mut world),
        "system `find`: entities 0v1 and 1v1 both have Uid 5",
    );
    world.despawn(a).unwrap();
    assert!(is_of(world.uids().map(drop), [b, c]));
    world.remove_one::<Uid>(b).unwrap();
    assert_eq!(world.uids().unwrap().get(Uid(5)), Some(c));
}

#[test]
fn a_uid_is_immutable_and_is_not_cloned() {
    let mut world = World::new();
    assert_says(world.configure(ComponentConfig::<Uid>::new().sparse()), "cannot be sparse");
    let original = world.spawn((Uid(1), 7u8));
    assert_says(Schedule::new().add(|_: Query<&mut Uid>| {}).run(&mut world), "immutable");
    let clone = world.clone_entity(original).unwrap();
    assert!(world.has::<u8>(clone) && !world.has::<Uid>(clone));
}

#[derive(Clone, Serialize, Deserialize)]
struct Debts(BTreeMap<Entity, f32>);

/// The same ten agents, whose handles, rows and storage follow the seed.
fn village(seed: u64) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let config = ComponentConfig::<f32>::new().switchable();
    world.configure(if seed.is_multiple_of(2) { config.sparse() } else { config }).unwrap();
    world.register::<Debts>("Debts").clone().serde();
    world.register_transient::<Vec<u64>>();
    world.spawn_batch((0..seed).map(|bystander| (bystander,)));
    let mut agents = vec![Entity::DEAD; 10];
    for uid in shuffled(10, seed) {
        agents[uid as usize] = world.spawn((Uid(uid), uid as f32, vec![seed]));
    }
    world.insert_one(agents[0], Debts((1..6).map(|to| (agents[to], to as f32)).collect())).unwrap();
    (world, agents)
}

#[test]
fn the_digest_ignores_handles_and_order_and_sees_every_value() {
    let expected = village(0).0.digest().unwrap();
    assert_eq!([1, 2, 3].map(|seed| village(seed).0.digest().unwrap()), [expected; 3]);
    let changes: [fn(&mut World, &[Entity]); 6] = [
        |world, all| world.insert_one(all[7], -7f32).unwrap(),
        |world, all| {
            [(8, 9f32), (9, 8.0)]
                .iter()
                .for_each(|&(at, it)| world.insert_one(all[at], it).unwrap())
        },
        |world, all| world.set_enabled::<f32>(all[7], false).unwrap(),
        |world, all| world.insert_one(all[7], Uid(70)).unwrap(),
        |world, _| _ = world.spawn((Uid(70),)),
        |world, all| {
            let debts = &mut world.get_mut::<Debts>(all[0]).unwrap().0;
            let debt = debts.remove(&all[5]).unwrap();
            debts.insert(all[6], debt);
        },
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let (mut world, agents) = village(1);
        change(&mut world, &agents);
        assert_ne!(world.digest().unwrap(), expected, "change {index}");
    }
    let ((mut world, agents), (mut other, _)) = (village(1), village(1));
    other.clear();
    world.transfer(agents[9], &mut other).unwrap();
    assert_eq!(world.digest().unwrap().wrapping_add(other.digest().unwrap()), expected);
}
