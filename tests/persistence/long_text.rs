//! RON saves whose arrays are written a part at a time.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, LoadLimits, SaveFormat, Uid, WorldOptions, prelude::*};

use crate::{memory::with_budget, support::*};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable, Serialize, Deserialize)]
#[repr(C)]
struct Place {
    x: f32,
    y: f32,
    z: f32,
}

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
struct Switched(u32, u8);

#[derive(Serialize, Deserialize)]
struct Record {
    a: u32,
    b: Option<f32>,
}

#[derive(Serialize, Deserialize)]
struct Wrapper(u32);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Buffered {
    Wrapped { d: Wrapper },
    Flag(bool),
}

#[derive(Serialize, Deserialize)]
struct Float(f32);

struct Likes;
impl shoal_ecs::Relation for Likes {}

/// It has every kind of array. Only the last value of a column rules out its plainer forms.
fn every_form(rows: usize, options: WorldOptions) -> World {
    let mut world = World::with_options(options);
    world.register::<Place>("P").pod().serde();
    world.register::<[f32; 16]>("M").pod();
    world.register::<Switched>("H").hash().serde();
    world.register::<Record>("S").serde();
    world.register::<Buffered>("U").serde();
    world.register::<Float>("N").serde();
    world.register_relation::<Likes>("L");
    world.configure(ComponentConfig::<Switched>::new().switchable()).unwrap();
    world.configure(ComponentConfig::<Float>::new().sparse()).unwrap();
    world.track_changes::<Place>();
    let fan = |row: usize| {
        let place = Place { x: row as f32 * 0.37, y: 1.0, z: -(row as f32) };
        (place, Switched(row as u32, 1), [row as f32; 16], Uid(row as u64))
    };
    let star = |row: usize| {
        let last = (row + 1 == rows).then_some(Buffered::Wrapped { d: Wrapper(3) });
        (Record { a: row as u32, b: Some(1.5) }, last.unwrap_or(Buffered::Flag(true)))
    };
    let fans: Vec<_> = world.spawn_batch((0..rows).map(fan)).collect();
    let stars: Vec<_> = world.spawn_batch((0..rows).map(star)).collect();
    for row in 0..rows {
        let float = if row + 1 == rows { f32::from_bits(0x7FC0_0001) } else { 1.0 };
        world.insert_one(stars[row], Float(float)).unwrap();
        world.set_enabled::<Switched>(fans[row], row % 3 != 0).unwrap();
    }
    let links = (0..rows).map(|row| (fans[row], stars[row * 7 % rows], row as f32 * 0.1));
    world.link_batch::<Likes>(links).unwrap();
    let passing: Vec<_> = world.spawn_batch((0..rows).map(|_| ())).collect();
    passing.into_iter().for_each(|entity| world.despawn(entity).unwrap());
    world.insert_resource(Record { a: 1, b: None });
    world
}

/// The hashes are of files whose arrays were each written in one piece.
#[test]
fn the_text_shows_no_seams() {
    for (rows, expected) in
        [(9, 0xb2dc_43a3_70fe_8a19), (25, 0x400c_31b7_63c5_5e48), (257, 0x0863_bcb7_2cf8_992c)]
    {
        for chunk_rows in [4, 1024] {
            let text = as_ron(&every_form(rows, WorldOptions::new().chunk_rows(chunk_rows)));
            assert_eq!(twox_hash::XxHash3_64::oneshot(text.as_bytes()), expected, "{text}");
        }
    }
}

#[test]
fn a_file_one_byte_too_large_is_refused_before_any_is_written() {
    let within = |bytes: usize| {
        every_form(30, WorldOptions::new().load_limits(LoadLimits::new().file_bytes(bytes as u64)))
    };
    let size = as_ron(&within(usize::MAX)).len();
    assert_eq!(as_ron(&within(size)).len(), size);
    let mut file = Vec::new();
    assert_says(within(size - 1).save(SaveFormat::Ron, &mut file), "LoadLimits::file_bytes");
    assert_eq!(file, []);
}

#[test]
fn a_save_holds_only_a_small_part_of_its_text() {
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut world = World::new();
    world.register::<[u8; 32]>("Hex").pod();
    world.track_changes::<u64>();
    world.spawn_batch((0..15_000).map(|row| (u64::MAX - row, [7_u8; 32])));
    let mut size = Counter(0);
    with_budget(300 << 10, || world.save(SaveFormat::Ron, &mut size)).unwrap();
    assert!(size.0 > 1500 << 10, "{}", size.0);
}

#[test]
fn a_value_that_goes_bad_after_its_first_writing_is_refused() {
    #[derive(Deserialize)]
    #[serde(from = "bool")]
    struct Fickle(AtomicU32);
    impl From<bool> for Fickle {
        fn from(_: bool) -> Self {
            Self(0.into())
        }
    }
    impl Serialize for Fickle {
        fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
            // It is written once as text, and once more to be compared with its copy.
            match self.0.fetch_add(1, Relaxed) {
                0 | 1 => output.serialize_bool(true),
                _ => output.serialize_str("no bool"),
            }
        }
    }
    let mut world = World::new();
    world.register::<Fickle>("Fickle").serde();
    world.spawn_batch((0..30).map(|_| (Fickle::from(true),)));
    assert_says(world.save(SaveFormat::Ron, Vec::new()), "cannot read back what it writes");
}
