use serde::{Deserialize, Serialize};
use shoal_ecs::{LinkChanges, SaveFormat, System, compose::*, prelude::*};

use self::Mode::*;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    Menu,
    Play,
    Pause,
}

pub fn world_in(mode: Mode) -> World {
    let mut world = new_world();
    world.register::<State<Mode>>("Mode").copy().hash().serde();
    world.register::<During<Mode>>("During").copy().hash().serde();
    world.insert_resource(State::new(mode));
    world
}

pub fn ask(world: &mut World, mode: Mode) {
    world.resource_mut::<State<Mode>>().unwrap().set(mode);
}

pub fn listen(mut events: EventReader<u8>, mut log: ResMut<Log>) {
    log.0.extend(events.read().map(u8::to_string));
}

fn report(name: &'static str) -> System {
    let report = move |state: Res<State<Mode>>, all: Query<Entity>, mut log: ResMut<Log>| {
        log.0.push(format!("{name}:{:?}:{}", state.get(), all.count()));
    };
    report.named(name)
}

fn game() -> Schedule {
    let open_menu = |mut commands: Commands| {
        let (panel, button) = (commands.spawn((During(Menu),)), commands.spawn(()));
        commands.link::<ChildOf>(button, panel);
    };
    let mut schedule = Schedule::new();
    schedule.add(report("menu").run_if(in_state(Menu))).add(open_menu.on_enter(Menu));
    schedule.add(report("enter").on_enter(Play)).add(report("exit").on_exit(Menu));
    schedule.add(listen.named("listen").run_if(in_state(Play))).add_state::<Mode>("mode");
    schedule
}

#[test]
fn a_change_runs_exit_systems_then_despawns_then_enter_systems() {
    let (mut world, mut schedule) = (world_in(Menu), game());
    world.spawn((During(Play),));
    assert_eq!([(); 2].map(|()| step(&mut schedule, &mut world)), ["menu:Menu:3"; 2]);
    ask(&mut world, Menu);
    assert_eq!(step(&mut schedule, &mut world), "exit:Menu:3 menu:Menu:3");
    ask(&mut world, Pause);
    ask(&mut world, Play);
    assert_eq!(step(&mut schedule, &mut world), "exit:Menu:3 enter:Play:1");
    assert_eq!(step(&mut schedule, &mut world), "");
    ask(&mut world, Pause);
    assert_eq!((step(&mut schedule, &mut world), world.len()), ("".into(), 0));
}

#[test]
fn a_request_during_a_change_waits_for_the_next_run() {
    let (mut world, mut schedule) = (world_in(Menu), game());
    schedule.add((|mut commands: Commands| commands.set_state(Pause)).on_exit(Menu));
    schedule.add(say("pause").on_enter(Pause));
    step(&mut schedule, &mut world);
    ask(&mut world, Play);
    let steps = [(); 3].map(|()| step(&mut schedule, &mut world));
    assert_eq!(steps, ["exit:Menu:2 enter:Play:0", "pause", ""]);
}

#[test]
fn a_placed_stage_takes_a_request_in_the_same_run_and_can_be_switched_off() {
    let (mut world, mut schedule) = (world_in(Pause), game());
    schedule.order_stages(["input", "mode"]);
    schedule.add((|mut commands: Commands| commands.set_state(Play)).in_stage("input"));
    assert_eq!(step(&mut schedule, &mut world), "enter:Play:0");
    world.set_system_enabled("mode", false).unwrap();
    assert_eq!(step(&mut schedule, &mut world), "");
}

/// What `system` hears in the step that enters `Play`, after events 0 to 2 came in `Menu`.
fn heard(system: System, set: SystemSet) -> String {
    let (mut world, mut schedule) = (world_in(Menu), Schedule::new());
    schedule.add_state::<Mode>("mode").add_set(set).add(system);
    for event in 0..4_u8 {
        if event == 3 {
            ask(&mut world, Play);
        }
        world.send(event);
        schedule.run(&mut world).unwrap();
    }
    take_log(&mut world)
}

#[test]
fn events_wait_unless_the_states_alone_rule_the_reader_out() {
    let plays = |state: Res<State<Mode>>| *state.get() == Play;
    let set = || SystemSet::new("outer");
    for gated in [
        listen.run_if(in_state(Play)),
        listen.run_if(plays).run_if(not(in_state(Menu))),
        listen.run_if(or(in_state(Pause), and(plays, in_state(Play)))),
        listen.run_if(|mut events: EventReader<u8>| events.read().eq(&[3])).on_enter(Play),
    ] {
        assert_eq!(heard(gated, set()), "3");
    }
    assert_eq!(heard(listen.in_set("outer"), set().run_if(plays).run_if(in_state(Play))), "3");
    assert_eq!(heard(listen.in_set("outer").run_if(in_state(Play)), set().run_if(plays)), "3");
    assert_eq!(heard(listen.in_set("outer"), set().run_if(plays)), "0 1 2 3");
    assert_eq!(heard(listen.run_if(or(in_state(Play), || false)), set()), "0 1 2 3");
}

#[test]
fn removals_and_link_changes_leave_no_backlog_either() {
    fn count(lost: Removed<During<Mode>>, links: LinkChanges<ChildOf>, mut log: ResMut<Log>) {
        log.0.push(format!("{} {}", lost.len(), links.len()));
    }
    let (mut world, mut schedule) = (world_in(Menu), game());
    schedule.add(count.run_if(in_state(Pause)));
    for mode in [Menu, Play, Pause] {
        take_log(&mut world);
        ask(&mut world, mode);
        schedule.run(&mut world).unwrap();
    }
    assert_eq!(take_log(&mut world), "0 0");
}

#[test]
fn every_step_repeats_after_a_restore_or_a_load_with_a_rebuilt_schedule() {
    let script = [None, None, Some(Play), None, Some(Menu), Some(Menu), None, Some(Play), None];
    let prepare_step = |world: &mut World, number: usize| {
        world.send(number as u8);
        script[number].into_iter().for_each(|mode| ask(world, mode));
    };
    let (mut world, mut schedule) = (world_in(Menu), game());
    let (mut expected, mut copies) = (Vec::new(), Vec::new());
    for number in 0..script.len() {
        prepare_step(&mut world, number);
        let saves = [SaveFormat::Ron, SaveFormat::Binary].map(|it| save(&world, it));
        copies.push((world.snapshot().unwrap(), saves));
        expected.push((step(&mut schedule, &mut world), world.state_hash().unwrap()));
    }
    assert_eq!(expected[7].0, "exit:Menu:2 enter:Play:0 7");
    for (start, (snapshot, saves)) in copies.iter().enumerate() {
        let replay = |world: &mut World, schedule: &mut Schedule| {
            for (number, expected) in expected.iter().enumerate().skip(start) {
                if number > start {
                    prepare_step(world, number);
                }
                assert_eq!(&(step(schedule, world), world.state_hash().unwrap()), expected);
            }
        };
        for schedule in [&mut schedule, &mut game()] {
            world.restore(snapshot).unwrap();
            replay(&mut world, schedule);
        }
        for save in saves {
            let mut loaded = world_in(Pause);
            loaded.load(save).unwrap();
            replay(&mut loaded, &mut game());
        }
    }
}

#[test]
fn a_change_that_is_cut_short_is_finished_by_the_next_run() {
    let (mut world, mut schedule) = (world_in(Menu), game());
    step(&mut schedule, &mut world);
    ask(&mut world, Play);
    assert_eq!(
        schedule.turns(&mut world).unwrap().next().unwrap().to_string(),
        "system `mode: begin`"
    );
    assert_eq!(step(&mut schedule, &mut world), "exit:Menu:2 enter:Play:0");
}

#[test]
fn faults_name_the_fix() {
    assert_refused(Schedule::new().add(say("a").on_enter(Play)), "add it with `add_state`");
    assert_refused(game().add(say("a").on_enter(Play).on_exit(Play)), "once for each");
    assert_refused(game().add_state::<Mode>("mode"), "no resource `State<Mode>`");
}

#[test]
#[should_panic = "give each type one name"]
fn two_states_cannot_share_a_name() {
    game().add_state::<bool>("mode");
}

#[test]
fn state_changed_holds_once_for_each_change() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(State::new(Menu));
    world.insert_resource(0_u32);
    let shift = |mut runs: ResMut<u32>| *runs <<= 1;
    let mark = |mut runs: ResMut<u32>| *runs |= 1;
    schedule
        .add_state::<Mode>("mode")
        .add_each((shift, mark.run_if(state_changed::<Mode>)).in_set("s"));
    for run in 0..6 {
        if run == 3 {
            world.resource_mut::<State<Mode>>().unwrap().set(Play);
        }
        schedule.run(&mut world).unwrap();
    }
    assert_eq!(world.resource::<u32>().unwrap(), &0b100_100);
}
