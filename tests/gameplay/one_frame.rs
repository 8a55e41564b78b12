use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

struct Jump;
struct Player;

fn count_jumps(jumping: Query<&Jump>, mut log: ResMut<Log<usize>>) {
    log.0.push(jumping.count());
}

fn press(players: Query<Entity, With<Player>>, mut commands: Commands) {
    players.iter().for_each(|player| commands.insert_one(player, Jump));
}

fn world_with(config: ComponentConfig<Jump>) -> World {
    let mut world = world_with_log::<usize>();
    world.configure(config.one_frame()).unwrap();
    world
}

#[test]
fn it_lasts_one_step_and_its_entity_stays() {
    for config in [ComponentConfig::new(), ComponentConfig::new().sparse()] {
        let mut world = world_with(config);
        world.spawn_batch((0..3000).map(|_| (Player, Jump)));
        let mut schedule = Schedule::new();
        schedule.add(count_jumps);
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(take_log::<usize>(&mut world), [3000, 0]);
        assert_eq!(world.query::<&Player>().count(), 3000);
        world.validate().unwrap();
    }
}

#[test]
fn one_inserted_by_command_is_seen_by_later_stages_only() {
    let mut world = world_with(ComponentConfig::new().sparse());
    world.spawn((Player,));
    let mut schedule = Schedule::new();
    schedule.add_stage("react").add(press).add(count_jumps);
    schedule.add(count_jumps.in_stage("react"));
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(take_log::<usize>(&mut world), [0, 1, 0, 1]);
}

#[test]
fn a_schedule_that_does_not_end_the_step_leaves_it() {
    let mut world = world_with(ComponentConfig::new());
    let player = world.spawn((Player,));
    Schedule::named("input").set_ends_step(false).add(press).run(&mut world).unwrap();
    assert!(world.has::<Jump>(player));
    Schedule::new().run(&mut world).unwrap();
    assert!(!world.has::<Jump>(player));
}

#[test]
fn it_is_cleared_when_a_system_fails() {
    let mut world = world_with(ComponentConfig::new());
    let player = world.spawn((Jump,));
    assert_refused(Schedule::new().add(|| Err::<(), _>("broken")).run(&mut world), &["broken"]);
    assert!(!world.has::<Jump>(player));
}

#[test]
fn clearing_reaches_hooks_and_the_removal_feed() {
    struct Landed;
    let config = ComponentConfig::new().on_remove(|e, _, commands| commands.insert_one(e, Landed));
    let mut world = world_with(config);
    let player = world.spawn((Jump,));
    world.removals::<Jump>("test");
    Schedule::new().run(&mut world).unwrap();
    assert!(world.has::<Landed>(player));
    assert!(world.removals::<Jump>("test").read().eq([player]));
}
