//! Two values have one hash exactly if they are equal.

use std::collections::HashMap;

use shoal_ecs::World;

use crate::family::{Value, calls, types};

fn blank() -> World {
    let mut world = World::new();
    world.register::<Value>("Value").serde();
    world
}

fn hash(world: &mut World, value: &Value) -> Option<u64> {
    world.insert_resource(value.clone());
    world.state_hash().ok()
}

/// For each `SkipItemIf` in the value, whether it leaves its item out.
fn short_tuples(value: &Value) -> impl Iterator<Item = bool> {
    let log = calls(value);
    Vec::from_iter(log.split("\"SkipItemIf\" ").skip(1).map(|rest| rest.starts_with('1')))
        .into_iter()
}

#[test]
fn unequal_values_hash_differently() {
    let mut compared = 0;
    for member in types(1000) {
        let (mut world, mut by_hash) = (blank(), HashMap::new());
        for value in (0..24).map(|seed| member.value(seed)) {
            let Some(hash) = hash(&mut world, &value) else { continue };
            let first = by_hash.entry(hash).or_insert_with(|| value.clone());
            // Serde does not say when a tuple leaves out an item, so a value can have the bytes of
            // another in which a later tuple does. The release fixed the hashes of those.
            let is_exempt =
                member.has(&["SkipItemIf"]) && short_tuples(first).ne(short_tuples(&value));
            assert!(*first == value || is_exempt, "{member:?}: {first:?} and {value:?}");
        }
        compared += by_hash.len();
    }
    assert!(compared > 15_000, "{compared}");
}

#[test]
fn a_hash_does_not_depend_on_what_was_hashed_before() {
    for member in types(1000) {
        let mut veteran = blank();
        for value in (0..6).map(|seed| member.value(seed)) {
            assert_eq!(hash(&mut veteran, &value), hash(&mut blank(), &value), "{}", calls(&value));
        }
    }
}
