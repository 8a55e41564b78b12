use std::{ops::ControlFlow, time::Duration};

use shoal_ecs::{Inbox, Pacing, Runner, Time, prelude::*};

use crate::support::*;

fn runner() -> Runner {
    let mut runner = Runner::new(new_world(), Duration::from_micros(50));
    runner.startup().add(say("start"));
    runner.update().add(say("step"));
    runner.shutdown().add(say("end"));
    runner
}

#[test]
fn it_takes_exactly_the_steps_asked_for_and_can_go_on() {
    for pacing in [Pacing::Unpaced, Pacing::RealTime] {
        let mut runner = runner();
        // Late steps are made up for, which must not carry it past its goal.
        runner.update().add(|| std::thread::sleep(Duration::from_millis(1)));
        assert_eq!(runner.run_for(pacing, 0).unwrap(), 0);
        assert_eq!(runner.run_for(pacing, 2).unwrap(), 2);
        let mut asked = Vec::new();
        let taken = runner.run_until(pacing, |world| {
            *asked.push_mut(world.resource::<Time>().unwrap().step()) == 5
        });
        assert_eq!((taken.unwrap(), asked), (3, vec![2, 3, 4, 5]));
        assert_eq!(runner.advance(Duration::ZERO).unwrap(), 0);
        runner.finish().unwrap();
        assert_eq!(take_log(runner.world_mut()), "start step step step step step end");
        assert_fails(runner.run_for(pacing, 1), "shut down");
    }
}

#[test]
fn a_stop_or_an_unhandled_error_ends_it_early() {
    let mut runner = runner();
    runner.update().add(|time: Res<Time>, inbox: Res<Inbox>| {
        if time.step() == 3 {
            inbox.stop();
        }
        Err("planned")
    });
    assert_fails(runner.run_for(Pacing::Unpaced, 9), "planned");
    runner.on_error(|_| ControlFlow::Continue(()));
    assert_eq!(runner.run_for(Pacing::Unpaced, 9).unwrap(), 3);
}
