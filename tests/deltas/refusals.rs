//! Deltas that a replica must refuse, untouched.

use shoal_ecs::{Describe, LoadLimits, Replica, SaveFormat, WorldOptions, prelude::*};

use crate::{
    checksum,
    support::Mirrored,
    village::{self, FIXTURES, Owes, Position, blank},
};

#[test]
fn a_repeated_or_early_delta_is_refused_and_the_stream_goes_on() {
    let mut mirrored = Mirrored::new(blank);
    mirrored.expect_refusal(FIXTURES[1], "the replica has had none");
    mirrored.replica.apply(FIXTURES[0]).unwrap();
    mirrored.expect_refusal(FIXTURES[0], "it is for an empty replica");
    mirrored.expect_refusal(FIXTURES[2], "it is number 2, and the replica has had only number 0");
    mirrored.replica.apply(FIXTURES[1]).unwrap();
    mirrored.expect_refusal(FIXTURES[1], "has had number 1; drop it");
    mirrored.replica.apply(FIXTURES[2]).unwrap();
}

#[test]
fn an_empty_delta_is_refused_the_second_time_too() {
    let mut mirrored = Mirrored::new(blank);
    mirrored.sync();
    let nothing = mirrored.write();
    mirrored.replica.apply(&nothing).unwrap();
    mirrored.expect_refusal(&nothing, "drop it");
}

#[test]
fn a_delta_of_another_stream_is_refused() {
    let [mut ours, mut theirs] = [1_u8, 2].map(|value| {
        let mut mirrored = Mirrored::new(blank);
        mirrored.world.insert_resource(value);
        mirrored.sync();
        mirrored
    });
    ours.expect_refusal(&theirs.write(), "take all deltas from one writer");
}

#[test]
fn every_flipped_bit_and_every_cut_is_refused() {
    let mut trial = village::Trial::after(1);
    let delta = FIXTURES[1];
    for at in 0..delta.len() {
        assert!(!trial.attempt(&delta[..at]), "cut at {at}");
        for bit in 0..8 {
            let mut damaged = delta.to_vec();
            damaged[at] ^= 1 << bit;
            assert!(!trial.attempt(&damaged), "bit {bit} of byte {at}");
        }
    }
    assert!(!trial.attempt(&[delta, &[0]].concat()) && trial.attempt(delta));
}

#[test]
fn a_save_and_a_later_version_are_named() {
    let (mut mirrored, mut save, mut later) =
        (Mirrored::new(blank), Vec::new(), FIXTURES[0].to_vec());
    mirrored.world.save(SaveFormat::Binary, &mut save).unwrap();
    mirrored.expect_refusal(&save, "it is not a Shoal delta");
    assert!(mirrored.world.load(FIXTURES[0]).unwrap_err().to_string().contains("not a Shoal save"));
    later[8] = 2;
    checksum::mend(&mut later);
    mirrored.expect_refusal(&later, "format version 2");
}

#[test]
fn a_replica_whose_entities_or_links_were_edited_refuses() {
    let edits: [fn(&mut World, [Entity; 3]); 4] = [
        |world, _| _ = world.spawn(()),
        |world, all| world.despawn(all[2]).unwrap(),
        |world, all| _ = world.unlink::<Owes>(all[0], all[1]),
        |world, all| world.link::<Owes>(all[1], all[2]).unwrap(),
    ];
    for edit in edits {
        let mut mirrored = Mirrored::new(blank);
        let all = [(); 3].map(|()| mirrored.world.spawn(()));
        mirrored.world.link::<Owes>(all[0], all[1]).unwrap();
        mirrored.sync();
        edit(mirrored.replica.world_mut(), all);
        mirrored.world.despawn(all[1]).unwrap();
        let delta = mirrored.write();
        mirrored.expect_refusal(&delta, "only deltas may spawn, despawn or link in a replica");
    }
}

#[test]
fn types_are_checked_and_migrated_as_in_a_load() {
    let mut mirrored = Mirrored::new(blank);
    let entity = mirrored.world.spawn((Position([1.0, 2.0]),));
    let delta = mirrored.write();
    mirrored.replica = Replica::new(World::new());
    mirrored.expect_refusal(&delta, "unknown type `Position`");

    let mut other_fields = World::new();
    other_fields.register::<Position>("Position").pod().described_as(<[u32; 2]>::description());
    mirrored.replica = Replica::new(other_fields);
    mirrored.expect_refusal(&delta, "its fields are not those that the sender has");

    let mut newer = World::new();
    let lift = |[x, y]: [f32; 2]| [x, y, 0.0];
    newer.register::<[f32; 3]>("Place").pod().alias("Position").version(1).migrate_pod(0, lift);
    let mut replica = Replica::new(newer);
    replica.apply(&delta).unwrap();
    assert_eq!(replica.world().get::<[f32; 3]>(entity).unwrap(), &[1.0, 2.0, 0.0]);
}

#[test]
fn the_limits_of_a_load_hold_at_both_ends() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Roomy(Option<Box<Roomy>>, Option<[[u64; 32]; 32]>);

    let limited = |limits| {
        let mut world = World::with_options(WorldOptions::new().load_limits(limits));
        world.register::<Roomy>("Roomy").clone().serde();
        world
    };
    let mut mirrored = Mirrored::new(|| limited(LoadLimits::new()));
    mirrored.world.spawn_batch((0..2100).map(|_| (Roomy(None, None),)));
    mirrored
        .world
        .spawn(((0..5).fold(Roomy(None, None), |inner, _| Roomy(Some(inner.into()), None)),));
    let (delta, snapshot) = (mirrored.write(), mirrored.world.snapshot().unwrap());
    for (limits, words) in [
        (LoadLimits::new().file_bytes(1000), "LoadLimits::file_bytes"),
        (LoadLimits::new().expansion(1), "LoadLimits::expansion"),
        (LoadLimits::new().depth(4), "LoadLimits::depth"),
    ] {
        let mut strict = Mirrored::new(|| limited(limits));
        strict.expect_refusal(&delta, words);
        strict.world.restore(&snapshot).unwrap();
        let error = strict.writer.write(&mut strict.world).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
