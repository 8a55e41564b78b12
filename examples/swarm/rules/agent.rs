//! An agent's components, and what happens to one agent in a step.

use bytemuck::{Pod, Zeroable};

use super::{
    dice::Dice,
    habitat::{Habitat, WorstCell},
};

const MOMENTUM: f32 = 0.88;
const PULL: f32 = 0.12;
const WANDER: f32 = 0.04;
/// Below one cell a step, so that one wrap brings an agent back inside.
const TOP_SPEED: f32 = 0.8;
const UPKEEP: f32 = 0.008;
const FEVER_COST: f32 = 0.006;
const FULL: f32 = 2.0;
const BIRTH_COST: f32 = 0.6;
const ADULT_AGE: u32 = 100;
const SHORTEST_LIFE: u32 = 300;
const SICK_STEPS: u32 = 40;
const BACKGROUND_RISK: f32 = 0.0008;
const RISK_PER_SICK_NEIGHBOUR: f32 = 0.0005;
/// About what replaces the dead.
const BIRTH_CHANCE: f32 = 0.004;

/// In cells.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

/// In cells a step.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Velocity {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Energy(pub f32);

/// In steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Age(pub u32);

/// Fixed at birth. It decides caste and lifespan, and is the subject of the agent's rolls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Genes(pub u32);

/// Travels along the valleys instead of settling in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Scout;

/// Old enough to breed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Adult;

/// Burns energy, infects others and cannot breed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Sick {
    pub steps_left: u32,
}

/// The components that every agent has.
pub type Body = (Position, Velocity, Energy, Age, Genes);

impl Genes {
    #[inline]
    pub fn is_scout(self) -> bool {
        self.0.is_multiple_of(4)
    }

    #[inline]
    fn lifespan(self) -> u32 {
        SHORTEST_LIFE + (self.0 >> 24)
    }
}

/// Member `index` of the first generation: anywhere, and at any point of its life.
#[inline]
pub fn founder(index: u32, habitat: Habitat, dice: Dice) -> Body {
    let genes = Genes(dice.roll(index));
    let fraction = |which| dice.fork(which).fraction(genes.0);
    let side = habitat.side as f32;
    (
        Position { x: fraction(0) * side, y: fraction(1) * side },
        Velocity { x: 0.0, y: 0.0 },
        Energy(FULL * (0.5 + 0.5 * fraction(2))),
        Age((fraction(3) * genes.lifespan() as f32) as u32),
        genes,
    )
}

/// The slope as a scout follows it: partly uphill, mostly along the contour.
#[inline]
pub fn sidelong([x, y]: [f32; 2]) -> [f32; 2] {
    [0.5 * x - y, 0.5 * y + x]
}

#[inline]
pub fn steer(velocity: &mut Velocity, slope: [f32; 2], genes: Genes, dice: Dice) {
    let roll = dice.roll(genes.0);
    let turn = |speed: f32, slope: f32, whim: i16| {
        let whim = f32::from(whim) * (WANDER / 32768.0);
        (speed * MOMENTUM + slope * PULL + whim).clamp(-TOP_SPEED, TOP_SPEED)
    };
    velocity.x = turn(velocity.x, slope[0], roll as i16);
    velocity.y = turn(velocity.y, slope[1], (roll >> 16) as i16);
}

#[inline]
pub fn travel(position: &mut Position, velocity: Velocity, habitat: Habitat) {
    let side = habitat.side as f32;
    let wrap =
        |at: f32| at + if at < 0.0 { side } else { 0.0 } - if at >= side { side } else { 0.0 };
    position.x = wrap(position.x + velocity.x);
    position.y = wrap(position.y + velocity.y);
}

#[inline]
pub fn feed(energy: &mut Energy, ration: f32) {
    energy.0 = (energy.0 + ration - UPKEEP).min(FULL);
}

#[inline]
pub fn is_grown(age: Age) -> bool {
    age.0 >= ADULT_AGE
}

/// The sickness that a healthy agent catches in this step, if any.
#[inline]
pub fn infection(sick_neighbours: u32, genes: Genes, dice: Dice) -> Option<Sick> {
    let risk = BACKGROUND_RISK + RISK_PER_SICK_NEIGHBOUR * sick_neighbours as f32;
    (dice.fraction(genes.0) < risk).then_some(Sick { steps_left: SICK_STEPS })
}

/// [`infection`], which counts the neighbours only for the few who would fall sick in the worst cell.
#[inline]
pub fn infection_by(
    sick_neighbours: impl FnOnce() -> u32,
    worst: WorstCell,
    genes: Genes,
    dice: Dice,
) -> Option<Sick> {
    infection(worst.0, genes, dice).and_then(|_| infection(sick_neighbours(), genes, dice))
}

/// One step of sickness. Returns whether it is over.
#[inline]
pub fn endure(sick: &mut Sick, energy: &mut Energy) -> bool {
    energy.0 -= FEVER_COST;
    sick.steps_left = sick.steps_left.saturating_sub(1);
    sick.steps_left == 0
}

/// A healthy adult's chance of a child. It falls as the habitat fills, which steadies the swarm.
#[inline]
pub fn birth_chance(population: u64, habitat: Habitat) -> f32 {
    let room = 1.0 - population as f32 / habitat.capacity as f32;
    BIRTH_CHANCE * (1.0 + 20.0 * room).clamp(0.0, 3.0)
}

/// The child that a healthy adult has in this step, if any. The parent pays for its energy.
#[inline]
pub fn breed(
    position: &Position,
    energy: &mut Energy,
    genes: Genes,
    chance: f32,
    dice: Dice,
) -> Option<Body> {
    (dice.fraction(genes.0) < chance && energy.0 > 2.0 * BIRTH_COST).then(|| {
        energy.0 -= BIRTH_COST;
        let genes = Genes(dice.fork(0).roll(genes.0));
        (*position, Velocity { x: 0.0, y: 0.0 }, Energy(BIRTH_COST), Age(0), genes)
    })
}

#[inline]
pub fn is_spent(energy: Energy, age: Age, genes: Genes) -> bool {
    energy.0 <= 0.0 || age.0 >= genes.lifespan()
}
