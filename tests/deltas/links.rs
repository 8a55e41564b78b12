//! The order of links, which a rollback changes in the middle of their lists.

use shoal_ecs::{TypeFilter, prelude::*};

use crate::{
    herd::Draws,
    support::Mirrored,
    village::{Owes, blank},
};

/// The first entity is the parent and the creditor of all the others.
fn hub(size: usize) -> (Mirrored, Vec<Entity>) {
    let mut mirrored = Mirrored::new(blank);
    let all = Vec::from_iter(mirrored.world.spawn_batch(std::iter::repeat_n((), size)));
    let spokes = || all[1..].iter().map(|&spoke| (spoke, all[0]));
    mirrored.world.link_batch::<ChildOf>(spokes()).unwrap();
    mirrored.world.link_batch::<Owes>(spokes()).unwrap();
    mirrored.sync();
    (mirrored, all)
}

#[test]
fn one_link_that_returns_to_the_middle_of_a_hub_is_one_change() {
    let (mut mirrored, all) = hub(3000);
    let before = mirrored.world.snapshot().unwrap();
    mirrored.world.link::<ChildOf>(all[700], all[0]).unwrap();
    mirrored.world.unlink::<Owes>(all[1500], all[0]);
    assert!(mirrored.sync() < 100);
    let changes = mirrored.world.restore_with_changes(&before, &TypeFilter::ALL).unwrap();
    assert_eq!((changes.links::<ChildOf>().len(), changes.links::<Owes>().len()), (2, 1));
    assert!(mirrored.sync() < 100);
}

#[test]
fn a_hub_shrinks_to_any_size_and_grows_back() {
    let (mut mirrored, all) = hub(1500);
    let before = mirrored.world.snapshot().unwrap();
    for gone in [100..1300, 2..1499, 1..1500, 400..420] {
        gone.for_each(|nth| mirrored.world.despawn(all[nth]).unwrap());
        mirrored.sync();
        mirrored.world.restore(&before).unwrap();
        mirrored.sync();
    }
}

#[test]
fn a_dense_graph_keeps_both_orders_between_unrelated_states() {
    let (mut mirrored, all) = hub(400);
    let (mut draws, mut states) = (Draws(3), Vec::new());
    for _ in 0..60 {
        states.push(mirrored.world.snapshot().unwrap());
        mirrored.world.restore(&states[draws.below(states.len())]).unwrap();
        for _ in 0..40 {
            let (source, target) = (all[draws.below(20)], all[draws.below(8)]);
            match draws.below(4) {
                0 => _ = mirrored.world.unlink::<Owes>(source, target),
                1 => {
                    _ = mirrored.world.set_link_weight::<Owes>(
                        source,
                        target,
                        [0.0, -0.0][draws.below(2)],
                    )
                }
                _ => mirrored.world.link::<Owes>(source, target).unwrap(),
            }
        }
        mirrored.sync();
    }
}

#[test]
fn a_child_that_left_in_time_survives_its_parent() {
    let (mut mirrored, all) = hub(4);
    mirrored.world.unlink_targets::<ChildOf>(all[2]);
    mirrored.world.despawn(all[0]).unwrap();
    mirrored.sync();
    assert!(mirrored.replica.world().query::<Entity>().iter().eq([all[2]]));
}
