//! A large replica through many rollbacks, and the size of a small delta.

use shoal_ecs::{Replica, SaveFormat, prelude::*};

use crate::{
    herd::{self, Health, Knows, Position},
    support::{Mirrored, assert_equal},
};

/// A difference in anything would last, so the whole worlds are compared only now and then.
#[test]
fn a_replica_of_200_000_linked_entities_follows_1000_frames_of_rollbacks() {
    let totals = herd::replicate_with_rollbacks(200_000, 1000, |frame, world, replica, touched| {
        let portrait = |world: &World, entity| {
            let (family, friends) = (world.relations::<ChildOf>(), world.relations::<Knows>());
            let links = family.targets(entity).chain(family.sources(entity));
            let links =
                Vec::from_iter(links.chain(friends.targets(entity)).chain(friends.sources(entity)));
            (
                world.get::<Position>(entity).ok().copied(),
                world.get::<Health>(entity).ok().copied(),
                links,
            )
        };
        assert_eq!(replica.len(), world.len());
        for &entity in touched {
            assert_eq!(
                portrait(replica, entity),
                portrait(world, entity),
                "{entity} in frame {frame}"
            );
        }
        if frame.is_multiple_of(250) {
            assert_eq!(replica.state_hash().unwrap(), world.state_hash().unwrap(), "frame {frame}");
        }
    });
    assert!(
        totals.rollbacks > 200 && totals.replayed > 800 && totals.bytes < 2_000_000,
        "{totals:?}"
    );
}

#[test]
fn a_small_replica_is_equal_in_every_frame() {
    herd::replicate_with_rollbacks(300, 300, |_, world, replica, _| assert_equal(replica, world));
}

#[test]
fn a_delta_of_13_changes_has_under_a_hundredth_of_the_bytes_of_a_save() {
    let (world, all) = herd::populated(20_000);
    let mut mirrored =
        Mirrored { world, replica: Replica::new(herd::blank()), ..Mirrored::new(World::new) };
    mirrored.send();
    herd::make_13_changes(&mut mirrored.world, &all, 0);
    let (size, mut save) = (mirrored.sync(), Vec::new());
    mirrored.world.save(SaveFormat::Binary, &mut save).unwrap();
    assert!(size * 100 < save.len() && size < 600, "{size} bytes against {}", save.len());
    assert!(mirrored.send() < 48, "a delta of nothing is large");
}
