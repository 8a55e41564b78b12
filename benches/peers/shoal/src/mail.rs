//! Gifts by mail. The agents are named by `Uid`, and so need no list of handles.

use shoal_ecs::{MailReader, MailWriter, Uid, prelude::*};
use workloads::{Contender, Trial, gifts};

struct Wealth(f32);

fn give(
    mut agents: Query<(&Uid, &mut Wealth)>,
    mut steps: Local<usize>,
    mut mail: MailWriter<f32>,
) {
    let step = *steps;
    agents.par_for_each_with(&mut mail, |mail, (uid, wealth)| {
        wealth.0 -= 1.0;
        mail.send(Uid(gifts::recipient(uid.0 as usize, step) as u64), 1.0);
    });
    *steps += 1;
}

fn receive(mut agents: Query<&mut Wealth>, mail: MailReader<f32>) {
    mail.par_for_each(&mut agents, |wealth, gifts| gifts.iter().for_each(|gift| wealth.0 += gift));
}

pub fn contender(mut world: World) -> Box<dyn Contender> {
    world.spawn_batch((0..gifts::GIVERS as u64).map(|number| (Uid(number), Wealth(0.0))));
    let mut schedule = Schedule::new();
    schedule.add(give).add(receive);
    Trial::new((world, schedule), |(world, _)| {
        let agent = |number| world.uids().unwrap().get(Uid(number as u64)).unwrap();
        gifts::checked_wealth(|number| world.get::<Wealth>(agent(number)).unwrap().0)
    })
    .way("MailWriter", |(world, schedule)| schedule.run(world).unwrap())
    .boxed()
}
