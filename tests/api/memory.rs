//! Statistics, and memory that goes back.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

#[test]
fn stats_count_archetypes_chunks_and_bytes() {
    let mut world = small_world();
    assert_eq!((world.stats().chunks, world.stats().fill), (0, 1.0));
    world.spawn_batch((0..6).map(|i| (B(i), A(i), Tag)));
    let stats = world.stats();
    assert_eq!((stats.entities, stats.chunks, stats.fill, stats.component_bytes), (6, 2, 0.75, 48));
    let archetype = &stats.archetypes[1];
    assert_eq!(archetype.components, ["A", "B", "Tag"]);
    assert_eq!((archetype.entities, archetype.chunks, archetype.chunk_rows), (6, 2, 4));
    assert!(stats.bytes > archetype.bytes && archetype.bytes >= archetype.capacity * 16);
}

#[test]
fn memory_goes_back_when_a_burst_dies() {
    let ways: [fn(&mut World, &[Entity]); 3] = [
        |world, _| _ = world.despawn_where::<Without<Tag>>(),
        |world, burst| burst.iter().for_each(|&entity| world.despawn(entity).unwrap()),
        |world, burst| {
            let mut commands = CommandBuffer::new();
            burst[1..].iter().for_each(|&entity| commands.despawn(entity));
            commands.apply(world);
        },
    ];
    for despawn in ways {
        let mut world = World::new();
        let burst: Vec<_> = world.spawn_batch((0..8000).map(|_| ([7u8; 2000],))).collect();
        assert!(world.stats().bytes > 16_000_000);
        despawn(&mut world, &burst);
        assert!(world.stats().bytes < 5 << 20, "{:?}", world.stats());
        world.shrink_to_fit();
        assert!(world.stats().bytes < 1 << 18 && world.stats().pooled_bytes == 0);
        world.validate().unwrap();
    }
}

#[test]
fn growth_beyond_the_first_chunk_moves_no_row() -> Outcome {
    let mut world = small_world();
    let first = spawn_numbered(&mut world, 4)[0];
    let before: *const A = world.get(first)?;
    spawn_numbered(&mut world, 500);
    assert!(std::ptr::eq(before, world.get(first)?));
    Ok(())
}

#[test]
fn a_bulk_edit_into_an_empty_archetype_leaves_the_other_columns_in_place() -> Outcome {
    let mut world = World::new();
    let last = spawn_numbered(&mut world, 5000)[4999];
    let (before, bytes): (*const A, _) = (world.get(last)?, world.stats().archetypes[1].bytes);
    for _ in 0..20 {
        world.insert_where::<()>((B(1),));
        assert!(std::ptr::eq(before, world.get(last)?) && world.get::<B>(last)? == &B(1));
        world.remove_where::<(B,), ()>();
    }
    assert_eq!(world.stats().archetypes[1].bytes, bytes);
    world.validate()
}

#[test]
fn memory_goes_back_when_a_wide_column_is_removed_in_bulk() {
    let mut world = World::new();
    world.spawn_batch((0..8000).map(|i| (A(i), [7u8; 500])));
    world.remove_where::<([u8; 500],), ()>();
    world.shrink_to_fit();
    assert!(world.stats().bytes < 1 << 18, "{:?}", world.stats());
}

#[test]
fn memory_goes_back_when_a_large_sparse_set_empties() -> Outcome {
    let mut world = World::new();
    world.configure(ComponentConfig::<[u8; 1000]>::new().sparse())?;
    for entity in world.spawn_batch((0..8000).map(|_| ([7u8; 1000],))).collect::<Vec<_>>() {
        assert_eq!(world.remove_one::<[u8; 1000]>(entity)?[999], 7);
    }
    world.shrink_to_fit();
    assert!(world.stats().bytes < 3 << 19, "{:?}", world.stats());
    world.validate()
}

#[test]
fn a_sparse_index_takes_memory_only_near_its_holders() -> Outcome {
    let mut world = World::new();
    let all = spawn_numbered(&mut world, 200_000);
    world.shrink_to_fit();
    let (before, ends) = (world.stats().bytes, [all[0], all[199_999]]);
    for number in 0..100 {
        let layout = std::alloc::Layout::new::<u8>();
        let id =
            world.configure(ComponentConfig::run_time(format!("{number}"), layout).sparse())?;
        ends.iter().try_for_each(|&entity| world.insert_bytes(entity, &[(id, &[7])]))?;
    }
    assert!(world.stats().bytes < before + 100 * 12_000, "{:?}", world.stats());
    ends.iter().try_for_each(|&entity| world.despawn(entity))?;
    world.shrink_to_fit();
    assert!(world.stats().bytes < before + 100 * 1000, "{:?}", world.stats());
    world.validate()
}
