//! Merging a scene into a live world.

use std::collections::BTreeMap;

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::{game::*, support::*};

#[test]
fn a_merge_copies_every_entity_and_redirects_handles_and_links() {
    for format in FORMATS {
        let (source, mut world) = (sample(), sample());
        let journal = world.resource::<Journal>().unwrap().clone();
        // Twice, so that the ids are first recycled and then fresh.
        for (copies, file) in [(2, scene(&source, format)), (3, saved(&source, format))] {
            let new = BTreeMap::from_iter(world.merge_scene(&file).unwrap());
            world.validate().unwrap();
            assert_eq!((new.len(), world.len()), (source.len(), copies * source.len()));
            for (&old, &new) in &new {
                assert_eq!(world.get::<Name>(new).ok(), source.get(old).ok());
                assert_eq!(world.get::<Position>(new).ok(), source.get(old).ok());
                assert_eq!(world.get::<Poisoned>(new).ok(), source.get(old).ok());
                assert_eq!(
                    world.is_enabled::<Shield>(new).ok(),
                    source.is_enabled::<Shield>(old).ok()
                );
            }
            let [hero, squire, ogre, chest] = [0, 1, 2, 3].map(|i| *new.values().nth(i).unwrap());
            let chase = Plan::Repeat { times: 2, plan: Box::new(Plan::Chase(hero)) };
            let mind = Mind { plan: Plan::Steps(vec![Plan::Rest, chase]), friend: Some(squire) };
            assert_eq!(world.get::<Mind>(ogre).unwrap(), &mind);
            assert_eq!(world.relations::<ChildOf>().target(squire), Some(hero));
            assert!(world.relations::<Likes>().targets(ogre).eq([chest, hero]));
            assert_eq!(
                world.get_bytes(chest, world.component_id_by_name("rune").unwrap()).unwrap(),
                [1, 2, 3, 4]
            );
        }
        assert_eq!(world.resource::<Journal>().unwrap(), &journal);
    }
}

#[test]
fn a_handle_is_redirected_once_and_dies_if_it_points_outside() {
    for format in FORMATS {
        let mut source = blank();
        let [first, second, outsider] = [(); 3].map(|()| source.spawn(()));
        source
            .insert_one(second, Mind { plan: Plan::Chase(first), friend: Some(outsider) })
            .unwrap();
        source.despawn(outsider).unwrap();
        // The new id of `first` is the saved id of `second`, whose new id is that of `outsider`.
        let mut world = blank();
        world.spawn(());
        let pairs = world.merge_scene(&scene(&source, format)).unwrap();
        assert_eq!(pairs, [(first, second), (second, outsider)]);
        let expected = Mind { plan: Plan::Chase(second), friend: Some(Entity::DEAD) };
        assert_eq!(world.get::<Mind>(outsider).unwrap(), &expected);
        assert!(!world.contains(Entity::DEAD));
    }
}

#[test]
fn a_hook_that_spawns_does_not_take_the_ids_of_the_scene() {
    let mut world = blank();
    let herald = |_, _: &Name, commands: &mut CommandBuffer| _ = commands.spawn((Boss,));
    world.configure(ComponentConfig::new().on_add(herald)).unwrap();
    let source = sample();
    for (old, new) in world.merge_scene(&scene(&source, FORMATS[0])).unwrap() {
        assert_eq!(world.get::<Name>(new).ok(), source.get(old).ok());
    }
    assert_eq!(world.len(), source.len() + 3);
}

#[test]
fn merged_components_count_as_added() {
    fn count(new: Query<Entity, Added<Position>>, mut seen: ResMut<usize>) {
        *seen = new.iter().count();
    }
    let (source, mut world, mut schedule) = (sample(), sample(), Schedule::new());
    world.insert_resource(0_usize);
    schedule.add(count).run(&mut world).unwrap();
    world.merge_scene(&saved(&source, FORMATS[0])).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(*world.resource::<usize>().unwrap(), source.query::<&Position>().count());
}

#[test]
fn storage_may_differ_for_a_merge_but_not_for_a_load() {
    let (file, mut world) = (as_ron(&sample()), blank());
    world.configure(ComponentConfig::<Name>::new().sparse()).unwrap();
    assert_refused(&mut world, &file, "`Name` is a table component in the save but sparse here");
    world.merge_scene(file.as_bytes()).unwrap();
    world.validate().unwrap();
    assert_eq!(world.query::<&Name>().count(), 3);
}

#[test]
fn a_scene_is_not_loaded_as_a_world() {
    for format in FORMATS {
        assert_refused(&mut sample(), scene(&sample(), format), "use `merge_scene`");
    }
}

#[test]
fn a_deep_hierarchy_merges_without_recursion() {
    let mut source = blank();
    let chain: Vec<_> = (0..20_000).map(|_| source.spawn(())).collect();
    chain.windows(2).for_each(|pair| source.link::<ChildOf>(pair[1], pair[0]).unwrap());
    let mut world = blank();
    let pairs = world.merge_scene(&scene(&source, FORMATS[0])).unwrap();
    assert_eq!(world.relations::<ChildOf>().descendants(pairs[0].1).count(), chain.len() - 1);
}
