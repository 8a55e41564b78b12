//! Files of format version 1, which must always open. Never write them anew.

use shoal_ecs::prelude::*;

use crate::{game::*, support::*};

const FILES: [&[u8]; 2] =
    [include_bytes!("fixtures/version-1.shoal"), include_bytes!("fixtures/version-1.ron")];
const SCENES: [&[u8]; 2] = [
    include_bytes!("fixtures/version-1-scene.shoal"),
    include_bytes!("fixtures/version-1-scene.ron"),
];

#[test]
fn the_committed_files_hold_what_they_always_held() {
    for file in FILES {
        let mut world = blank();
        world.load(file).unwrap();
        world.validate().unwrap();
        let entities: Vec<_> = world.query::<Entity>().iter().collect();
        assert!(entities.iter().map(|entity| entity.index()).eq([1, 2, 3, 4, 7, 6]));
        let [hero, squire, ogre, chest, ..] = entities[..] else { unreachable!() };

        assert_eq!(world.get::<Name>(hero).unwrap().0, "Zoë");
        assert_eq!(world.get::<Position>(squire).unwrap(), &Position { x: 2.0, y: 0.1 });
        assert_eq!(world.get::<Shield>(squire).unwrap().0, 513);
        assert_eq!(
            [hero, squire].map(|one| world.is_enabled::<Shield>(one).unwrap()),
            [true, false]
        );
        let chase = Plan::Repeat { times: 2, plan: Box::new(Plan::Chase(hero)) };
        let mind = Mind { plan: Plan::Steps(vec![Plan::Rest, chase]), friend: Some(squire) };
        assert_eq!(world.get::<Mind>(ogre).unwrap(), &mind);
        assert!(world.has::<Boss>(ogre));
        assert!(world.query::<&Loot>().iter().eq(&[Loot::Item("club".into()), Loot::Coins(40)]));
        assert!(world.query::<&Poisoned>().iter().eq(&[6, 0, 1].map(Poisoned)));
        let rune = world.component_id_by_name("rune").unwrap();
        assert_eq!(world.get_bytes(chest, rune).unwrap(), [1, 2, 3, 4]);
        assert_eq!(world.relations::<ChildOf>().target(squire), Some(hero));
        assert!(world.relations::<Likes>().targets(ogre).eq([chest, hero]));
        assert!(!world.is_system_enabled("report"));

        // Ticks, readers and the `Local` show in the next step.
        let mut schedule = schedule();
        schedule.prepare(&mut world).unwrap();
        world.set_system_enabled("report", true).unwrap();
        schedule.run(&mut world).unwrap();
        let journal = [
            "moved [1v1 2v1], new [1v1 2v1], hit [], cured []",
            "moved [1v1 7v1 6v1], new [7v1 6v1], hit [1v1 1v1 1v1], cured [5v1 8v1 5v2 9v1]",
        ];
        assert_eq!(world.resource::<Journal>().unwrap().0, journal);
        assert_eq!(world.get::<Position>(hero).unwrap().x, 3.5);
        let next_ids = [(); 4].map(|()| world.spawn(()).to_string());
        assert_eq!(next_ids, ["7v2", "5v3", "8v2", "10v1"]);
    }
}

#[test]
fn both_files_are_one_world_and_merge_as_scenes() {
    let [binary, text] = FILES.map(|file| {
        let mut world = blank();
        world.load(file).unwrap();
        assert_eq!(sample().merge_scene(file).unwrap().len(), 6);
        as_ron(&world)
    });
    assert_eq!(binary, text);
}

#[test]
fn the_committed_scenes_merge_with_their_handles_redirected() {
    for file in SCENES {
        let mut world = blank();
        world.spawn_batch([(); 20]);
        let (saved, new): (Vec<_>, Vec<_>) = world.merge_scene(file).unwrap().into_iter().unzip();
        world.validate().unwrap();
        assert!(saved.iter().map(|entity| entity.index()).eq([1, 2, 3, 4, 7, 6]));
        assert!(new.iter().map(|entity| entity.index()).eq(20..26));
        let [hero, squire, ogre, chest, ..] = new[..] else { unreachable!() };

        assert_eq!(world.get::<Name>(hero).unwrap().0, "Zoë");
        assert_eq!(world.get::<Position>(squire).unwrap(), &Position { x: 2.0, y: 0.1 });
        assert!(world.is_enabled::<Shield>(hero).unwrap());
        assert!(!world.is_enabled::<Shield>(squire).unwrap());
        assert_eq!(world.get::<Mind>(ogre).unwrap().friend, Some(squire));
        assert_eq!(world.get::<Poisoned>(ogre).unwrap(), &Poisoned(6));
        assert_eq!(world.get::<Loot>(chest).unwrap(), &Loot::Coins(40));
        assert_eq!(world.relations::<ChildOf>().target(squire), Some(hero));
        assert!(world.relations::<Likes>().targets(ogre).eq([chest, hero]));
        assert_refused(&mut blank(), file, "it is a scene");
    }
}

#[test]
fn saving_a_committed_file_again_gives_the_same_bytes() {
    let with_shapes: &[u8] = include_bytes!("fixtures/version-1-shaped.shoal");
    for file in [FILES[0], FILES[1], with_shapes] {
        let mut world = blank();
        world.load(file).unwrap();
        assert!(FORMATS.map(|format| saved(&world, format)) == [with_shapes, FILES[1]]);
    }
}
