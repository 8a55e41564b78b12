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
fn only_a_binary_save_holds_a_value_beyond_the_default_depth() {
    let plan = (0..70).fold(Plan::Rest, |plan, _| Plan::Steps(vec![plan]));
    let mut source = blank();
    source.spawn((Mind { plan, friend: None },));
    assert_says(source.save(SaveFormat::Ron, Vec::new()), "it nests too deeply for RON");
    let (file, mut world) =
        (saved(&source, SaveFormat::Binary), limited(LoadLimits::new().depth(400)));
    assert_says(blank().load(&file), "LoadLimits::depth");
    world.load(&file).unwrap();
    assert_eq!(hash(&world), hash(&source));

    let text =
        ron_scene("Mind", &format!("(plan: {}Rest{})", "Steps([".repeat(70), "])".repeat(70)));
    assert_says(world.merge_scene(text.as_bytes()), "RON stops at 128 levels");
}
