//! Sixty days of the `epidemic` package, against the same rules in hecs with rayon and flat groups.
//!
//! Making the people and their groups is not timed.

use std::sync::LazyLock;

use epidemic::{
    arrays::{self, Arrays, News, PIECE, Society},
    model::{self, Age, Id, Region},
    population,
    rules::{Census, Day, Health, Scenario, Source, State, fingerprint},
};
use rayon::prelude::*;
use shoal_ecs::{Schedule, World, WorldOptions, random::Random};
use workloads::Contender;

use crate::Contenders;

const SCENARIO: Scenario = Scenario::generated(2_000_000, None);
const DAYS: usize = 60;
const SEED: u64 = 1;

static DIGEST: LazyLock<u64> = LazyLock::new(|| {
    let mut arrays = Arrays::new(population::regions(SCENARIO.people, SEED), SCENARIO, SEED);
    (0..DAYS).for_each(|_| arrays.step());
    arrays.digest()
});

pub fn contenders(options: WorldOptions) -> Contenders {
    fn entrant<V: Version + 'static>(options: WorldOptions) -> Box<dyn Contender> {
        Box::new(Outbreak::<V> { options, ready: None, over: None })
    }
    vec![
        ("shoal", entrant::<(World, Schedule)>(options)),
        ("hecs", entrant::<Hecs>(options)),
        ("by hand", entrant::<Arrays>(options)),
    ]
}

trait Version {
    const WAY: &str;
    fn start(options: WorldOptions) -> Self;
    fn day(&mut self);
    fn digest(&mut self) -> u64;
}

struct Outbreak<V> {
    options: WorldOptions,
    ready: Option<V>,
    /// It is kept so that dropping it is not timed.
    over: Option<V>,
}

impl<V: Version> Contender for Outbreak<V> {
    fn ways(&self) -> Vec<&'static str> {
        vec![V::WAY]
    }

    fn prepare(&mut self) {
        self.over = None;
        self.ready = Some(V::start(self.options));
    }

    fn run(&mut self, _: usize, steps: usize) {
        assert_eq!(steps, 1, "an outbreak runs once");
        let version = self.over.insert(self.ready.take().expect("it was prepared"));
        (0..DAYS).for_each(|_| version.day());
    }

    fn run_observed(&mut self, way: usize) -> Vec<(usize, f64)> {
        self.prepare();
        self.run(way, 1);
        vec![(1, f64::from(self.over.as_mut().map(V::digest) != Some(*DIGEST)))]
    }
}

impl Version for (World, Schedule) {
    const WAY: &str = "mail and groups";

    fn start(options: WorldOptions) -> Self {
        let world = model::build(SCENARIO, SEED, options).unwrap();
        world.groups::<model::Household>().and(world.groups::<model::Workplace>()).unwrap();
        (world, model::schedule())
    }

    fn day(&mut self) {
        self.1.run(&mut self.0).unwrap();
    }

    fn digest(&mut self) -> u64 {
        model::digest(&self.0)
    }
}

impl Version for Arrays {
    const WAY: &str = "plain arrays";

    fn start(_: WorldOptions) -> Self {
        Self::new(population::regions(SCENARIO.people, SEED), SCENARIO, SEED)
    }

    fn day(&mut self) {
        self.step();
    }

    fn digest(&mut self) -> u64 {
        Self::digest(self)
    }
}

struct Number(u32);

/// Places in the flat groups, which are half the size of the ids that Shoal groups by.
struct Household(u32);
struct Workplace(u32);

struct Hecs {
    world: hecs::World,
    by_number: Vec<hecs::Entity>,
    society: Society,
    random: Random,
    census: Census,
}

impl Version for Hecs {
    const WAY: &str = "iter_batched";

    fn start(_: WorldOptions) -> Self {
        let (mut world, mut by_number, mut society) =
            (hecs::World::new(), vec![], Society::default());
        for people in population::regions(SCENARIO.people, SEED) {
            let [households, workplaces] = society.extend(&people, SCENARIO);
            by_number.extend(world.spawn_batch(people.iter().enumerate().map(|(index, it)| {
                let (household, workplace) =
                    (Household(households[index]), Workplace(workplaces[index]));
                let (health, region) = (Health::at_start(it.number), Region(it.region));
                (
                    Number(it.number),
                    Id(it.id),
                    Age(it.age),
                    region,
                    household,
                    workplace,
                    health,
                    Source::NOBODY,
                )
            })));
        }
        let (random, census) = (Random::new(SEED), Census::at_start(SCENARIO.people));
        Self { world, by_number, society, random, census }
    }

    fn day(&mut self) {
        let Self { world, by_number, society, random, census } = self;
        let day = Day::new(SCENARIO, random);
        let people = world.query_mut::<(&Number, &Age, &Household, &Workplace, &mut Health)>();
        let pieces = Vec::from_iter(people.into_iter_batched(PIECE as u32));
        let all_news = Vec::from_par_iter(pieces.into_par_iter().map(|piece| {
            let mut news = News::default();
            for (number, age, household, workplace, health) in piece {
                if health.is_ill() {
                    let groups = [&household.0, &workplace.0];
                    society.live(&day, (number.0, &age.0, health), groups, &mut news);
                }
            }
            news
        }));
        let mut view = world.view_mut::<(&mut Health, &mut Source)>();
        for &(me, by) in all_news.iter().flat_map(|news| &news.infections) {
            if let Some((health, source)) = view.get_mut(by_number[me as usize]) {
                census.enter(State::EXPOSED, arrays::infect(&day, (me, health, source), by).into());
            }
        }
        all_news.iter().for_each(|news| news.count(census));
        for &me in all_news.iter().flat_map(|news| &news.deaths) {
            let person = by_number[me as usize];
            let (household, workplace) =
                world.query_one_mut::<(&Household, &Workplace)>(person).unwrap();
            society.households.leave(household.0, me);
            society.workplaces.leave(workplace.0, me);
            world.despawn(person).unwrap();
        }
        random.set_step(random.step() + 1);
    }

    fn digest(&mut self) -> u64 {
        let people = self.world.query_mut::<(&Number, &Health, &Source)>().into_iter();
        people.fold(0, |sum, (number, &health, &source)| {
            sum.wrapping_add(fingerprint(number.0, health, source))
        })
    }
}
