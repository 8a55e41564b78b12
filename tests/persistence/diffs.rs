//! A diff passes over equal rows, and misses nothing among them.

use std::hash::{Hash, Hasher};

use shoal_ecs::{ComponentConfig, WorldOptions, prelude::*};

use crate::support::*;

/// Its hash does not show where it ends.
struct Maybe(Option<u8>);

impl Hash for Maybe {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|&byte| hasher.write_u8(byte));
    }
}

fn numbered(chunk_rows: usize, has_sparse_set: bool) -> (World, Vec<Entity>) {
    let mut world = World::with_options(WorldOptions::new().chunk_rows(chunk_rows));
    world.register::<Maybe>("Maybe").hash();
    world.configure(ComponentConfig::<u32>::new().switchable()).unwrap();
    if has_sparse_set {
        world.configure(ComponentConfig::<u8>::new().sparse()).unwrap();
    }
    let row = |row: u32| (row, Maybe(row.is_multiple_of(2).then_some(1)));
    let all: Vec<_> = world.spawn_batch((0..3000).map(row)).collect();
    all.iter().step_by(5).for_each(|&entity| world.insert_one(entity, 1_u8).unwrap());
    (world, all)
}

fn differences(first: &World, second: &World, most: usize) -> Vec<String> {
    first.diff(second, most).unwrap().iter().map(|found| format!("{found:#}")).collect()
}

#[test]
fn scattered_differences_come_in_id_order_however_the_rows_are_stored() {
    let expected = [
        "300v1: u32 differs: 300 against 7",
        "702v1: Maybe differs",
        "703v1: Maybe differs",
        "1301v1: u32.(enabled) differs: true against false",
        "1800v1: u8 differs: 1 against 2",
        "2101v1: u8 is only in the second world: 3",
        "2500v1: entity is only in the first world",
        "2500v2: entity is only in the second world",
    ];
    let (first, all) = numbered(1024, true);
    for (chunk_rows, has_sparse_set) in [(1024, true), (16, true), (1024, false)] {
        let (mut second, _) = numbered(chunk_rows, has_sparse_set);
        *second.get_mut::<u32>(all[300]).unwrap() = 7;
        second.get_mut::<Maybe>(all[702]).unwrap().0 = None;
        second.get_mut::<Maybe>(all[703]).unwrap().0 = Some(1);
        second.set_enabled::<u32>(all[1301], false).unwrap();
        *second.get_mut::<u8>(all[1800]).unwrap() = 2;
        second.insert_one(all[2101], 3_u8).unwrap();
        second.despawn(all[2500]).unwrap();
        second.spawn(());
        assert_eq!(differences(&first, &second, 100), expected);
        assert_eq!(differences(&first, &second, 2), expected[..2]);
    }
}

#[test]
fn a_type_that_cannot_be_compared_is_an_error_even_in_equal_rows() {
    struct Opaque(#[expect(dead_code)] u8);
    let mut worlds = [(); 2].map(|()| numbered(1024, true).0);
    worlds.iter_mut().for_each(|world| _ = world.spawn((Opaque(0),)));
    assert_says(worlds[0].diff(&worlds[1], 1), "is not registered");
    worlds.iter_mut().for_each(|world| _ = world.register::<Opaque>("Opaque"));
    assert_says(worlds[0].diff(&worlds[1], 1), "`Opaque` cannot be hashed");
}
