//! The comparisons in the docs.

mod layouts;
mod sorting;
mod sparse_set;

use shoal_ecs::{WorldOptions, prelude::*};

use self::layouts::UNREAD_FLOATS;
use crate::{
    bodies::*,
    case::{Case, Trial},
};

/// Cases that make one table and one chart.
pub struct Experiment {
    /// Names its chart and its place in the docs.
    pub id: &'static str,
    pub title: &'static str,
    pub cases: Vec<Case>,
}

pub fn all() -> Vec<Experiment> {
    let experiment = |id, title, cases| Experiment { id, title, cases };
    vec![
        experiment("layouts", "One sweep over six layouts", layouts()),
        experiment("chunk-sizes", "The sweep by rows in a chunk", chunk_sizes()),
        experiment("row-widths", "The sweep by bytes in a row", row_widths()),
        experiment("fragmentation", "The sweep by number of archetypes", fragmentation()),
        experiment("random-access", "Reading one position by id", random_access()),
        experiment("churn", "The sweep before and after churn", churn()),
        experiment("sorting", "A neighbour search by order of rows", sorting::cases()),
    ]
}

fn baseline(mut case: Case) -> Case {
    case.is_baseline = true;
    case
}

fn shoal_sweep(name: impl Into<String>, world: impl FnOnce() -> World + 'static) -> Case {
    sweep_case(name, || sweep_world(world(), for_each_moving))
}

fn layouts() -> Vec<Case> {
    vec![
        baseline(sweep_case("boxed objects, virtual calls", layouts::boxed_objects)),
        baseline(sweep_case("array of structs", layouts::array_of_structs::<UNREAD_FLOATS>)),
        baseline(sweep_case("sparse sets (shipyard)", || sparse_set::sweep(&[]))),
        baseline(sweep_case("16 KiB blocks", layouts::blocks)),
        baseline(sweep_case("plain `Vec`s", layouts::plain_vecs)),
        shoal_sweep("Shoal, `portable(true)`", || {
            world_of_bodies(WorldOptions::new().portable(true))
        }),
        shoal_sweep("Shoal", || world_of_bodies(WorldOptions::new())),
    ]
}

fn chunk_sizes() -> Vec<Case> {
    let case = |rows| {
        let options = WorldOptions::new().chunk_rows(rows);
        shoal_sweep(format!("{rows} rows"), move || world_of_bodies(options))
    };
    [4, 16, 64, 256, 1024, 4096, 16384].map(case).into()
}

fn row_widths() -> Vec<Case> {
    /// Rows with `FLOATS` more than the sweep reads.
    fn pair<const FLOATS: usize>() -> [Case; 2] {
        let bytes = size_of::<(Position, Velocity, [f32; FLOATS])>();
        let shoal = || {
            let mut world = World::new();
            world.spawn_batch((0..BODIES).map(|_| (START, SPEED, [0.0_f32; FLOATS])));
            world
        };
        [
            baseline(sweep_case(
                format!("{bytes} B, array of structs"),
                layouts::array_of_structs::<FLOATS>,
            )),
            shoal_sweep(format!("{bytes} B, Shoal"), shoal),
        ]
    }
    [pair::<0>(), pair::<4>(), pair::<19>(), pair::<119>()].into_iter().flatten().collect()
}

fn fragmentation() -> Vec<Case> {
    let case = |archetypes| {
        let name = format!("{archetypes} × {} entities", BODIES / archetypes);
        shoal_sweep(name, move || fragmented_world(archetypes))
    };
    [1, 10, 100, 1000, 10_000].map(case).into()
}

/// Spreads the bodies evenly by spelling an archetype's number in tags, one for each digit.
fn fragmented_world(archetypes: usize) -> World {
    struct Digit<const PLACE: usize, const VALUE: usize>;

    fn tag<const PLACE: usize>(world: &mut World, id: Entity, number: usize) {
        macro_rules! one_of {
            ($($value:literal)*) => {
                match number / PLACE % 10 {
                    $($value => world.insert_one(id, Digit::<PLACE, $value>).unwrap(),)*
                    _ => {}
                }
            };
        }
        one_of!(1 2 3 4 5 6 7 8 9);
    }

    let mut world = World::new();
    for index in 0..BODIES {
        let id = world.spawn((START, SPEED));
        for tag in [tag::<1>, tag::<10>, tag::<100>, tag::<1000>] {
            tag(&mut world, id, index % archetypes);
        }
    }
    let filled = world.stats().archetypes.iter().filter(|one| one.entities > 0).count();
    assert_eq!(filled, archetypes);
    world
}

fn random_access() -> Vec<Case> {
    vec![
        baseline(lookup_case("`Vec` index, shuffled", vec_gets)),
        baseline(lookup_case("sparse set (shipyard), shuffled", sparse_set::gets)),
        lookup_case("`World::get`, shuffled", || world_gets(shuffled)),
        lookup_case("`Query::get`, shuffled", || query_gets(shuffled)),
        lookup_case("`Query::get`, in row order", || query_gets(|ids| ids)),
    ]
}

fn vec_gets() -> Box<dyn Trial> {
    let indices = shuffled((0..BODIES).collect());
    lookups(vec![START; BODIES], move |all| indices.iter().map(|&index| all[index].0[0]).sum())
}

/// What happens to some of the bodies, which are given by their place in spawn order.
enum Churn {
    Replace(Vec<usize>),
    LoseAndRegainVelocity(Vec<usize>),
}

/// Two rounds, each change reaching a random half of the bodies.
fn heavy_churn() -> Vec<Churn> {
    let mut random = fastrand::Rng::with_seed(2);
    let mut half = || {
        let mut places: Vec<_> = (0..BODIES).collect();
        random.shuffle(&mut places);
        places.split_off(BODIES / 2)
    };
    (0..2).flat_map(|_| [Churn::Replace(half()), Churn::LoseAndRegainVelocity(half())]).collect()
}

fn churn() -> Vec<Case> {
    vec![
        baseline(sweep_case("sparse sets (shipyard), fresh", || sparse_set::sweep(&[]))),
        baseline(sweep_case("sparse sets (shipyard), churned", || {
            sparse_set::sweep(&heavy_churn())
        })),
        shoal_sweep("Shoal, fresh", || churned_world(&[])),
        shoal_sweep("Shoal, churned", || churned_world(&heavy_churn())),
    ]
}

fn churned_world(churn: &[Churn]) -> World {
    let mut world = world_of_bodies(WorldOptions::new());
    let mut ids = ids(&world);
    for change in churn {
        match change {
            Churn::Replace(places) => {
                places.iter().for_each(|&place| world.despawn(ids[place]).unwrap());
                places.iter().for_each(|&place| ids[place] = world.spawn(BODY));
            }
            Churn::LoseAndRegainVelocity(places) => {
                for &place in places {
                    world.remove_one::<Velocity>(ids[place]).unwrap();
                }
                places.iter().for_each(|&place| world.insert_one(ids[place], SPEED).unwrap());
            }
        }
    }
    world
}
