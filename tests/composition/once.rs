use std::panic::{AssertUnwindSafe, catch_unwind};

use shoal_ecs::{ComponentConfig, SaveFormat, prelude::*};

use crate::support::*;

fn count(mut runs: Local<u32>, mut events: EventReader<u8>, mut log: ResMut<Log>) {
    *runs += 1;
    log.0.push(format!("{}:{}", *runs, events.read().count()));
}

#[test]
fn it_keeps_nothing_and_leaves_other_readers_their_events() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add(count.named("count")).prepare(&mut world).unwrap();
    world.send(1_u8);
    world.run_once(count).unwrap();
    world.run_once(count).unwrap();
    assert_eq!(step(&mut schedule, &mut world), "1:1 1:1 1:1");
    // An unnamed system's state would be refused, and a reader would hold on to this event.
    save(&world, SaveFormat::Binary);
    world.send(2_u8);
    assert_eq!(step(&mut schedule, &mut world), "2:1");
    assert_eq!(world.peek_events::<u8>(), [0; 0]);
}

#[test]
fn it_keeps_nothing_after_a_panic_or_a_refusal() {
    let mut world = new_world();
    let panics = |_: Local<u32>| -> () { panic!("planned") };
    assert!(catch_unwind(AssertUnwindSafe(|| world.run_once(panics))).is_err());
    assert_fails(world.run_once(|_: EventReader<u8>, _: EventWriter<u8>| {}), "both use");
    assert_fails(world.run_once(|| Err("planned")), "planned");
    save(&world, SaveFormat::Binary);
}

#[test]
fn it_works_inside_a_step_and_does_not_end_it() {
    struct Flash;
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    world.configure(ComponentConfig::<Flash>::new().one_frame()).unwrap();
    schedule.add_sequence((
        |mut commands: Commands| {
            commands.spawn((Flash,));
            commands.run(|world| world.run_once(count).unwrap());
        },
        |world: &mut World| world.run_once(say("never").run_if(|| false)),
        |lit: Query<&Flash>, mut log: ResMut<Log>| log.0.push(lit.count().to_string()),
        count,
    ));
    assert_eq!(step(&mut schedule, &mut world), "1:0 1 1:0");
    assert_eq!(step(&mut schedule, &mut world), "1:0 1 2:0");
}
