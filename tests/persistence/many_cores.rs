//! Worlds that are large enough for the pool give what they give on one thread.

use shoal_ecs::{ComponentConfig, SaveFormat, Uid, WorldOptions, prelude::*};

use crate::{checksum, support::*};

const ROWS: u32 = 70_000;

#[derive(Clone, Hash, serde::Serialize, serde::Deserialize)]
struct Label(String);

fn on_pool<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn blank(chunk_rows: usize) -> World {
    let mut world = World::with_options(WorldOptions::new().chunk_rows(chunk_rows));
    world.register::<[u32; 16]>("Wide").pod();
    world.register::<[u8; 3]>("Odd").pod();
    world.register::<Label>("Label").clone().hash().serde();
    world.configure(ComponentConfig::<[u32; 16]>::new().switchable()).unwrap();
    world.configure(ComponentConfig::<u16>::new().sparse()).unwrap();
    world.track_changes::<[u32; 16]>();
    world
}

/// It has reused and free slots, ticks, disabled rows, and handles that a save does not align.
fn crowd(chunk_rows: usize) -> (World, Vec<Entity>) {
    let mut world = blank(chunk_rows);
    world.spawn(([1_u8; 3], Label("first".into())));
    let all: Vec<_> =
        world.spawn_batch((0..ROWS).map(|row| ([row; 16], Uid(row.into())))).collect();
    world.checkpoint();
    for (turn, near) in (0_u32..).zip(all.chunks_exact(997)) {
        world.despawn(near[0]).unwrap();
        world.despawn(near[1]).unwrap();
        world.spawn(([turn; 16], Label(turn.to_string())));
        world.set_enabled::<[u32; 16]>(near[2], false).unwrap();
        world.get_mut::<[u32; 16]>(near[3]).unwrap()[5] += 1;
        world.insert_one(near[4], turn as u16).unwrap();
    }
    (world, all)
}

/// A save covers ticks and free slots too, and `validate` covers the locations.
#[track_caller]
fn assert_saves_as(world: &World, expected: &[u8]) {
    world.validate().unwrap();
    assert!(on_pool(1, || saved(world, SaveFormat::Binary)) == expected);
}

#[test]
fn binary_saves_and_loads() {
    let (world, _) = crowd(1024);
    let file = on_pool(1, || saved(&world, SaveFormat::Binary));
    let mut damaged = file.clone();
    checksum::mend(&mut damaged);
    assert!(damaged == file, "the checksum is no XXH3");
    damaged[file.len() / 2] ^= 1;
    let mut loaded = blank(32);
    for threads in [1, 2, 7] {
        on_pool(threads, || {
            assert!(saved(&world, SaveFormat::Binary) == file);
            loaded.load(&file).unwrap();
            assert_says(loaded.load(&damaged), "the checksum does not match");
        });
        assert_saves_as(&loaded, &file);
    }
}

#[test]
fn snapshots_restores_and_forks() {
    let (mut world, _) = crowd(1024);
    let file = on_pool(1, || saved(&world, SaveFormat::Binary));
    for threads in [1, 2, 7] {
        on_pool(threads, || {
            let before = world.snapshot().unwrap();
            world.checkpoint();
            world.query_mut::<&mut [u32; 16]>().for_each(|wide| wide[0] += 1);
            world.insert_where::<With<Uid>>((0.5_f32,));
            let (mut fork, later) = (world.fork().unwrap(), hash(&world));
            assert_eq!(hash(&fork), later);
            for world in [&mut world, &mut fork] {
                world.restore(&before).unwrap();
                assert_saves_as(world, &file);
            }
        });
    }
}

#[test]
fn hashes_and_digests() {
    let hashes = |threads, world: &World| {
        on_pool(threads, || [hash(world), world.par_hash().unwrap(), world.digest().unwrap()])
    };
    let (world, _) = crowd(1024);
    let expected = hashes(1, &world);
    assert_eq!(hashes(2, &world), expected);
    assert_eq!(hashes(7, &crowd(8192).0), expected);
    assert_eq!(hashes(2, &crowd(16).0), expected);
}

#[test]
fn par_hash_tells_apart_what_state_hash_does() {
    let (mut world, all) = crowd(1024);
    let (far, mut seen) = (all[68_000], std::collections::BTreeSet::new());
    let changes: [&dyn Fn(&mut World); 9] = [
        &|_| {},
        &|world| world.get_mut::<[u32; 16]>(far).unwrap()[15] += 1,
        &|world| world.set_enabled::<[u32; 16]>(far, false).unwrap(),
        &|world| world.query_mut::<&mut Label>().for_each(|label| label.0.push('!')),
        &|world| *world.get_mut::<u16>(all[4]).unwrap() += 1,
        &|world| _ = world.insert_resource(7_u8),
        &|world| world.link::<ChildOf>(far, all[4]).unwrap(),
        // Only the next id changes.
        &|world| {
            let passing = world.spawn(());
            world.despawn(passing).unwrap();
        },
        // Only the order of rows changes.
        &|world| {
            world.insert_one(far, 0.5_f32).unwrap();
            world.remove_one::<f32>(far).unwrap();
        },
    ];
    for (index, change) in changes.into_iter().enumerate() {
        change(&mut world);
        assert!(seen.insert(world.par_hash().unwrap()), "change {index}");
    }
    world.register::<[i8; 2]>("Unhashed").copy();
    world.insert_one(far, [0_i8; 2]).unwrap();
    assert_says(world.par_hash(), "`Unhashed` cannot be hashed");
}
