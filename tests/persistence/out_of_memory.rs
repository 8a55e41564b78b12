//! A load that needs more memory than there is fails, and changes nothing.

use std::io::ErrorKind;

use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, Error, prelude::*};

use crate::{game::Likes, memory::with_budget, support::*};

#[derive(Clone, Serialize, Deserialize)]
struct Roomy(Option<[u64; 16]>);

#[derive(Clone, Serialize, Deserialize)]
struct Rare(u8);

fn blank() -> World {
    let mut world = World::new();
    world.register::<Roomy>("Roomy").serde();
    world.register::<Rare>("Rare").serde();
    world.register::<[u8; 24]>("Bytes").pod();
    world.configure(ComponentConfig::<Rare>::new().sparse()).unwrap();
    world.track_changes::<Roomy>();
    world
}

/// Loads under ever larger budgets until one is enough. A failed allocation would end the process.
fn assert_fails_cleanly_until_it_fits(blank: fn() -> World, source: &World) {
    for format in FORMATS {
        let file = saved(source, format);
        for is_merge in [false, true] {
            let mut budgets = std::iter::successors(Some(64 << 10), |bytes| Some(bytes * 5 / 4));
            let refusals = budgets.position(|budget| {
                let mut world = blank();
                world.spawn(());
                let before = hash(&world);
                let outcome = with_budget(budget, || match is_merge {
                    true => world.merge_scene(&file).map(drop),
                    false => world.load(&file),
                });
                let Err(Error::Save(error)) = outcome else { return world.len() >= source.len() };
                assert!(error.cause.contains("not enough memory"), "{error}");
                assert_eq!(hash(&world), before);
                assert!(error.io == Some(ErrorKind::OutOfMemory), "{error}");
                false
            });
            assert!(refusals > Some(4), "{refusals:?}");
        }
    }
}

#[test]
fn a_weighted_network_with_hubs() {
    let blank = || {
        let mut world = World::new();
        world.register_relation::<Likes>("Likes");
        world
    };
    let mut source = blank();
    let all: Vec<_> = source.spawn_batch([(); 300]).collect();
    let links = all[..20].iter().flat_map(|&fan| all.iter().map(move |&star| (fan, star, 0.5)));
    source.link_batch::<Likes>(links).unwrap();
    assert_fails_cleanly_until_it_fits(blank, &source);
}

#[test]
fn rows_links_and_sparse_sets() {
    let mut source = blank();
    let all: Vec<_> = source.spawn_batch((0..4000).map(|_| (Roomy(None), [0_u8; 24]))).collect();
    for pair in all.chunks(2) {
        source.link::<ChildOf>(pair[0], pair[1]).unwrap();
        source.insert_one(pair[0], Rare(0)).unwrap();
    }
    assert_fails_cleanly_until_it_fits(blank, &source);
}

#[test]
#[cfg(feature = "space")]
fn spaces_and_grids() {
    use shoal_ecs::space::{Grid, Space};

    let blank = || {
        let mut world = World::new();
        world.register::<Space<f32, 2>>("Space").serde();
        world.register::<Grid<2>>("Grid").serde();
        world
    };
    let (mut source, mut space) = (blank(), Space::bounded([100.0_f32; 2], 10.0));
    space.rebuild((0..5000).map(|at| (Entity::DEAD, [(at % 97) as f32; 2], ()))).unwrap();
    source.spawn((space, Grid::<2>::bounded([100, 100])));
    assert_fails_cleanly_until_it_fits(blank, &source);
}
