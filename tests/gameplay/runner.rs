use std::{
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
    time::Duration,
};

use shoal_ecs::{ComponentConfig, Error, Inbox, Pacing, Runner, Time, prelude::*};

use crate::support::*;

const STEP: Duration = Duration::from_millis(10);

type Notes = Log<&'static str>;

fn note(text: &'static str) -> impl FnMut(ResMut<Notes>) {
    move |mut notes| notes.0.push(text)
}

fn posted_note(text: &'static str) -> impl FnOnce(&mut World) + Send {
    move |world| world.resource_mut::<Notes>().unwrap().0.push(text)
}

fn stop_after(steps: u64) -> impl FnMut(Res<Time>, Res<Inbox>) {
    move |time, inbox| {
        if time.step() + 1 == steps {
            inbox.stop();
        }
    }
}

fn noting_runner(step: Duration) -> Runner {
    let mut runner = Runner::new(world_with_log::<&str>(), step);
    runner.startup().add(note("start"));
    runner.update().add(note("step"));
    runner.shutdown().add(note("end"));
    runner
}

fn notes(runner: &mut Runner) -> String {
    take_log::<&str>(runner.world_mut()).join(" ")
}

fn time(runner: &Runner) -> Time {
    *runner.world().resource().unwrap()
}

#[test]
fn a_stop_from_a_system_finishes_the_step_and_shuts_down_once() {
    let mut runner = noting_runner(STEP);
    runner.update().add(stop_after(3).priority(-1));
    runner.run(Pacing::Unpaced).unwrap();
    runner.finish().unwrap();
    assert!(matches!(runner.step(), Err(Error::RunnerStopped)));
    assert!(matches!(runner.run(Pacing::Unpaced), Err(Error::RunnerStopped)));
    assert_eq!(notes(&mut runner), "start step step step end");
}

#[test]
fn real_time_pacing_gives_the_same_steps_and_simulated_time_as_no_pacing() {
    let [paced, unpaced] = [Pacing::RealTime, Pacing::Unpaced].map(|pacing| {
        let mut runner = noting_runner(Duration::from_millis(1));
        runner.update().add(stop_after(25));
        runner.run(pacing).unwrap();
        (time(&runner), notes(&mut runner))
    });
    assert_eq!(paced, unpaced);
    assert_eq!((paced.0.step(), paced.0.elapsed()), (25, Duration::from_millis(25)));
}

#[test]
fn a_stop_from_another_thread_wakes_a_runner_that_would_wait_a_year() {
    let mut runner = noting_runner(Duration::from_secs(365 * 86_400));
    let (stepped, first_step) = mpsc::channel();
    runner.update().add(move || stepped.send(()));
    let inbox = runner.inbox();
    let server = thread::spawn(move || runner.run(Pacing::RealTime).map(|()| notes(&mut runner)));
    first_step.recv().unwrap();
    inbox.stop();
    assert_eq!(server.join().unwrap().unwrap(), "start step end");
}

#[test]
fn advance_carries_the_remainder_and_never_drifts() {
    let mut runner = noting_runner(STEP);
    let steps = [4, 4, 4, 23].map(|ms| runner.advance(Duration::from_millis(ms)).unwrap());
    assert_eq!((steps, runner.step_fraction()), ([0, 0, 1, 2], 0.5));
    (0..1000).for_each(|_| _ = runner.advance(Duration::from_millis(7)).unwrap());
    assert_eq!((time(&runner).step(), runner.step_fraction()), (703, 0.5));
}

#[test]
fn a_long_frame_is_clamped_but_never_below_one_step() {
    let mut runner = noting_runner(STEP);
    assert_eq!(runner.advance(Duration::MAX).unwrap(), 25);
    assert_eq!(runner.advance(Duration::ZERO).unwrap(), 0);
    assert_eq!(runner.set_longest_frame(STEP * 3).advance(STEP * 100).unwrap(), 3);
    assert_eq!(runner.set_longest_frame(Duration::ZERO).advance(STEP * 100).unwrap(), 1);
}

#[test]
fn advance_takes_no_step_after_a_stop() {
    let mut runner = noting_runner(STEP);
    runner.update().add(stop_after(2));
    assert_eq!([(); 2].map(|()| runner.advance(STEP * 5).unwrap()), [2, 0]);
    runner.finish().unwrap();
    assert_eq!(notes(&mut runner), "start step step end");
}

#[test]
#[should_panic(expected = "step length")]
fn a_step_of_no_length_is_refused() {
    Runner::new(World::new(), Duration::ZERO);
}

#[test]
fn a_failed_step_stops_the_run_and_still_shuts_down() {
    let mut runner = noting_runner(STEP);
    runner.update().add(|| Err::<(), _>("update broke"));
    runner.shutdown().add(|| Err::<(), _>("shutdown broke"));
    assert_refused(runner.run(Pacing::Unpaced), &["update broke", "shutdown broke"]);
    assert_eq!(notes(&mut runner), "start step end");
}

#[test]
fn an_error_handler_can_keep_the_run_going() {
    let mut runner = noting_runner(STEP);
    let (report, reports) = mpsc::channel();
    runner.update().add(|| Err::<(), _>("broke")).add(stop_after(3));
    runner.on_error(move |error| {
        report.send(error.to_string()).unwrap();
        ControlFlow::Continue(())
    });
    runner.run(Pacing::Unpaced).unwrap();
    assert_eq!(reports.try_iter().filter(|report| report.contains("broke")).count(), 3);
}

#[test]
fn a_failed_start_up_takes_no_step() {
    let mut runner = noting_runner(STEP);
    runner.startup().add(|| Err::<(), _>("no config"));
    assert_refused(runner.run(Pacing::Unpaced), &["no config"]);
    assert_eq!(notes(&mut runner), "start end");
}

#[test]
fn a_fault_in_the_shutdown_schedule_shows_before_anything_runs() {
    let mut runner = noting_runner(STEP);
    runner.shutdown().add(note("late").after("absent"));
    assert_refused(runner.run(Pacing::Unpaced), &["absent"]);
    assert_eq!(notes(&mut runner), "");
}

#[test]
fn the_first_step_sees_the_events_removals_and_one_frame_components_of_start_up() {
    struct Fresh;
    fn set_up(world: &mut World) -> Result<(), Error> {
        let [_, lost] = [(); 2].map(|()| world.spawn((Fresh,)));
        world.send(1u8);
        world.despawn(lost)
    }
    let mut runner = Runner::new(world_with_log::<usize>(), STEP);
    runner.world_mut().configure(ComponentConfig::<Fresh>::new().one_frame()).unwrap();
    runner.startup().add(set_up);
    runner.update().add(
        |a: EventReader<u8>, b: Removed<Fresh>, c: Query<&Fresh>, mut log: ResMut<Log<usize>>| {
            log.0.extend([a.len(), b.len(), c.count()]);
        },
    );
    runner.step().unwrap();
    assert_eq!(take_log::<usize>(runner.world_mut()), [1, 1, 1]);
}

#[test]
fn time_carries_on_in_a_new_runner() {
    let mut first = noting_runner(STEP);
    first.advance(STEP * 3).unwrap();
    let mut second = Runner::new(first.into_world(), STEP * 2);
    second.step().unwrap();
    assert_eq!((time(&second).step(), time(&second).elapsed()), (4, STEP * 5));
}

#[test]
fn work_posted_by_posted_work_waits_a_step_and_the_rest_runs_before_shutdown() {
    let mut runner = noting_runner(STEP);
    let inbox = runner.inbox();
    inbox.post(posted_note("first")).unwrap();
    inbox
        .post(|world| world.resource::<Inbox>().unwrap().post(posted_note("next")).unwrap())
        .unwrap();
    runner.advance(STEP * 2).unwrap();
    inbox.post(posted_note("last")).unwrap();
    runner.finish().unwrap();
    assert_eq!(notes(&mut runner), "start first step next step last end");
}

#[test]
fn work_from_several_threads_all_arrives_in_each_threads_order() {
    let mut runner = Runner::new(World::new(), Duration::from_micros(100));
    let inbox = runner.inbox();
    let server = thread::spawn(move || runner.run(Pacing::RealTime).map(|()| runner.into_world()));
    thread::scope(|scope| {
        for (client, inbox) in [&inbox; 4].into_iter().enumerate() {
            let post = move |n: u32| inbox.post(move |world| world.send((client, n))).unwrap();
            scope.spawn(move || (0..500).for_each(post));
        }
    });
    inbox.stop();
    let mut world = server.join().unwrap().unwrap();
    let mut arrived = Vec::from_iter(world.events::<(usize, u32)>("test").read().copied());
    arrived.sort_by_key(|&(client, _)| client);
    assert!(arrived.into_iter().eq((0..4).flat_map(|client| (0..500).map(move |n| (client, n)))));
}

#[test]
fn posting_to_a_runner_that_finished_or_is_gone_fails() {
    let mut finished = noting_runner(STEP);
    finished.finish().unwrap();
    let orphan = noting_runner(STEP).inbox();
    for inbox in [finished.inbox(), orphan] {
        assert!(matches!(inbox.post(|_| {}), Err(Error::RunnerStopped)));
    }
    assert_eq!(notes(&mut finished), "");
}

#[test]
fn a_panic_in_posted_work_loses_no_other_work() {
    let mut runner = noting_runner(STEP);
    runner.inbox().post(|_| panic!("bad request")).unwrap();
    runner.inbox().post(posted_note("kept")).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| runner.step())).is_err());
    runner.step().unwrap();
    assert_eq!(notes(&mut runner), "start kept step");
}

#[test]
fn a_system_stops_its_own_runner_in_a_world_that_came_from_another() {
    let mut runner = noting_runner(STEP);
    runner.update().add(stop_after(2));
    *runner.world_mut() = noting_runner(STEP).into_world();
    assert_eq!(runner.advance(STEP * 5).unwrap(), 2);
}

#[test]
fn start_up_and_shutdown_find_time_in_a_replaced_world() {
    let mut runner = Runner::new(World::new(), STEP);
    let record = |time: Res<Time>, mut log: ResMut<Log<Duration>>| log.0.push(time.delta());
    runner.startup().add(record);
    runner.shutdown().add(record);
    for phase in [Runner::step, Runner::finish] {
        *runner.world_mut() = world_with_log::<Duration>();
        phase(&mut runner).unwrap();
        assert_eq!(take_log::<Duration>(runner.world_mut()), [STEP]);
    }
}

#[test]
fn each_step_is_reported_with_its_time() {
    let mut runner = Runner::new(World::new(), Duration::from_millis(1));
    let (report, reports) = std::sync::mpsc::channel();
    runner.on_step(move |world, took| {
        report.send((world.resource::<Time>().unwrap().step(), took)).unwrap()
    });
    let pause = Duration::from_millis(2);
    runner.inbox().post(move |_| std::thread::sleep(pause)).unwrap();
    assert_eq!(runner.advance(pause).unwrap(), 2);
    let reports: Vec<_> = reports.try_iter().collect();
    assert!(matches!(reports[..], [(1, took), (2, _)] if took >= pause));
}

#[test]
fn a_question_is_answered_or_fails_with_the_runner() {
    let mut runner = Runner::new(World::new(), Duration::from_millis(1));
    let inbox = runner.inbox();
    let asker = std::thread::spawn(move || inbox.ask(|world| world.spawn(())));
    while !asker.is_finished() {
        runner.step().unwrap();
    }
    assert!(runner.world().contains(asker.join().unwrap().unwrap()));

    let (inbox, (waiting, released)) = (runner.inbox(), std::sync::mpsc::channel::<()>());
    inbox.post(move |_| drop(waiting)).unwrap();
    drop(runner);
    assert_eq!(released.try_recv(), Err(std::sync::mpsc::TryRecvError::Disconnected));
    assert!(matches!(inbox.ask(|_| ()), Err(shoal_ecs::Error::RunnerStopped)));
}

fn runner_that_spawns_at_start_up(world: World) -> Runner {
    let mut runner = Runner::new(world, STEP);
    runner.startup().add(|mut commands: Commands| _ = commands.spawn((7u32,)));
    runner
}

#[test]
fn start_up_does_not_run_again_on_a_world_that_had_it() {
    for frame in [Duration::ZERO, STEP] {
        let mut first = runner_that_spawns_at_start_up(World::new());
        first.advance(frame).unwrap();
        let mut second = runner_that_spawns_at_start_up(first.world_mut().fork().unwrap());
        first.step().unwrap();
        second.step().unwrap();
        assert_eq!(second.world().len(), 1);
        assert_eq!(second.world().diff(first.world(), 9).unwrap(), []);
    }
}

#[test]
fn start_up_runs_again_after_a_rollback_to_before_it() {
    let mut runner = runner_that_spawns_at_start_up(World::new());
    let before = runner.world_mut().snapshot().unwrap();
    runner.step().unwrap();
    let expected = runner.world().state_hash().unwrap();

    runner.world_mut().restore(&before).unwrap();
    runner.step().unwrap();
    assert_eq!(runner.world().state_hash().unwrap(), expected);

    runner.inbox().post(move |world| world.restore(&before).unwrap()).unwrap();
    runner.step().unwrap();
    assert_eq!(runner.world().state_hash().unwrap(), expected);
}
