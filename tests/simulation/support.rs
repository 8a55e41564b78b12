use std::panic::{self, UnwindSafe};

use pico_args::Arguments;
use proptest::prelude::ProptestConfig;
use shoal_ecs::prelude::*;

use crate::common::flags::Outcome;

/// A handle that needs no world.
pub fn entity(index: u32) -> Entity {
    Entity::from_bits(1 << 32 | u64::from(index)).unwrap()
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Worlds made by `empty` and filled from `world`: by a snapshot, and by a save in each format.
pub fn copies(world: &mut World, empty: impl Fn() -> World) -> Vec<World> {
    let (hash, mut copies) = (world.state_hash().unwrap(), Vec::new());
    copies.push(world.fork().unwrap());
    #[cfg(feature = "save")]
    for format in [shoal_ecs::SaveFormat::Binary, shoal_ecs::SaveFormat::Ron] {
        let (mut file, mut copy) = (Vec::new(), empty());
        world.save(format, &mut file).unwrap();
        copy.load(&file).unwrap();
        copies.push(copy);
    }
    assert_ne!(empty().state_hash().unwrap(), hash);
    copies.iter().for_each(|copy| assert_eq!(copy.state_hash().unwrap(), hash));
    copies
}

/// A world that can snapshot, hash and save a type.
macro_rules! world_with {
    ($type:ty) => {{
        let mut world = shoal_ecs::World::new();
        let _registration = world.register::<$type>("Subject").clone().hash();
        #[cfg(feature = "save")]
        _registration.serde();
        world
    }};
}
pub(crate) use world_with;

pub fn cases(cases: u32) -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let is_overridden = std::env::var_os("PROPTEST_CASES").is_some();
    if is_overridden { config } else { ProptestConfig { cases, ..config } }
}

/// What a program prints when it is given these flags, or its error.
pub fn printed(
    flags: &[&str],
    run: impl FnOnce(Arguments, &mut Vec<u8>) -> Outcome,
) -> Result<String, String> {
    let mut out = Vec::new();
    let arguments = Arguments::from_vec(flags.iter().map(Into::into).collect());
    run(arguments, &mut out).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(out).unwrap())
}

pub fn panic_message<R>(fail: impl FnOnce() -> R + UnwindSafe) -> String {
    let payload = panic::catch_unwind(fail).err().expect("it should have panicked");
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}
