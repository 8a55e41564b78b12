//! The rules, one system each.

use shoal_ecs::{
    Error,
    prelude::*,
    random::{self, Random, RngExt},
};

use crate::{
    map,
    state::{
        Buttons, Collision, Effect, EffectKind, Flight, Health, Input, Monster, PLAYER_HEALTH,
        Player, Position, Score, Velocity,
    },
};

/// One press walks one cell.
const STRIDE: u8 = 4;
const RELOAD: u8 = 6;
const SHOT_SPEED: f32 = 0.6;
const THROW: Flight = Flight { height: 0.6, climb: 0.12 };
const GRAVITY: f32 = 0.018;
const REACH: f32 = 0.8;
const MONSTERS: usize = 10;
const MONSTER_HEALTH: i32 = 3;
const MONSTER_SPEED: f32 = 0.07;
const SIGHT: f32 = 5.0;
const BITE_REST: u8 = 30;
const EFFECT_FRAMES: u8 = 8;

pub fn add_to(schedule: &mut Schedule) {
    schedule.add(input).add(player_control.after(input)).add(wander);
    schedule.add(physics.after(player_control).after(wander));
    // Collisions are inserted by command, so only a later stage can see them.
    schedule.add_stage("consequences");
    schedule.add(damage.in_stage("consequences"));
    schedule.add(hit_effects.in_stage("consequences").after(damage));
    schedule.add(populate.in_stage("consequences").after(hit_effects));
    schedule.add(random::advance.in_stage("consequences").after(populate));
}

fn input(buttons: Res<Buttons>, mut input: ResMut<Input>) {
    let axis = |less, more| i8::from(buttons.has(more)) - i8::from(buttons.has(less));
    let walk = [axis(Buttons::LEFT, Buttons::RIGHT), axis(Buttons::UP, Buttons::DOWN)];
    (input.walk, input.stride) = match input.stride {
        _ if walk != [0, 0] => (walk, STRIDE),
        0 | 1 => (walk, 0),
        stride => (input.walk, stride - 1),
    };
    input.fire = buttons.has(Buttons::FIRE);
}

fn heading(direction: [i8; 2], speed: f32) -> Velocity {
    let (_, unit) = Position([0.0; 2]).towards(Position(direction.map(f32::from)));
    Velocity(unit.map(|part| part * speed))
}

fn player_control(
    mut player: Query<(&mut Player, &Position, &mut Velocity)>,
    input: Res<Input>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) -> Result<(), Error> {
    let (player, &at, velocity) = player.single_mut()?;
    *velocity = heading(input.walk, 1.0 / f32::from(STRIDE));
    if input.walk != [0, 0] {
        player.facing = input.walk;
    }
    player.reload = player.reload.saturating_sub(1);
    if input.fire && player.reload == 0 {
        player.reload = RELOAD;
        score.shots += 1;
        commands.spawn((at, heading(player.facing, SHOT_SPEED), THROW));
    }
    Ok(())
}

fn wander(
    mut monsters: Query<(Entity, &mut Monster, &Position, &mut Velocity)>,
    player: Query<&Position, With<Player>>,
    random: Res<Random>,
) -> Result<(), Error> {
    let &prey = player.single()?;
    monsters.for_each(|(entity, monster, at, velocity)| {
        monster.rest = monster.rest.saturating_sub(1);
        let mut dice = random.stream("wander", entity);
        let (distance, towards) = at.towards(prey);
        if distance < REACH {
            *velocity = Velocity::default();
        } else if distance < SIGHT {
            *velocity = Velocity(towards.map(|part| part * MONSTER_SPEED));
        } else if dice.random_ratio(1, 30) {
            *velocity = heading([(); 2].map(|()| dice.random_range(-1..=1)), MONSTER_SPEED);
        }
    });
    Ok(())
}

fn physics(
    mut walkers: Query<(Entity, &mut Position, &Velocity, Option<&Monster>), Without<Flight>>,
    mut shots: Query<(Entity, &mut Position, &Velocity, &mut Flight)>,
    player: Query<Entity, With<Player>>,
    mut commands: Commands,
) -> Result<(), Error> {
    walkers.for_each(|(_, at, velocity, _)| {
        // An axis at a time, to slide along walls.
        for axis in 0..2 {
            let mut next = *at;
            next.0[axis] += velocity.0[axis];
            if !map::is_wall(next) {
                *at = next;
            }
        }
    });
    let monsters_near = |spot: Position| {
        let near = walkers.iter().filter(move |(_, at, ..)| at.towards(spot).0 < REACH);
        near.filter_map(|(entity, .., monster)| Some((entity, monster?)))
    };
    shots.for_each(|(shot, at, velocity, flight)| {
        flight.climb -= GRAVITY;
        flight.height += flight.climb;
        let next = Position([at.0[0] + velocity.0[0], at.0[1] + velocity.0[1]]);
        if map::is_wall(next) || flight.height <= 0.0 {
            return commands.insert_one(shot, Collision::Scenery);
        }
        *at = next;
        if let Some((monster, _)) = monsters_near(next).next() {
            commands.insert_one(shot, Collision::Body(monster));
        }
    });
    let player = player.single()?;
    for (biter, monster) in monsters_near(*walkers.get(player)?.1) {
        if monster.rest == 0 {
            commands.insert_one(biter, Collision::Body(player));
        }
    }
    Ok(())
}

fn damage(
    mut attackers: Query<(&Collision, Option<&mut Monster>)>,
    mut victims: Query<&mut Health>,
) -> Result<(), Error> {
    for (collision, biter) in attackers.iter_mut() {
        if let Collision::Body(victim) = *collision {
            victims.get_mut(victim)?.0 -= 1;
        }
        if let Some(biter) = biter {
            biter.rest = BITE_REST;
        }
    }
    Ok(())
}

fn hit_effects(
    collided: Query<(Entity, &Collision, &Position, Has<Flight>)>,
    mut effects: Query<(Entity, &mut Effect)>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) {
    effects.for_each(|(entity, effect)| {
        effect.age += 1;
        if effect.age == EFFECT_FRAMES {
            commands.despawn(entity);
        }
    });
    for (entity, collision, &at, is_shot) in &collided {
        let (kind, tally) = match collision {
            Collision::Scenery => (EffectKind::Splash, &mut score.splashes),
            Collision::Body(_) => (EffectKind::Blood, &mut score.hits),
        };
        commands.spawn((at, Effect { kind, age: 0 }));
        if is_shot {
            *tally += 1;
            commands.despawn(entity);
        }
    }
}

/// Clears the dead away, revives the player, and brings new monsters in out of its sight.
fn populate(
    monsters: Query<(Entity, &Health), (With<Monster>, Without<Player>)>,
    mut player: Query<(&mut Health, &mut Position), With<Player>>,
    random: Res<Random>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) -> Result<(), Error> {
    for (monster, _) in monsters.iter().filter(|(_, health)| health.0 <= 0) {
        score.kills += 1;
        commands.despawn(monster);
    }
    let (health, player_at) = player.single_mut()?;
    if health.0 <= 0 {
        score.deaths += 1;
        (health.0, *player_at) = (PLAYER_HEALTH, map::START);
    }
    let mut dice = random.stream("populate", ());
    let at = map::centre_of(dice.random_range(0..map::WIDTH), dice.random_range(0..map::HEIGHT));
    if monsters.count() < MONSTERS && !map::is_wall(at) && at.towards(*player_at).0 > 2.0 * SIGHT {
        commands.spawn((Monster { rest: 0 }, at, Velocity::default(), Health(MONSTER_HEALTH)));
    }
    Ok(())
}
