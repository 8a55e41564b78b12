//! One `f32` for each of a million agents, from dice and from streams. Both run on one thread.

use shoal_ecs::{
    Uid, World, WorldOptions,
    random::{Random, RngExt},
};
use workloads::{MILLION, Trial};

use crate::Contenders;

struct Draw(f32);

fn agents(options: WorldOptions) -> Trial<(World, Random)> {
    let mut world = World::with_options(options);
    world.spawn_batch((0..MILLION as u64).map(|number| (Uid(number), Draw(0.0))));
    // The tenths that have more than six standard deviations too many draws, or too few.
    Trial::new((world, Random::new(1)), |(world, _)| {
        let mut tenths = [0usize; 10];
        world.query::<&Draw>().for_each(|draw| tenths[(draw.0 * 10.0) as usize] += 1);
        tenths.iter().filter(|count| count.abs_diff(MILLION / 10) > 1800).count() as f64
    })
}

pub fn contenders(options: WorldOptions) -> Contenders {
    let dice = agents(options).way("Dice", |(world, random)| {
        random.set_step(random.step() + 1);
        let dice = random.dice("draw");
        let mut agents = world.query_mut::<(&Uid, &mut Draw)>();
        agents.for_each(|(&uid, draw)| draw.0 = dice.roll(uid).f32());
    });
    let streams = agents(options).way("Random::stream", |(world, random)| {
        random.set_step(random.step() + 1);
        let (mut agents, random) = (world.query_mut::<(&Uid, &mut Draw)>(), *random);
        agents.for_each(|(&uid, draw)| draw.0 = random.stream("draw", uid).random());
    });
    vec![("shoal", dice.boxed()), ("stream", streams.boxed())]
}
