//! Whatever goes wrong on one rank ends all of them, with that cause and no other.

use std::sync::Mutex;

use shoal_cluster::{Error, Halo, Outcome, Rank, forward_mail, on_threads};
use shoal_ecs::{MailReader, MailWriter, Uid, prelude::*, tally::Sum};

use crate::support::*;

fn add_up(mut rank: ResMut<Rank>) -> Result<(), Error> {
    rank.total(&[Sum(1_u64)]).map(drop)
}

fn gather(mut rank: ResMut<Rank>) -> Result<(), Error> {
    rank.gather(&1_u8).map(drop)
}

#[test]
fn an_error_or_a_panic_outside_systems_names_its_rank() {
    const MOMENTS: usize = 4;
    for (culprit, moment) in (0..3).flat_map(|rank| (0..MOMENTS).map(move |it| (rank, it))) {
        let fail = |trouble: fn() -> Outcome| {
            failure(3, |rank| {
                let number = rank.number();
                let at = |now| if (number, now) == (culprit, moment) { trouble() } else { Ok(()) };
                at(0)?;
                let mut cluster = Model::new(&rank).start(rank)?;
                at(1)?;
                cluster.step()?;
                cluster.edit(|_| at(2))?;
                cluster.digest()?;
                at(3)
            })
        };
        assert_eq!(fail(|| Err("no fuel".into())), format!("rank {culprit} of 3: no fuel"));
        assert_eq!(
            fail(|| panic!("no fuel")),
            format!("rank {culprit} of 3: it panicked: no fuel")
        );
    }
}

#[test]
fn an_error_or_a_panic_in_a_system_names_its_rank_and_the_system() {
    for (culprit, panics) in [(0, false), (2, false), (0, true), (1, true)] {
        let text = refusal(3, |model, _| {
            let stumble = move |mut agents: Query<&Uid>, rank: Res<Rank>| -> Outcome {
                let is_culprit = rank.number() == culprit;
                agents.par_for_each(|_| assert!(!(is_culprit && panics), "no fuel"));
                if is_culprit { Err("no fuel".into()) } else { Ok(()) }
            };
            model.schedule.add_sequence((add_up, stumble.named("stumble"), gather));
            Ok(())
        });
        assert!(text.starts_with(&format!("rank {culprit} of 3: ")), "{text}");
        assert_says(&text, &["stumble", "no fuel"]);
        assert_eq!(text.matches(" of 3").count(), 1, "{text}");
    }
}

#[test]
fn a_system_that_fails_before_its_collective_call_is_the_cause() {
    fn stumble(mut rank: ResMut<Rank>) -> Outcome {
        if rank.number() == 1 {
            Err("no fuel")?;
        }
        Ok(rank.total(&[Sum(1_u8)]).map(drop)?)
    }
    let text = refusal(3, |model, _| {
        model.schedule.add_sequence((stumble, gather, add_up));
        Ok(())
    });
    assert!(text.starts_with("rank 1 of 3: "), "{text}");
    assert_says(&text, &["stumble", "no fuel"]);
    assert_eq!(text.matches(" of 3").count(), 1, "{text}");
}

fn index(
    agents: Query<(&Uid, &Place)>,
    mut halo: ResMut<Halo<f32, 2>>,
    mut rank: ResMut<Rank>,
) -> Result<(), Error> {
    halo.rebuild(&mut rank, &agents, |(&uid, place)| (uid, place.0, ()))
}

fn search(agents: Query<(&Uid, &Place)>, halo: Res<Halo<f32, 2>>, mut mail: MailWriter<u8>) {
    for (&me, place) in agents.iter() {
        halo.within(place.0, 1.0).for_each(|other| mail.send_from(me, other.entity, 0));
    }
}

fn read(mut agents: Query<&Uid>, mail: MailReader<u8>) {
    assert_eq!(mail.par_for_each(&mut agents, |_, _| {}), 0);
}

fn searching(rank: &Rank, width: f32) -> Model {
    let mut model = Model { partition: by_space(), ..Model::new(rank) };
    model.world.register_transient::<Halo<f32, 2>>();
    model.world.insert_resource(Halo::<f32, 2>::new(SIDES, WRAPS, width));
    model.schedule.add_sequence((index, search, forward_mail::<u8>, read));
    model
}

/// A schedule runs on after a collective call has failed, and its later systems may then fail too.
#[test]
fn what_follows_from_a_failure_does_not_hide_it() {
    for steps_before in [0, 1] {
        let text = failure(6, |rank| {
            let mut cluster = searching(&rank, 1.0).run(rank, steps_before)?;
            if cluster.rank().number() == 5 {
                Err("no fuel")?;
            }
            Ok(cluster.step()?)
        });
        assert_eq!(text, "rank 5 of 6: no fuel");
    }
}

#[test]
fn nor_does_it_hide_that_ranks_are_out_of_step() {
    let text =
        failure(2, |rank| searching(&rank, 1.0 + rank.number() as f32).run(rank, 1).map(drop));
    assert_says(
        &text,
        &[
            "out of step",
            "rank 0 was rebuilding a halo",
            "with a reach of [1.0",
            "with a reach of [2.0",
        ],
    );
    let text = failure(2, |rank| {
        let steps = 1 + rank.number() as u64;
        searching(&rank, 1.0).run(rank, steps).map(drop)
    });
    assert_says(&text, &["out of step", "rank 0 had ended", "rank 1 was rebuilding a halo"]);
}

#[test]
fn a_rank_that_returns_early_is_named() {
    let text = failure(3, |rank| match rank.number() {
        1 => Ok(()),
        _ => Model::new(&rank).run(rank, 1).map(drop),
    });
    assert_says(
        &text,
        &[
            "out of step",
            "rank 0 was comparing models",
            "rank 1 had ended",
            "same calls in the same order",
        ],
    );
}

#[test]
fn ranks_that_make_different_calls_say_what_each_was_doing() {
    let text = failure(3, |mut rank| match rank.number() {
        2 => Ok(rank.gather(&0_u8).map(drop)?),
        _ => Ok(rank.newborn_uids([]).map(drop)?),
    });
    assert_says(&text, &["rank 0 was numbering newborns", "rank 2 was gathering a `u8`"]);

    let text = failure(2, |mut rank| Ok(rank.total(&vec![Sum(0_u8); 2 + rank.number()])?));
    assert_says(&text, &["rank 0 was adding up 2 bins", "rank 1 was adding up 3 bins"]);

    let text = refusal(2, |model, _| {
        model.schedule.add(add_up.run_if(|rank: Res<Rank>| rank.number() == 0));
        Ok(())
    });
    assert_says(&text, &["out of step", "rank 0 was adding up", "rank 1 was moving agents"]);
}

#[test]
fn a_lone_call_is_named_as_it_was_written() {
    let alone = |call: fn(&mut shoal_cluster::Cluster) -> Outcome| {
        failure(2, |rank| {
            let mut cluster = Model::new(&rank).start(rank)?;
            if cluster.rank().number() == 0 { call(&mut cluster) } else { Ok(()) }
        })
    };
    assert_says(&alone(|it| Ok(it.digest().map(drop)?)), &["rank 0 was taking the `digest`, and"]);
    assert_says(&alone(|it| Ok(it.rank().total(&[Sum(0_u64)]).map(drop)?)), &["of `Sum<u64>`,"]);
    let text = alone(|it| Ok(it.rank().all_to_all([(0, String::new())]).map(drop)?));
    assert_says(&text, &["sending `String`s with `all_to_all`"]);

    let text = refusal(2, |model, _| {
        let forward = shoal_cluster::forward_mail::<Region>;
        model.schedule.add(forward.run_if(|rank: Res<Rank>| rank.number() == 0));
        Ok(())
    });
    assert_says(&text, &["rank 0 was forwarding letters of `Region`"]);
}

#[test]
fn types_that_differ_only_in_their_paths_keep_them() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct String;
    let text = failure(2, |mut rank| match rank.number() {
        0 => Ok(rank.gather(&String).map(drop)?),
        _ => Ok(rank.gather(&"".to_owned()).map(drop)?),
    });
    assert_says(&text, &["keep_them::String`, and", "string::String`;"]);
}

#[test]
fn an_edit_is_not_taken_for_a_step() {
    let text = failure(2, |rank| {
        let mut cluster = Model::new(&rank).start(rank)?;
        Ok(if cluster.rank().number() == 0 { cluster.step() } else { cluster.edit(|_| Ok(())) }?)
    });
    assert_says(&text, &["out of step", "after step 1", "after an edit"]);
}

#[test]
fn an_error_that_is_ignored_still_ends_every_rank() {
    let later = Mutex::new(Vec::new());
    let text = failure(3, |rank| {
        let mut cluster = Model::new(&rank).start(rank)?;
        let is_culprit = cluster.rank().number() == 1;
        _ = cluster.edit(|_| if is_culprit { Err("no fuel".into()) } else { Ok(()) });
        let outcomes = [cluster.step().is_err(), cluster.digest().is_err()];
        later.lock().unwrap().extend(outcomes);
        Ok(())
    });
    assert_eq!(text, "rank 1 of 3: no fuel");
    assert_eq!(later.into_inner().unwrap(), [true; 6]);
}

#[test]
fn one_cause_on_all_ranks_is_told_once_and_many_are_cut_short() {
    assert_eq!(failure(4, |_| Outcome::<()>::Err("no fuel".into())), "no fuel");
    let text = failure(5, |rank| Outcome::<()>::Err(format!("fault {}", rank.number()).into()));
    assert_eq!(
        text,
        "rank 0 of 5: fault 0\nrank 1 of 5: fault 1\nrank 2 of 5: fault 2\nand 2 more failures"
    );
}

#[test]
fn a_process_runs_from_1_to_256_ranks() {
    for ranks in [0, 257] {
        let error = on_threads(ranks, 1, |_| Ok(())).unwrap_err();
        assert_eq!(error.to_string(), format!("one process runs from 1 to 256 ranks, not {ranks}"));
    }
    assert_eq!(on_threads(3, 0, |rank| Ok(rank.number())).unwrap(), [0, 1, 2]);
}
