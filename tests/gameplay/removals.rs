use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

struct Shield;
struct Other;

fn watch(mut lost: Removed<Shield>, mut log: ResMut<Log<Entity>>) {
    log.0.extend(lost.read());
}

fn removed(world: &mut World) -> Vec<Entity> {
    world.removals::<Shield>("test").read().collect()
}

fn by_command(world: &mut World, record: impl FnOnce(&mut CommandBuffer)) {
    let mut commands = CommandBuffer::new();
    record(&mut commands);
    commands.apply(world);
}

#[test]
fn every_way_to_lose_a_table_or_sparse_component_is_reported_once() {
    let ways: [fn(&mut World, &[Entity]); 12] = [
        |world, all| all.iter().for_each(|&e| _ = world.remove_one::<Shield>(e).unwrap()),
        |world, all| all.iter().for_each(|&e| _ = world.exchange::<(Shield,)>(e, (1,)).unwrap()),
        |world, all| all.iter().for_each(|&e| world.despawn(e).unwrap()),
        |world, all| {
            let id = world.component_id::<Shield>().unwrap();
            all.iter().for_each(|&e| world.remove_by_id(e, id).unwrap());
        },
        |world, all| by_command(world, |c| all.iter().for_each(|&e| c.remove_one::<Shield>(e))),
        |world, all| by_command(world, |c| all.iter().for_each(|&e| c.despawn(e))),
        |world, _| _ = world.remove_where::<(Shield,), With<Other>>(),
        |world, _| _ = world.remove_where::<(Shield,), With<Shield>>(),
        |world, _| _ = world.exchange_where::<(Shield,), With<Other>>((1,)),
        |world, _| _ = world.despawn_where::<With<Other>>(),
        |world, _| world.clear(),
        |world, all| {
            all[1..].iter().for_each(|&e| world.link::<ChildOf>(e, all[0]).unwrap());
            world.despawn(all[0]).unwrap();
        },
    ];
    for (way, lose) in ways.into_iter().enumerate() {
        for config in [ComponentConfig::<Shield>::new(), ComponentConfig::new().sparse()] {
            let mut world = pooled_world();
            world.configure(config).unwrap();
            world.spawn((Other,));
            let all = Vec::from_iter(world.spawn_batch((0..150).map(|_| (Shield, Other))));
            assert_eq!(removed(&mut world), []);
            lose(&mut world, &all);
            let mut reported = removed(&mut world);
            reported.sort();
            assert_eq!(reported, all, "way {way}");
            world.validate().unwrap();
        }
    }
}

#[test]
fn a_replacement_or_a_move_is_no_removal() {
    let mut world = World::new();
    removed(&mut world);
    let knight = world.spawn((Shield, Other));
    world.insert_one(knight, Shield).unwrap();
    world.remove_one::<Other>(knight).unwrap();
    assert_eq!(removed(&mut world), []);
}

#[test]
fn recording_starts_with_the_first_reader_even_on_a_path_already_taken() {
    let mut world = World::new();
    let [early, late] = [(); 2].map(|()| world.spawn((Shield,)));
    world.remove_one::<Shield>(early).unwrap();
    assert_eq!(removed(&mut world), []);
    world.remove_one::<Shield>(late).unwrap();
    assert_eq!(removed(&mut world), [late]);
}

#[test]
fn a_system_that_runs_every_tenth_step_sees_each_removal_once() {
    fn every_tenth(mut step: Local<u32>) -> bool {
        *step += 1;
        step.is_multiple_of(10)
    }
    fn break_one(shielded: Query<Entity, With<Shield>>, mut commands: Commands) {
        shielded.iter().min().into_iter().for_each(|entity| commands.despawn(entity));
    }
    let mut world = world_with_log::<Entity>();
    let all = Vec::from_iter(world.spawn_batch((0..25).map(|_| (Shield,))));
    let mut schedule = Schedule::new();
    schedule.add(break_one).add(watch.run_if(every_tenth));
    (0..40).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(take_log::<Entity>(&mut world), all);
}

#[test]
fn the_capacity_bounds_the_feed_and_counts_what_was_missed() {
    let mut world = World::new();
    world.set_removal_capacity::<Shield>(2);
    removed(&mut world);
    let all = Vec::from_iter(world.spawn_batch((0..9).map(|_| (Shield,))));
    all.iter().for_each(|&entity| world.despawn(entity).unwrap());
    assert_eq!(world.removals::<Shield>("test").missed(), 7);
    assert_eq!(removed(&mut world), all[7..]);
}
