//! The systems, which apply the rules to the world, and their schedule.

use bytemuck::{Pod, Zeroable};
use shoal_ecs::{
    Row,
    prelude::*,
    tally::{Sum, Tally},
};

use super::rules::{
    agent::{self, Adult, Age, Energy, Genes, Position, Scout, Sick, Velocity},
    dice::{Clock, Purpose},
    habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes, WorstCell},
};

/// Agents move less than a cell in a step, so rows stay nearly sorted for this many.
pub const SORT_EVERY: u64 = 64;
/// The side of the squares of cells that rows are sorted by. Within one, they soon mix anyway.
const TILE: u32 = 16;

/// Totals at the start of the latest step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Census {
    pub agents: u64,
    pub energy: f64,
}

/// One step. Systems that touch the same data run in the order written here, and the rest overlap.
pub fn schedule() -> Schedule {
    let mut schedule = Schedule::named("swarm");
    schedule
        .add(sort_by_place)
        .add(count_crowd)
        .add(count_sick)
        .add(take_census)
        .add(grow_food.after(count_crowd))
        .add(survey_slopes.after(count_crowd));
    // Each chunk goes through all of these while it is in the cache. Commands wait for the end of the
    // step, so all see the same agents. Deaths come last, so that no command meets a dead entity.
    schedule.add_fused((
        feed.after(grow_food),
        steer_settlers.after(survey_slopes),
        steer_scouts,
        travel,
        grow_older,
        come_of_age,
        catch_sickness.after(count_sick),
        shed_sickness,
        breed.after(take_census),
        die,
    ));
    schedule.add(advance_clock.after(die));
    schedule
}

/// Neighbouring rows then look up neighbouring cells, which stay in the cache.
fn sort_by_place(world: &mut World) -> Result<(), shoal_ecs::Error> {
    if world.resource::<Clock>()?.step.is_multiple_of(SORT_EVERY) {
        let across = world.resource::<Habitat>()?.side / TILE + 1;
        world
            .par_sort_by_key::<&Position, _>(|at| at.y as u32 / TILE * across + at.x as u32 / TILE);
    }
    Ok(())
}

/// Any agent may be in any cell, so the counts go through a tally.
#[inline(always)]
fn count_by_cell(
    mut agents: Query<&Position, impl shoal_ecs::QueryFilter>,
    habitat: Habitat,
    tally: &mut Tally<Sum<u32>>,
    counts: &mut [u32],
) {
    tally.reset(habitat.cells());
    agents.par_for_each_with(&mut *tally, move |tally, &position| {
        tally.add(habitat.cell_of(position), 1);
    });
    counts.iter_mut().zip(tally.bins()).for_each(|(count, sum)| *count = sum.0);
}

fn count_crowd(
    agents: Query<&Position>,
    habitat: Res<Habitat>,
    mut tally: Scratch<Tally<Sum<u32>>>,
    mut crowd: ResMut<Crowd>,
) {
    count_by_cell(agents, *habitat, &mut tally, &mut crowd.0);
}

fn count_sick(
    sick: Query<&Position, With<Sick>>,
    habitat: Res<Habitat>,
    mut tally: Scratch<Tally<Sum<u32>>>,
    (mut contagion, mut worst): (ResMut<Contagion>, ResMut<WorstCell>),
) {
    count_by_cell(sick, *habitat, &mut tally, &mut contagion.0);
    *worst = contagion.worst();
}

/// `par_fold` groups its items the same way on any pool, so even the float sum repeats exactly.
fn take_census(mut agents: Query<&Energy>, mut census: ResMut<Census>) {
    census.agents = agents.count() as u64;
    census.energy = agents.par_fold(|| 0.0, |sum, energy| sum + f64::from(energy.0), |a, b| a + b);
}

fn grow_food(mut pasture: ResMut<Pasture>, fertility: Res<Fertility>, crowd: Res<Crowd>) {
    pasture.grow(&fertility, &crowd);
}

fn survey_slopes(
    mut slopes: ResMut<Slopes>,
    habitat: Res<Habitat>,
    fertility: Res<Fertility>,
    crowd: Res<Crowd>,
) {
    slopes.survey(*habitat, &fertility, &crowd);
}

/// The attribute lets the loop work out once, and not for each row, what depends on resources alone.
#[inline(always)]
fn feed(
    Row((energy, &position), _): Row<(&mut Energy, &Position)>,
    habitat: Res<Habitat>,
    pasture: Res<Pasture>,
) {
    agent::feed(energy, habitat.look_up(&pasture.rations, position));
}

type Steering<'a> = (&'a mut Velocity, &'a Position, &'a Genes);

#[inline(always)]
fn steer_settlers(
    Row((velocity, &position, &genes), _): Row<Steering, Without<Scout>>,
    habitat: Res<Habitat>,
    slopes: Res<Slopes>,
    clock: Res<Clock>,
) {
    let slope = habitat.look_up(&slopes.0, position);
    agent::steer(velocity, slope, genes, clock.dice(Purpose::Wandering));
}

#[inline(always)]
fn steer_scouts(
    Row((velocity, &position, &genes), _): Row<Steering, With<Scout>>,
    habitat: Res<Habitat>,
    slopes: Res<Slopes>,
    clock: Res<Clock>,
) {
    let slope = agent::sidelong(habitat.look_up(&slopes.0, position));
    agent::steer(velocity, slope, genes, clock.dice(Purpose::Wandering));
}

#[inline(always)]
fn travel(Row((position, &velocity), _): Row<(&mut Position, &Velocity)>, habitat: Res<Habitat>) {
    agent::travel(position, velocity, *habitat);
}

fn grow_older(Row(age, _): Row<&mut Age>) {
    age.0 += 1;
}

/// Each piece of the chain records into a buffer of its own, and the buffers join in row order.
fn come_of_age(
    Row((entity, &age), _): Row<(Entity, &Age), Without<Adult>>,
    mut commands: Commands,
) {
    if agent::is_grown(age) {
        commands.insert_one(entity, Adult);
    }
}

#[inline(always)]
fn catch_sickness(
    Row((entity, &position, &genes), _): Row<(Entity, &Position, &Genes), Without<Sick>>,
    habitat: Res<Habitat>,
    contagion: Res<Contagion>,
    worst: Res<WorstCell>,
    clock: Res<Clock>,
    mut commands: Commands,
) {
    let dice = clock.dice(Purpose::Infection);
    let sick_neighbours = || contagion.0[habitat.cell_of(position)];
    if let Some(sick) = agent::infection_by(sick_neighbours, *worst, genes, dice) {
        commands.insert_one(entity, sick);
    }
}

fn shed_sickness(
    Row((entity, sick, energy), _): Row<(Entity, &mut Sick, &mut Energy)>,
    mut commands: Commands,
) {
    if agent::endure(sick, energy) {
        commands.remove_one::<Sick>(entity);
    }
}

type Fertile = (With<Adult>, Without<Sick>);

#[inline(always)]
fn breed(
    Row((position, energy, &genes), _): Row<(&Position, &mut Energy, &Genes), Fertile>,
    habitat: Res<Habitat>,
    census: Res<Census>,
    clock: Res<Clock>,
    mut commands: Commands,
) {
    let (chance, dice) =
        (agent::birth_chance(census.agents, *habitat), clock.dice(Purpose::Breeding));
    if let Some(child @ (.., genes)) = agent::breed(position, energy, genes, chance, dice) {
        if genes.is_scout() {
            commands.spawn(child.and((Scout,)));
        } else {
            commands.spawn(child);
        }
    }
}

fn die(
    Row((entity, &energy, &age, &genes), _): Row<(Entity, &Energy, &Age, &Genes)>,
    mut commands: Commands,
) {
    if agent::is_spent(energy, age, genes) {
        commands.despawn(entity);
    }
}

fn advance_clock(mut clock: ResMut<Clock>) {
    clock.step += 1;
}
