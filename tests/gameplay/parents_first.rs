use shoal_ecs::{Relation, prelude::*};

use crate::support::*;

struct Feeds;
impl Relation for Feeds {
    const MANY_TARGETS: bool = true;
}

/// Any other order of visits would give another number.
fn inherit(parent: &u64, child: &mut u64) {
    *child = child.wrapping_mul(1_000_003) ^ parent;
}

#[test]
fn it_equals_a_serial_loop_on_any_number_of_threads() {
    let parents =
        |child: usize| (1..=child.min(child % 40)).map(move |nth| (child - 1) / (nth + 1));
    for threads in THREAD_COUNTS {
        let mut world = pooled_world();
        let all = Vec::from_iter(world.spawn_batch((0..3000_u64).map(|number| (number,))));
        let links = (0..all.len()).rev().flat_map(|it| parents(it).map(move |parent| (it, parent)));
        world.link_batch::<Feeds>(links.map(|(child, parent)| (all[child], all[parent]))).unwrap();
        let mut expected = Vec::from_iter(0..3000_u64);
        for (child, &entity) in all.iter().enumerate() {
            for parent in world.relations::<Feeds>().outgoing(entity) {
                inherit(&expected[parent.index() as usize].clone(), &mut expected[child]);
            }
        }
        let system = |mut numbers: Query<&mut u64>| numbers.par_parents_first::<Feeds>(inherit);
        on_threads(threads, || Schedule::new().add(system).run(&mut world)).unwrap();
        assert!(world.query::<&u64>().iter().eq(&expected), "on {threads} threads");
    }
}

fn sums<R: Relation>(world: &mut World) -> Vec<u32> {
    world.query_mut::<&mut u32>().for_each(|number| *number = 1);
    world.query_mut::<&mut u32>().par_parents_first::<R>(|parent, child| *child += parent);
    world.query::<&u32>().iter().copied().collect()
}

#[test]
fn it_follows_changes_of_links_and_restores() {
    let mut world = World::new();
    let [a, b, c] = [(); 3].map(|()| world.spawn((0_u32,)));
    assert_eq!(sums::<ChildOf>(&mut world), [1, 1, 1]);
    world.link_batch::<ChildOf>([(a, b), (b, c)]).unwrap();
    assert_eq!(sums::<ChildOf>(&mut world), [3, 2, 1]);
    let before = world.snapshot().unwrap();
    world.link::<ChildOf>(a, c).unwrap();
    assert_eq!(sums::<ChildOf>(&mut world), [2, 2, 1]);
    world.restore(&before).unwrap();
    assert_eq!(sums::<ChildOf>(&mut world), [3, 2, 1]);
}

#[test]
fn it_leaves_out_cycles_and_links_with_an_end_that_does_not_match() {
    let mut world = World::new();
    let [root, selfish, under, top, leaf] = [(); 5].map(|()| world.spawn((0_u32,)));
    let blank = world.spawn(());
    let cycle = [(selfish, root), (selfish, selfish), (under, selfish)];
    world.link_batch::<Feeds>(cycle).unwrap();
    world.link_batch::<Feeds>([(blank, root), (top, blank), (leaf, top)]).unwrap();
    assert_eq!(sums::<Feeds>(&mut world), [1, 1, 1, 1, 2]);
}

#[test]
fn only_children_count_as_changed() {
    let mut world = World::new();
    world.track_changes::<u64>();
    let [parent, child, _single] = [(); 3].map(|()| world.spawn((1_u64,)));
    world.link::<ChildOf>(child, parent).unwrap();
    let before = world.checkpoint();
    world.query_mut::<&mut u64>().par_parents_first::<ChildOf>(inherit);
    assert!(world.query::<Entity>().filtered::<Changed<u64>>().since(before).iter().eq([child]));
}
