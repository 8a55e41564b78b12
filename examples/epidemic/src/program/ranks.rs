//! The epidemic on many ranks, each of which has whole regions. The systems are those of one world, with
//! two more: one carries letters to other ranks, and one adds up the census.

use std::{
    io::{self, Write},
    sync::Mutex,
};

use shoal_cluster::{Cluster, Outcome, Partition, Rank, forward_mail, on_threads};
use shoal_ecs::{WorldOptions, prelude::*, random, tally::Sum};

use super::{
    cli::{Flags, NewRun, People, Start},
    flags, gathering,
    run::{check_outputs, conclude, follow},
    start::Population,
    sweep,
};
use crate::{
    model::{self, History, Household, Region, Workplace},
    population,
    rules::{Scenario, Source},
};

fn schedule() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add_sequence((
        model::spread,
        forward_mail::<Source>,
        model::catch,
        add_up_census,
        random::advance,
    ));
    schedule
}

/// Each rank has applied only its own people's changes to yesterday's census.
fn add_up_census(mut history: ResMut<History>, mut rank: ResMut<Rank>) -> Outcome {
    let [.., yesterday, today] = &mut history.0[..] else { unreachable!("a day has passed") };
    let changes =
        today.0.iter().zip(yesterday.0).map(|(now, before)| Sum(now.wrapping_sub(before)));
    let changes = rank.total(&Vec::from_iter(changes))?;
    today.0 = std::array::from_fn(|state| yesterday.0[state].wrapping_add(changes[state].0));
    Ok(())
}

pub(super) fn in_one_process(
    ranks: usize,
    flags: &Flags,
    out: &mut (impl Write + Send),
) -> flags::Outcome {
    let out = Mutex::new(out);
    on_threads(ranks, flags.threads.unwrap_or(0), |rank| match rank.number() {
        0 => simulate(rank, flags, *out.lock().expect("no other rank takes it")),
        _ => simulate(rank, flags, &mut io::sink()),
    })?;
    Ok(())
}

/// One rank's part of the run, on the current rayon pool. Only rank 0 writes to `out`.
pub fn simulate(mut rank: Rank, flags: &Flags, out: &mut dyn Write) -> Outcome {
    let is_first = rank.number() == 0;
    let out = if is_first { out } else { &mut io::sink() };
    if is_first {
        check_outputs(flags)?;
        flags
            .save
            .as_ref()
            .map(|folder| {
                std::fs::create_dir_all(folder)
                    .map_err(|it| format!("cannot make the folder `{}`: {it}", folder.display()))
            })
            .transpose()?;
    }
    let world = match &flags.start {
        Start::New(new) | Start::Arrays(new) => found(&mut rank, new)?,
        Start::Sweep(sweep, new) => return sweep::run(sweep, new, flags, Some(&mut rank), out),
        Start::Load(folder) => {
            let mut world = model::empty_world(WorldOptions::new())?;
            if !rank.resume(&mut world, folder)? {
                Err(format!("`{}` holds no checkpoint", folder.display()))?;
            }
            world
        }
    };
    let mut partition = Partition::by_key(|region: &Region| region.0.into())
        .local_groups::<Household>()
        .local_groups::<Workplace>();
    if let Some(days) = flags.ranks.rebalance_every {
        partition = partition.rebalance_every(days);
    }
    let mut cluster = Cluster::start(rank, world, schedule(), partition)?;
    if flags.is_shuffled {
        cluster.edit(|world| Ok(model::shuffle(world)?))?;
    }

    let history = follow(cluster.world().resource::<History>()?.clone(), flags.days, out, || {
        cluster.step()?;
        if let Some((folder, days)) = flags.save.as_ref().zip(flags.ranks.save_every)
            && cluster.steps().is_multiple_of(days)
        {
            cluster.checkpoint(folder)?;
        }
        Ok(cluster.world().resource::<History>()?.latest())
    })?;
    flags.save.as_ref().map(|folder| cluster.checkpoint(folder)).transpose()?;
    flags.agents.as_ref().map(|path| gathering::export(&mut cluster, path)).transpose()?;
    let own = Sum(model::digest(cluster.world()));
    let Sum(digest) = cluster.rank().total(&[own])?[0];
    if is_first { conclude(&history, digest, flags, out) } else { Ok(()) }
}

/// A world with this rank's share of the people.
fn found(rank: &mut Rank, &NewRun { ref people, r0, seed }: &NewRun) -> Outcome<World> {
    let options = WorldOptions::new();
    if let &People::Generated(people) = people {
        let share = rank.share(population::region_count(people).into());
        let regions = population::some_regions(people, seed, share.start as u32..share.end as u32);
        return Ok(model::build_from(regions, Scenario::generated(people, r0), seed, options)?);
    }
    // A person's number depends on the whole file, so one rank reads it and deals the regions out.
    let read = (rank.number() == 0).then(|| Population::new(people, r0.is_some())).transpose()?;
    let scenario =
        rank.gather(&read.as_ref().map(|it| it.scenario(r0)))?[0].expect("rank 0 has read it");
    let ranks = rank.count() as u64;
    let regions = read.iter().flat_map(|it| it.regions(seed));
    let dealt = regions.map(|region| {
        ((u64::from(region[0].number) * ranks / u64::from(scenario.people)) as usize, region)
    });
    Ok(model::build_from(rank.all_to_all(dealt)?.into_iter(), scenario, seed, options)?)
}
