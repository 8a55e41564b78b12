//! Trees of ten: a root, three children and six grandchildren. A step moves each root, and then
//! puts every other node at its parent's place plus its own offset.

use shoal_ecs::{WorldOptions, prelude::*};
use workloads::{Contender, Trial};

pub const TREES: usize = 20_000;
/// The parent of each node of a tree after the root.
const PARENTS: [usize; 9] = [0, 0, 0, 1, 1, 2, 2, 3, 3];

pub type Point = [f32; 3];

#[inline(always)]
pub fn sum(a: &Point, b: &Point) -> Point {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

/// What a step adds to the place of a root, which starts at the origin.
pub const DRIFT: Point = [1.0, 0.0, 0.0];

fn offset(tree: usize, node: usize) -> Point {
    [node as f32, (tree % 13) as f32, 1.0]
}

/// `child` takes the parent and the offset.
pub fn grow<W, E: Copy>(world: &mut W, root: fn(&mut W) -> E, child: fn(&mut W, E, Point) -> E) {
    for tree in 0..TREES {
        let mut nodes = vec![root(world)];
        for parent in PARENTS {
            nodes.push(child(world, nodes[parent], offset(tree, nodes.len())));
        }
    }
}

/// How far the sum of all coordinates is from what it should be after `steps`.
pub fn error(places: impl Iterator<Item = Point>, steps: usize) -> f64 {
    let total = |place: Point| place.into_iter().map(f64::from).sum::<f64>();
    let right = (0..TREES).flat_map(|tree| {
        let mut places = vec![DRIFT.map(|drift| drift * steps as f32)];
        for parent in PARENTS {
            places.push(sum(&places[parent], &offset(tree, places.len())));
        }
        places
    });
    places.map(total).sum::<f64>() - right.map(total).sum::<f64>()
}

struct Root;
struct Offset(Point);
struct Place(Point);

pub fn shoal(options: WorldOptions) -> Box<dyn Contender> {
    let mut world = World::with_options(options);
    grow(
        &mut world,
        |world| world.spawn((Root, Offset([0.0; 3]), Place([0.0; 3]))),
        |world, parent, offset| {
            let child = world.spawn((Offset(offset), Place([0.0; 3])));
            world.link::<ChildOf>(child, parent).unwrap();
            child
        },
    );
    Trial::new((world, 0), |(world, steps)| {
        error(world.query::<&Place>().iter().map(|place| place.0), *steps)
    })
    .way("par_parents_first", |(world, steps)| {
        let mut roots = world.query_mut::<&mut Place>().filtered::<With<Root>>();
        roots.for_each(|place| place.0 = sum(&place.0, &DRIFT));
        world.query_mut::<(&Offset, &mut Place)>().par_parents_first::<ChildOf>(
            |(_, parent), (offset, place)| place.0 = sum(&parent.0, &offset.0),
        );
        *steps += 1;
    })
    .boxed()
}
