//! The engine's own types in files of format version 1. Never write these files anew.

use std::{fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};
use shoal_ecs::{
    Runner, Time,
    prefab::{Follows, Source},
    prelude::*,
    random::Random,
    space::{Grid, Neighbourhood, Space},
};

const FILES: [&[u8]; 2] = [
    include_bytes!("fixtures/version-1-built-ins.shoal"),
    include_bytes!("fixtures/version-1-built-ins.ron"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Health {
    now: u32,
    most: u32,
}

fn blank() -> World {
    let mut world = World::new();
    world.register::<Health>("Health").prefab();
    world.register::<Space<f32, 2, u8>>("Plane").serde();
    world.register::<Space<f64, 3>>("Volume").serde();
    world.register::<Grid<2, char>>("Board").serde();
    world.register::<[Neighbourhood; 3]>("Reaches").serde();
    world.register::<Neighbourhood>("Reach").serde();
    world
}

fn worlds() -> [World; 2] {
    FILES.map(|file| {
        let mut world = blank();
        world.load(file).unwrap();
        world
    })
}

fn pair() -> [Entity; 2] {
    [0, 1].map(|index| Entity::from_bits(1 << 32 | index).unwrap())
}

#[track_caller]
fn assert_holds<T: Debug + PartialEq + Send + Sync + 'static>(world: &World, expected: T) {
    assert_eq!(world.resource::<T>().unwrap(), &expected);
}

#[test]
fn plain_types_time_and_random_keep_their_values() {
    for world in worlds() {
        macro_rules! assert_holds {
            ($($value:expr),*) => { $(assert_holds(&world, $value);)* };
        }
        assert_holds!(u8::MAX, u16::MAX - 1, u32::MAX - 2, u64::MAX - 3, 300_usize, true);
        assert_holds!(i8::MIN, i16::MIN + 1, i32::MIN + 2, i64::MIN + 3, 0.1_f32, -0.2_f64);
        assert_holds!(String::from("é\n"));
        assert_holds!(pair()[1], World::new().checkpoint());
        let time = world.resource::<Time>().unwrap();
        let [delta, elapsed] = [750, 2250].map(Duration::from_millis);
        assert_eq!((time.step(), time.delta(), time.elapsed()), (3, delta, elapsed));
        let random = world.resource::<Random>().unwrap();
        assert_eq!((random.seed(), random.step()), (42, 7));

        let mut runner = Runner::new(world, delta);
        runner.startup().add(|mut flag: ResMut<bool>| *flag = false);
        runner.step().unwrap();
        assert_holds(runner.world(), true);
    }
}

#[test]
fn spaces_and_grids_keep_their_shapes_and_contents() {
    use Neighbourhood::{Euclidean, Moore, VonNeumann};
    let [a, b] = pair();
    for world in worlds() {
        let plane = world.resource::<Space<f32, 2, u8>>().unwrap();
        assert_eq!((plane.extent(), plane.wraps(), plane.radius()), ([8.0, 4.0], true, 1.5));
        let points = plane.iter().map(|point| (point.entity, point.position, point.data));
        assert!(points.eq([(b, [7.5, 1.0], 2), (a, [0.5, 3.0], 1)]));

        let volume = world.resource::<Space<f64, 3>>().unwrap();
        assert_eq!((volume.extent(), volume.wraps(), volume.len()), ([1.0, 2.0, 3.0], false, 1));
        assert_eq!(volume.get(a).unwrap().position, [-1.0, 0.1, 2.0]);

        let board = world.resource::<Grid<2, char>>().unwrap();
        assert_eq!((board.extent(), board.wraps(), board.is_exclusive()), ([3, 2], false, true));
        let occupants = board.iter().map(|(cell, it)| (cell, it.entity, it.data));
        assert!(occupants.eq([([0, 0], Entity::DEAD, '#'), ([1, 0], b, 'b')]));
        assert!(board.empty_cells().eq([[2, 1], [1, 1], [2, 0], [0, 1]]));
        assert_holds(&world, [Moore(1), VonNeumann(2), Euclidean(3)]);
        assert_holds(&world, VonNeumann(4));
    }
}

#[test]
fn prefabs_of_both_formats_still_spawn_and_reach_their_followers() {
    let [rat, tail] = pair();
    for mut world in worlds() {
        assert_eq!(world.get::<Follows>(tail).unwrap().prefab(), "Rat/tail");
        let king = world.spawn_prefab("King", ()).unwrap();
        assert_eq!(world.get::<Health>(king).unwrap(), &Health { now: 5, most: 9 });
        let edited = Source::ron("{Rat: (components: [Health(now: 5, most: 6)])}");
        assert_eq!(world.load_prefabs(&edited).unwrap().removed, ["King"]);
        assert_eq!(world.get::<Health>(rat).unwrap(), &Health { now: 2, most: 6 });
        assert!(!world.contains(tail));
    }
}
