//! A skirmish: 8,000 ships and 2,000 escorts that patrol, shoot, burn, die and come back.

use std::{
    hash::{Hash, Hasher},
    time::Duration,
};

use shoal_ecs::{ComponentConfig, Error, Inbox, Runner, Time, WorldOptions, prelude::*};

pub const STEP_RATE: u32 = 60;
const SHIPS: u32 = 8000;
/// Every so many ships have an escort.
const ESCORTED: u32 = 4;
const FIELD: f32 = 1024.0;
const SECTORS: usize = 32;
const TOP_SPEED: f32 = 40.0;
const FULL_HEALTH: f32 = 100.0;

#[derive(Clone, Hash)]
struct Serial(u32);
#[derive(Clone)]
struct Position([f32; 2]);
#[derive(Clone)]
struct Velocity([f32; 2]);
#[derive(Clone)]
struct Waypoint([f32; 2]);
#[derive(Clone)]
struct Health(f32);
#[derive(Clone)]
struct Energy(f32);
/// Seconds until the gun is ready.
#[derive(Clone)]
struct Reload(f32);
/// Absorbs half of each hit while it is switched on.
#[derive(Clone, Hash)]
struct Shield;
/// Seconds left; sparse.
#[derive(Clone)]
struct Burning(f32);
/// Lasts one step.
#[derive(Clone, Hash)]
struct Struck;
/// The animation's progress, from 0 to 1.
#[derive(Clone)]
struct Phase(f32);
#[derive(Clone, Hash)]
struct Escort;

#[derive(Clone)]
struct Shot([f32; 2]);
#[derive(Clone, Hash)]
struct Hit(Entity);
#[derive(Clone, Hash)]
struct Sunk(u32);

/// The last ship seen in each sector.
#[derive(Clone, Hash)]
struct Radar(Vec<Option<Entity>>);

#[derive(Clone, Debug, Default, Hash)]
pub struct Score {
    struck: usize,
    sunk: usize,
    escorts_lost: usize,
    in_view: usize,
}

/// Floats have no `Hash`, and the laboratory builds this file without `bytemuck` or serde.
macro_rules! hash_by_bits {
    ($($name:ident($field:pat => $floats:expr))*) => {$(
        impl Hash for $name {
            fn hash<H: Hasher>(&self, hasher: &mut H) {
                let Self($field) = *self;
                $floats.map(f32::to_bits).hash(hasher);
            }
        }
    )*};
}
hash_by_bits! {
    Position(xy => xy) Velocity(xy => xy) Waypoint(xy => xy) Shot(xy => xy)
    Health(x => [x]) Energy(x => [x]) Reload(x => [x]) Burning(x => [x]) Phase(x => [x])
}

/// Lets the world be hashed and rolled back.
fn register(world: &mut World) {
    macro_rules! register {
        ($($name:ident)*) => {$( world.register::<$name>(stringify!($name)).clone().hash(); )*};
    }
    register!(Serial Position Velocity Waypoint Health Energy Reload Shield Burning Struck Phase);
    register!(Escort Shot Hit Sunk Radar Score);
}

/// A runner that stops by itself after `steps` steps.
pub fn runner(steps: u64) -> Result<Runner, Error> {
    skirmish(SHIPS, steps, WorldOptions::new())
}

/// [`runner`] at any size.
pub fn skirmish(ships: u32, steps: u64, options: WorldOptions) -> Result<Runner, Error> {
    let mut world = World::with_options(options);
    register(&mut world);
    world.configure(ComponentConfig::<Shield>::new().switchable())?;
    world.configure(ComponentConfig::<Burning>::new().sparse())?;
    world.configure(ComponentConfig::<Struck>::new().sparse().one_frame())?;
    world.insert_resource(Radar(vec![None; SECTORS * SECTORS]));
    world.insert_resource(Score::default());
    let mut commands = CommandBuffer::new();
    (0..ships).for_each(|serial| launch(&mut commands, serial));
    commands.apply(&mut world);

    let mut runner = Runner::new(world, Duration::from_secs(1) / STEP_RATE);
    let update = runner.update();
    update.add(pick_waypoints).add(steer).add(limit_speed).add(fly).add(animate).add(follow);
    update.add(scan).add(recharge).add(fire).add(aim).add(take_hits).add(burn).add(repair);
    update.add_stage("late");
    update.add(switch_shields.in_stage("late")).add(count_struck.in_stage("late"));
    update.add(sink.in_stage("late")).add(relaunch.in_stage("late"));
    update.add(count_lost_escorts.in_stage("late")).add(cull.in_stage("late"));
    update.add(move |time: Res<Time>, inbox: Res<Inbox>| {
        if time.step() + 1 >= steps {
            inbox.stop();
        }
    });
    Ok(runner)
}

/// A repeatable point of the field.
fn scatter(seed: u32) -> [f32; 2] {
    [0x9E37_79B9u32, 0x85EB_CA6B].map(|odd| (seed.wrapping_mul(odd) >> 16) as f32 / 65536.0 * FIELD)
}

fn sector(point: [f32; 2]) -> usize {
    let [x, y] = point.map(|v| ((v / FIELD * SECTORS as f32) as usize).min(SECTORS - 1));
    y * SECTORS + x
}

fn launch(commands: &mut CommandBuffer, serial: u32) {
    let (start, goal) = (scatter(serial), scatter(!serial));
    let body = (Serial(serial), Position(start), Velocity([0.0; 2]), Waypoint(goal), Phase(0.0));
    let arms = (Health(FULL_HEALTH), Energy(1.0), Reload(goal[0] / FIELD * 2.0), Shield);
    let ship = commands.spawn(body.and(arms));
    if serial.is_multiple_of(ESCORTED) {
        let escort = commands.spawn((Escort, Position(start), Phase(0.0)));
        commands.link::<ChildOf>(escort, ship);
    }
}

fn pick_waypoints(mut ships: Query<(&Serial, &Position, &mut Waypoint)>, time: Res<Time>) {
    ships.for_each(|(serial, Position([x, y]), Waypoint(goal))| {
        if (goal[0] - x).abs() + (goal[1] - y).abs() < TOP_SPEED {
            *goal = scatter(serial.0.wrapping_add(time.step() as u32));
        }
    });
}

fn steer(mut ships: Query<(&Position, &Waypoint, &mut Velocity)>, time: Res<Time>) {
    let dt = time.delta_secs();
    ships.for_each(move |(at, goal, velocity)| {
        (0..2).for_each(|axis| velocity.0[axis] += (goal.0[axis] - at.0[axis]) * dt);
    });
}

fn limit_speed(mut ships: Query<&mut Velocity>) {
    ships.for_each(|Velocity([x, y])| {
        let scale = TOP_SPEED / (*x * *x + *y * *y).sqrt().max(TOP_SPEED);
        (*x, *y) = (*x * scale, *y * scale);
    });
}

fn fly(mut ships: Query<(&mut Position, &Velocity)>, time: Res<Time>) {
    let dt = time.delta_secs();
    ships.for_each(move |(at, velocity)| {
        (0..2).for_each(|axis| at.0[axis] += velocity.0[axis] * dt);
    });
}

fn animate(mut sprites: Query<&mut Phase>, time: Res<Time>) {
    let dt = time.delta_secs();
    sprites.for_each(move |phase| phase.0 = (phase.0 + dt).fract());
}

fn follow(
    mut escorts: Query<(Entity, &mut Position, &Phase), With<Escort>>,
    ships: Query<&Position, Without<Escort>>,
    tree: Relations<ChildOf>,
) {
    escorts.for_each(|(escort, at, phase)| {
        if let Some(Ok(Position([x, y]))) = tree.target(escort).map(|ship| ships.get(ship)) {
            at.0 = [x + phase.0, y - phase.0];
        }
    });
}

fn scan(mut ships: Query<(Entity, &Position), With<Health>>, mut radar: ResMut<Radar>) {
    radar.0.fill(None);
    ships.for_each(|(ship, at)| radar.0[sector(at.0)] = Some(ship));
}

fn recharge(mut ships: Query<(&mut Energy, &mut Reload)>, time: Res<Time>) {
    let dt = time.delta_secs();
    ships.for_each(move |(energy, reload)| {
        energy.0 = (energy.0 + 0.1 * dt).min(1.0);
        reload.0 -= dt;
    });
}

fn fire(mut ships: Query<(&mut Reload, &Waypoint)>, mut shots: EventWriter<Shot>) {
    ships.for_each(|(reload, goal)| {
        if reload.0 <= 0.0 {
            reload.0 = 2.0;
            shots.send(Shot(goal.0));
        }
    });
}

fn aim(mut shots: EventReader<Shot>, radar: Res<Radar>, mut hits: EventWriter<Hit>) {
    hits.send_batch(shots.read().filter_map(|shot| radar.0[sector(shot.0)]).map(Hit));
}

fn take_hits(
    mut hits: EventReader<Hit>,
    mut ships: Query<(&mut Health, &mut Energy, Switch<Shield>)>,
    mut commands: Commands,
) -> Result<(), Error> {
    for &Hit(ship) in hits.read() {
        let (health, energy, shield) = ships.get_mut(ship)?;
        energy.0 = (energy.0 - 0.3).max(0.0);
        health.0 -= if shield.is_enabled() { 5.0 } else { 10.0 };
        commands.insert_one(ship, Struck);
        if !shield.is_enabled() {
            commands.insert_one(ship, Burning(1.0));
        }
    }
    Ok(())
}

fn burn(
    mut ships: Query<(Entity, &mut Burning, &mut Health)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    let dt = time.delta_secs();
    ships.for_each(|(ship, fire, health)| {
        fire.0 -= dt;
        health.0 -= 5.0 * dt;
        if fire.0 <= 0.0 {
            commands.remove_one::<Burning>(ship);
        }
    });
}

fn repair(mut ships: Query<Mut<Health>, Enabled<Shield>>, time: Res<Time>) {
    let dt = time.delta_secs();
    ships.for_each(move |mut health| {
        if health.0 < FULL_HEALTH {
            health.0 += dt;
        }
    });
}

fn switch_shields(mut ships: Query<(&Energy, Switch<Shield>)>) {
    ships.for_each(|(energy, mut shield)| shield.set_enabled(energy.0 > 0.25));
}

fn count_struck(struck: Query<&Struck>, mut score: ResMut<Score>) {
    score.struck += struck.count();
}

fn sink(
    mut ships: Query<(Entity, &Serial, &Health), Changed<Health>>,
    mut sunk: EventWriter<Sunk>,
    mut commands: Commands,
) {
    ships.for_each(|(ship, serial, health)| {
        if health.0 <= 0.0 {
            commands.despawn(ship);
            sunk.send(Sunk(serial.0));
        }
    });
}

fn relaunch(mut sunk: EventReader<Sunk>, mut score: ResMut<Score>, mut commands: Commands) {
    score.sunk += sunk.len();
    sunk.read().for_each(|ship| launch(&mut commands, ship.0));
}

fn count_lost_escorts(mut lost: Removed<Escort>, mut score: ResMut<Score>) {
    score.escorts_lost += lost.read().count();
}

fn cull(mut sprites: Query<&Position>, mut score: ResMut<Score>) {
    let mut in_view = 0;
    sprites.for_each(|at| in_view += usize::from(at.0.iter().all(|&v| v < FIELD / 4.0)));
    score.in_view = in_view;
}
