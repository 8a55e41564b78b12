//! What several topics need.

use shoal_ecs::{Error, SaveFormat, World};

use crate::{checksum, game};

pub const FORMATS: [SaveFormat; 2] = [SaveFormat::Binary, SaveFormat::Ron];

/// The game after three steps, with no extras.
pub fn sample() -> World {
    game::begun(game::blank(), 0)
}

pub fn hash(world: &World) -> u64 {
    world.state_hash().unwrap()
}

pub fn saved(world: &World, format: SaveFormat) -> Vec<u8> {
    let mut file = Vec::new();
    world.save(format, &mut file).unwrap();
    file
}

pub fn scene(world: &World, format: SaveFormat) -> Vec<u8> {
    let mut file = Vec::new();
    world.save_scene(format, &mut file).unwrap();
    file
}

/// Unlike the hash, it covers ticks and empty archetypes too.
pub fn as_ron(world: &World) -> String {
    String::from_utf8(saved(world, SaveFormat::Ron)).unwrap()
}

#[track_caller]
pub fn assert_says<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("expected an error with: {expected}") };
    assert!(error.to_string().contains(expected), "expected: {expected}\n     got: {error}");
}

/// Loading fails with the words `expected`, and leaves the world as it was.
#[track_caller]
pub fn assert_refused(world: &mut World, file: impl AsRef<[u8]>, expected: &str) {
    let before = as_ron(world);
    assert_says(world.load(file.as_ref()), expected);
    assert_eq!(as_ron(world), before);
    world.validate().unwrap();
}

#[track_caller]
pub fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "`{old}` is not in {text}");
    text.replacen(old, new, 1)
}

/// A binary save put together as the format's specification says.
pub fn binary(sections: &[&[u8]], manifest: &str) -> Vec<u8> {
    let mut file = b"\x89SHOAL\r\n\x01\0\0\0".to_vec();
    for section in sections.iter().chain([&manifest.as_bytes()]) {
        file.extend((section.len() as u64).to_le_bytes());
        file.extend(*section);
    }
    file.extend([0; 8]);
    checksum::mend(&mut file);
    file
}

/// A binary scene of the entity `0v1` with one column, whose values are in section 1.
pub fn binary_scene(name: &str, array: &str, values: &[u8]) -> Vec<u8> {
    let column = format!(r#"(name: "{name}", values: {array})"#);
    let table = format!("(entities: Ron(section: 0), columns: [{column}])");
    binary(&[br#"["0v1"]"#, values], &format!("(shoal: 1, archetypes: [{table}])"))
}

/// A RON scene of the entity `0v1` with one component.
pub fn ron_scene(name: &str, value: &str) -> String {
    let column = format!(r#"(name: "{name}", values: [{value}])"#);
    format!(r#"(shoal: 1, archetypes: [(entities: ["0v1"], columns: [{column}])])"#)
}
