//! Mail, claims, tallies, groups, samples and digests among more agents.

use shoal_ecs::{
    ClaimReader, ClaimWriter, ComponentConfig, MailReader, MailWriter, Uid,
    prelude::*,
    random::Random,
    tally::{Sum, Tally},
};

use crate::{
    check::{Check, per, repeated},
    scene::*,
};

const SIZE: usize = 4000;

/// How many different recipients, prizes, bins or teams there are.
#[derive(Clone, Copy)]
struct Spread(usize);

impl Spread {
    fn pick(self, me: Uid) -> usize {
        scrambled(me.0 as usize) % self.0
    }
}

type Measure = fn(&mut World, &[Entity]) -> f64;

fn among_agents(name: &'static str, spread_of: fn(usize) -> usize, measure: Measure) -> Check {
    let measure = move |setting: Setting| {
        let spread = Spread(spread_of(setting.size));
        let mut scene = setting.scene(|world| {
            world.configure(ComponentConfig::<Team>::new().grouped()).unwrap();
            world.register::<Spread>("Spread").copy();
            world.insert_resource(spread);
            let agent = |me| (me, Mass::default(), Number::<103>(spread.pick(me) as u32));
            world.spawn_batch((0..setting.size as u64).map(Uid).map(agent)).collect()
        });
        measure(&mut scene.world, &scene.entities)
    };
    Check::flat(name, SIZE, measure).with(&[Feature::Snapshot])
}

fn on_agents(name: &'static str, measure: Measure) -> Check {
    among_agents(name, |agents| agents / 4, measure)
}

/// The same check with the agents' choices spread out, and with all choosing one.
fn spread_and_alike([spread, alike]: [&'static str; 2], measure: Measure) -> [Check; 2] {
    [on_agents(spread, measure), among_agents(alike, |_| 1, measure)]
}

fn send(mut agents: Query<&Uid>, spread: Res<Spread>, mut mail: MailWriter<u32>) {
    agents.par_for_each_with(&mut mail, |mail, &me| mail.send(Uid(spread.pick(me) as u64), 1));
}

fn send_from(mut agents: Query<&Uid>, spread: Res<Spread>, mut mail: MailWriter<u32>) {
    agents.par_for_each_with(&mut mail, |mail, &me| {
        // The senders come in no order, so that their letters have to be sorted.
        mail.send_from(Uid(scrambled(me.0 as usize) as u64), Uid(spread.pick(me) as u64), 1);
    });
}

fn receive(mut agents: Query<&mut Mass>, mail: MailReader<u32>) {
    mail.par_for_each(&mut agents, |mass, letters| mass.0 = letters.len() as u32);
}

fn claim(mut agents: Query<(Entity, &Uid)>, spread: Res<Spread>, mut claims: ClaimWriter<usize>) {
    agents.par_for_each_with(&mut claims, |claims, (it, &me)| claims.claim(it, spread.pick(me), 0));
}

fn collect(mut agents: Query<&mut Mass>, claims: ClaimReader<usize>) {
    claims.par_for_each(&mut agents, |mass, outcomes| mass.0 = outcomes[0].won.into());
}

fn steps(world: &mut World, agents: &[Entity], schedule: &mut Schedule) -> f64 {
    repeated(2, agents.len(), || schedule.run(world).unwrap())
}

fn change_team(world: &mut World, agent: Entity) {
    let team = *world.get::<Team>(agent).unwrap();
    world.insert_one(agent, Number::<103>(team.0 ^ 1)).unwrap();
}

fn group_size(world: &World) -> usize {
    world.groups::<Team>().unwrap().members(Number(0)).len()
}

pub fn checks() -> Vec<Check> {
    let pairs = [
        spread_and_alike(["mail/send", "mail/send_to_one"], |world, all| {
            steps(world, all, Schedule::new().add(send).add(receive))
        }),
        spread_and_alike(["mail/send_from", "mail/send_from_to_one"], |world, all| {
            steps(world, all, Schedule::new().add(send_from).add(receive))
        }),
        spread_and_alike(["claims/spread", "claims/of_one_prize"], |world, all| {
            steps(world, all, Schedule::new().add(claim).add(collect))
        }),
        spread_and_alike(["tally/spread", "tally/in_one_bin"], |world, all| {
            let spread = *world.resource::<Spread>().unwrap();
            let mut tally = Tally::<Sum<f32>>::new(spread.0);
            repeated(2, all.len(), || {
                let mut agents = world.query::<&Uid>();
                agents.par_for_each_with(&mut tally, |tally, &me| tally.add(spread.pick(me), 1.0));
            })
        }),
        spread_and_alike(["groups/regroup", "groups/regroup_from_one"], |world, all| {
            repeated(2, all.len() / 10, || {
                all.iter().step_by(10).for_each(|&agent| change_team(world, agent));
                group_size(world)
            })
        }),
        spread_and_alike(["groups/restore", "groups/restore_of_one"], |world, all| {
            let snapshot = world.snapshot().unwrap();
            repeated(2, all.len(), || {
                change_team(world, all[0]);
                world.restore(&snapshot).unwrap();
                group_size(world)
            })
        }),
        spread_and_alike(["groups/despawn", "groups/despawn_from_one"], |world, all| {
            group_size(world);
            per(all.len(), || {
                all.iter().for_each(|&agent| world.despawn(agent).unwrap());
                group_size(world)
            })
        }),
    ];
    let alone = [
        on_agents("groups/move_one_and_read", |world, all| {
            repeated(50, 1, || {
                change_team(world, all[0]);
                group_size(world)
            })
        }),
        on_agents("sampler/make_and_choose", |world, _| {
            let (query, dice) = (world.query::<&Mass>(), Random::new(1).dice("choose"));
            repeated(500, 1, || query.sampler().choose(dice.roll(Uid(1))).copied())
        }),
        on_agents("sampler/sample", |world, _| {
            let (query, mut stream) =
                (world.query::<&Mass>(), Random::new(1).stream("some", Uid(1)));
            repeated(50, 1, || query.sampler().sample(&mut stream, 20).len())
        }),
        on_agents("digest/agents", |world, all| repeated(1, all.len(), || world.digest().unwrap())),
    ];
    pairs.into_iter().flatten().chain(alone).collect()
}
