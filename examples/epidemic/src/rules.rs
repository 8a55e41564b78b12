//! Whom a person infects, and how the illness runs. It needs dice and no world, so that other ways of
//! storing the people can share it. People go by their numbers.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{
    Describe, Description,
    random::{Dice, Random},
};
use twox_hash::XxHash3_64;

use crate::population::HOUSEHOLD_SIZES;

const DAYS_EXPOSED: u8 = 3;
const DAYS_INFECTIOUS: u8 = 7;
/// Everyone whose number is a multiple of this is infectious from the first day.
const ONE_CASE_IN: u32 = 1000;
const DEATHS_PER_YEAR_OF_AGE: f64 = 0.0001;
const CHANCE_AT_HOME: f64 = 0.05;
const AT_WORK: Contacts = Contacts { count: 4, chance: 0.02 };
const AT_LARGE: Contacts = Contacts { count: 6, chance: 0.02 };
const WELL_MIXED_CONTACTS: u32 = 10;
/// Every contact of a well-mixed population infects.
pub const HIGHEST_R0: f64 = (WELL_MIXED_CONTACTS * DAYS_INFECTIOUS as u32) as f64;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scenario {
    /// At the start.
    pub people: u32,
    /// With this there are no households, workplaces or deaths.
    pub well_mixed_r0: Option<f64>,
    /// Whether some household is larger than a made-up one can be.
    pub has_large_households: bool,
}

impl Scenario {
    pub const fn generated(people: u32, well_mixed_r0: Option<f64>) -> Self {
        Self { people, well_mixed_r0, has_large_households: false }
    }
}

/// Not an enum, so that it is plain bytes, which save and hash fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct State(pub u8);

impl State {
    pub const SUSCEPTIBLE: Self = Self(0);
    pub const EXPOSED: Self = Self(1);
    pub const INFECTIOUS: Self = Self(2);
    pub const RECOVERED: Self = Self(3);
    pub const DEAD: Self = Self(4);
    pub const NAMES: [&str; 5] = ["susceptible", "exposed", "infectious", "recovered", "dead"];

    /// So that a table has the names.
    fn description() -> Description {
        Description::of_enum(1, Self::NAMES.into_iter().zip(0..)).expect("the names differ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Describe)]
#[repr(C)]
pub struct Health {
    #[describe(with = State::description)]
    pub state: State,
    /// Zero unless the person is exposed or infectious.
    pub days_left: u8,
}

impl Health {
    pub const JUST_INFECTED: Self = Self { state: State::EXPOSED, days_left: DAYS_EXPOSED };
    const JUST_INFECTIOUS: Self = Self { state: State::INFECTIOUS, days_left: DAYS_INFECTIOUS };

    pub fn at_start(number: u32) -> Self {
        if number.is_multiple_of(ONE_CASE_IN) { Self::JUST_INFECTIOUS } else { Self::zeroed() }
    }

    #[inline]
    pub fn is_ill(self) -> bool {
        self.days_left > 0
    }
}

/// The number of the person who infected this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Source(pub u32);

impl Source {
    pub const NOBODY: Self = Self(u32::MAX);
}

/// How many people are in each state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census(pub [u64; State::NAMES.len()]);

impl Census {
    pub fn at_start(people: u32) -> Self {
        let cases = people.div_ceil(ONE_CASE_IN);
        Self([people - cases, 0, cases, 0, 0].map(u64::from))
    }

    /// Counts people who have just entered `state`, and so have left the one before.
    pub fn enter(&mut self, state: State, people: u64) {
        let before = if state == State::DEAD { State::INFECTIOUS.0 } else { state.0 - 1 };
        self.0[usize::from(before)] -= people;
        self.0[usize::from(state.0)] += people;
    }

    pub fn of(self, state: State) -> u64 {
        self.0[usize::from(state.0)]
    }

    pub fn is_over(self) -> bool {
        self.of(State::EXPOSED) + self.of(State::INFECTIOUS) == 0
    }

    /// The share that was ever infected.
    pub fn attack(self) -> f64 {
        1.0 - self.of(State::SUSCEPTIBLE) as f64 / self.0.iter().sum::<u64>() as f64
    }
}

#[derive(Clone, Copy)]
struct Contacts {
    count: u32,
    chance: f64,
}

/// Whether each contact in one setting infects, and whom it is with.
#[derive(Clone, Copy)]
struct Setting {
    contacts: Contacts,
    infects: Dice,
    meets: Dice,
}

impl Setting {
    fn new(name: &str, contacts: Contacts, random: &Random) -> Self {
        let [infects, meets] = ["infects", "meets"].map(|it| random.dice(&format!("{it} {name}")));
        Self { contacts, infects, meets }
    }

    /// The keys of a person's contacts that infect. Most do not, so nobody is looked up before this, and
    /// all are rolled with no branch between them.
    #[inline(always)]
    fn infecting(&self, me: u32) -> impl Iterator<Item = (u32, u32)> + use<> {
        let infects = |contact| self.infects.roll((me, contact)).chance(self.contacts.chance);
        let mut bits =
            (0..self.contacts.count).fold(0u32, |bits, it| bits | u32::from(infects(it)) << it);
        std::iter::from_fn(move || {
            let contact = (bits != 0).then(|| bits.trailing_zeros())?;
            bits &= bits - 1;
            Some((me, contact))
        })
    }
}

/// The draws of one day.
pub struct Day {
    scenario: Scenario,
    home: Setting,
    work: Setting,
    large: Setting,
    death: Dice,
    lottery: Dice,
}

impl Day {
    pub fn new(scenario: Scenario, random: &Random) -> Self {
        let at_home = Contacts { count: *HOUSEHOLD_SIZES.end(), chance: CHANCE_AT_HOME };
        let well_mixed = |r0| Contacts { count: WELL_MIXED_CONTACTS, chance: r0 / HIGHEST_R0 };
        Self {
            scenario,
            home: Setting::new("at home", at_home, random),
            work: Setting::new("at work", AT_WORK, random),
            large: Setting::new(
                "at large",
                scenario.well_mixed_r0.map_or(AT_LARGE, well_mixed),
                random,
            ),
            death: random.dice("death"),
            lottery: random.dice("lottery"),
        }
    }

    /// Calls `infect` for those whom an infectious person infects at home, if they are susceptible.
    /// `members` are the living ones, in the order of their numbers.
    #[inline(always)]
    pub fn at_home<'a, T: Copy + 'a>(
        &self,
        me: u32,
        members: impl Fn() -> &'a [T],
        mut infect: impl FnMut(T),
    ) {
        for (_, member) in self.home.infecting(me) {
            if let Some(&other) = members().get(member as usize) {
                infect(other);
            }
        }
        // Only a large household must be looked up before its rolls, to know how many there are.
        if self.scenario.has_large_households {
            for (member, &other) in (0..).zip(members()).skip(self.home.contacts.count as usize) {
                if self.home.infects.roll((me, member as u32)).chance(CHANCE_AT_HOME) {
                    infect(other);
                }
            }
        }
    }

    /// The same at work.
    #[inline(always)]
    pub fn at_work<'a, T: Copy + 'a>(
        &self,
        me: u32,
        members: impl Fn() -> &'a [T],
        mut infect: impl FnMut(T),
    ) {
        for key in self.work.infecting(me) {
            if let Some(&other) = self.work.meets.roll(key).pick(members()) {
                infect(other);
            }
        }
    }

    /// The same among the whole starting population, by number.
    #[inline(always)]
    pub fn at_large(&self, me: u32, mut infect: impl FnMut(u32)) {
        for key in self.large.infecting(me) {
            infect(self.large.meets.roll(key).below(self.scenario.people.into()) as u32);
        }
    }

    /// Of those who infect a person on one day, the one with the lowest ticket is the source.
    #[inline]
    pub fn ticket(&self, me: u32, source: Source) -> (u64, u32) {
        (self.lottery.roll((me, source.0)).bits(), source.0)
    }

    /// Ends the day of someone who was ill in the morning, and gives any state that they enter.
    #[inline]
    pub fn pass(&self, me: u32, age: &u8, health: &mut Health) -> Option<State> {
        health.days_left -= 1;
        match health.state {
            _ if health.days_left > 0 => return None,
            State::EXPOSED => *health = Health::JUST_INFECTIOUS,
            _ if self.dies(me, *age) => health.state = State::DEAD,
            _ => health.state = State::RECOVERED,
        }
        Some(health.state)
    }

    #[inline]
    fn dies(&self, me: u32, age: u8) -> bool {
        self.scenario.well_mixed_r0.is_none()
            && self.death.roll(me).chance(DEATHS_PER_YEAR_OF_AGE * f64::from(age))
    }
}

/// The digest is the wrapping sum of this over the living, so their order makes no difference.
#[inline]
pub fn fingerprint(number: u32, health: Health, source: Source) -> u64 {
    let fields = [number, health.state.0.into(), health.days_left.into(), source.0];
    XxHash3_64::oneshot(fields.map(u32::to_le_bytes).as_flattened())
}
