use std::time::Duration;

use shoal_ecs::prelude::*;

use crate::support::*;

fn reap(all: Query<Entity>, mut commands: Commands) {
    all.iter().for_each(|entity| commands.despawn(entity));
}

fn decorate(mut all: Query<Entity>, mut commands: Commands) {
    all.par_for_each_with(&mut commands, |commands, entity| commands.insert_one(entity, 1u8));
    commands.spawn(());
}

#[test]
fn runs_and_commands_are_counted_per_system_in_schedule_order() {
    for threads in THREAD_COUNTS {
        let mut world = pooled_world();
        world.spawn_batch((0..500).map(|_| ()));
        let mut schedule = Schedule::new();
        schedule.add(decorate.after(reap)).add(reap).add(reap.named("never").run_if(|| false));
        (0..2).for_each(|_| on_threads(threads, || schedule.run(&mut world)).unwrap());
        let stats = Vec::from_iter(schedule.stats());
        let counts = stats.iter().map(|stats| {
            (stats.name.as_str(), stats.runs, stats.commands_applied, stats.commands_skipped)
        });
        let expected = [("reap", 2, 501, 0), ("never", 0, 0, 0), ("decorate", 2, 2, 501)];
        assert_eq!(Vec::from_iter(counts), expected);
    }
}

#[test]
fn time_is_kept_only_while_profiling() {
    let nap = || std::thread::sleep(Duration::from_millis(1));
    let mut schedule = Schedule::new();
    schedule.add(move |mut commands: Commands| {
        nap();
        commands.run(move |_| nap());
    });
    for profiling in [false, true] {
        schedule.set_profiling(profiling).run(&mut World::new()).unwrap();
        let stats = schedule.stats().next().unwrap();
        assert_eq!([stats.time, stats.command_time].map(|time| !time.is_zero()), [profiling; 2]);
    }
}
