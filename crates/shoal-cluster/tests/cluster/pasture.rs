//! Wolves and sheep on a torus: a whole model, with births, deaths, letters, claims and a census.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use shoal_cluster::{
    Cluster, Error, Halo, Outcome, Partition, Rank, forward_mail, plain_world, settle_claims,
};
use shoal_ecs::{
    ClaimReader, ClaimWriter, MailReader, MailWriter, Uid, WorldOptions,
    prelude::*,
    random::{self, Random},
    tally::{Count, OrderFreeSum, Tally},
};

use crate::support;

const SIDES: [f32; 2] = [60.0; 2];
const WRAPS: [bool; 2] = [true; 2];
const SIGHT: f32 = 2.5;
const FOUNDERS: u64 = 500;
const STEPS: u64 = 30;
const SHEEP: u32 = 0;
const WOLF: u32 = 1;

#[derive(Clone, Copy, Describe)]
struct Place([f32; 2]);

#[derive(Clone, Copy, Describe)]
struct Animal {
    species: u32,
    energy: f32,
}

/// The same on every rank. Grass is scarcer when there are more sheep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Describe)]
struct Census {
    heads: [u64; 2],
    energy: f64,
    born: u64,
    eaten: u64,
}

/// The sheep that a wolf is after.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
struct Prey(u64);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bite;

/// Each animal's species, by its place.
type Field = Halo<f32, 2, u32>;

fn index(
    animals: Query<(&Uid, &Place, &Animal)>,
    mut field: ResMut<Field>,
    mut rank: ResMut<Rank>,
) -> Result<(), Error> {
    field.rebuild(&mut rank, &animals, |(&uid, place, animal)| (uid, place.0, animal.species))
}

fn hunt(
    mut animals: Query<(Entity, &Uid, &Place, &Animal)>,
    field: Res<Field>,
    random: Res<Random>,
    mut claims: ClaimWriter<Prey>,
) {
    let tickets = random.dice("pounce");
    animals.par_for_each_with(&mut claims, |claims, (me, &uid, place, animal)| {
        let sheep = field.within(place.0, SIGHT).filter(|other| other.data == SHEEP);
        if animal.species == WOLF
            && let Some(prey) = sheep.min_by(shoal_ecs::space::Neighbour::by_distance)
        {
            claims.claim(me, Prey(prey.entity.0), tickets.roll(uid).bits());
        }
    });
}

fn eat(
    mut wolves: Query<(&Uid, &mut Animal)>,
    claims: ClaimReader<Prey>,
    mut mail: MailWriter<Bite>,
) {
    claims.par_for_each_with(&mut wolves, &mut mail, |mail, (&me, wolf), outcomes| {
        if outcomes[0].won {
            wolf.energy += 3.0;
            mail.send_from(me, Uid(outcomes[0].prize.0), Bite);
        }
    });
}

fn be_eaten(
    mut sheep: Query<&mut Animal>,
    mail: MailReader<Bite>,
    mut census: ResMut<Census>,
    mut rank: ResMut<Rank>,
) -> Result<(), Error> {
    let mut eaten = Tally::<Count>::new(1);
    let unreached = mail.par_for_each_with(&mut sheep, &mut eaten, |eaten, sheep, bites| {
        assert_eq!(bites.len(), 1, "a prize has one winner");
        sheep.energy = f32::NEG_INFINITY;
        eaten.add(0, ());
    });
    assert_eq!(unreached, 0);
    census.eaten += rank.total(eaten.bins())?[0].0;
    Ok(())
}

fn roam(
    mut animals: Query<(Entity, &Uid, &mut Place, &mut Animal)>,
    field: Res<Field>,
    census: Res<Census>,
    random: Res<Random>,
    mut commands: Commands,
) {
    let dice = random.dice("roam");
    let grass = 400.0 / (200.0 + census.heads[SHEEP as usize] as f32);
    animals.par_for_each_with(&mut commands, |commands, (me, &uid, place, animal)| {
        let stride = [0, 1].map(|axis| place.0[axis] + 4.0 * dice.roll((uid, axis)).f32() - 1.5);
        place.0 = field.confine(stride);
        animal.energy += if animal.species == SHEEP { grass } else { -1.0 };
        if animal.energy <= 0.0 {
            commands.despawn(me);
        }
    });
}

fn breed(
    mut animals: Query<(&Uid, &Place, &mut Animal)>,
    mut census: ResMut<Census>,
    mut rank: ResMut<Rank>,
    mut commands: Commands,
) -> Result<(), Error> {
    let mut births = Vec::new();
    animals.par_for_each_with(&mut births, |births, (&parent, &place, animal)| {
        if animal.energy >= 14.0 {
            animal.energy /= 2.0;
            births.push((parent, place, *animal));
        }
    });
    census.born += rank.total(&[Count(births.len() as u64)])?[0].0;
    let uids = rank.newborn_uids(births.iter().map(|birth| birth.0))?;
    let young = uids.into_iter().zip(births);
    commands.spawn_batch(young.map(|(uid, (_, place, animal))| (uid, place, animal)));
    Ok(())
}

fn count(
    mut animals: Query<&Animal>,
    mut census: ResMut<Census>,
    mut rank: ResMut<Rank>,
) -> Result<(), Error> {
    let (mut heads, mut energy) = (Tally::<Count>::new(2), Tally::<OrderFreeSum>::new(1));
    animals.par_for_each_with((&mut heads, &mut energy), |(heads, energy), animal| {
        heads.add(animal.species as usize, ());
        energy.add(0, animal.energy.into());
    });
    let heads = rank.total(heads.bins())?;
    census.heads = [0, 1].map(|species| heads[species].0);
    assert_eq!(
        rank.gather(&animals.count())?.iter().sum::<usize>() as u64,
        census.heads.iter().sum()
    );
    census.energy = rank.total(energy.bins())?[0].value();
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Run<'a> {
    rebalance_every: u64,
    /// Resumed if it has a checkpoint, and given one every ten steps.
    folder: Option<&'a Path>,
    /// The step after which the last rank panics.
    fails_after: Option<u64>,
}

fn build(
    rank: &mut Rank,
    options: WorldOptions,
    folder: Option<&Path>,
) -> Outcome<(World, Schedule)> {
    let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
    world.register::<Place>("Place").described();
    world.register::<Animal>("Animal").described();
    world.register::<Census>("Census").described();
    world.register_transient::<Field>();
    world.insert_resource(Field::new(SIDES, WRAPS, SIGHT));
    let resumed = match folder {
        Some(folder) => rank.resume(&mut world, folder)?,
        None => false,
    };
    if !resumed {
        let random = Random::new(22);
        let dice = random.dice("founders");
        world.spawn_batch(rank.share(FOUNDERS).map(|number| {
            // All start in one half, so that the load shifts as they spread.
            let place = [0, 1].map(|axis| dice.roll((number, axis)).f32() * [60.0, 30.0][axis]);
            let species = if number % 25 == 0 { WOLF } else { SHEEP };
            let energy = 4.0 + 9.0 * dice.roll(number).f32();
            (Uid(number), Place(place), Animal { species, energy })
        }));
        world.insert_resource(random);
        world.insert_resource(Census::default());
    }
    schedule.add_sequence((
        index,
        hunt,
        settle_claims::<Prey>,
        eat,
        forward_mail::<Bite>,
        be_eaten,
        roam,
        breed,
        count,
        random::advance,
    ));
    Ok((world, schedule))
}

fn simulate(mut rank: Rank, run: Run) -> Outcome<(u64, Census)> {
    let (world, schedule) = build(&mut rank, WorldOptions::default(), run.folder)?;
    let resumed = world.resource::<Census>()?.born > 0;
    let partition = Partition::by_space(SIDES, WRAPS, |place: &Place| place.0);
    let partition = partition.rebalance_every(run.rebalance_every);
    let is_last = rank.number() + 1 == rank.count();
    let mut cluster = Cluster::start(rank, world, schedule, partition)?;
    assert_eq!(cluster.steps(), if resumed { 10 } else { 0 });
    while cluster.steps() < STEPS {
        cluster.step()?;
        if is_last && run.fails_after == Some(cluster.steps()) {
            panic!("the power is out");
        }
        if let Some(folder) = run.folder
            && cluster.steps() % 10 == 0
        {
            cluster.checkpoint(folder)?;
        }
    }
    Ok((cluster.digest()?, *cluster.world().resource::<Census>()?))
}

#[track_caller]
fn result(ranks: usize, threads: usize, run: Run) -> (u64, Census) {
    let all = support::run(ranks, threads, |rank| simulate(rank, run)).unwrap();
    assert_eq!(all, vec![all[0]; ranks]);
    all[0]
}

#[test]
fn births_and_deaths_give_one_digest_on_any_ranks() {
    let alone = result(1, 1, Run::default());
    let census = alone.1;
    let starved = FOUNDERS + census.born - census.eaten - census.heads.iter().sum::<u64>();
    assert!(census.born > 200 && census.eaten > 200 && starved > 0, "{census:?}");
    assert!(census.heads.iter().all(|&heads| heads > 0), "{census:?}");
    for (ranks, threads) in [(1, 3), (2, 2), (3, 1), (4, 3), (6, 1)] {
        for rebalance_every in [0, 3] {
            let run = Run { rebalance_every, ..Run::default() };
            assert_eq!(result(ranks, threads, run), alone, "{ranks} ranks, {rebalance_every}");
        }
    }
}

#[test]
fn a_run_that_fails_on_three_ranks_resumes_on_two() {
    let folder = tempfile::tempdir().unwrap();
    let run = Run { rebalance_every: 4, folder: Some(folder.path()), fails_after: None };
    let failing = Run { fails_after: Some(17), ..run };
    let error = support::run(3, 2, |rank| simulate(rank, failing)).unwrap_err().to_string();
    assert!(error.contains("rank 2") && error.contains("the power is out"), "{error}");
    assert_eq!(result(2, 1, run), result(1, 1, Run::default()));
}

/// Steps a plain world that has taken `taken` steps to the end.
fn finish((mut world, mut schedule): (World, Schedule), taken: u64) -> Outcome<(u64, Census)> {
    (taken..STEPS).try_for_each(|_| schedule.run(&mut world))?;
    Ok((world.digest()?, *world.resource::<Census>()?))
}

#[test]
fn a_plain_world_gives_the_digest_of_a_cluster() -> Outcome {
    let plain = plain_world(|rank| build(rank, WorldOptions::default(), None))?;
    assert_eq!(finish(plain, 0)?, result(3, 1, Run::default()));
    Ok(())
}

#[test]
fn a_plain_world_resumes_the_checkpoint_of_a_cluster() -> Outcome {
    let folder = tempfile::tempdir()?;
    let run = Run { folder: Some(folder.path()), fails_after: Some(11), ..Run::default() };
    support::failure(3, |rank| simulate(rank, run));
    let plain = plain_world(|rank| build(rank, WorldOptions::default(), run.folder))?;
    assert_eq!(finish(plain, 10)?, result(2, 1, Run::default()));
    Ok(())
}

#[test]
fn a_plain_world_passes_a_check() {
    use shoal_check::{Check, Twin};
    let check = Check::new(|options| plain_world(|rank| build(rank, options, None)));
    let report = check.with(Twin::Shuffled).steps(12).run().unwrap();
    assert!(report.warnings.is_empty(), "{report}");
}
