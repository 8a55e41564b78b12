//! Which systems run at the same time, and that nesting never deadlocks.

use std::{
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicU32, Ordering::SeqCst},
        mpsc::{RecvTimeoutError, channel},
    },
    thread,
    time::Duration,
};

use shoal_ecs::{System, WorldOptions, prelude::*};

use crate::support::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(180);

/// A barrier for two that gives up.
#[derive(Clone, Default)]
struct Rendezvous(Arc<(Mutex<u32>, Condvar)>);

impl Rendezvous {
    /// Whether the other party has come by the time that `patience` runs out.
    fn meet(&self, patience: Duration) -> bool {
        let (arrivals, signal) = &*self.0;
        let mut arrivals = arrivals.lock().unwrap();
        *arrivals += 1;
        signal.notify_all();
        *signal.wait_timeout_while(arrivals, patience, |count| *count < 2).unwrap().0 >= 2
    }
}

/// A system with the access of the given parameter type, which waits for another and logs
/// whether it came.
macro_rules! waiter {
    ($parameter:ty, $place:expr, $patience:expr, $log:expr) => {{
        let (place, log) = ($place.clone(), $log.clone());
        (move |_: $parameter| log.push(place.meet($patience))).into_system()
    }};
}

fn run_on_two_threads(systems: impl IntoIterator<Item = System>) {
    let (mut world, mut schedule) = (small_world(), Schedule::new());
    world.insert_resource(A(0));
    systems.into_iter().for_each(|system| _ = schedule.add(system));
    on_pool(2, || schedule.run(&mut world)).unwrap();
}

macro_rules! assert_overlap {
    ($first:ty, $second:ty) => {
        let (place, met) = (Rendezvous::default(), Log::new());
        run_on_two_threads([
            waiter!($first, place, PATIENCE, met),
            waiter!($second, place, PATIENCE, met),
        ]);
        assert_eq!(met.take(), [true, true]);
    };
}

/// The first system holds the door open for a while, and the second must not come through.
macro_rules! assert_no_overlap {
    ($first:ty, $second:ty $(, $setting:expr)?) => {
        let (place, met) = (Rendezvous::default(), Log::new());
        let first = waiter!($first, place, Duration::from_millis(100), met).named("first");
        let second = waiter!($second, place, Duration::ZERO, met);
        run_on_two_threads([first, $($setting)?(second)]);
        assert_eq!(met.take(), [false, true]);
    };
}

#[test]
fn disjoint_systems_really_overlap() {
    assert_overlap!(Query<&mut A>, Query<&mut B>);
    assert_overlap!(Query<&mut B, With<A>>, Query<&mut B, Without<A>>);
    assert_overlap!((Query<&B>, Res<A>, Commands), (Query<&B>, Res<A>, Commands));
    assert_overlap!((ResMut<A>, Local<u32>), (Query<&mut A>, Local<u32>));
}

#[test]
fn conflicting_systems_never_overlap() {
    assert_no_overlap!(Query<&mut A>, Query<&A>);
    assert_no_overlap!(Query<(), Changed<A>>, Query<&mut A>);
    assert_no_overlap!(Res<A>, Option<ResMut<A>>);
    assert_no_overlap!(EntityIds, EntityIds);
}

#[test]
fn ordering_and_run_conditions_keep_systems_apart_too() {
    assert_no_overlap!(Query<&A>, Query<&B>, (|system: System| system.after("first")));
    assert_no_overlap!(ResMut<A>, Query<&B>, (|system: System| system.run_if(|_: Res<A>| true)));
}

#[test]
fn a_system_starts_when_its_own_dependencies_finish() {
    let (place, met) = (Rendezvous::default(), Log::new());
    run_on_two_threads([
        waiter!(Query<&mut A>, place, PATIENCE, met),
        (|_: Query<&mut B>| ()).into_system(),
        waiter!(Query<&mut B>, place, PATIENCE, met),
    ]);
    assert_eq!(met.take(), [true, true]);
}

#[test]
fn the_pieces_of_a_parallel_loop_really_overlap() {
    let (mut world, place) = (small_world(), Rendezvous::default());
    spawn_numbered(&mut world, 2);
    on_pool(2, || world.query::<&A>().par_for_each(|_| assert!(place.meet(PATIENCE))));
}

#[test]
fn nested_loops_and_schedules_do_not_deadlock_on_small_pools() {
    static VISITS: AtomicU32 = AtomicU32::new(0);

    fn nested_loops(mut outer: Query<&A>, inner: Query<&A>) {
        outer.par_for_each(|_| _ = VISITS.fetch_add(inner.count() as u32, SeqCst));
    }
    fn with_nested_loops() -> (World, Schedule) {
        let (mut world, mut schedule) = (small_world(), Schedule::named("inner"));
        spawn_numbered(&mut world, 4);
        schedule.add(nested_loops).add(nested_loops);
        (world, schedule)
    }
    fn schedule_in_a_loop(mut query: Query<&A>, mut commands: Commands) {
        query.par_for_each_with(&mut commands, |_, _| {
            let (mut world, mut schedule) = with_nested_loops();
            schedule.run(&mut world).unwrap();
        });
    }

    for threads in [1, 2] {
        let (finish, finished) = channel::<()>();
        let runner = thread::spawn(move || {
            let _finish = finish;
            let ((mut world, mut inner), mut outer) = (with_nested_loops(), Schedule::new());
            outer.add(schedule_in_a_loop).add(schedule_in_a_loop);
            outer.add(move |world: &mut World| inner.run(world));
            on_pool(threads, || outer.run(&mut world))
        });
        assert_eq!(finished.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
        runner.join().unwrap().unwrap();
        assert_eq!(VISITS.swap(0, SeqCst), (2 * 4 + 1) * 2 * 16);
    }
}

#[test]
fn thousands_of_tiny_systems_settle_on_the_calling_thread() {
    let (mut schedule, ran) = (Schedule::new(), Log::new());
    // Under a sanitizer nothing is tiny, so say what counts as cheap.
    let mut world = World::with_options(WorldOptions::new().inline_below(PATIENCE * 100));
    for number in 0..2000 {
        let ran = ran.clone();
        schedule.add(move || ran.push((number, thread::current().id())));
    }
    on_pool(2, || {
        schedule.run(&mut world).unwrap();
        assert_eq!(ran.take().len(), 2000);
        for _ in 0..3 {
            schedule.run(&mut world).unwrap();
            assert!(ran.take().into_iter().eq((0..2000).map(|i| (i, thread::current().id()))));
        }
    });
}
