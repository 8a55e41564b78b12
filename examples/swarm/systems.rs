//! The systems, which apply the rules to the world, and their schedule.

use bytemuck::{Pod, Zeroable};
use shoal_ecs::prelude::*;

use super::rules::{
    agent::{self, Adult, Age, Energy, Genes, Position, Scout, Sick, Velocity},
    dice::{Clock, Purpose},
    habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes},
};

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
    schedule.add_stage("sense").add_stage("act").add_stage("live");
    schedule
        .add(count_crowd.in_stage("sense"))
        .add(count_sick.in_stage("sense"))
        .add(take_census.in_stage("sense"))
        .add(grow_food.in_stage("sense").after(count_crowd))
        .add(survey_slopes.in_stage("sense").after(count_crowd));
    schedule
        .add(feed.in_stage("act"))
        .add(steer_settlers.in_stage("act"))
        .add(steer_scouts.in_stage("act"))
        .add(travel.in_stage("act").after(feed).after(steer_settlers).after(steer_scouts))
        .add(grow_older.in_stage("act"));
    // Commands wait for the end of the stage, so these all see the same agents. Deaths come last,
    // so that no command meets a dead entity.
    schedule
        .add(come_of_age.in_stage("live"))
        .add(catch_sickness.in_stage("live"))
        .add(shed_sickness.in_stage("live"))
        .add(breed.in_stage("live"))
        .add(die.in_stage("live").after(shed_sickness).after(breed))
        .add(advance_clock.in_stage("live").after(catch_sickness).after(breed));
    schedule
}

/// Any agent may write to any cell, so this loop is serial. Other systems run beside it.
fn count_crowd(mut agents: Query<&Position>, habitat: Res<Habitat>, mut crowd: ResMut<Crowd>) {
    let (habitat, counts) = (*habitat, crowd.0.as_mut_slice());
    counts.fill(0);
    agents.for_each(move |&position| counts[habitat.cell_of(position)] += 1);
}

fn count_sick(
    mut sick: Query<&Position, With<Sick>>,
    habitat: Res<Habitat>,
    mut contagion: ResMut<Contagion>,
) {
    let (habitat, counts) = (*habitat, contagion.0.as_mut_slice());
    counts.fill(0);
    sick.for_each(move |&position| counts[habitat.cell_of(position)] += 1);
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

/// Copying resources into a `move` closure lets the loop keep them in registers.
fn feed(mut agents: Query<(&mut Energy, &Position)>, habitat: Res<Habitat>, pasture: Res<Pasture>) {
    let (habitat, rations) = (*habitat, pasture.rations.as_slice());
    agents.par_for_each(move |(energy, &position)| {
        agent::feed(energy, rations[habitat.cell_of(position)]);
    });
}

fn steer_settlers(
    mut settlers: Query<(&mut Velocity, &Position, &Genes), Without<Scout>>,
    habitat: Res<Habitat>,
    slopes: Res<Slopes>,
    clock: Res<Clock>,
) {
    let (habitat, slopes, dice) = (*habitat, slopes.0.as_slice(), clock.dice(Purpose::Wandering));
    settlers.par_for_each(move |(velocity, &position, &genes)| {
        agent::steer(velocity, slopes[habitat.cell_of(position)], genes, dice);
    });
}

/// This writes `Velocity` too, but its filter proves it disjoint from `steer_settlers`.
fn steer_scouts(
    mut scouts: Query<(&mut Velocity, &Position, &Genes), With<Scout>>,
    habitat: Res<Habitat>,
    slopes: Res<Slopes>,
    clock: Res<Clock>,
) {
    let (habitat, slopes, dice) = (*habitat, slopes.0.as_slice(), clock.dice(Purpose::Wandering));
    scouts.par_for_each(move |(velocity, &position, &genes)| {
        agent::steer(velocity, agent::sidelong(slopes[habitat.cell_of(position)]), genes, dice);
    });
}

fn travel(mut agents: Query<(&mut Position, &Velocity)>, habitat: Res<Habitat>) {
    let habitat = *habitat;
    agents.par_for_each(move |(position, &velocity)| agent::travel(position, velocity, habitat));
}

fn grow_older(mut ages: Query<&mut Age>) {
    ages.par_for_each(|age| age.0 += 1);
}

/// Each piece of the loop records into a buffer of its own, and the buffers join in row order.
fn come_of_age(mut young: Query<(Entity, &Age), Without<Adult>>, mut commands: Commands) {
    young.par_for_each_with(&mut commands, |commands, (entity, &age)| {
        if agent::is_grown(age) {
            commands.insert_one(entity, Adult);
        }
    });
}

fn catch_sickness(
    mut healthy: Query<(Entity, &Position, &Genes), Without<Sick>>,
    habitat: Res<Habitat>,
    contagion: Res<Contagion>,
    clock: Res<Clock>,
    mut commands: Commands,
) {
    let (habitat, counts, dice) =
        (*habitat, contagion.0.as_slice(), clock.dice(Purpose::Infection));
    healthy.par_for_each_with(&mut commands, move |commands, (entity, &position, &genes)| {
        if let Some(sick) = agent::infection(counts[habitat.cell_of(position)], genes, dice) {
            commands.insert_one(entity, sick);
        }
    });
}

fn shed_sickness(mut patients: Query<(Entity, &mut Sick, &mut Energy)>, mut commands: Commands) {
    patients.par_for_each_with(&mut commands, |commands, (entity, sick, energy)| {
        if agent::endure(sick, energy) {
            commands.remove_one::<Sick>(entity);
        }
    });
}

fn breed(
    mut parents: Query<(&Position, &mut Energy, &Genes), (With<Adult>, Without<Sick>)>,
    habitat: Res<Habitat>,
    census: Res<Census>,
    clock: Res<Clock>,
    mut commands: Commands,
) {
    let chance = agent::birth_chance(census.agents, *habitat);
    let dice = clock.dice(Purpose::Breeding);
    // A closure this long would otherwise be called, not inlined into the loop.
    parents.par_for_each_with(
        &mut commands,
        #[inline(always)]
        move |commands, (position, energy, &genes)| {
            if let Some(child @ (.., genes)) = agent::breed(position, energy, genes, chance, dice) {
                if genes.is_scout() {
                    commands.spawn(child.and((Scout,)));
                } else {
                    commands.spawn(child);
                }
            }
        },
    );
}

fn die(mut agents: Query<(Entity, &Energy, &Age, &Genes)>, mut commands: Commands) {
    agents.par_for_each_with(&mut commands, |commands, (entity, &energy, &age, &genes)| {
        if agent::is_spent(energy, age, genes) {
            commands.despawn(entity);
        }
    });
}

fn advance_clock(mut clock: ResMut<Clock>) {
    clock.step += 1;
}
