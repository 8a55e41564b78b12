//! A neighbour search from every row, with the rows in and out of spatial order.

use shoal_ecs::{prelude::*, space::Space};

use crate::{
    bodies::BODIES,
    case::{Case, RUNS, trial},
};

const RADIUS: f32 = 5.0;
/// Gives each body about ten others within the radius.
const SIDE: f32 = 886.0;

struct Place([f32; 2]);
struct Seen(usize);

type Plane = Space<f32, 2>;

pub fn cases() -> Vec<Case> {
    vec![
        search("rows in spawn order", None),
        search("rows sorted", Some(0.0)),
        search("sorted, then moved 2 radii", Some(2.0 * RADIUS)),
        search("sorted, then moved 6 radii", Some(6.0 * RADIUS)),
        search("sorted, then moved 20 radii", Some(20.0 * RADIUS)),
    ]
}

/// With a `drift`, the rows are sorted and then every body goes that far in a direction of its own.
fn search(name: &str, drift: Option<f32>) -> Case {
    // The row, and in the space its point, coordinates and 1.5 bucket starts.
    let bytes =
        size_of::<(Entity, Place, Seen)>() + size_of::<(Entity, Place)>() + size_of::<Place>() + 6;
    Case::new(name, BODIES, move || trial(scattered(drift), look_around, verify)).touching(bytes)
}

fn scattered(drift: Option<f32>) -> (World, Plane) {
    let (mut world, mut random) = (World::new(), fastrand::Rng::with_seed(3));
    let mut plane = Plane::wrapping([SIDE; 2], RADIUS);
    world.spawn_batch((0..BODIES).map(|_| (Place([(); 2].map(|()| random.f32() * SIDE)), Seen(0))));
    if let Some(drift) = drift {
        world.sort_by_key::<&Place, _>(|place| plane.sort_key(place.0));
        world.query_mut::<&mut Place>().for_each(|Place([x, y])| {
            let (dy, dx) = (random.f32() * std::f32::consts::TAU).sin_cos();
            [*x, *y] = plane.confine([*x + dx * drift, *y + dy * drift]);
        });
    }
    let places = world.query::<(Entity, &Place)>();
    plane.rebuild(places.iter().map(|(entity, place)| (entity, place.0, ()))).unwrap();
    (world, plane)
}

fn look_around((world, plane): &mut (World, Plane)) {
    world.query_mut::<(Entity, &Place, &mut Seen)>().for_each(
        #[inline(always)]
        |(me, place, seen)| {
            for other in plane.within(place.0, RADIUS) {
                seen.0 += usize::from(other.entity != me);
            }
        },
    );
}

fn verify((world, plane): &(World, Plane)) {
    let seen: usize = world.query::<&Seen>().iter().map(|seen| seen.0).sum();
    assert_eq!(seen, RUNS * 2 * plane.pairs(RADIUS).count());
    assert!((9 * BODIES..11 * BODIES).contains(&(seen / RUNS)));
}
