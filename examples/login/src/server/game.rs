//! The rules of the field. Lengths are in metres.

use login::{Intent, Notice, Profile, Status};
use serde::{Deserialize, Serialize};
use shoal_ecs::{
    Time,
    prelude::*,
    random::{Random, RngExt, Stream},
    space::{Neighbour, Space, SpaceError},
};
use tracing::debug;

use super::{monsters::Monster, session::Client};
use crate::process::STEPS_PER_SECOND;

pub const PLAYER_HEALTH: u32 = 100;
const FIELD: f32 = 1000.0;
const PLAYER_SPEED: f32 = 6.0;
const PLAYER_SIGHT: f32 = 20.0;
const PLAYER_DAMAGE: u32 = 10;
const REACH: f32 = 3.0;
const STEPS_PER_BLOW: u64 = STEPS_PER_SECOND / 2;
const STEPS_PER_STATUS: u64 = STEPS_PER_SECOND / 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Position(pub [f32; 2]);

/// In metres a second.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Velocity([f32; 2]);

/// Zero is dead.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Health(pub u32);

/// What a client has asked for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Player {
    pub intent: Intent,
    pub looks: u32,
    pub wants_respawn: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Blow {
    attacker: Entity,
    victim: Entity,
    damage: u32,
}

/// Where the living stood when the step began.
pub struct Whereabouts {
    players: Space<f32, 2>,
    monsters: Space<f32, 2>,
}

impl Default for Whereabouts {
    fn default() -> Self {
        let space = || Space::bounded([FIELD; 2], PLAYER_SIGHT);
        Self { players: space(), monsters: space() }
    }
}

fn nearest(space: &Space<f32, 2>, at: &Position, radius: f32) -> Option<Neighbour<f32, 2>> {
    space.within(at.0, radius).min_by(Neighbour::by_distance)
}

pub fn anywhere(dice: &mut Stream) -> Position {
    Position([(); 2].map(|()| dice.random_range(0.0..FIELD)))
}

/// True once in `period` steps, at a different step for different entities, to spread their work.
pub fn is_due(entity: Entity, time: &Time, period: u64) -> bool {
    (time.step() + u64::from(entity.index())).is_multiple_of(period)
}

fn heading([x, y]: [f32; 2], speed: f32) -> Velocity {
    let scale = speed / (x * x + y * y).sqrt().max(f32::EPSILON);
    Velocity([x * scale, y * scale])
}

pub fn locate(
    players: Query<(Entity, &Position, &Health), (With<Player>, With<Client>)>,
    monsters: Query<(Entity, &Position), With<Monster>>,
    mut whereabouts: ResMut<Whereabouts>,
) -> Result<(), SpaceError> {
    let living = players.iter().filter(|(.., health)| health.0 > 0);
    whereabouts.players.rebuild(living.map(|(entity, at, _)| (entity, at.0, ())))?;
    whereabouts.monsters.rebuild(monsters.iter().map(|(entity, at)| (entity, at.0, ())))
}

/// A monster chases the nearest player in sight, and roams otherwise.
pub fn ai(
    mut monsters: Query<(Entity, &Monster, &Position, &mut Velocity)>,
    (whereabouts, random, time): (Res<Whereabouts>, Res<Random>, Res<Time>),
) {
    monsters.par_for_each(|(entity, monster, at, velocity)| {
        let speed = f32::from(monster.speed);
        if let Some(prey) = nearest(&whereabouts.players, at, monster.sight.into()) {
            let to_arrive = prey.distance_squared.sqrt() / time.delta_secs();
            *velocity = heading(prey.offset, speed.min(to_arrive));
        } else if is_due(entity, &time, STEPS_PER_SECOND) {
            let mut dice = random.stream("roam", entity);
            *velocity = heading([(); 2].map(|()| dice.random_range(-1.0..1.0)), speed / 2.0);
        }
    });
}

pub fn movement(
    mut players: Query<(&Player, &Health, &mut Position), Without<Velocity>>,
    mut monsters: Query<(&Velocity, &mut Position)>,
    time: Res<Time>,
) {
    let seconds = time.delta_secs();
    let advance = move |at: &mut Position, velocity: &Velocity| {
        at.0 = [0, 1].map(|axis| (at.0[axis] + velocity.0[axis] * seconds).clamp(0.0, FIELD));
    };
    players.for_each(|(player, health, at)| {
        let speed = if health.0 > 0 { PLAYER_SPEED } else { 0.0 };
        advance(at, &heading(player.intent.walk.map(f32::from), speed));
    });
    monsters.for_each(|(velocity, at)| advance(at, velocity));
}

pub fn combat(
    players: Query<(Entity, &Player, &Health, &Position)>,
    monsters: Query<(Entity, &Monster, &Position)>,
    (whereabouts, time): (Res<Whereabouts>, Res<Time>),
    mut blows: EventWriter<Blow>,
) {
    let mut strike = |attacker, at, foes, damage| {
        if is_due(attacker, &time, STEPS_PER_BLOW)
            && let Some(Neighbour { entity: victim, .. }) = nearest(foes, at, REACH)
        {
            debug!(%attacker, %victim, damage, "blow");
            blows.send(Blow { attacker, victim, damage });
        }
    };
    for (entity, player, health, at) in &players {
        if player.intent.attack && health.0 > 0 {
            strike(entity, at, &whereabouts.monsters, PLAYER_DAMAGE);
        }
    }
    for (entity, monster, at) in &monsters {
        strike(entity, at, &whereabouts.players, monster.damage);
    }
}

pub fn health(
    mut blows: EventReader<Blow>,
    mut bodies: Query<(&mut Health, Has<Monster>)>,
    mut players: Query<(&mut Profile, &mut Client)>,
    mut commands: Commands,
) {
    for &Blow { attacker, victim, damage } in blows.read() {
        let Ok((Health(health @ 1..), is_monster)) = bodies.get_mut(victim) else { continue };
        *health = health.saturating_sub(damage);
        if *health > 0 {
            continue;
        }
        debug!(%attacker, %victim, "death");
        if is_monster {
            commands.despawn(victim);
        }
        if let Ok((profile, client)) = players.get_mut(attacker) {
            profile.kills = profile.kills.saturating_add(1);
            client.send(&Notice::Killed);
        }
        if let Ok((profile, client)) = players.get_mut(victim) {
            profile.deaths = profile.deaths.saturating_add(1);
            client.send(&Notice::Died);
        }
    }
}

pub fn respawn(
    mut players: Query<(Entity, &mut Player, &mut Health, &mut Position, &mut Client)>,
    random: Res<Random>,
) {
    players.for_each(|(entity, player, health, at, client)| {
        if std::mem::take(&mut player.wants_respawn) && health.0 == 0 {
            (health.0, *at) = (PLAYER_HEALTH, anywhere(&mut random.stream("respawn", entity)));
            client.send(&Notice::Respawned);
        }
    });
}

/// Tells each player its status twice a second, and whenever it looks.
pub fn report(
    mut players: Query<(Entity, &mut Player, &Health, &Position, &mut Client)>,
    (whereabouts, time): (Res<Whereabouts>, Res<Time>),
) {
    players.par_for_each(|(entity, player, health, at, client)| {
        let routine = u32::from(is_due(entity, &time, STEPS_PER_STATUS));
        let owed = std::mem::take(&mut player.looks).max(routine);
        if owed > 0 {
            let foe = nearest(&whereabouts.monsters, at, PLAYER_SIGHT).map(|foe| foe.position);
            let status = Notice::Status(Status { position: at.0, health: health.0, foe });
            (0..owed).for_each(|_| client.send(&status));
        }
    });
}
