//! Loads and merges any bytes. A refusal must leave the world as it was, and a success must give
//! a valid world that runs and that survives another save. Bytes that start as a delta does go to
//! replicas instead, under the same terms.
#![no_main]

#[path = "../../tests/persistence/checksum.rs"]
mod checksum;
#[path = "../../tests/persistence/game.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod game;
#[path = "../../tests/deltas/village.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod village;

use std::cell::RefCell;

use libfuzzer_sys::fuzz_target;
use shoal_ecs::{Error, LoadLimits, SaveFormat, World, WorldOptions};

thread_local! {
    /// Kept for as long as inputs are refused, since building it costs more than most loads.
    static UNTOUCHED: RefCell<Option<(World, u64)>> = const { RefCell::new(None) };
    /// One for each of the deltas among the seeds.
    static REPLICAS: RefCell<[village::Trial; 3]> = RefCell::new([0, 1, 2].map(village::Trial::after));
}

fn blank(depth: usize) -> World {
    let limits = LoadLimits::new().depth(depth);
    game::blank_with(WorldOptions::new().chunk_rows(64).load_limits(limits))
}

fn attempt(read: impl FnOnce(&mut World) -> Result<(), Error>) {
    let (mut world, hash) = UNTOUCHED.take().unwrap_or_else(|| {
        // Shallow, so that whatever loads is within the depth that RON can write.
        let world = game::begun(blank(24), 0);
        let hash = world.state_hash().unwrap();
        (world, hash)
    });
    match read(&mut world) {
        Ok(()) => exercise(world),
        Err(error) => {
            assert_eq!(world.state_hash().unwrap(), hash, "changed despite: {error}");
            UNTOUCHED.set(Some((world, hash)));
        }
    }
}

fn exercise(mut world: World) {
    world.validate().unwrap();
    for format in [SaveFormat::Ron, SaveFormat::Binary] {
        let (mut save, mut again) = (Vec::new(), blank(128));
        world.save(format, &mut save).unwrap();
        again.load(&save).unwrap();
        assert_eq!(again.state_hash().unwrap(), world.state_hash().unwrap());
    }
    let snapshot = world.snapshot().unwrap();
    // The input may lack a resource or the system.
    let _ = world.set_system_enabled("report", true);
    let _ = game::schedule().run_serial(&mut world);
    world.validate().unwrap();
    world.restore(&snapshot).unwrap();
    world.clear();
    world.validate().unwrap();
}

fuzz_target!(|input: &[u8]| {
    let mut file = input.to_vec();
    if file.starts_with(b"\x89SHOAL") {
        checksum::mend(&mut file);
    }
    if file.starts_with(b"\x89SHOALd") {
        return REPLICAS
            .with_borrow_mut(|all| all.iter_mut().for_each(|one| _ = one.attempt(&file)));
    }
    attempt(|world| world.load(&file));
    attempt(|world| world.merge_scene(&file).map(drop));
});
