//! The `swarm` example itself.

use shoal_ecs::{WorldOptions, prelude::*};
use workloads::{Contender, Trial, frame::*};

use crate::{rules::agent::*, state, systems};

pub fn contender(options: WorldOptions) -> Box<dyn Contender> {
    let (mut world, mut schedule) =
        (state::build_world(AGENTS, SEED, options), systems::schedule());
    (0..WARM_UP).for_each(|_| schedule.run(&mut world).unwrap());
    Trial::new((world, schedule), |(world, _)| observe(world))
        .way("run", |(world, schedule)| schedule.run(world).unwrap())
        .boxed()
}

fn observe(world: &World) -> f64 {
    let agents =
        world.query::<(
            (&Position, &Velocity, &Energy, &Age, &Genes),
            (Has<Scout>, Has<Adult>, Option<&Sick>),
        )>();
    let digests = agents.iter().map(|((p, v, energy, age, genes), (scout, adult, sick))| {
        let sick_steps = sick.map_or(0, |sick| sick.steps_left);
        digest([p.x, p.y, v.x, v.y, energy.0], age.0, genes.0, [scout, adult], sick_steps)
    });
    digests.sum()
}
