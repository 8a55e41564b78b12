use shoal_ecs::prelude::*;

use crate::support::*;

fn runs(schedule: &Schedule) -> Vec<u64> {
    schedule.stats().map(|stats| stats.runs).collect()
}

fn idle() {}

#[test]
fn a_system_that_was_off_finds_its_events_changes_and_removals_waiting() {
    fn audit(
        mut events: EventReader<u8>,
        changed: Query<Entity, Changed<u32>>,
        mut lost: Removed<u32>,
        mut log: ResMut<Log<[usize; 3]>>,
    ) {
        log.0.push([events.read().count(), changed.count(), lost.read().count()]);
    }
    let mut world = world_with_log::<[usize; 3]>();
    let [edited, lost, _] = [1u32, 2, 3].map(|value| world.spawn((value,)));
    let mut schedule = Schedule::new();
    schedule.add(audit).run(&mut world).unwrap();
    world.set_system_enabled("audit", false).unwrap();
    world.send(1u8);
    *world.get_mut::<u32>(edited).unwrap() += 1;
    world.despawn(lost).unwrap();
    (0..5).for_each(|_| schedule.run(&mut world).unwrap());
    world.set_system_enabled("audit", true).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(take_log::<[usize; 3]>(&mut world), [[0, 3, 0], [1, 1, 1]]);
}

#[test]
fn a_command_switches_a_system_from_the_next_stage_on() {
    let mut schedule = Schedule::new();
    schedule.add_stage("late").add(|mut commands: Commands| {
        commands.run(|world| world.set_system_enabled("idle", false).unwrap());
    });
    schedule.add(idle).add(idle.in_stage("late"));
    let mut world = World::new();
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(runs(&schedule), [3, 1, 0]);
}

#[test]
fn a_switch_belongs_to_the_world_and_covers_exclusive_systems() {
    let (mut muted, mut other) = (World::new(), World::new());
    let mut schedule = Schedule::new();
    schedule.add((|world: &mut World| _ = world.spawn(())).named("grow"));
    schedule.prepare(&mut muted).unwrap();
    muted.set_system_enabled("grow", false).unwrap();
    schedule.run(&mut muted).unwrap();
    schedule.run(&mut other).unwrap();
    assert_eq!((muted.len(), other.len()), (0, 1));
    assert!(!muted.is_system_enabled("grow") && other.is_system_enabled("grow"));
}

#[test]
fn a_misspelt_name_is_refused_with_the_known_ones() {
    let mut world = World::new();
    Schedule::new().add(idle).prepare(&mut world).unwrap();
    assert_refused(world.set_system_enabled("idel", false), &["idel", "idle"]);
}

#[test]
fn a_runner_can_start_with_a_system_off() {
    let mut runner = shoal_ecs::Runner::new(World::new(), std::time::Duration::from_secs(1));
    runner.update().add(idle).add(idle.named("overlay"));
    runner.prepare().unwrap();
    runner.world_mut().set_system_enabled("overlay", false).unwrap();
    runner.step().unwrap();
    assert_eq!(runs(runner.update()), [1, 0]);
}

/// A world that has met `idle`, which keeps no state.
fn acquainted() -> World {
    let mut world = World::new();
    Schedule::new().add(idle).prepare(&mut world).unwrap();
    world
}

#[test]
fn a_snapshot_and_a_fork_carry_the_names_that_can_be_switched() {
    let (mut world, mut restored) = (acquainted(), World::new());
    let empty = restored.snapshot().unwrap();
    restored.restore(&world.snapshot().unwrap()).unwrap();
    // Names from before a restore stay too.
    world.restore(&empty).unwrap();
    for mut world in [world.fork().unwrap(), acquainted().fork().unwrap(), world, restored] {
        world.set_system_enabled("idle", false).unwrap();
        assert_refused(world.set_system_enabled("idel", false), &["idel", "idle"]);
    }
}

#[cfg(feature = "save")]
#[test]
fn a_load_adds_the_saved_names_to_those_that_the_world_knew() {
    let saved = |world: &World| {
        let mut file = Vec::new();
        world.save(shoal_ecs::SaveFormat::Ron, &mut file).unwrap();
        String::from_utf8(file).unwrap()
    };
    let mut world = acquainted();
    Schedule::new().add((|_: Local<u8>| {}).named("counter")).run(&mut world).unwrap();
    world.events::<u8>("outside");
    let file = saved(&world);
    assert_eq!([file.matches("idle").count(), file.matches("counter").count()], [1, 1]);

    let mut loaded = World::new();
    Schedule::new().add(idle.named("menu")).prepare(&mut loaded).unwrap();
    loaded.load(file.as_bytes()).unwrap();
    assert_eq!(saved(&loaded), file);
    for name in ["idle", "counter", "menu"] {
        loaded.set_system_enabled(name, false).unwrap();
    }
    assert_refused(loaded.set_system_enabled("outside", false), &["outside"]);
}
