//! The work and the span of a step at four million agents, from a profile on one thread.

use epidemic::{
    model::{self, History},
    rules::{Scenario, State},
};
use shoal_ecs::{Profile, Schedule, World, WorldOptions};

const AGENTS: u32 = 4_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Swarm,
    Boids,
    Epidemic,
}

pub fn profile(model: Model, options: WorldOptions) -> Profile {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| match model {
        // Each takes in a whole period of its sorting, after one to settle.
        Model::Swarm => {
            let world = with_shoal::state::build_world(AGENTS, 1, options);
            after(world, with_shoal::systems::schedule(), [64, 64])
        }
        Model::Boids => after(
            boids::systems::build_world(AGENTS, 1, options),
            boids::systems::schedule(),
            [1, 32],
        ),
        Model::Epidemic => epidemic(options),
    })
}

fn after(mut world: World, mut schedule: Schedule, [unseen, profiled]: [usize; 2]) -> Profile {
    for step in 0..unseen + profiled {
        schedule.set_profiling(step >= unseen).run(&mut world).unwrap();
    }
    schedule.profile()
}

/// The five days from the first on which fewer are infectious than the day before, well into the outbreak.
fn epidemic(options: WorldOptions) -> Profile {
    let scenario = Scenario::generated(AGENTS, None);
    let (mut world, mut schedule) =
        (model::build(scenario, 1, options).unwrap(), model::schedule());
    let infectious =
        |world: &World| world.resource::<History>().unwrap().latest().of(State::INFECTIOUS);
    let mut yesterday = 0;
    while infectious(&world) >= yesterday || yesterday < u64::from(AGENTS / 100) {
        yesterday = infectious(&world);
        assert!(yesterday > 0, "there was no outbreak");
        schedule.run(&mut world).unwrap();
    }
    after(world, schedule, [0, 5])
}
