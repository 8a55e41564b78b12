//! The rank of a plain world. `pasture` runs a whole model in one.

use shoal_cluster::{Cluster, Halo, Outcome, Rank, forward_mail, plain_world, settle_claims};
use shoal_ecs::{MailWriter, SaveFormat, Uid, prelude::*};

use crate::support::*;

fn plain(change: impl FnOnce(&mut World, &mut Schedule)) -> Outcome<(World, Schedule)> {
    plain_world(|rank| {
        let Model { mut world, mut schedule, .. } = Model::new(rank);
        change(&mut world, &mut schedule);
        Ok((world, schedule))
    })
}

fn births(world: &mut World) -> Outcome<Vec<Uid>> {
    Ok(world.resource_mut::<Rank>()?.newborn_uids((0..50).map(Uid))?)
}

#[test]
fn the_counters_of_births_are_state() -> Outcome {
    let (mut world, _) = plain(|_, _| ())?;
    let (at_first, first) = (world.state_hash()?, births(&mut world)?);
    let (hash, snapshot, fork) = (world.state_hash()?, world.snapshot()?, world.fork()?);
    assert_ne!(hash, at_first);
    let mut copies = vec![fork];
    for format in [SaveFormat::Binary, SaveFormat::Ron] {
        let ((mut loaded, _), mut bytes) = (plain(|_, _| ())?, Vec::new());
        world.save(format, &mut bytes)?;
        loaded.load(&bytes[..])?;
        copies.push(loaded);
    }
    let second = births(&mut world)?;
    assert!(second.iter().all(|uid| !first.contains(uid)));
    world.restore(&snapshot)?;
    for mut copy in copies.into_iter().chain([world]) {
        assert_eq!(copy.state_hash()?, hash);
        assert_eq!(births(&mut copy)?, second);
    }
    Ok(())
}

#[test]
fn an_error_does_not_outlast_its_step() -> Outcome {
    fn unsigned(mut mail: MailWriter<u32>, is_wanted: Res<bool>) {
        if *is_wanted {
            mail.send(Uid(0), 1);
        }
    }
    let (mut world, mut schedule) = plain(|world, schedule| {
        world.insert_resource(true);
        schedule.add_sequence((unsigned, forward_mail::<u32>));
    })?;
    assert_says(&schedule.run(&mut world).unwrap_err().to_string(), &["`send_from`"]);
    world.insert_resource(false);
    Ok(schedule.run(&mut world)?)
}

#[test]
#[should_panic(expected = "the halo is only 2.0 wide")]
fn a_search_beyond_the_halo_fails_at_once() {
    fn search(agents: Query<(&Uid, &Place)>, mut rank: ResMut<Rank>) {
        let mut halo = Halo::new(SIDES, WRAPS, 2.0);
        halo.rebuild(&mut rank, &agents, |(&uid, place)| (uid, place.0, ())).unwrap();
        _ = halo.within([1.0; 2], 3.0);
    }
    let (mut world, mut schedule) = plain(|_, schedule| _ = schedule.add(search)).unwrap();
    _ = schedule.run(&mut world);
}

#[test]
fn a_carrier_with_no_rank_names_the_fix() {
    let (mut mail, mut claims) = (Schedule::new(), Schedule::new());
    mail.add(forward_mail::<u32>);
    claims.add(settle_claims::<u32>);
    for mut schedule in [mail, claims] {
        let text = schedule.run(&mut World::new()).unwrap_err().to_string();
        assert_says(&text, &["no `Rank`", "`shoal_cluster::plain_world`"]);
    }
}

#[test]
fn what_could_give_a_uid_twice_is_refused() {
    let text = plain(|world, _| world.register_transient::<Rank>()).unwrap_err().to_string();
    assert_says(&text, &["take out `register_transient::<Rank>()`"]);
    let text = plain(|world, _| _ = world.spawn((Uid(1 << 63),))).unwrap_err().to_string();
    assert_says(&text, &["kept for newborns"]);

    let text = plain_world(|_| plain(|_, _| ())).unwrap_err().to_string();
    assert_says(&text, &["has a `Rank` already"]);
    let text = failure(2, |rank| {
        let (world, schedule) = plain(|_, _| ())?;
        Ok(Cluster::start(rank, world, schedule, by_region()).map(drop)?)
    });
    assert_says(&text, &["has a `Rank` already"]);

    assert_says(&failure(1, |rank| Ok(rank.clone())), &["only the `Rank` of a `plain_world`"]);
    assert!(results(1, |rank| Ok(postcard::to_allocvec(&rank).is_err()))[0]);
}
