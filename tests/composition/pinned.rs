use std::{
    cell::RefCell,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    sync::mpsc,
    thread::{self, ThreadId},
    time::Duration,
};

use shoal_ecs::{AccessKind, Pacing, Pinned, PinnedValues, Row, Runner, compose::*, prelude::*};

use crate::support::*;

/// The thread of each visit.
#[derive(Default)]
struct Window(Rc<RefCell<Vec<ThreadId>>>);

impl Window {
    fn visit(&self) {
        self.0.borrow_mut().push(thread::current().id());
    }
}

fn draw(window: Pinned<Window>) {
    window.visit();
}

fn with_window() -> PinnedValues {
    let mut values = PinnedValues::new();
    values.insert(Window::default());
    values
}

#[track_caller]
fn assert_visits(values: &PinnedValues, count: usize) {
    assert_eq!(*values.get::<Window>().unwrap().0.borrow(), vec![thread::current().id(); count]);
}

#[test]
fn pinned_systems_and_conditions_stay_on_the_calling_thread() {
    let run = || {
        let (mut world, mut schedule, mut values) = (new_world(), Schedule::new(), with_window());
        let is_open = |window: Pinned<Window>| {
            window.visit();
            true
        };
        for _ in 0..5 {
            schedule.add_sequence((|_: ResMut<Log>| {}, draw, || {}, (|| {}).run_if(is_open)));
        }
        schedule.add_fused((|_: Row<&u8>| {}, (|_: Row<&u8>| {}).run_if(is_open)));
        world.with_pinned(&mut values, |world| {
            (0..20).for_each(|_| schedule.run(world).unwrap());
            schedule.turns(world).unwrap().finish().unwrap();
        });
        assert_visits(&values, 21 * 11);
    };
    run();
    [1, 2, 4].into_iter().for_each(|threads| pool(threads).install(run));
}

#[test]
fn other_systems_overlap_a_pinned_one() {
    let (sender, receiver) = mpsc::channel();
    let mut schedule = Schedule::new();
    schedule.add(move |_: Pinned<Window>| receiver.recv_timeout(Duration::from_secs(60)));
    schedule.add(move || sender.send(()));
    let run = || new_world().with_pinned(&mut with_window(), |world| schedule.run(world));
    pool(2).install(run).unwrap();
}

#[test]
fn a_value_is_found_only_on_its_own_world_and_thread() {
    let (mut world, mut schedule, mut values) = (new_world(), Schedule::new(), with_window());
    schedule.add(draw).add(|window: Option<Pinned<Window>>| assert!(window.is_none()));
    assert_fails(schedule.run(&mut world), "no pinned `Window`");
    world.with_pinned(&mut values, |world| {
        assert_fails(schedule.run(&mut new_world()), "no pinned `Window`");
        let elsewhere = thread::scope(|scope| scope.spawn(|| schedule.run(world)).join());
        assert_fails(elsewhere.unwrap(), "no pinned `Window`");
        let nested = world.pinned_scope(|world, _: &mut Window| schedule.run(world));
        assert_fails(nested.unwrap(), "no pinned `Window`");
        let hidden = world.with_pinned(&mut PinnedValues::new(), |world| schedule.run(world));
        assert_fails(hidden, "no pinned `Window`");
        world.run_once(draw).unwrap();
    });
    assert_visits(&values, 1);
}

#[test]
fn the_plan_shows_what_is_pinned_and_refuses_two_borrows() {
    let mut schedule = Schedule::new();
    schedule.add(draw).add(|_: Pinned<u8>, _: Pinned<u16>| {});
    let plan = schedule.plan(&mut new_world()).unwrap();
    let [used] = &plan.systems()[0].access[..] else { panic!("{plan}") };
    assert_eq!((used.kind, &*used.name), (AccessKind::Pinned, "Window"));
    assert_eq!(plan.ambiguities()[0].conflicts, ["PinnedValues"]);
    assert_refused(schedule.add(|_: Pinned<u8>, _: Option<Pinned<u8>>| {}), "both use `u8`");
}

#[test]
fn values_come_back_after_a_panic() {
    let (mut world, mut schedule, mut values) = (new_world(), Schedule::new(), with_window());
    schedule.add_sequence((draw, |_: Pinned<Window>| -> () { panic!("planned") }, draw));
    let run = || world.with_pinned(&mut values, |world| schedule.run(world));
    assert!(catch_unwind(AssertUnwindSafe(run)).is_err());
    assert_visits(&values, 1);
}

#[test]
fn a_runner_lends_values_to_every_schedule_even_if_its_world_is_replaced() {
    fn assert_send<T: Send>(_: &T) {}
    let mut runner = Runner::new(new_world(), Duration::from_millis(1));
    runner.startup().add(draw);
    runner.shutdown().add(draw);
    runner.update().add_set(SystemSet::new("view").run_if(|_: Pinned<Window>| true));
    runner.update().add(draw.in_set("view")).add(|world: &mut World| {
        *world = world.fork()?;
        world.pinned_scope(|_, window: &mut Window| window.visit())
    });
    assert_send(&runner);
    let mut values = with_window();
    runner.with_pinned(&mut values, |runner| {
        runner.run_for(Pacing::Unpaced, 3).unwrap();
        runner.finish().unwrap();
    });
    assert_visits(&values, 8);
}

#[test]
fn values_are_replaced_by_type_and_dropped_newest_first() {
    struct Noisy<const N: u8>(Rc<RefCell<Vec<u8>>>);
    impl<const N: u8> Drop for Noisy<N> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(N);
        }
    }
    let (dropped, mut values) = (Rc::default(), PinnedValues::new());
    values.insert(Noisy::<1>(Rc::clone(&dropped)));
    values.insert(Noisy::<2>(Rc::clone(&dropped)));
    assert_eq!((values.insert(1_u8), values.insert(2_u8)), (None, Some(1)));
    *values.get_mut::<u8>().unwrap() += 1;
    assert_eq!((values.remove(), values.get::<u8>()), (Some(3_u8), None));
    drop(values);
    assert_eq!(*dropped.borrow(), [2, 1]);
}
