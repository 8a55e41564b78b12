use shoal_ecs::{compose::*, prelude::*};

use crate::support::*;

fn logged(name: &'static str, holds: bool) -> impl Fn(ResMut<Log>) -> bool {
    move |mut log| {
        log.0.push(name.into());
        holds
    }
}

#[test]
fn combinations_stop_at_the_first_answer_that_settles_them() {
    let tried = |system| step(Schedule::new().add::<()>(system), &mut new_world());
    for (a, b, both, either) in [
        (false, false, "a", "a b"),
        (false, true, "a", "a b run"),
        (true, false, "a b", "a run"),
        (true, true, "a b run", "a run"),
    ] {
        assert_eq!(tried(say("run").run_if(and(logged("a", a), logged("b", b)))), both);
        assert_eq!(tried(say("run").run_if(or(logged("a", a), logged("b", b)))), either);
        let neither = and(not(logged("a", a)), not(logged("b", b)));
        assert_eq!(tried(say("run").run_if(not(neither))), either);
    }
}

#[test]
fn each_part_has_its_own_state_and_commands() {
    fn every_other(mut tries: Local<u32>, mut commands: Commands) -> bool {
        commands.spawn(());
        *tries += 1;
        tries.is_multiple_of(2)
    }
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add(say("run").run_if(and(every_other, every_other)));
    assert_eq!([(); 4].map(|()| step(&mut schedule, &mut world)), ["", "", "", "run"]);
    assert_eq!(world.len(), 6);
}

#[test]
fn a_failure_is_not_negated() {
    assert_refused(Schedule::new().add(say("run").run_if(not(|_: Res<u8>| false))), "`u8`");
}
