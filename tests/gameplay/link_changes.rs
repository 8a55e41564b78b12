use shoal_ecs::{
    LinkChange::{self, Linked, Reweighted, Unlinked},
    LinkChanges,
    prelude::*,
};

use crate::support::*;

fn note(mut family: LinkChanges<ChildOf>, mut log: ResMut<Log<LinkChange>>) {
    log.0.extend(family.read());
}

#[test]
fn a_system_sees_each_change_once_from_its_first_run_on() {
    let mut world = world_with_log::<LinkChange>();
    let [old, new, child, grandchild] = spawn_empty(&mut world);
    world.link::<ChildOf>(child, old).unwrap();
    let mut schedule = Schedule::new();
    schedule.add(note);
    let mut step = |world: &mut World| {
        schedule.run(world).unwrap();
        take_log::<LinkChange>(world)
    };
    assert_eq!(step(&mut world), []);

    world.link_batch::<ChildOf>([(child, new), (grandchild, child)]).unwrap();
    world.link::<ChildOf>(new, grandchild).unwrap_err();
    assert_eq!(
        step(&mut world),
        [Unlinked(child, old), Linked(child, new), Linked(grandchild, child)]
    );

    for weight in [1.0, 2.0, 2.0] {
        world.set_link_weight::<ChildOf>(child, new, weight).unwrap();
    }
    assert_eq!(step(&mut world), [Reweighted(child, new)]);

    world.despawn(new).unwrap();
    assert_eq!(step(&mut world), [Unlinked(child, new), Unlinked(grandchild, child)]);
    assert_eq!(step(&mut world), []);
}

#[test]
fn a_capacity_pushes_out_the_oldest_and_a_forgotten_reader_holds_nothing_back() {
    let mut world = World::new();
    let [parent, a, b, c] = spawn_empty(&mut world);
    world.set_link_change_capacity::<ChildOf>(2);
    world.link_changes::<ChildOf>("slow");
    world.link_changes::<ChildOf>("quick");
    world.link_batch::<ChildOf>([a, b, c].map(|child| (child, parent))).unwrap();
    let mut quick = world.link_changes::<ChildOf>("quick");
    assert_eq!((quick.missed(), quick.len()), (1, 2));
    assert!(quick.read().eq([Linked(b, parent), Linked(c, parent)]));
    world.forget_reader("slow");
    assert!(world.link_changes::<ChildOf>("late").is_empty());
}
