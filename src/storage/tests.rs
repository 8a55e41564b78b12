//! States that no public call can reach in a test's lifetime, or at all.

use std::num::NonZeroU32;

use crate::{ComponentConfig, Entity, Error, World};

struct Rare;

#[test]
fn a_slot_retires_when_its_generations_run_out() {
    let mut world = World::new();
    let first = world.spawn(());
    world.despawn(first).unwrap();
    let nearly_worn_out = NonZeroU32::new(u32::MAX - 1).unwrap();
    world.storage.allocator.get_mut().free[0] = Entity::new(first.index(), nearly_worn_out);

    let mut holders = vec![first];
    for _ in 0..2 {
        let holder = world.spawn(());
        assert_eq!(holder.index(), first.index());
        world.despawn(holder).unwrap();
        holders.push(holder);
    }
    let before = world.snapshot().unwrap();
    assert_eq!(world.spawn(()).index(), 1);
    assert!(holders.iter().all(|&old| !world.contains(old)));
    world.restore(&before).unwrap();
    assert_eq!(world.spawn(()).index(), 1);
    world.validate().unwrap();
}

#[test]
fn validate_names_the_invariant_that_was_broken() {
    let cases: [(fn(&mut World, Entity), &str); 8] = [
        (|world, _| world.storage.len += 1, "one row per live entity"),
        (|world, entity| world.storage.ledger.locations.clear(entity), "location names its row"),
        (|world, entity| world.storage.allocator.get_mut().free(entity), "live, free, reserved"),
        (|world, _| world.storage.allocator.get_mut().slots += 1, "live, free, reserved"),
        (|world, entity| world.storage.sparse[0].clear_row(entity), "sparse set indexes"),
        (|world, _| world.storage.tick = 0, "not in the future"),
        (
            |world, _| world.storage.set_tracked(world.catalog.id_of::<u32>().unwrap(), false),
            "follow descriptors",
        ),
        (|world, _| world.storage.archetypes[1].id.0 = 0, "one archetype per set"),
    ];
    for (corrupt, expected) in cases {
        let mut world = World::new();
        world.configure(ComponentConfig::<Rare>::new().sparse()).unwrap();
        world.track_changes::<u32>();
        let entity = world.spawn((7u32, Rare));
        world.validate().unwrap();
        corrupt(&mut world, entity);
        match world.validate() {
            Err(Error::Invariant { invariant, .. }) => {
                assert!(invariant.contains(expected), "{invariant}")
            }
            other => panic!("expected \"{expected}\" to break, but got {other:?}"),
        }
    }
}

#[test]
#[should_panic = "no room for these rows"]
#[expect(unsafe_code)]
fn filling_more_rows_than_a_table_has_room_for_panics() {
    let mut world = World::new();
    let entity = world.spawn(());
    let table = &mut world.storage.archetypes[0].table;
    let spare = table.spare_rows();
    assert!(spare > 0 && table.len() + spare < table.chunk_rows(), "only the first rows must fit");
    let (entities, rows) = (vec![entity; spare + 1], table.len()..table.len() + spare + 1);
    let source = std::ptr::NonNull::from(&entities[..]).cast();
    // SAFETY: there is a handle for each row, and the copies are never run.
    unsafe { table.copy_in_later(rows, 0, source, &mut Default::default()) };
}

#[test]
fn an_order_that_does_not_list_each_row_once_moves_nothing() {
    for order in [&[1, 0][..], &[0, 0, 2], &[1, 1, 0], &[2, 1, 3], &[1, 0, 2, 3]] {
        let mut world = World::new();
        world.spawn_batch([1u32, 2, 3].map(|number| (number,)));
        let id = world.storage.archetypes[1].id;
        let reorder =
            std::panic::AssertUnwindSafe(|| world.storage.reorder(&[(id, order.to_vec())]));
        assert!(std::panic::catch_unwind(reorder).is_err(), "{order:?}");
        assert!(world.query::<&u32>().iter().eq(&[1, 2, 3]));
    }
}
