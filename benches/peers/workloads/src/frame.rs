//! The swarm on one plain `Vec`, which every library's swarm must equal bit for bit.

use std::sync::{LazyLock, Mutex};

use crate::rules::{
    agent::{self, Body, Sick},
    dice::{Clock, Purpose},
    habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes},
};

pub const AGENTS: u32 = 1_000_000;
pub const SEED: u64 = 1;
/// Steps before the first timed one, after which agents recover as well as fall sick.
pub const WARM_UP: usize = 50;

/// What one agent adds to the check. A million of them sum exactly, in any order.
pub fn digest(floats: [f32; 5], age: u32, genes: u32, marks: [bool; 2], sick_steps: u32) -> f64 {
    let words = floats.map(f32::to_bits).into_iter().chain(marks.map(u32::from));
    let mix = |hash: u32, word: u32| (hash.rotate_left(13) ^ word).wrapping_mul(0x9e37_79b9);
    f64::from(words.chain([age, sick_steps]).fold(genes, mix))
}

/// What a swarm has besides its agents.
pub struct Ground {
    pub habitat: Habitat,
    pub clock: Clock,
    pub crowd: Crowd,
    pub contagion: Contagion,
    pub fertility: Fertility,
    pub pasture: Pasture,
    pub slopes: Slopes,
}

impl Default for Ground {
    fn default() -> Self {
        let (habitat, clock) = (Habitat::for_population(AGENTS), Clock { seed: SEED, step: 0 });
        Self {
            habitat,
            clock,
            crowd: Crowd(vec![0; habitat.cells()]),
            contagion: Contagion(vec![0; habitat.cells()]),
            fertility: Fertility::new(habitat, clock.dice(Purpose::Terrain)),
            pasture: Pasture::bare(habitat),
            slopes: Slopes::level(habitat),
        }
    }
}

impl Ground {
    pub fn founders(&self) -> impl Iterator<Item = Body> + use<> {
        let (habitat, dice) = (self.habitat, self.clock.dice(Purpose::Founding));
        (0..AGENTS).map(move |index| agent::founder(index, habitat, dice))
    }
}

struct Swarm {
    ground: Ground,
    agents: Vec<(Body, Option<Sick>)>,
    /// The sum of the digests after each step so far.
    history: Vec<f64>,
}

impl Swarm {
    fn step(&mut self) {
        let Ground { habitat, clock, crowd, contagion, fertility, pasture, slopes } =
            &mut self.ground;
        crowd.0.fill(0);
        contagion.0.fill(0);
        for ((position, ..), sick) in &self.agents {
            crowd.0[habitat.cell_of(*position)] += 1;
            contagion.0[habitat.cell_of(*position)] += u32::from(sick.is_some());
        }
        pasture.grow(fertility, crowd);
        slopes.survey(*habitat, fertility, crowd);
        let chance = agent::birth_chance(self.agents.len() as u64, *habitat);
        let [wandering, infection, breeding] =
            [Purpose::Wandering, Purpose::Infection, Purpose::Breeding].map(|why| clock.dice(why));
        let mut born = Vec::new();
        self.agents.retain_mut(|((position, velocity, energy, age, genes), sick)| {
            let (cell, adult) = (habitat.cell_of(*position), agent::is_grown(*age));
            agent::feed(energy, pasture.rations[cell]);
            let slope = slopes.0[cell];
            let slope = if genes.is_scout() { agent::sidelong(slope) } else { slope };
            agent::steer(velocity, slope, *genes, wandering);
            agent::travel(position, *velocity, *habitat);
            age.0 += 1;
            if sick.is_some() {
                sick.take_if(|sick| agent::endure(sick, energy));
            } else {
                *sick =
                    agent::infection(contagion.0[habitat.cell_of(*position)], *genes, infection);
                if adult {
                    born.extend(agent::breed(position, energy, *genes, chance, breeding));
                }
            }
            !agent::is_spent(*energy, *age, *genes)
        });
        self.agents.extend(born.into_iter().map(|body| (body, None)));
        clock.step += 1;
        let digests = self.agents.iter().map(|&((p, v, energy, age, genes), sick)| {
            let marks = [genes.is_scout(), agent::is_grown(age)];
            let sick_steps = sick.map_or(0, |sick| sick.steps_left);
            digest([p.x, p.y, v.x, v.y, energy.0], age.0, genes.0, marks, sick_steps)
        });
        self.history.push(digests.sum());
    }
}

pub(crate) fn expected(steps: usize) -> f64 {
    static SWARM: LazyLock<Mutex<Swarm>> = LazyLock::new(|| {
        let ground = Ground::default();
        let agents = ground.founders().map(|body| (body, None)).collect();
        Mutex::new(Swarm { ground, agents, history: Vec::new() })
    });
    let mut swarm = SWARM.lock().unwrap();
    while swarm.history.len() < steps {
        swarm.step();
    }
    swarm.history[steps - 1]
}
