//! The ground that agents live on: a square of unit cells whose edges wrap around.

use bytemuck::{Pod, Zeroable};

use super::{agent::Position, dice::Dice};

const AGENTS_PER_CELL: u32 = 16;
/// Cells between the random heights that shape the valleys.
const VALLEY_SPACING: u32 = 28;
/// How much each agent in a cell lowers its appeal, which is otherwise its fertility.
const CROWD_AVERSION: f32 = 0.012;
/// A crowd of this size eats half of its cell's food in a step.
const HALF_GRAZED: f32 = 8.0;
const FOOD_KEPT: f32 = 0.95;

/// The habitat's size, and the population that it is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Habitat {
    pub side: u32,
    pub capacity: u32,
}

impl Habitat {
    pub fn for_population(capacity: u32) -> Self {
        Self { side: (capacity / AGENTS_PER_CELL).isqrt().max(2), capacity }
    }

    pub fn cells(self) -> usize {
        (self.side * self.side) as usize
    }

    #[inline]
    pub fn cell_of(self, position: Position) -> usize {
        // Wrapping a tiny negative coordinate can round to `side` itself.
        let last = (self.side - 1) as f32;
        let index = |at: f32| whole_part(if at < last { at } else { last });
        (index(position.y) * self.side + index(position.x)) as usize
    }

    /// What `grid` holds for the cell of `position`. With no way to panic in it, a loop can vectorise.
    #[inline]
    pub fn look_up<T: Copy>(self, grid: &[T], position: Position) -> T {
        let last = grid.len().checked_sub(1).expect("a habitat has cells");
        grid[self.cell_of(position).min(last)]
    }

    /// Winding valleys from 0 to 1, along the middle contour of a random landscape.
    fn fertility(self, x: u32, y: u32, dice: Dice) -> f32 {
        let knots = (self.side / VALLEY_SPACING).max(2);
        let height = 0.75 * self.noise(x, y, knots, dice.fork(0))
            + 0.25 * self.noise(x, y, knots * 2 + 1, dice.fork(1));
        let closeness = 1.0 - (2.0 * height - 1.0).abs();
        (closeness * closeness) * (closeness * closeness)
    }

    /// Blends a `knots` by `knots` lattice of random values, without a seam at the edges.
    fn noise(self, x: u32, y: u32, knots: u32, dice: Dice) -> f32 {
        let split = |cell: u32| {
            let along = (cell * knots % self.side) as f32 / self.side as f32;
            (cell * knots / self.side, along * along * (3.0 - 2.0 * along))
        };
        let ((left, across), (top, down)) = (split(x), split(y));
        let knot = |x: u32, y: u32| dice.fraction(y % knots * knots + x % knots);
        let blend = |from: f32, to: f32, share: f32| from + (to - from) * share;
        let row = |y| blend(knot(left, y), knot(left + 1, y), across);
        blend(row(top), row(top + 1), down)
    }
}

/// `number as u32`, for a number from 0 to 2^23, in steps that vectorise.
#[inline]
fn whole_part(number: f32) -> u32 {
    // From here on, a float's last bit is worth one.
    const WHOLE: f32 = (1 << 23) as f32;
    let nearest = number + WHOLE;
    nearest.to_bits() - WHOLE.to_bits() - u32::from(nearest - WHOLE > number)
}

/// Agents in each cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Crowd(pub Vec<u32>);

/// Sick agents in each cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Contagion(pub Vec<u32>);

/// The most sick agents in any one cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct WorstCell(pub u32);

impl Contagion {
    pub fn worst(&self) -> WorstCell {
        WorstCell(self.0.iter().fold(0, |most, &sick| most.max(sick)))
    }
}

/// The food that grows in each cell in a step.
#[derive(Clone, Debug, PartialEq)]
pub struct Fertility(pub Vec<f32>);

impl Fertility {
    pub fn new(habitat: Habitat, dice: Dice) -> Self {
        let cells = (0..habitat.side).flat_map(|y| (0..habitat.side).map(move |x| (x, y)));
        Self(cells.map(|(x, y)| habitat.fertility(x, y, dice)).collect())
    }
}

/// The food in each cell, and what each agent there gets in this step.
#[derive(Clone, Debug, PartialEq)]
pub struct Pasture {
    pub food: Vec<f32>,
    pub rations: Vec<f32>,
}

impl Pasture {
    pub fn bare(habitat: Habitat) -> Self {
        Self { food: vec![0.0; habitat.cells()], rations: vec![0.0; habitat.cells()] }
    }

    /// Grows each cell's food and sets aside an equal ration for everyone in it.
    pub fn grow(&mut self, fertility: &Fertility, crowd: &Crowd) {
        let cells = self.food.iter_mut().zip(&mut self.rations);
        for ((food, ration), (&growth, &mouths)) in cells.zip(fertility.0.iter().zip(&crowd.0)) {
            let grown = *food * FOOD_KEPT + growth;
            *ration = grown / (mouths as f32 + HALF_GRAZED);
            *food = *ration * HALF_GRAZED;
        }
    }
}

/// For each cell, the direction of more fertile and less crowded ground.
#[derive(Clone, Debug, PartialEq)]
pub struct Slopes(pub Vec<[f32; 2]>);

impl Slopes {
    pub fn level(habitat: Habitat) -> Self {
        Self(vec![[0.0; 2]; habitat.cells()])
    }

    pub fn survey(&mut self, habitat: Habitat, fertility: &Fertility, crowd: &Crowd) {
        let side = habitat.side as usize;
        let appeal = |y: usize| {
            let cells = fertility.0[y * side..][..side].iter().zip(&crowd.0[y * side..][..side]);
            cells.map(|(fertility, &crowd)| fertility - CROWD_AVERSION * crowd as f32)
        };
        // A row's appeals, between those of the cells that it wraps round to.
        let mut wrapped = Vec::with_capacity(side + 2);
        for (y, row) in self.0.chunks_exact_mut(side).enumerate() {
            wrapped.clear();
            wrapped
                .extend(appeal(y).next_back().into_iter().chain(appeal(y)).chain(appeal(y).next()));
            let across = wrapped[2..].iter().zip(&wrapped);
            let down = appeal((y + 1) % side).zip(appeal((y + side - 1) % side));
            for ((slope, (right, left)), (below, above)) in row.iter_mut().zip(across).zip(down) {
                *slope = [right - left, below - above];
            }
        }
    }
}
