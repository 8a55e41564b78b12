//! A difference is placed wherever it lies: in any part of the state, and at any point of a run.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use shoal_check::{Check, Twin};
use shoal_ecs::{
    DifferenceKind, Error, Inbox, MailReader, MailWriter, Relation, Runner, SaveFormat, Time,
    prelude::*,
};

use crate::support::*;

/// Gives 1, 2, 3 and so on, and starts again when the schedule is rebuilt.
fn counter() -> impl FnMut() -> u32 + Send + Sync {
    let mut count = 0;
    move || {
        count += 1;
        count
    }
}

#[test]
fn in_a_local() {
    let failure = failure(|_, schedule| {
        let mut next = counter();
        schedule.add((move |mut last: Local<u32>| *last = next()).named("note"));
    });
    assert_eq!(failure.system(), Some("note"));
    assert_eq!(field(&failure), "u32 of system main/note#0.0");
    assert_eq!(values(&failure), ["2", "1"]);
}

#[test]
fn in_events() {
    let failure = failure(|_, schedule| {
        let mut next = counter();
        schedule.add((move |mut out: EventWriter<u32>| out.send_batch(0..next())).named("send"));
        schedule.add((|mut all: EventReader<u32>| all.clear()).named("read").before("send"));
    });
    assert_eq!((failure.system(), &*field(&failure)), (Some("send"), "events u32.1"));
    assert_eq!(values(&failure), ["1", "none"]);
}

#[test]
fn in_links_and_their_weights() {
    struct Likes;
    impl Relation for Likes {}
    for (by_weight, path, expected) in
        [(false, "entity", ["2v1", "1v1"]), (true, "weight", ["2.0", "1.0"])]
    {
        let failure = failure(|world, schedule| {
            world.register_relation::<Likes>("Likes");
            let mut next = counter();
            let link = move |world: &mut World| {
                let (nth, weight) = if by_weight { (1, next()) } else { (next(), 1) };
                let [source, target] = [9, nth as usize].map(|nth| nth_entity(world, nth));
                world.link_batch::<Likes>([(source, target, weight as f32)])
            };
            schedule.add(link.named("link"));
        });
        assert_eq!(failure.system(), Some("link"));
        assert_eq!(field(&failure), format!("relation Likes.targets.0.{path}"));
        assert_eq!(failure.mismatch().unwrap().entity.unwrap().index(), 9);
        assert_eq!(values(&failure), expected);
    }
}

#[test]
fn in_plain_bytes() {
    let failure = failure(|world, schedule| {
        world.register::<[u32; 8]>("Row").pod();
        world.insert_resource([0_u32; 8]);
        let mut next = counter();
        schedule.add(move |mut row: ResMut<[u32; 8]>| row[5] = next() * 0x0101_0101);
    });
    assert_eq!(field(&failure), "resource Row.(from byte 20)");
    assert!(failure.to_string().contains("twin has       the bytes 01010101"), "{failure}");
}

#[test]
fn in_the_order_of_rows() {
    let failure = failure(|_, schedule| {
        let mut next = counter();
        let sort = move |world: &mut World| {
            let modulus = next();
            world.sort_by_key::<&Body, _>(|body| body.number % modulus);
        };
        schedule.add(sort.named("sort"));
    });
    assert_eq!(failure.system(), Some("sort"));
    assert_eq!(failure.mismatch().unwrap().kind, DifferenceKind::Order);
}

#[test]
fn in_mail_it_names_the_reader_and_suspects_the_sender() {
    fn open(mut bodies: Query<&mut Body>, mail: MailReader<u32>) {
        mail.par_for_each(&mut bodies, |body, letters| body.rank = letters[0]);
    }
    let failure = failure(|world, schedule| {
        let (mut next, recipient) = (counter(), nth_entity(world, 3));
        schedule.add((move |mut mail: MailWriter<u32>| mail.send(recipient, next())).named("post"));
        schedule.add(open);
    });
    assert_eq!((failure.system(), failure.suspects()), (Some("open"), &["post".to_owned()][..]));
}

#[test]
fn past_a_value_that_cannot_be_hashed_within_the_step() {
    struct Note(u32);
    fn read(world: &mut World) -> Result<(), Error> {
        world.resource_mut::<Total>()?.mass = world.remove_resource::<Note>()?.0 as f32;
        Ok(())
    }
    let failure = failure(|_, schedule| {
        let mut next = counter();
        schedule
            .add((move |world: &mut World| _ = world.insert_resource(Note(next()))).named("write"));
        schedule.add(read);
    });
    assert_eq!((failure.system(), failure.suspects()), (Some("read"), &["write".to_owned()][..]));
}

#[test]
fn in_the_build_function_and_in_the_inputs() {
    let calls = AtomicU32::new(0);
    let disturb = |world: &mut World| _ = world.insert_resource(calls.fetch_add(1, Relaxed));
    let built = failure(|world, _| disturb(world));
    assert_eq!((built.step(), built.system(), &*field(&built)), (None, None, "resource u32"));
    assert!(built.to_string().contains("in the build function"), "{built}");

    let late = |world: &mut World, step| {
        if step == 4 {
            disturb(world);
        }
    };
    let given = check(|_, _| ()).inputs(late).run().unwrap_err();
    assert_eq!((given.step(), given.system()), (Some(4), None));
    assert!(given.to_string().contains("4, in its inputs"), "{given}");
}

#[test]
fn a_difference_that_never_recurs_still_has_its_values_and_suspects() {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    // The first run looks for traps, the second is the reference's, and the third is the twin's.
    fn slip(mut total: ResMut<Total>) {
        total.mass = f32::from(u8::from(RUNS.fetch_add(1, Relaxed) == 2));
    }
    let failure = check(|_, schedule| _ = schedule.add(slip)).steps(1).run().unwrap_err();
    assert_eq!((failure.system(), values(&failure)), (None, ["0.0".into(), "1.0".into()]));
    assert_eq!(failure.suspects(), ["slip", "feed_by_rank"]);
    assert!(failure.to_string().contains("did not recur"), "{failure}");
}

fn runner(options: shoal_ecs::WorldOptions) -> Runner {
    let mut runner = Runner::new(World::with_options(options), Duration::from_millis(10));
    runner.world_mut().insert_resource(0_u64);
    runner
}

#[test]
fn in_a_runners_start_up() {
    static SEED: AtomicU32 = AtomicU32::new(0);
    fn found(mut commands: Commands) {
        commands.spawn((SEED.fetch_add(1, Relaxed),));
    }
    let check = Check::new(|options| {
        let mut runner = runner(options);
        runner.startup().add(found);
        runner
    });
    let failure = check.run().unwrap_err();
    assert_eq!((failure.step(), failure.system(), &*field(&failure)), (None, Some("found"), "u32"));
}

#[test]
fn in_a_runners_step_with_its_time_and_its_posted_work() {
    static SLIPS: AtomicU32 = AtomicU32::new(0);
    fn post(inbox: Res<Inbox>) -> Result<(), Error> {
        inbox.post(|world| *world.resource_mut::<u64>().unwrap() += 1)
    }
    fn slip(time: Res<Time>, mut count: ResMut<u64>) {
        if (time.step(), *count) == (3, 3) {
            *count = SLIPS.fetch_add(1, Relaxed).into();
        }
    }
    let check = Check::new(|options| {
        let mut runner = runner(options);
        runner.update().add(post).add(slip);
        runner
    });
    let failure = check.run().unwrap_err();
    assert_eq!((failure.step(), failure.system()), (Some(3), Some("slip")), "{failure}");
}

#[test]
fn work_that_waits_in_an_inbox_is_lost_and_work_from_the_inputs_is_not() {
    fn post(world: &mut World) {
        let count = |world: &mut World| *world.resource_mut::<u64>().unwrap() += 1;
        world.resource::<Inbox>().unwrap().post(count).unwrap();
    }
    let report = Check::new(runner).inputs(|world, _| post(world)).steps(3).run().unwrap();
    assert_eq!(report.twins.len(), 8);

    let check = Check::new(|options| {
        let mut runner = runner(options);
        runner.update().add(post);
        runner
    });
    let failure = check.run().unwrap_err();
    assert_eq!(failure.twin(), Some(Twin::Restored));
    assert!(failure.to_string().contains("1, in the work that was posted"), "{failure}");
}

#[test]
fn errors_and_panics_are_failures_with_their_step_and_system() {
    fn complain(mut runs: Local<u32>) -> Result<(), String> {
        *runs += 1;
        if *runs == 3 { Err("too tired".into()) } else { Ok(()) }
    }
    fn burst(_: Res<Total>) {
        panic!("burst");
    }
    let failed = failure(|_, schedule| _ = schedule.add(complain));
    assert_eq!((failed.twin(), failed.step(), failed.system()), (None, Some(2), Some("complain")));
    assert!(failed.to_string().contains("too tired") && failed.mismatch().is_none(), "{failed}");

    let panicked = failure(|_, schedule| _ = schedule.add(burst));
    assert_eq!((panicked.step(), panicked.system()), (Some(0), Some("burst")));

    let unbuilt = Check::new(|_| Err::<Runner, _>("no such town")).run().unwrap_err().to_string();
    assert!(unbuilt.starts_with("the model does not run") && unbuilt.contains("no such town"));
}

#[test]
fn a_system_that_panics_only_after_a_reload() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Table {
        #[serde(skip)]
        rows: Vec<u32>,
    }
    fn extend(mut table: ResMut<Table>) {
        table.rows[0] += 1;
    }
    let failure = failure(|world, schedule| {
        world.register::<Table>("Table").clone().serde();
        world.insert_resource(Table { rows: vec![0] });
        schedule.add(extend);
    });
    let expected = (Some(Twin::Reloaded(SaveFormat::Binary)), Some("extend"));
    assert_eq!((failure.twin(), failure.system()), expected, "{failure}");
}

#[test]
fn a_save_that_refuses_a_registered_value_is_a_failure() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Score {
        #[serde(skip_deserializing)]
        best: u32,
    }
    let failure = failure(|world, _| {
        world.register::<Score>("Score").clone().serde();
        world.insert_resource(Score { best: 3 });
    });
    assert_eq!(failure.twin(), Some(Twin::Reloaded(SaveFormat::Binary)));
    assert!(failure.to_string().contains("`Score` cannot be saved"), "{failure}");
}

#[test]
fn suspects_follow_the_whole_chain_of_what_is_not_compared() {
    use shoal_ecs::{ClaimReader, ClaimWriter};
    struct Board(u32);
    fn apply(bodies: Query<Entity>, board: Res<Board>, mut claims: ClaimWriter<u32>) {
        claims.claim(bodies.iter().next().unwrap(), board.0, 0);
    }
    fn hire(mut bodies: Query<&mut Body>, claims: ClaimReader<u32>, _: MailWriter<u8>) {
        claims.par_for_each(&mut bodies, |body, outcomes| body.rank = outcomes[0].prize);
    }
    fn bystander(_: Res<Board>, _: MailWriter<u8>) {}
    let failure = failure(|world, schedule| {
        world.register_transient::<Board>();
        world.insert_resource(Board(0));
        let mut next = counter();
        schedule.add((move |mut board: ResMut<Board>| board.0 = next()).named("publish"));
        schedule.add(bystander).add(apply).add(hire);
    });
    assert_eq!(failure.system(), Some("hire"));
    assert_eq!(failure.suspects(), ["apply", "publish"]);
    let row = "not compared   the claims on `u32`, the transient `Board`\n";
    assert!(failure.to_string().contains(row), "{failure}");
}

#[test]
fn a_resource_that_is_wrongly_transient_is_named() {
    struct Treasury(f32);
    fn save_up(mut treasury: ResMut<Treasury>, mut total: ResMut<Total>) {
        treasury.0 += 1.0;
        total.mass = treasury.0;
    }
    let failure = failure(|world, schedule| {
        world.register_transient::<Treasury>();
        world.insert_resource(Treasury(0.0));
        schedule.add(save_up);
    });
    assert_eq!(failure.system(), Some("save_up"));
    assert!(failure.to_string().contains("not compared   the transient `Treasury`"), "{failure}");
}
