//! The `swarm` example's systems, loop for loop, on bevy's parallel executor.

use bevy_ecs::{
    component::{Mutable, StorageType},
    prelude::*,
};
use workloads::{Contender, Trial, frame::*};

use crate::rules::{
    agent::{self, Adult, Age, Energy, Genes, Position, Scout, Sick, Velocity},
    dice::{Clock, Purpose},
    habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes},
};

macro_rules! in_tables {
    ($($name:ty),*) => {$(
        impl Component for $name {
            const STORAGE_TYPE: StorageType = StorageType::Table;
            type Mutability = Mutable;
        }
    )*};
}
in_tables!(Position, Velocity, Energy, Age, Genes, Scout, Adult, Sick);

#[derive(Resource)]
struct Shared<T: Send + Sync + 'static>(T);
type Reads<'w, T> = Res<'w, Shared<T>>;
type Writes<'w, T> = ResMut<'w, Shared<T>>;

#[derive(Resource, Default)]
struct Census {
    agents: u64,
    energy: f64,
}

pub fn contender() -> Box<dyn Contender> {
    let (mut world, mut schedule) = (build_world(), Schedule::default());
    let sense = ((count_crowd, (grow_food, survey_slopes)).chain(), count_sick, take_census);
    let act = (((feed, steer_settlers, steer_scouts), travel).chain(), grow_older);
    let live = ((come_of_age, catch_sickness, shed_sickness, breed), die, advance_clock);
    schedule.add_systems((sense, act, live.chain_ignore_deferred()).chain());
    (0..WARM_UP).for_each(|_| schedule.run(&mut world));
    Trial::new((world, schedule), |(world, _)| observe(world))
        .way("parallel", |(world, schedule)| schedule.run(world))
        .boxed()
}

fn build_world() -> World {
    let (habitat, clock) = (Habitat::for_population(AGENTS), Clock { seed: SEED, step: 0 });
    let mut world = World::new();
    world.insert_resource(Shared(habitat));
    world.insert_resource(Shared(clock));
    world.insert_resource(Census::default());
    world.insert_resource(Shared(Crowd(vec![0; habitat.cells()])));
    world.insert_resource(Shared(Contagion(vec![0; habitat.cells()])));
    world.insert_resource(Shared(Fertility::new(habitat, clock.dice(Purpose::Terrain))));
    world.insert_resource(Shared(Pasture::bare(habitat)));
    world.insert_resource(Shared(Slopes::level(habitat)));
    for index in 0..AGENTS {
        let body @ (.., age, genes) = agent::founder(index, habitat, clock.dice(Purpose::Founding));
        match (genes.is_scout(), agent::is_grown(age)) {
            (false, false) => world.spawn(body),
            (false, true) => world.spawn((body, Adult)),
            (true, false) => world.spawn((body, Scout)),
            (true, true) => world.spawn((body, Scout, Adult)),
        };
    }
    world
}

fn observe(world: &mut World) -> f64 {
    let mut agents =
        world.query::<(
            (&Position, &Velocity, &Energy, &Age, &Genes),
            (Has<Scout>, Has<Adult>, Option<&Sick>),
        )>();
    let digests = agents.iter(world).map(|((p, v, energy, age, genes), (scout, adult, sick))| {
        let sick_steps = sick.map_or(0, |sick| sick.steps_left);
        digest([p.x, p.y, v.x, v.y, energy.0], age.0, genes.0, [scout, adult], sick_steps)
    });
    digests.sum()
}

fn count_crowd(agents: Query<&Position>, habitat: Reads<Habitat>, mut crowd: Writes<Crowd>) {
    let (habitat, counts) = (habitat.0, crowd.0.0.as_mut_slice());
    counts.fill(0);
    agents.iter().for_each(move |&position| counts[habitat.cell_of(position)] += 1);
}

fn count_sick(
    sick: Query<&Position, With<Sick>>,
    habitat: Reads<Habitat>,
    mut contagion: Writes<Contagion>,
) {
    let (habitat, counts) = (habitat.0, contagion.0.0.as_mut_slice());
    counts.fill(0);
    sick.iter().for_each(move |&position| counts[habitat.cell_of(position)] += 1);
}

fn take_census(agents: Query<&Energy>, mut census: ResMut<Census>) {
    census.agents = agents.count() as u64;
    census.energy = agents.iter().map(|energy| f64::from(energy.0)).sum();
}

fn grow_food(mut pasture: Writes<Pasture>, fertility: Reads<Fertility>, crowd: Reads<Crowd>) {
    pasture.0.grow(&fertility.0, &crowd.0);
}

fn survey_slopes(
    mut slopes: Writes<Slopes>,
    habitat: Reads<Habitat>,
    fertility: Reads<Fertility>,
    crowd: Reads<Crowd>,
) {
    slopes.0.survey(habitat.0, &fertility.0, &crowd.0);
}

fn feed(
    mut agents: Query<(&mut Energy, &Position)>,
    habitat: Reads<Habitat>,
    pasture: Reads<Pasture>,
) {
    let (habitat, rations) = (habitat.0, pasture.0.rations.as_slice());
    agents.par_iter_mut().for_each(move |(mut energy, &position)| {
        agent::feed(energy.bypass_change_detection(), habitat.look_up(rations, position));
    });
}

fn steer_settlers(
    mut settlers: Query<(&mut Velocity, &Position, &Genes), Without<Scout>>,
    habitat: Reads<Habitat>,
    slopes: Reads<Slopes>,
    clock: Reads<Clock>,
) {
    let (habitat, slopes, dice) = (habitat.0, &slopes.0.0[..], clock.0.dice(Purpose::Wandering));
    settlers.par_iter_mut().for_each(move |(mut velocity, &position, &genes)| {
        let slope = habitat.look_up(slopes, position);
        agent::steer(velocity.bypass_change_detection(), slope, genes, dice);
    });
}

fn steer_scouts(
    mut scouts: Query<(&mut Velocity, &Position, &Genes), With<Scout>>,
    habitat: Reads<Habitat>,
    slopes: Reads<Slopes>,
    clock: Reads<Clock>,
) {
    let (habitat, slopes, dice) = (habitat.0, &slopes.0.0[..], clock.0.dice(Purpose::Wandering));
    scouts.par_iter_mut().for_each(move |(mut velocity, &position, &genes)| {
        let slope = agent::sidelong(habitat.look_up(slopes, position));
        agent::steer(velocity.bypass_change_detection(), slope, genes, dice);
    });
}

fn travel(mut agents: Query<(&mut Position, &Velocity)>, habitat: Reads<Habitat>) {
    let habitat = habitat.0;
    agents.par_iter_mut().for_each(move |(mut position, &velocity)| {
        agent::travel(position.bypass_change_detection(), velocity, habitat);
    });
}

fn grow_older(mut ages: Query<&mut Age>) {
    ages.par_iter_mut().for_each(|mut age| age.bypass_change_detection().0 += 1);
}

fn come_of_age(young: Query<(Entity, &Age), Without<Adult>>, commands: ParallelCommands) {
    young.par_iter().for_each(|(entity, &age)| {
        if agent::is_grown(age) {
            commands.command_scope(|mut commands| _ = commands.entity(entity).insert(Adult));
        }
    });
}

fn catch_sickness(
    healthy: Query<(Entity, &Position, &Genes), Without<Sick>>,
    habitat: Reads<Habitat>,
    contagion: Reads<Contagion>,
    clock: Reads<Clock>,
    commands: ParallelCommands,
) {
    let (habitat, counts, commands) = (habitat.0, &contagion.0.0[..], &commands);
    let (dice, worst) = (clock.0.dice(Purpose::Infection), contagion.0.worst());
    healthy.par_iter().for_each(move |(entity, &position, &genes)| {
        if let Some(sick) =
            agent::infection_by(|| counts[habitat.cell_of(position)], worst, genes, dice)
        {
            commands.command_scope(|mut commands| _ = commands.entity(entity).insert(sick));
        }
    });
}

fn shed_sickness(
    mut patients: Query<(Entity, &mut Sick, &mut Energy)>,
    commands: ParallelCommands,
) {
    patients.par_iter_mut().for_each(|(entity, mut sick, mut energy)| {
        if agent::endure(sick.bypass_change_detection(), energy.bypass_change_detection()) {
            commands.command_scope(|mut commands| _ = commands.entity(entity).remove::<Sick>());
        }
    });
}

type Fertile = (With<Adult>, Without<Sick>);

fn breed(
    mut parents: Query<(&Position, &mut Energy, &Genes), Fertile>,
    habitat: Reads<Habitat>,
    census: Res<Census>,
    clock: Reads<Clock>,
    commands: ParallelCommands,
) {
    let chance = agent::birth_chance(census.agents, habitat.0);
    let (dice, commands) = (clock.0.dice(Purpose::Breeding), &commands);
    parents.par_iter_mut().for_each(move |(position, mut energy, &genes)| {
        let energy = energy.bypass_change_detection();
        if let Some(child @ (.., genes)) = agent::breed(position, energy, genes, chance, dice) {
            commands.command_scope(|mut commands| match genes.is_scout() {
                true => _ = commands.spawn((child, Scout)),
                false => _ = commands.spawn(child),
            });
        }
    });
}

fn die(agents: Query<(Entity, &Energy, &Age, &Genes)>, commands: ParallelCommands) {
    agents.par_iter().for_each(|(entity, &energy, &age, &genes)| {
        if agent::is_spent(energy, age, genes) {
            commands.command_scope(|mut commands| commands.entity(entity).despawn());
        }
    });
}

fn advance_clock(mut clock: Writes<Clock>) {
    clock.0.step += 1;
}
