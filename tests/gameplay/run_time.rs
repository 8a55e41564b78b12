use std::alloc::Layout;

use shoal_ecs::{ComponentConfig, ComponentId, DynamicColumn, DynamicQuery, Error, prelude::*};

use crate::support::*;

fn config(name: &str, size: usize, align: usize) -> ComponentConfig<[u8]> {
    ComponentConfig::run_time(name, Layout::from_size_align(size, align).unwrap())
}

fn byte_components<const N: usize>(world: &mut World, names: [&str; N]) -> [ComponentId; N] {
    names.map(|name| world.configure(config(name, 1, 1)).unwrap())
}

/// Each match with the bytes of its columns.
fn rows(query: &mut DynamicQuery, world: &mut World) -> Result<Vec<(Entity, Vec<u8>)>, Error> {
    let mut rows = Vec::new();
    query.chunks(world, |entities, columns| {
        for (row, &entity) in entities.iter().enumerate() {
            let cells = columns.iter().flat_map(|column| {
                let bytes: &[u8] = match column {
                    DynamicColumn::Read(bytes) => bytes,
                    DynamicColumn::Write(bytes) => bytes,
                    _ => &[],
                };
                let size = bytes.len() / entities.len();
                &bytes[row * size..][..size]
            });
            rows.push((entity, cells.copied().collect()));
        }
    })?;
    Ok(rows)
}

#[test]
fn a_component_is_defined_inserted_changed_listed_and_removed() {
    let mut world = World::new();
    let [mana, armour] = byte_components(&mut world, ["Mana", "Armour"]);
    assert_eq!(
        (world.component_id_by_name("Mana"), world.component_id_by_name("mana")),
        (Some(mana), None)
    );
    assert_eq!(world.component_name(mana).unwrap(), "Mana");
    let wizard = world.spawn_bytes(&[(mana, &[1])]).unwrap();
    world.insert_bytes(wizard, &[(armour, &[2]), (mana, &[3])]).unwrap();
    world.get_bytes_mut(wizard, mana).unwrap()[0] += 1;
    assert_eq!(world.components(wizard).unwrap(), [armour, mana]);
    world.remove_by_id(wizard, armour).unwrap();
    assert_eq!(world.get_bytes(wizard, mana).unwrap(), [4]);
    assert_refused(world.get_bytes(wizard, armour), &["has no `Armour`"]);
    assert_refused(world.remove_by_id(wizard, armour), &["has no `Armour`"]);
}

#[test]
fn odd_layouts_keep_their_bytes_and_alignment_through_moves() {
    let layouts = [(0, 1), (0, 64), (3, 1), (6, 2), (4096, 4096), (1 << 20, 8)];
    for ((size, align), sparse) in layouts.into_iter().flat_map(|l| [(l, false), (l, true)]) {
        let mut world = World::with_options(shoal_ecs::WorldOptions::new().chunk_rows(4));
        let [tag] = byte_components(&mut world, ["Tag"]);
        let odd = config("Odd", size, align);
        let odd = world.configure(if sparse { odd.sparse() } else { odd }).unwrap();
        let mut expected = Vec::new();
        for number in 0..9 {
            // The slice starts at an odd address.
            let value = &vec![number; size + 1][1..];
            let entity = world.spawn_bytes(&[(tag, &[0]), (odd, value)]).unwrap();
            expected.push((entity, value.to_vec()));
        }
        world.despawn(expected.remove(0).0).unwrap();
        world.insert_one(expected[3].0, 1u64).unwrap();
        for (entity, value) in &expected {
            let bytes = world.get_bytes(*entity, odd).unwrap();
            assert!(bytes == value && bytes.as_ptr().addr().is_multiple_of(align));
        }
        let mut found = rows(&mut DynamicQuery::new().write(odd), &mut world).unwrap();
        found.sort();
        assert!(found == expected, "size {size}, alignment {align}, sparse {sparse}");
        world.validate().unwrap();
    }
}

#[test]
fn a_taken_name_or_an_unpadded_layout_is_refused() {
    let mut world = World::new();
    byte_components(&mut world, ["Mana"]);
    assert_refused(world.configure(config("Mana", 8, 8)), &["Mana", "already"]);
    assert_refused(world.configure(config("Ragged", 5, 4)), &["Ragged", "multiple"]);
    assert_eq!(world.component_id_by_name("Ragged"), None);
}

#[test]
fn a_wrong_size_or_a_repeated_component_changes_nothing() {
    let mut world = World::new();
    let [mana, armour] = byte_components(&mut world, ["Mana", "Armour"]);
    let wizard = world.spawn_bytes(&[(mana, &[1])]).unwrap();
    for bad in [(armour, &[][..]), (armour, &[1, 2]), (mana, &[3])] {
        let name = world.component_name(bad.0).unwrap().to_owned();
        assert_refused(world.spawn_bytes(&[(mana, &[9]), bad]), &[&name]);
        assert_refused(world.insert_bytes(wizard, &[(mana, &[9]), bad]), &[&name]);
    }
    assert_eq!((world.len(), world.get_bytes(wizard, mana).unwrap()), (1, &[1][..]));
}

#[test]
fn a_layout_too_large_to_allocate_gives_errors_and_no_crash() {
    for sparse in [false, true] {
        let mut world = World::new();
        let vast = config("Vast", isize::MAX as usize, 1);
        let defined = world.configure(if sparse { vast.sparse() } else { vast });
        assert_refused(defined.and_then(|vast| world.spawn_bytes(&[(vast, &[0])])), &["Vast"]);
    }
}

#[test]
fn an_id_that_the_world_never_gave_is_refused_everywhere() {
    let [.., foreign] = byte_components(&mut World::new(), ["A", "B", "C"]);
    let mut world = World::new();
    let entity = world.spawn(());
    for result in [
        world.spawn_bytes(&[(foreign, &[0])]).map(drop),
        world.insert_bytes(entity, &[(foreign, &[0])]),
        world.get_bytes(entity, foreign).map(drop),
        world.get_bytes_mut(entity, foreign).map(drop),
        world.remove_by_id(entity, foreign),
        world.component_name(foreign).map(drop),
        world.component_layout(foreign).map(drop),
        rows(&mut DynamicQuery::new().read(foreign), &mut world).map(drop),
        rows(&mut DynamicQuery::new().without(foreign), &mut world).map(drop),
    ] {
        assert_refused(result, &["another world"]);
    }
}

#[test]
fn a_rust_type_lends_its_bytes_only_if_it_is_pod() {
    let mut world = World::new();
    let number = world.configure(ComponentConfig::<u16>::new().plain_bytes()).unwrap();
    let entity = world.spawn((7u16, String::from("text")));
    let text = world.component_id::<String>().unwrap();
    assert_refused(world.get_bytes(entity, text), &["String", "plain_bytes"]);
    assert_refused(
        world.spawn_bytes(&[(text, &[0; size_of::<String>()])]),
        &["String", "plain_bytes"],
    );
    assert_refused(
        rows(&mut DynamicQuery::new().read(text), &mut world),
        &["String", "plain_bytes"],
    );
    let found = rows(&mut DynamicQuery::new().read(number).with(text), &mut world).unwrap();
    assert_eq!(found, [(entity, 7u16.to_ne_bytes().to_vec())]);
    world.remove_by_id(entity, text).unwrap();
    assert!(!world.has::<String>(entity));
}

#[test]
fn a_query_that_aliases_is_refused_by_name() {
    let mut world = World::new();
    let [mana] = byte_components(&mut world, ["Mana"]);
    let entity = world.spawn_bytes(&[(mana, &[1])]).unwrap();
    let new = DynamicQuery::new;
    for mut query in [
        new().write(mana).read(mana),
        new().read(mana).write(mana),
        new().write(mana).write(mana),
        new().write_optional(mana).read_optional(mana),
    ] {
        (0..2).for_each(|_| assert_refused(rows(&mut query, &mut world), &["Mana"]));
    }
    let mut harmless = new().read(mana).read(mana).with(mana);
    assert_eq!(rows(&mut harmless, &mut world).unwrap(), [(entity, vec![1, 1])]);
}

#[test]
fn an_immutable_component_cannot_be_written() {
    let mut world = World::new();
    let key = world.configure(config("Key", 1, 1).immutable()).unwrap();
    let door = world.spawn_bytes(&[(key, &[1])]).unwrap();
    assert_refused(world.get_bytes_mut(door, key), &["Key", "immutable"]);
    assert_refused(rows(&mut DynamicQuery::new().write(key), &mut world), &["Key", "immutable"]);
}

#[test]
fn a_kept_query_follows_new_archetypes_with_optional_and_sparse_terms() {
    let mut world = World::new();
    let [a, b, hidden] = byte_components(&mut world, ["A", "B", "Hidden"]);
    let rare = world.configure(config("Rare", 1, 1).sparse()).unwrap();
    let mut query =
        DynamicQuery::new().read(a).read_optional(b).write_optional(rare).without(hidden);
    assert_eq!(rows(&mut query, &mut world).unwrap(), []);
    let plain = world.spawn_bytes(&[(a, &[1])]).unwrap();
    let special = world.spawn_bytes(&[(a, &[2]), (rare, &[3])]).unwrap();
    let both = world.spawn_bytes(&[(b, &[5]), (a, &[4])]).unwrap();
    world.spawn_bytes(&[(a, &[6]), (hidden, &[0])]).unwrap();
    let expected = [(plain, vec![1]), (special, vec![2, 3]), (both, vec![4, 5])];
    assert_eq!(rows(&mut query, &mut world).unwrap(), expected);
}

#[test]
fn a_query_is_checked_again_on_another_world() {
    let (mut first, mut second) = (World::new(), World::new());
    let [mana] = byte_components(&mut first, ["Mana"]);
    second.spawn((String::from("not bytes"),));
    let mut query = DynamicQuery::new().write(mana);
    rows(&mut query, &mut first).unwrap();
    assert!(matches!(rows(&mut query, &mut second), Err(Error::Misuse(_))));
}

#[test]
fn writes_through_bytes_reach_change_filters_and_hooks() {
    let mut world = World::new();
    let announce =
        ComponentConfig::<u8>::new().plain_bytes().on_add(|_, &value, queue| queue.send(value));
    let id = world.configure(announce).unwrap();
    world.track_changes::<u8>();
    let [edited, _] = [1, 2].map(|value| world.spawn_bytes(&[(id, &[value])]).unwrap());
    assert!(world.events::<u8>("test").read().eq(&[1, 2]));
    let before = world.checkpoint();
    let changed = |world: &World| {
        Vec::from_iter(world.query::<Entity>().filtered::<Changed<u8>>().since(before))
    };
    rows(&mut DynamicQuery::new().read(id), &mut world).unwrap();
    world.get_bytes_mut(edited, id).unwrap()[0] = 5;
    assert_eq!(changed(&world), [edited]);
    rows(&mut DynamicQuery::new().write(id), &mut world).unwrap();
    assert_eq!(changed(&world).len(), 2);
}

#[test]
fn a_switchable_component_is_switched_and_filtered_by_id() {
    let mut world = World::new();
    let [plain] = byte_components(&mut world, ["Plain"]);
    let lamp = world.configure(config("Lamp", 1, 1).switchable()).unwrap();
    assert!(world.component_ids().eq([plain, lamp]));
    let [on, off] = [1, 2].map(|n| world.spawn_bytes(&[(lamp, &[n]), (plain, &[0])]).unwrap());
    world.set_enabled_by_id(off, lamp, false).unwrap();
    for (enabled, expected) in [(true, (on, vec![1])), (false, (off, vec![2]))] {
        let mut query = DynamicQuery::new().write(lamp).enabled(lamp, enabled);
        assert_eq!(rows(&mut query, &mut world).unwrap(), [expected]);
    }
    assert_refused(world.set_enabled_by_id(on, plain, false), &["Plain", "switchable"]);
    // As with `Enabled<T>`, a component with no enable bit is always on.
    assert_eq!(rows(&mut DynamicQuery::new().enabled(plain, true), &mut world).unwrap().len(), 2);
}

#[test]
fn a_rust_type_is_found_by_its_registered_name_and_its_own() {
    struct Mana;

    let mut world = World::new();
    world.register::<Mana>("Magic").alias("Spirit");
    assert_eq!(world.component_id_by_name("Magic"), None);
    let id = world.configure(ComponentConfig::<Mana>::new()).unwrap();
    for name in ["Magic", "Spirit", world.component_name(id).unwrap()] {
        assert_eq!(world.component_id_by_name(name), Some(id));
    }
}

#[test]
fn a_type_registered_as_pod_lends_its_bytes_whether_or_not_it_was_in_use() {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Level(u8);

    for registered_first in [true, false] {
        let mut world = World::new();
        if registered_first {
            world.register::<Level>("Level").pod();
        }
        let entity = world.spawn((Level(1),));
        let level = world.component_id::<Level>().unwrap();
        if !registered_first {
            world.register::<Level>("Level").copy();
            assert_refused(world.get_bytes(entity, level), &["Level", ".pod()"]);
            world.register::<Level>("Level").pod();
        }
        let snapshot = world.snapshot().unwrap();
        world.get_bytes_mut(entity, level).unwrap()[0] = 2;
        let mut fork = world.fork().unwrap();
        let [spawned, bare] = [fork.spawn_bytes(&[(level, &[3])]).unwrap(), fork.spawn(())];
        fork.insert_bytes(bare, &[(level, &[4])]).unwrap();
        let found = rows(&mut DynamicQuery::new().read(level), &mut fork).unwrap();
        assert_eq!(found, [(entity, vec![2]), (spawned, vec![3]), (bare, vec![4])]);
        world.restore(&snapshot).unwrap();
        assert_eq!(world.get_bytes(entity, level).unwrap(), [1]);

        // Registrations do not travel with a snapshot.
        let mut stranger = World::new();
        stranger.restore(&snapshot).unwrap();
        assert_refused(stranger.get_bytes(entity, level), &["Level", ".pod()"]);
    }
}
