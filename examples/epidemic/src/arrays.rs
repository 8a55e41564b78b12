//! The same epidemic in plain `Vec`s, to check the world against and to time it against.

use rayon::prelude::*;
use shoal_ecs::random::Random;

use crate::{
    population::Person,
    rules::{Census, Day, Health, Scenario, Source, State, fingerprint},
};

/// How many people one thread takes at a time.
pub const PIECE: usize = 8192;

/// Groups as one flat list of members' numbers.
#[derive(Clone, Default)]
pub struct FlatGroups {
    /// For each group, where its members start and how many are alive.
    extents: Vec<(u32, u32)>,
    members: Vec<u32>,
}

impl FlatGroups {
    pub const NONE: u32 = u32::MAX;

    /// Adds the groups of one region, and gives the group of each of its people, or `NONE`.
    pub fn extend(&mut self, people: &[Person], name: impl Fn(&Person) -> Option<u64>) -> Vec<u32> {
        let mut named = Vec::from_iter(people.iter().filter_map(|it| Some((name(it)?, it.number))));
        named.sort_unstable();
        let mut groups = vec![Self::NONE; people.len()];
        for group in named.chunk_by(|a, b| a.0 == b.0) {
            for &(_, number) in group {
                groups[(number - people[0].number) as usize] = self.extents.len() as u32;
            }
            self.extents.push((self.members.len() as u32, group.len() as u32));
            self.members.extend(group.iter().map(|&(_, number)| number));
        }
        groups
    }

    #[inline]
    pub fn members(&self, group: u32) -> &[u32] {
        let (start, len) = self.extents[group as usize];
        &self.members[start as usize..][..len as usize]
    }

    pub fn leave(&mut self, group: u32, number: u32) {
        let Some((start, len)) = self.extents.get_mut(group as usize) else { return };
        let members = &mut self.members[*start as usize..][..*len as usize];
        let place = members.binary_search(&number).expect("it is a member");
        members[place..].rotate_left(1);
        *len -= 1;
    }
}

/// What happened in one piece of the population.
#[derive(Default)]
pub struct News {
    pub infections: Vec<(u32, Source)>,
    pub deaths: Vec<u32>,
    pub entered: [u64; State::NAMES.len()],
}

/// Who lives and works with whom.
#[derive(Clone, Default)]
pub struct Society {
    pub households: FlatGroups,
    pub workplaces: FlatGroups,
}

impl Society {
    /// Adds a region, and gives the household and workplace of each of its people.
    pub fn extend(&mut self, people: &[Person], scenario: Scenario) -> [Vec<u32>; 2] {
        let has_groups = scenario.well_mixed_r0.is_none();
        [
            self.households.extend(people, |it| has_groups.then_some(it.household)),
            self.workplaces.extend(people, |it| it.workplace.filter(|_| has_groups)),
        ]
    }

    /// The day of a person who was ill in the morning.
    #[inline(always)]
    pub fn live(
        &self,
        day: &Day,
        (me, age, health): (u32, &u8, &mut Health),
        [household, workplace]: [&u32; 2],
        news: &mut News,
    ) {
        if health.state == State::INFECTIOUS {
            let mut infect = |other| news.infections.push((other, Source(me)));
            // Asked for first, so that the dice are rolled while memory answers.
            let home =
                (*household != FlatGroups::NONE).then(|| self.households.members(*household));
            let workplace = Some(*workplace).filter(|&it| it != FlatGroups::NONE);
            day.at_large(me, &mut infect);
            if let Some(workplace) = workplace {
                day.at_work(me, || self.workplaces.members(workplace), &mut infect);
            }
            if let Some(home) = home {
                day.at_home(me, || home, infect);
            }
        }
        if let Some(state) = day.pass(me, age, health) {
            news.entered[usize::from(state.0)] += 1;
            news.deaths.extend((state == State::DEAD).then_some(me));
        }
    }
}

/// Applies one infection, at once. Returns whether the person has only now fallen ill.
#[inline(always)]
pub fn infect(
    day: &Day,
    (me, health, source): (u32, &mut Health, &mut Source),
    by: Source,
) -> bool {
    let is_new = health.state == State::SUSCEPTIBLE;
    // Only someone who was infected today still has all the days of exposure left.
    if is_new || *health == Health::JUST_INFECTED && day.ticket(me, by) < day.ticket(me, *source) {
        (*health, *source) = (Health::JUST_INFECTED, by);
    }
    is_new
}

impl News {
    pub fn count(&self, census: &mut Census) {
        for state in [State::INFECTIOUS, State::RECOVERED, State::DEAD] {
            census.enter(state, self.entered[usize::from(state.0)]);
        }
    }
}

/// Each list has an item for each number.
#[derive(Clone)]
pub struct Arrays {
    scenario: Scenario,
    random: Random,
    society: Society,
    ages: Vec<u8>,
    households: Vec<u32>,
    workplaces: Vec<u32>,
    health: Vec<Health>,
    sources: Vec<Source>,
    pub census: Census,
}

impl Arrays {
    pub fn new(regions: impl Iterator<Item = Vec<Person>>, scenario: Scenario, seed: u64) -> Self {
        let (mut society, mut ages, mut households, mut workplaces): (
            Society,
            Vec<_>,
            Vec<_>,
            Vec<_>,
        ) = Default::default();
        for people in regions {
            let [at_home, at_work] = society.extend(&people, scenario);
            households.extend(at_home);
            workplaces.extend(at_work);
            ages.extend(people.iter().map(|person| person.age));
        }
        let health = (0..scenario.people).map(Health::at_start).collect();
        let (sources, census) =
            (vec![Source::NOBODY; ages.len()], Census::at_start(scenario.people));
        let random = Random::new(seed);
        Self { scenario, random, society, ages, households, workplaces, health, sources, census }
    }

    pub fn step(&mut self) {
        let day = Day::new(self.scenario, &self.random);
        let spread = |(piece, healths): (usize, &mut [Health])| {
            let mut news = News::default();
            for (me, health) in (piece * PIECE..).zip(healths).filter(|(_, it)| it.is_ill()) {
                let groups = [&self.households[me], &self.workplaces[me]];
                self.society.live(&day, (me as u32, &self.ages[me], health), groups, &mut news);
            }
            news
        };
        let all_news: Vec<_> = self.health.par_chunks_mut(PIECE).enumerate().map(spread).collect();
        for news in all_news {
            news.count(&mut self.census);
            for (me, by) in news.infections {
                let person = (me, &mut self.health[me as usize], &mut self.sources[me as usize]);
                self.census.enter(State::EXPOSED, infect(&day, person, by).into());
            }
            for me in news.deaths {
                self.society.households.leave(self.households[me as usize], me);
                self.society.workplaces.leave(self.workplaces[me as usize], me);
            }
        }
        self.random.set_step(self.random.step() + 1);
    }

    pub fn digest(&self) -> u64 {
        let people = (0..).zip(self.health.iter().zip(&self.sources));
        let living = people.filter(|(_, (health, _))| health.state != State::DEAD);
        living.fold(0, |sum, (me, (&health, &source))| {
            sum.wrapping_add(fingerprint(me, health, source))
        })
    }
}
