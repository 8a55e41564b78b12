//! The example that fixes the spelling of the API, run as it is written.

#[rustfmt::skip]
mod example {
use shoal_ecs::prelude::*;

// Any `Send + Sync + 'static` type is a component: no derive, no registration. Bundles are tuples.
struct Position { x: f32, y: f32 }
struct Velocity { x: f32, y: f32 }
struct Health(i32);
struct Immortal;
struct Step(f32);

fn movement(mut bodies: Query<(&mut Position, &Velocity)>, step: Res<Step>) {
    let dt = step.0;
    bodies.par_for_each(move |(p, v)| { p.x += v.x * dt; p.y += v.y * dt; });
}

fn reap(mut mortals: Query<(Entity, &Health), Without<Immortal>>, mut commands: Commands) {
    mortals.par_for_each_with(&mut commands, |commands, (entity, health)| {
        if health.0 <= 0 { commands.despawn(entity); }
    });
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut world = World::new();
    world.insert_resource(Step(0.016));
    world.spawn_batch((0..1_000_000).map(|i| (Position { x: i as f32, y: 0.0 }, Velocity { x: 1.0, y: 0.0 })));
    let hero = world.spawn((Position { x: 0.0, y: 0.0 }, Health(3)));
    world.insert(hero, (Immortal,))?;
    world.get_mut::<Health>(hero)?.0 -= 1;

    let mut schedule = Schedule::new();
    schedule.add(movement).add(reap.after(movement));
    schedule.run(&mut world)?;            // on the caller's rayon pool

    for (entity, position) in world.query::<(Entity, &Position)>().filtered::<With<Health>>().iter() {
        println!("{entity} is at {}", position.x);
    }
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Box<dyn std::error::Error>> { main() }
}
