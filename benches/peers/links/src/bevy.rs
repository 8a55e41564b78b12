//! The hierarchy in bevy_ecs. It has no safe way to write descendants from several threads.

use bevy_ecs::prelude::*;
use workloads::{Contender, Trial};

use crate::hierarchy::{DRIFT, Point, error, grow, sum};

#[derive(Component)]
struct Offset(Point);

#[derive(Component)]
struct Place(Point);

type Roots<'w, 's> = Query<'w, 's, (&'static mut Place, &'static Children), Without<ChildOf>>;
type Nodes<'w, 's> = Query<'w, 's, (&'static Offset, &'static mut Place), With<ChildOf>>;

fn place_children(parent: Point, children: &Children, nodes: &mut Nodes, all: &Query<&Children>) {
    for &child in children {
        let (offset, mut place) = nodes.get_mut(child).unwrap();
        let here = sum(&parent, &offset.0);
        place.bypass_change_detection().0 = here;
        if let Ok(children) = all.get(child) {
            place_children(here, children, nodes, all);
        }
    }
}

fn by_recursion(mut roots: Roots, mut nodes: Nodes, all: Query<&Children>) {
    for (mut place, children) in &mut roots {
        place.bypass_change_detection().0 = sum(&place.0, &DRIFT);
        place_children(place.0, children, &mut nodes, &all);
    }
}

/// One lookup for each node, since the stack holds copies of the children's handles.
fn by_stack(
    mut roots: Roots,
    mut nodes: Query<(&Offset, &mut Place, Option<&Children>), With<ChildOf>>,
    mut stack: Local<Vec<(Point, Entity)>>,
) {
    for (mut place, children) in &mut roots {
        place.bypass_change_detection().0 = sum(&place.0, &DRIFT);
        stack.extend(children.iter().map(|child| (place.0, child)));
        while let Some((parent, node)) = stack.pop() {
            let (offset, mut place, children) = nodes.get_mut(node).unwrap();
            let here = sum(&parent, &offset.0);
            place.bypass_change_detection().0 = here;
            if let Some(children) = children {
                stack.extend(children.iter().map(|child| (here, child)));
            }
        }
    }
}

pub fn hierarchy() -> Box<dyn Contender> {
    let mut world = World::new();
    grow(
        &mut world,
        |world| world.spawn((Offset([0.0; 3]), Place([0.0; 3]))).id(),
        |world, parent, offset| {
            world.spawn((Offset(offset), Place([0.0; 3]), ChildOf(parent))).id()
        },
    );
    Trial::new((world, 0), |(world, steps)| {
        error(world.query::<&Place>().iter(world).map(|place| place.0), *steps)
    })
    .way("recursion", |(world, steps)| {
        world.run_system_cached(by_recursion).unwrap();
        *steps += 1;
    })
    .way("stack", |(world, steps)| {
        world.run_system_cached(by_stack).unwrap();
        *steps += 1;
    })
    .boxed()
}
