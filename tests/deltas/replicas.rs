//! What a replica holds, and what its own systems see.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use shoal_ecs::{
    ComponentConfig, DeltaWriter, LinkChange, LinkChanges, Replica, ResourceChanged, SaveFormat,
    TypeFilter, WorldOptions, prelude::*,
};

use crate::{
    support::{Mirrored, assert_equal},
    village::{self, Hunts, Name, Owes, Position, Weather, blank},
};

#[test]
fn a_replica_may_have_other_options_and_have_met_its_types_in_another_order() {
    let mut other = village::blank_with(WorldOptions::new().chunk_rows(64));
    other.track_changes::<Name>();
    other.track_changes::<Position>();
    let (mut writer, mut replica) = (DeltaWriter::new(TypeFilter::ALL), Replica::new(other));
    village::live(&mut blank(), |world| {
        replica.apply(&writer.write(world).unwrap()).unwrap();
        assert_equal(replica.world(), world);
    });
}

#[test]
fn archetypes_that_a_replay_makes_in_another_order_change_places() {
    let mut mirrored = Mirrored::new(blank);
    mirrored.world.spawn((0_u8,));
    let start = mirrored.world.snapshot().unwrap();
    let spawns: [fn(&mut World); 3] = [
        |world| _ = world.spawn_batch([(1_u8, 1_u16); 9]),
        |world| _ = world.spawn_batch([(2_u8, 2_u32); 5]),
        |world| _ = world.spawn((3_u8, 3_u64)),
    ];
    let mut schedule = Schedule::new();
    schedule
        .add(|all: Query<&u8>, mut seen: ResMut<Seen<u8>>| seen.0 = all.iter().copied().collect());
    watch::<u8>(&mut mirrored);
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0], [0, 1, 2]] {
        mirrored.world.restore(&start).unwrap();
        order.into_iter().for_each(|nth| spawns[nth](&mut mirrored.world));
        mirrored.sync();
        // Plans and shortcuts that were made before the archetypes moved must not outlive that.
        let replica = mirrored.replica.world_mut();
        schedule.run(replica).unwrap();
        assert!(
            mirrored.world.query::<&u8>().iter().eq(&replica.resource::<Seen<u8>>().unwrap().0)
        );
        for (entity, value) in &mirrored.world.query::<(Entity, &u8)>() {
            assert_eq!(replica.get::<u8>(entity).unwrap(), value);
        }
    }
}

/// The replica despawns before it spawns, and so fills its gaps with rows that the sender never moved.
#[test]
fn rows_that_stayed_at_the_end_of_a_table_keep_their_order() {
    let mut mirrored = Mirrored::new(blank);
    let hunter = (0_u8, Hunts(Entity::DEAD));
    let old = [hunter; 4].map(|bundle| mirrored.world.spawn(bundle));
    mirrored.sync();
    mirrored.world.spawn_batch([hunter; 2]);
    [old[1], old[0]].into_iter().for_each(|entity| mirrored.world.despawn(entity).unwrap());
    mirrored.sync();
}

/// What a system of the replica found in its last run.
struct Seen<T>(Vec<T>);

fn watch<T: Send + 'static>(mirrored: &mut Mirrored) {
    mirrored.replica.world_mut().register_transient::<Seen<T>>();
    mirrored.replica.world_mut().insert_resource(Seen::<T>(Vec::new()));
}

#[test]
fn the_systems_of_a_replica_see_a_rollback_as_ordinary_changes() {
    fn look(
        changed: Query<Entity, Changed<Position>>,
        (mut removed, mut debts): (Removed<Position>, LinkChanges<Owes>),
        weather: ResourceChanged<Weather>,
        mut seen: ResMut<Seen<String>>,
    ) {
        let (changed, removed) = (Vec::from_iter(&changed), Vec::from_iter(removed.read()));
        seen.0.push(format!(
            "{changed:?} {removed:?} {:?} {}",
            Vec::from_iter(debts.read()),
            weather.get()
        ));
    }

    let mut mirrored = Mirrored::new(blank);
    let [moved, still] = [(); 2].map(|()| mirrored.world.spawn((Position([0.0; 2]),)));
    mirrored.world.insert_resource(Weather { rain: 0 });
    let start = mirrored.world.snapshot().unwrap();
    mirrored.world.get_mut::<Position>(moved).unwrap().0[0] = 1.0;
    let ghost = mirrored.world.spawn((Position([2.0; 2]),));
    mirrored.world.link::<Owes>(ghost, still).unwrap();
    mirrored.send();

    watch::<String>(&mut mirrored);
    let mut schedule = Schedule::new();
    schedule.add(look).run(mirrored.replica.world_mut()).unwrap();
    mirrored.world.restore(&start).unwrap();
    mirrored.send();
    schedule.run(mirrored.replica.world_mut()).unwrap();
    let unlinked = LinkChange::Unlinked(ghost, still);
    let seen = &mirrored.replica.world().resource::<Seen<String>>().unwrap().0;
    assert_eq!(seen[1], format!("[{moved}] [{ghost}] [{unlinked:?}] false"));
}

#[test]
fn no_hook_is_called_by_a_delta_and_hooks_work_afterwards() {
    let mut mirrored = Mirrored::new(|| {
        let mut world = blank();
        let settings = ComponentConfig::<u8>::new()
            .on_add(|_, _, commands| _ = commands.spawn(()))
            .on_remove(|_, _, commands| _ = commands.spawn(()));
        world.configure(settings).unwrap();
        world
    });
    let [gone, stays] = [1_u8, 2].map(|value| mirrored.world.spawn((value,)));
    mirrored.sync();
    mirrored.world.despawn(gone).unwrap();
    mirrored.sync();
    let mut promoted = mirrored.replica.into_world();
    [&mut promoted, &mut mirrored.world]
        .into_iter()
        .for_each(|world| world.despawn(stays).unwrap());
    assert_equal(&promoted, &mirrored.world);
}

#[test]
fn a_filtered_replica_has_every_entity_and_only_the_named_types() {
    /// A save could not hold it.
    #[derive(Clone, Copy)]
    struct Secret;
    struct Sprite;

    let mut world = blank();
    world.register::<Secret>("Secret").copy();
    world.spawn((Secret,));
    let mut writer = DeltaWriter::new(TypeFilter::only(["Position", "Hunts", "shoal::ChildOf"]));
    let mut replica = Replica::new(blank());
    village::live(&mut world, |world| {
        replica.apply(&writer.write(world).unwrap()).unwrap();
        let replica = replica.world_mut();
        replica.validate().unwrap();
        assert_eq!(replica.len(), world.len());
        for entity in &world.query::<Entity>() {
            assert_eq!(replica.get::<Position>(entity).ok(), world.get(entity).ok());
            assert_eq!(
                replica.is_enabled::<Hunts>(entity).ok(),
                world.is_enabled::<Hunts>(entity).ok()
            );
            assert!(
                replica
                    .relations::<ChildOf>()
                    .sources(entity)
                    .eq(world.relations::<ChildOf>().sources(entity))
            );
            replica.insert_one(entity, Sprite).unwrap();
        }
        assert!(replica.query::<&Name>().is_empty() && replica.relations::<Owes>().is_empty());
        assert!(replica.resource::<Weather>().is_err());
    });
    let error = DeltaWriter::new(TypeFilter::ALL).write(&mut world).unwrap_err();
    assert!(error.to_string().contains("`Secret` cannot be sent; add `.pod()`"), "{error}");
}

#[test]
fn a_late_replica_catches_up_and_joins_the_stream() {
    let (mut writer, mut replicas) = (DeltaWriter::new(TypeFilter::ALL), Vec::<Replica>::new());
    assert!(writer.catch_up(&mut blank()).unwrap_err().to_string().contains("call `write` first"));
    village::live(&mut blank(), |world| {
        // The world has moved on since the last delta, which must make no difference.
        if let Ok(delta) = writer.catch_up(world) {
            replicas.push_mut(Replica::new(blank())).apply(&delta).unwrap();
        }
        let delta = writer.write(world).unwrap();
        for replica in &mut replicas {
            replica.apply(&delta).unwrap();
            assert_equal(replica.world(), world);
        }
    });
    assert_eq!(replicas.len(), 2);
}

#[test]
fn a_stream_goes_on_across_a_load_a_fork_and_a_failed_write() {
    struct Unregistered;
    let (mut mirrored, mut saves) = (Mirrored::new(blank), Vec::new());
    village::live(&mut mirrored.world, |world| {
        world.save(SaveFormat::Binary, saves.push_mut(Vec::new())).unwrap()
    });
    mirrored.sync();
    for save in &saves {
        mirrored.world.load(save).unwrap();
        mirrored.world = mirrored.world.fork().unwrap();
        mirrored.world.insert_resource(Unregistered);
        assert!(mirrored.writer.write(&mut mirrored.world).is_err());
        mirrored.world.remove_resource::<Unregistered>().unwrap();
        mirrored.sync();
    }
}

#[test]
fn a_long_free_list_is_not_sent_again() {
    let mut mirrored = Mirrored::new(World::new);
    mirrored.world.spawn_batch([(); 10_000]);
    mirrored.world.clear();
    mirrored.sync();
    let before = mirrored.world.snapshot().unwrap();
    mirrored.world.spawn(());
    assert!(mirrored.sync() < 100);
    mirrored.world.restore(&before).unwrap();
    assert!(mirrored.sync() < 100);
}

#[test]
fn a_panicking_destructor_lets_the_delta_finish() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Fragile(#[serde(skip)] bool);
    impl Drop for Fragile {
        fn drop(&mut self) {
            assert!(!self.0, "destructor");
        }
    }

    let mut mirrored = Mirrored::new(|| {
        let mut world = blank();
        world.register::<Fragile>("Fragile").clone().serde();
        world
    });
    let all = [(); 3].map(|()| mirrored.world.spawn((Fragile(false), 0_u8)));
    mirrored.sync();
    for &entity in &all[..2] {
        mirrored.replica.world_mut().get_mut::<Fragile>(entity).unwrap().0 = true;
    }
    mirrored.world.despawn(all[0]).unwrap();
    mirrored.world.remove_one::<Fragile>(all[1]).unwrap();
    mirrored.world.insert_one(all[2], 1_u8).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| mirrored.send())).is_err());
    assert_equal(mirrored.replica.world(), &mirrored.world);
    mirrored.sync();
}
