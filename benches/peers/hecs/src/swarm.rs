//! The `swarm` example's systems, loop for loop, in hecs and rayon.

use std::hint::black_box;

use hecs::{Entity, Query, Satisfies, With, Without, World};
use rayon::prelude::*;
use workloads::{
    Contender, Trial,
    frame::*,
    rules::{agent::*, dice::Purpose, habitat::Habitat},
};

const BATCH: u32 = 8192;

pub fn contender() -> Box<dyn Contender> {
    let mut swarm = (World::new(), Ground::default());
    swarm.1.founders().for_each(|body| spawn(&mut swarm.0, body));
    (0..WARM_UP).for_each(|_| step(&mut swarm));
    Trial::new(swarm, |(world, _)| observe(world)).way("rayon", step).boxed()
}

fn observe(world: &mut World) -> f64 {
    let agents = world.query_mut::<(
        (&Position, &Velocity, &Energy, &Age, &Genes),
        (Satisfies<&Scout>, Satisfies<&Adult>, Option<&Sick>),
    )>();
    let digests = agents.into_iter().map(|((p, v, energy, age, genes), (scout, adult, sick))| {
        let sick_steps = sick.map_or(0, |sick| sick.steps_left);
        digest([p.x, p.y, v.x, v.y, energy.0], age.0, genes.0, [scout, adult], sick_steps)
    });
    digests.sum()
}

fn spawn(world: &mut World, (p, v, energy, age, genes): Body) {
    match (genes.is_scout(), is_grown(age)) {
        (false, false) => world.spawn((p, v, energy, age, genes)),
        (false, true) => world.spawn((p, v, energy, age, genes, Adult)),
        (true, false) => world.spawn((p, v, energy, age, genes, Scout)),
        (true, true) => world.spawn((p, v, energy, age, genes, Scout, Adult)),
    };
}

/// Visits the matches in parallel, and gathers what the visits return.
fn gather<Q: Query, T: Send>(
    world: &World,
    visit: impl Fn(Q::Item<'_>) -> Option<T> + Copy + Sync,
) -> Vec<T>
where
    for<'a> Q::Item<'a>: Send,
{
    let mut query = world.query::<Q>();
    let batches: Vec<_> = query.iter_batched(BATCH).collect();
    let found = batches.into_par_iter().map(|batch| {
        // A copy of its own lets the loop keep the captured values in registers.
        let (visit, mut found) = (visit, Vec::new());
        batch.for_each(|item| {
            if let Some(output) = visit(item) {
                found.push(output);
            }
        });
        found
    });
    found.collect::<Vec<_>>().into_iter().flatten().collect()
}

fn sweep<Q: Query>(world: &World, visit: impl Fn(Q::Item<'_>) + Copy + Sync)
where
    for<'a> Q::Item<'a>: Send,
{
    gather::<Q, ()>(world, move |item| {
        visit(item);
        None
    });
}

fn count<Filter: Query>(world: &World, habitat: Habitat, counts: &mut [u32]) {
    counts.fill(0);
    let mut query = world.query::<With<&Position, Filter>>();
    query.iter().for_each(|&position| counts[habitat.cell_of(position)] += 1);
}

fn step((world, ground): &mut (World, Ground)) {
    let Ground { habitat, crowd, contagion, fertility, pasture, slopes, .. } = ground;
    let habitat = *habitat;
    rayon::join(
        || {
            count::<()>(world, habitat, &mut crowd.0);
            rayon::join(
                || pasture.grow(fertility, crowd),
                || slopes.survey(habitat, fertility, crowd),
            );
        },
        || {
            count::<&Sick>(world, habitat, &mut contagion.0);
            black_box(
                world.query::<&Energy>().iter().map(|energy| f64::from(energy.0)).sum::<f64>(),
            );
        },
    );
    act(world, ground);
    live(world, ground);
    ground.clock.step += 1;
}

fn act(world: &World, ground: &Ground) {
    type Steering<'a> = (&'a mut Velocity, &'a Position, &'a Genes);
    let (habitat, dice) = (ground.habitat, ground.clock.dice(Purpose::Wandering));
    let (rations, slopes) = (ground.pasture.rations.as_slice(), ground.slopes.0.as_slice());
    sweep::<(&mut Energy, &Position)>(world, move |(energy, &position)| {
        feed(energy, habitat.look_up(rations, position));
    });
    sweep::<Without<Steering, &Scout>>(world, move |(velocity, &position, &genes)| {
        steer(velocity, habitat.look_up(slopes, position), genes, dice);
    });
    sweep::<With<Steering, &Scout>>(world, move |(velocity, &position, &genes)| {
        steer(velocity, sidelong(habitat.look_up(slopes, position)), genes, dice);
    });
    sweep::<(&mut Position, &Velocity)>(world, move |(p, &v)| travel(p, v, habitat));
    sweep::<&mut Age>(world, |age| age.0 += 1);
}

/// Lists of changes, applied directly, are faster than hecs's command buffer.
fn live(world: &mut World, ground: &Ground) {
    let (habitat, counts) = (ground.habitat, ground.contagion.0.as_slice());
    let grown = gather::<Without<(Entity, &Age), &Adult>, _>(world, |(entity, &age)| {
        is_grown(age).then_some(entity)
    });
    let (dice, worst) = (ground.clock.dice(Purpose::Infection), ground.contagion.worst());
    let infected = gather::<Without<(Entity, &Position, &Genes), &Sick>, _>(
        world,
        move |(entity, &position, &genes)| {
            Some((entity, infection_by(|| counts[habitat.cell_of(position)], worst, genes, dice)?))
        },
    );
    let cured = gather::<(Entity, &mut Sick, &mut Energy), _>(world, |(entity, sick, energy)| {
        endure(sick, energy).then_some(entity)
    });
    let chance = birth_chance(world.len().into(), habitat);
    let dice = ground.clock.dice(Purpose::Breeding);
    let born = gather::<Without<With<(&Position, &mut Energy, &Genes), &Adult>, &Sick>, _>(
        world,
        move |(position, energy, &genes)| breed(position, energy, genes, chance, dice),
    );
    let dead =
        gather::<(Entity, &Energy, &Age, &Genes), _>(world, |(entity, &energy, &age, &genes)| {
            is_spent(energy, age, genes).then_some(entity)
        });
    grown.into_iter().for_each(|entity| world.insert_one(entity, Adult).unwrap());
    infected.into_iter().for_each(|(entity, sick)| world.insert_one(entity, sick).unwrap());
    cured.into_iter().for_each(|entity| _ = world.remove_one::<Sick>(entity).unwrap());
    born.into_iter().for_each(|body| spawn(world, body));
    dead.into_iter().for_each(|entity| world.despawn(entity).unwrap());
}
