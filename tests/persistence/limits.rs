//! Each limit names the setting that raises it, and raising it works.

use serde::{Deserialize, Serialize};
use shoal_ecs::{LoadLimits, SaveFormat, WorldOptions, prelude::*};

use crate::{game::*, support::*};

const ONE_VALUE: &str = "Postcard(section: 1, count: 1, fields: [])";

fn limited(limits: LoadLimits) -> World {
    blank_with(WorldOptions::new().load_limits(limits))
}

#[test]
fn the_size_of_a_file_is_limited() {
    let (folder, file) = (tempfile::tempdir().unwrap(), saved(&sample(), FORMATS[0]));
    let path = folder.path().join("save");
    std::fs::write(&path, &file).unwrap();
    let up_to = |bytes: usize| limited(LoadLimits::new().file_bytes(bytes as u64));
    assert_says(up_to(file.len() - 1).load(&file), "LoadLimits::file_bytes");
    assert_says(up_to(file.len() - 1).load_file(&path), "LoadLimits::file_bytes");
    up_to(file.len()).load_file(&path).unwrap();
}

#[test]
fn the_memory_that_a_small_file_takes_is_limited() {
    #[derive(Serialize, Deserialize)]
    struct Roomy(Option<[[u64; 32]; 32]>);
    let world_with = |limits| {
        let mut world = limited(limits);
        world.register::<Roomy>("Roomy").serde();
        world
    };
    let mut source = world_with(LoadLimits::new());
    source.spawn_batch((0..2200).map(|_| (Roomy(None),)));
    for file in FORMATS.map(|format| saved(&source, format)) {
        assert_says(
            world_with(LoadLimits::new().expansion(4)).load(&file),
            "LoadLimits::expansion",
        );
        world_with(LoadLimits::new()).load(&file).unwrap();
    }
}

#[test]
fn the_depth_of_a_value_is_limited() {
    let plan = (0..10).fold(Plan::Rest, |plan, _| Plan::Steps(vec![plan]));
    let mut source = blank();
    source.spawn((Mind { plan, friend: None },));
    for file in FORMATS.map(|format| saved(&source, format)) {
        assert_says(limited(LoadLimits::new().depth(10)).load(&file), "LoadLimits::depth");
        limited(LoadLimits::new().depth(64)).load(&file).unwrap();
    }
}

#[test]
fn endless_nesting_does_not_overflow_the_stack() {
    let text = ron_scene("Mind", &format!("(plan: {}", "Steps([".repeat(200_000)));
    let steps_of_one = [3, 1].repeat(200_000);
    for file in [text.into_bytes(), binary_scene("Mind", ONE_VALUE, &steps_of_one)] {
        assert_says(blank().merge_scene(&file), "LoadLimits::depth");
    }
}

#[test]
fn an_endless_list_of_values_that_take_no_room_is_refused() {
    let mut world = blank();
    world.register::<Vec<()>>("Units").serde();
    let length = [0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F];
    assert_says(
        world.merge_scene(&binary_scene("Units", ONE_VALUE, &length)),
        "LoadLimits::expansion",
    );
}

#[test]
fn a_value_beyond_the_default_depth_needs_a_higher_limit_to_save_and_to_load() {
    let deep = || limited(LoadLimits::new().depth(400));
    let [shallow, source] = [blank(), deep()].map(|mut world| {
        let plan = (0..70).fold(Plan::Rest, |plan, _| Plan::Steps(vec![plan]));
        world.spawn((Mind { plan, friend: None },));
        world
    });
    assert_says(shallow.save(SaveFormat::Ron, Vec::new()), "it nests too deeply for RON");
    assert_says(shallow.save(SaveFormat::Binary, Vec::new()), "LoadLimits::depth");
    for file in FORMATS.map(|format| saved(&source, format)) {
        assert_says(blank().load(&file), "LoadLimits::depth");
        let mut world = deep();
        world.load(&file).unwrap();
        assert_eq!(hash(&world), hash(&source));
    }

    let text =
        ron_scene("Mind", &format!("(plan: {}Rest{})", "Steps([".repeat(70), "])".repeat(70)));
    assert_says(deep().merge_scene(text.as_bytes()), "RON stops at 128 levels");
}

/// Whether each format saved it. What saves must load into the same world.
fn saves_and_loads(world: &mut World) -> [bool; 2] {
    FORMATS.map(|format| {
        let mut file = Vec::new();
        world.save(format, &mut file).map(|()| world.load(&file).unwrap()).is_ok()
    })
}

#[derive(Serialize, Deserialize)]
struct Link {
    next: Option<Box<Link>>,
}

fn chain(len: usize) -> Link {
    (0..len).fold(Link { next: None }, |next, _| Link { next: Some(next.into()) })
}

#[test]
fn a_list_of_any_depth_that_saves_also_loads() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Chain(Link),
    }
    for depth in [0, 1, 5, 60, 128] {
        let mut outcomes = Vec::new();
        for len in [0, 1, 2, 3, 28, 29, 30, 31, 59, 60, 62, 63, 64, 65, 127, 128, 129, 1000] {
            let mut world = limited(LoadLimits::new().depth(depth));
            world.register::<Link>("Link").serde();
            world.register::<Loose>("Loose").serde();
            world.insert_resource(chain(len));
            outcomes.push(saves_and_loads(&mut world));
            world.remove_resource::<Link>().unwrap();
            world.insert_resource(Loose::Chain(chain(len)));
            saves_and_loads(&mut world);
        }
        assert_eq!((outcomes[0], outcomes[17]), ([depth > 1; 2], [false; 2]), "{depth}");
    }
}

#[test]
fn a_save_that_would_be_too_large_to_load_is_refused() {
    #[derive(Serialize, Deserialize)]
    struct Roomy(Option<[[u64; 32]; 32]>);
    let mut world = limited(LoadLimits::new().expansion(4));
    world.register::<Roomy>("Roomy").serde();
    world.spawn_batch((0..2000).map(|_| (Roomy(None),)));
    assert_eq!(saves_and_loads(&mut world), [true; 2]);
    world.spawn_batch((0..200).map(|_| (Roomy(None),)));
    for format in FORMATS {
        assert_says(world.save(format, Vec::new()), "LoadLimits::expansion");
        let size = saved(&sample(), format).len() as u64;
        let up_to = |bytes| begun(limited(LoadLimits::new().file_bytes(bytes)), 0);
        assert_says(up_to(size - 1).save(format, Vec::new()), "LoadLimits::file_bytes");
        up_to(size).save(format, Vec::new()).unwrap();
    }
}
