//! More systems, schedules and readers.

use shoal_ecs::prelude::*;

use crate::{
    check::{Check, per, repeated},
    scene::*,
};

const SIZE: usize = 1000;

fn read(mut events: EventReader<u32>, mut seen: Local<usize>) {
    *seen += events.read().count();
}

/// Readers of one event, in schedules of at most `together`.
fn readers(count: usize, together: usize) -> Vec<Schedule> {
    let schedule = |first: usize| {
        let mut schedule = Schedule::named(format!("from {first}"));
        (first..first + together)
            .for_each(|it| _ = schedule.add(read.named(format!("{} {it}", scrambled(it)))));
        schedule
    };
    (0..count).step_by(together).map(schedule).collect()
}

fn step(world: &mut World, schedules: &mut [Schedule]) {
    world.send(1_u32);
    schedules.iter_mut().for_each(|schedule| schedule.run_serial(world).unwrap());
}

fn first_run(count: usize, together: usize) -> f64 {
    let (mut world, mut schedules) = (World::new(), readers(count, together));
    per(count, || step(&mut world, &mut schedules))
}

pub fn checks() -> Vec<Check> {
    vec![
        Check::flat("systems/first_run", SIZE, |it| first_run(it.size, it.size)),
        Check::flat("systems/first_run_in_small_schedules", SIZE, |it| first_run(it.size, 10)),
        Check::flat("systems/step", SIZE, |Setting { size, .. }| {
            let (mut world, mut schedules) = (World::new(), readers(size, 100));
            repeated(3, size, || step(&mut world, &mut schedules))
        }),
        Check::flat("systems/restore_and_step", SIZE, |Setting { size, .. }| {
            let (mut world, mut schedules) = (World::new(), readers(size, 100));
            step(&mut world, &mut schedules);
            let snapshot = world.snapshot().unwrap();
            per(size, || {
                world.restore(&snapshot).unwrap();
                step(&mut world, &mut schedules);
            })
        }),
        Check::flat("systems/writers_among_readers", SIZE, |Setting { size, .. }| {
            let (mut world, mut schedules) = (World::new(), readers(size, 100));
            for index in 0..size {
                let mut writer = Schedule::named(format!("writer {index}"));
                writer.add(|_: EventWriter<u32>| ());
                schedules.push(writer);
            }
            repeated(2, size, || step(&mut world, &mut schedules))
        }),
        Check::flat("systems/readers_outside", SIZE, |Setting { size, .. }| {
            let (mut world, names) =
                (World::new(), Vec::from_iter((0..size).map(|it| it.to_string())));
            repeated(2, size, || {
                world.send(1_u32);
                names.iter().map(|name| world.events::<u32>(name).read().count()).sum::<usize>()
            })
        }),
        Check::flat("systems/make_and_forget_schedules", 3000, |Setting { size, .. }| {
            let mut world = World::new();
            per(size, || {
                for name in (0..size).map(|index| format!("{} {index}", scrambled(index))) {
                    Schedule::named(&name).add(read.named(&name)).run(&mut world).unwrap();
                    world.forget_schedule(&name);
                }
            })
        }),
        Check::flat("systems/snapshot_after_forgetting", 300, |Setting { size, .. }| {
            let (mut world, mut schedules) = (World::new(), readers(size, 1));
            for (index, schedule) in schedules.iter_mut().enumerate() {
                schedule.run(&mut world).unwrap();
                world.forget_schedule(&format!("from {index}"));
            }
            repeated(20, 1, || world.snapshot().unwrap())
        }),
        Check::flat("systems/disable", SIZE, |Setting { size, .. }| {
            let (mut world, mut schedules) = (World::new(), readers(size, 100));
            step(&mut world, &mut schedules);
            let names =
                Vec::from_iter(schedules.iter().flat_map(|it| it.stats()).map(|it| it.name));
            per(size, || {
                for enabled in [false, true] {
                    names.iter().for_each(|name| world.set_system_enabled(name, enabled).unwrap());
                }
            })
        }),
    ]
}
