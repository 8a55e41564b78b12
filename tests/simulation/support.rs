use shoal_ecs::prelude::*;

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
