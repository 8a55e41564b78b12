//! A small siege on a `Runner`: events, hooks, relations, change filters and the inbox.

use std::{thread, time::Duration};

use shoal_ecs::{ComponentConfig, Error, Inbox, Pacing, Runner, Time, WorldOptions, prelude::*};

#[derive(Clone, Hash)]
struct Name(&'static str);
#[derive(Clone, Hash)]
struct Health(i32);
/// Comes and goes often, so it is sparse.
#[derive(Clone)]
struct Burning;
/// An input: the engine removes it at the end of the step.
#[derive(Clone)]
struct Doused;

#[derive(Clone, Hash)]
struct Hit {
    target: Entity,
    damage: i32,
}

fn build_castle(mut commands: Commands) {
    for (tower, flag, health) in [("east tower", "east flag", 8), ("keep", "royal flag", 14)] {
        let tower = commands.spawn((Name(tower), Health(health)));
        let flag = commands.spawn((Name(flag),));
        commands.link::<ChildOf>(flag, tower);
    }
}

fn bombard(towers: Query<(Entity, &Health)>, mut hits: EventWriter<Hit>) {
    if let Some((target, _)) = towers.iter().min_by_key(|(_, health)| health.0) {
        hits.send(Hit { target, damage: 3 });
    }
}

fn take_hits(
    mut hits: EventReader<Hit>,
    mut towers: Query<&mut Health>,
    mut commands: Commands,
) -> Result<(), Error> {
    for hit in hits.read() {
        towers.get_mut(hit.target)?.0 -= hit.damage;
        commands.insert_one(hit.target, Burning);
    }
    Ok(())
}

/// With `Mut`, a tower that was doused does not count as changed.
fn burn(
    mut towers: Query<(Entity, Mut<Health>, Has<Doused>), With<Burning>>,
    mut commands: Commands,
) {
    towers.for_each(|(tower, mut health, doused)| match doused {
        true => commands.remove_one::<Burning>(tower),
        false => health.0 -= 1,
    });
}

fn report(hurt: Query<(&Name, &Health), Changed<Health>>, time: Res<Time>) {
    for (name, health) in &hurt {
        println!("step {:2}: the {} has {} health", time.step(), name.0, health.0);
    }
}

/// A tower's flag is its child, and goes with it.
fn collapse(hurt: Query<(Entity, &Health), Changed<Health>>, mut commands: Commands) {
    for (tower, _) in hurt.iter().filter(|(_, health)| health.0 <= 0) {
        commands.despawn(tower);
    }
}

fn surrender(mut fallen: Removed<Health>, standing: Query<&Health>, inbox: Res<Inbox>) {
    if fallen.read().count() > 0 && standing.is_empty() {
        inbox.stop();
    }
}

/// Throws water on all that burns.
pub fn douse(world: &mut World) {
    world.insert_where::<With<Burning>>((Doused,));
}

/// Stands in for a player or a network connection. It ends when the runner does.
fn fire_brigade(inbox: Inbox) {
    while inbox.post(douse).is_ok() {
        thread::sleep(Duration::from_millis(50));
    }
}

/// The world and its schedules, before the first step.
pub fn siege(options: WorldOptions) -> Result<Runner, Error> {
    let mut world = World::with_options(options);
    // Only snapshots and hashes need these lines.
    world.register::<Name>("Name").clone().hash();
    world.register::<Health>("Health").clone().hash();
    world.register::<Burning>("Burning").clone();
    world.register::<Doused>("Doused").clone();
    world.register::<Hit>("Hit").clone().hash();
    world.configure(ComponentConfig::<Burning>::new().sparse())?;
    world.configure(ComponentConfig::<Doused>::new().sparse().one_frame())?;
    let farewell = |_, name: &Name, _: &mut CommandBuffer| println!("the {} falls", name.0);
    world.configure(ComponentConfig::new().on_remove(farewell))?;

    let mut runner = Runner::new(world, Duration::from_secs(1) / 60);
    runner.startup().add(build_castle);
    runner
        .update()
        .add(bombard.run_if(|time: Res<Time>| time.step() % 5 == 4))
        .add(take_hits)
        .add(burn)
        .add(report)
        .add(collapse)
        .add(surrender);
    runner.shutdown().add(|time: Res<Time>| println!("the siege took {:.2?}", time.elapsed()));
    Ok(runner)
}

fn main() -> Result<(), Error> {
    let mut runner = siege(WorldOptions::new())?;
    let inbox = runner.inbox();
    thread::spawn(move || fire_brigade(inbox));
    runner.run(Pacing::RealTime)?;

    for stats in runner.update().stats() {
        println!("{:10} {:3} runs, {} commands", stats.name, stats.runs, stats.commands_applied);
    }
    Ok(())
}
