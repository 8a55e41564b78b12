//! Spaces and grids in scenes and in damaged files.

use shoal_ecs::{
    SaveFormat,
    prelude::*,
    space::{Grid, Space},
};

use crate::support::world_with;

#[derive(Clone, Hash, serde::Serialize, serde::Deserialize)]
struct Room(Space<f32, 2, u8>, Grid<2, u8>);

/// A room that holds two live entities and two despawned ones.
fn scene(format: SaveFormat) -> Vec<u8> {
    let mut world = world_with!(Room);
    let mut room = Room(Space::wrapping([4.0; 2], 1.0), Grid::bounded([3, 2]).exclusive());
    for (number, guest) in (0..).zip([(); 4].map(|()| world.spawn(()))) {
        room.0.insert(guest, [f32::from(number), 1.0], number).unwrap();
        room.1.insert(guest, [number % 2, number / 2].map(i32::from), number).unwrap();
        if number >= 2 {
            world.despawn(guest).unwrap();
        }
    }
    world.spawn((room,));
    let mut file = Vec::new();
    world.save_scene(format, &mut file).unwrap();
    file
}

#[test]
fn a_merged_scene_redirects_the_entities_inside() {
    for format in [SaveFormat::Binary, SaveFormat::Ron] {
        let mut world = world_with!(Room);
        world.spawn_batch([(); 10]);
        let mut pairs = world.merge_scene(&scene(format)).unwrap();
        pairs.sort();
        let [(old, first), (_, second), (_, host)] = pairs[..] else { panic!("{pairs:?}") };
        let Room(space, grid) = world.get(host).unwrap();

        let expected = [(first, 0), (second, 1), (Entity::DEAD, 2), (Entity::DEAD, 3)];
        assert!(space.iter().map(|it| (it.entity, it.data)).eq(expected));
        assert!(grid.iter().map(|(_, it)| (it.entity, it.data)).eq(expected));
        assert_eq!((space.get(second).unwrap().position, space.get(old)), ([1.0, 1.0], None));
        assert_eq!((grid.cell_of(second), grid.cell_of(old)), (Some([1, 0]), None));
    }
}

#[test]
fn a_damaged_file_is_refused_with_the_cause() {
    let text = String::from_utf8(scene(SaveFormat::Ron)).unwrap().replace([' ', '\n'], "");
    for (sound, damaged, cause) in [
        ("extent:(4.0,4.0)", "extent:(0.0,4.0)", "each extent of a space"),
        ("extent:(4.0,4.0)", "extent:(-4.0,-4.0)", "each extent of a space"),
        ("extent:(4.0,4.0)", "extent:(4.0,)", "2 coordinates"),
        ("radius:1.0", "radius:NaN", "above zero"),
        ("(1.0,1.0)", "(inf,1.0)", "infinite"),
        ("extent:(3,2)", "extent:(3,0)", "at least 1 cell"),
        ("extent:(3,2)", "extent:(3,-2)", "at least 1 cell"),
        ("(3,2),wraps:false", "(3,-2147483648),wraps:true", "at least 1 cell"),
        ("extent:(3,2)", "extent:(30000,30000)", "neither occupied nor empty"),
        ("\"1v1\",(1,0)", "\"1v1\",(7,0)", "outside the grid"),
        ("\"1v1\",(1,0)", "\"1v1\",(0,0)", "exclusive"),
        ("\"1v1\",(1,0)", "\"0v1\",(1,0)", "twice"),
        ("empty:[", "empty:[99,", "empty cells"),
    ] {
        assert!(text.contains(sound), "{text}");
        let error = world_with!(Room).merge_scene(text.replace(sound, damaged).as_bytes());
        let message = error.unwrap_err().to_string();
        assert!(message.contains(cause), "{damaged}: {message}");
    }
}
