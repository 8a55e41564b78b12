//! The state hash and the diff.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use shoal_ecs::{WorldOptions, prelude::*};

use crate::{game::*, support::*};

fn named(world: &World, name: &str) -> Entity {
    world.query::<(Entity, &Name)>().iter().find(|(_, own)| own.0 == name).unwrap().0
}

fn differences(first: &World, second: &World, most: usize) -> Vec<String> {
    first.diff(second, most).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn each_kind_of_state_changes_the_hash_and_is_named_by_the_diff() {
    let edits: [(fn(&mut World, Entity), &str); 11] = [
        (|w, e| w.get_mut::<Position>(e).unwrap().y = 3.0, "0v1: Position differs"),
        (|w, e| w.get_mut::<Name>(e).unwrap().0.push('!'), "0v1: Name differs"),
        (|w, e| w.set_enabled::<Shield>(e, false).unwrap(), "0v1: Shield differs"),
        (|w, e| w.insert_one(e, Poisoned(1)).unwrap(), "0v1: Poisoned is only in the second"),
        (|w, e| _ = w.remove_one::<Name>(e), "0v1: Name is only in the first"),
        (|w, _| _ = w.spawn(()), "entity is only in the second"),
        (|w, _| w.resource_mut::<Journal>().unwrap().0.clear(), "resource Journal differs"),
        (|w, e| w.send(Hit(e)), "events Hit differs"),
        (|w, e| w.link::<Likes>(e, e).unwrap(), "relation Likes differs"),
        (|w, _| w.set_system_enabled("wander", false).unwrap(), "switch of system wander"),
        (
            |w, _| {
                let brief = w.spawn(());
                w.despawn(brief).unwrap();
            },
            "the next entity ids differs",
        ),
    ];
    let original = sample();
    assert_eq!(differences(&original, &sample(), 10), [""; 0]);
    for (edit, expected) in edits {
        let mut world = sample();
        edit(&mut world, named(&original, "Zoë"));
        assert_ne!(hash(&world), hash(&original), "{expected}");
        let found = differences(&original, &world, 1);
        assert!(found.len() == 1 && found[0].contains(expected), "{expected}: {found:?}");
    }
}

#[test]
fn values_that_leave_out_different_fields_hash_differently() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Hands {
        #[serde(skip_serializing_if = "Option::is_none")]
        left: Option<u8>,
        #[serde(skip_serializing_if = "Option::is_none")]
        right: Option<u8>,
    }

    let [first, second] = [(Some(1), None), (None, Some(1))].map(|(left, right)| {
        let mut world = World::new();
        world.register::<Hands>("Hands").serde();
        world.spawn((Hands { left, right },));
        hash(&world)
    });
    assert_ne!(first, second);
}

#[test]
fn a_local_is_hashed() {
    let after = |steps| {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        schedule.add((|mut calls: Local<u32>| *calls += 1).named("count"));
        (0..steps).for_each(|_| schedule.run(&mut world).unwrap());
        world
    };
    assert_ne!(hash(&after(1)), hash(&after(2)));
    assert!(differences(&after(1), &after(2), 5)[0].contains("count"));
}

#[test]
fn the_order_of_rows_is_hashed_and_named() {
    let (original, mut world) = (sample(), sample());
    let hero = named(&world, "Zoë");
    world.insert_one(hero, Boss).unwrap();
    world.remove_one::<Boss>(hero).unwrap();
    assert_ne!(hash(&world), hash(&original));
    assert_eq!(
        differences(&original, &world, 5),
        ["0v1: entity comes at another place in the order"]
    );
}

#[test]
fn the_diff_lists_the_lowest_ids_first_and_stops_when_told() {
    let (original, mut world) = (sample(), sample());
    world.query_mut::<&mut Name>().for_each(|name| name.0.clear());
    assert_eq!(differences(&original, &world, 2), ["0v1: Name differs", "1v1: Name differs"]);
}

#[test]
fn chunk_size_ticks_and_the_order_in_which_types_were_met_leave_no_mark() {
    let mut world = blank_with(WorldOptions::new().chunk_rows(4));
    world.track_changes::<Loot>();
    world.track_changes::<Position>();
    world.checkpoint();
    assert_eq!(hash(&begun(world, 50)), hash(&begun(blank(), 50)));
}

#[test]
fn padding_is_never_hashed_or_saved() {
    #[derive(Clone, Copy, Hash, serde::Serialize, serde::Deserialize)]
    #[repr(C)]
    struct Gappy(u8, u32);
    let world_with = |padding: u8, through_serde: bool| {
        let mut world = World::new();
        let registration = world.register::<Gappy>("Gappy").copy().serde();
        if !through_serde {
            registration.hash();
        }
        let entity = world.spawn((Gappy(1, 2),));
        let value: *mut Gappy = world.get_mut(entity).unwrap();
        // SAFETY: bytes 1 to 3 are the padding of a value that is borrowed mutably.
        unsafe { value.cast::<MaybeUninit<u8>>().add(1).write_bytes(padding, 3) };
        (hash(&world), FORMATS.map(|format| saved(&world, format)))
    };
    for through_serde in [false, true] {
        assert_eq!(world_with(0, through_serde), world_with(0xFF, through_serde));
    }
}
