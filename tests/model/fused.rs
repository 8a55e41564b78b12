//! Random chains of row systems. Fused and in parallel, they must leave the world that ordinary systems
//! with the same rules leave, run one after another in serial loops.

use std::{sync::LazyLock, time::Duration};

use arbitrary::Arbitrary;
use rayon::{ThreadPool, ThreadPoolBuilder};
use shoal_ecs::{
    ClaimReader, ClaimWriter, ComponentConfig, MailReader, MailWriter, Row, System, WorldOptions,
    prelude::*,
};

const MOST_MEMBERS: usize = 12;
const RUNS: u32 = 3;

static POOLS: LazyLock<[ThreadPool; 2]> = LazyLock::new(|| {
    [1, 3].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
});

#[derive(Arbitrary, Clone, Debug)]
pub struct Case {
    pub setup: Setup,
    pub members: Vec<Member>,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Setup {
    entities: u8,
    chunk_shift: u8,
    has_threads: bool,
    is_eager: bool,
    is_portable: bool,
    is_profiled: bool,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Member {
    rule: u8,
    /// One in four starts a new chain.
    cut: u8,
    /// It may have a condition, or be switched off for a run.
    gate: u8,
}

macro_rules! values {
    ($($name:ident)*) => {
        $(#[derive(Clone, Copy, Debug, Default, Hash)] struct $name(u32);)*

        fn register(world: &mut World) {
            $(world.register::<$name>(stringify!($name)).copy().hash();)*
            world.register::<Log>("Log").clone().hash();
        }
    };
}
values!(A B Lamp Rare Step Late Note);

/// What the system after the chains has seen.
#[derive(Clone, Debug, Default, Hash, PartialEq)]
struct Log(Vec<String>);

fn mix(value: &mut u32, with: u32) {
    *value = value.wrapping_mul(31).wrapping_add(with) % 1009;
}

/// Each rule as a row system and as an ordinary one.
macro_rules! rules {
    ($(<$data:ty, $filter:ty> |$item:pat_param $(, $name:ident: $param:ty)*| $body:expr;)*) => {
        #[allow(unused_mut)]
        const RULES: &[[fn() -> System; 2]] = &[$([
            || (|Row($item, _): Row<$data, $filter> $(, mut $name: $param)*| { $body; }).into_system(),
            || (|mut rows: Query<$data, $filter> $(, mut $name: $param)*| rows.for_each(|$item| { $body; })).into_system(),
        ]),*];
    };
}

rules! {
    <&mut A, ()> |a, step: Res<Step>| mix(&mut a.0, step.0);
    <(&mut A, &B), Without<Lamp>> |(a, b)| mix(&mut a.0, b.0);
    <(&mut B, Option<&A>), With<Lamp>> |(b, a)| mix(&mut b.0, a.map_or(5, |a| a.0));
    <(&mut B, &A), Changed<A>> |(b, a)| mix(&mut b.0, a.0);
    <&mut A, Or<(Changed<B>, Added<Lamp>)>> |a| mix(&mut a.0, 1);
    <Mut<A>, ()> |mut a| if a.0 % 3 == 0 { mix(&mut a.0, 2) };
    <(Switch<Lamp>, &A), ()> |(mut lamp, a)| lamp.set_enabled(a.0 % 2 == 0);
    <&mut A, Enabled<Lamp>> |a| mix(&mut a.0, 3);
    <(&A, Option<&mut Rare>), ()> |(a, rare)| rare.into_iter().for_each(|it| mix(&mut it.0, a.0));
    <&mut B, Without<Rare>> |b, late: Option<Res<Late>>| mix(&mut b.0, late.as_ref().map_or(4, |it| it.0));
    <&mut B, ()> |b, late: Res<Late>| mix(&mut b.0, late.0);
    <&A, ()> |a, notes: EventWriter<Note>| if a.0 % 2 == 0 { notes.send(Note(a.0)) };
    <&B, Changed<B>> |b, notes: EventWriter<Note>| notes.send(Note(b.0));
    <(Entity, &A), ()> |(me, a), commands: Commands| match a.0 % 8 {
        0 => commands.despawn(me),
        1 => commands.insert_one(me, B(a.0)),
        2 => commands.remove_one::<B>(me),
        3 => {
            let child = commands.spawn((A(a.0 + 1),));
            commands.insert_one(child, Lamp(0));
        }
        _ => {}
    };
    <(Entity, &B), ()> |(me, b), commands: Commands, mail: MailWriter<u32>| {
        mail.send(me, b.0);
        if b.0 % 2 == 0 { commands.insert_one(me, Lamp(1)) }
    };
    <(Entity, &A), ()> |(me, a), mail: MailWriter<u32>, claims: ClaimWriter<u32>| {
        mail.send(me, a.0);
        claims.claim(me, a.0 % 4, a.0.into());
    };
}

fn open_the_post(_: MailWriter<u32>, _: ClaimWriter<u32>) {}

fn witness(
    (mut all, changed): (Query<Entity>, Query<Entity, Or<(Changed<A>, Changed<B>)>>),
    (mut notes, mail, claims): (EventReader<Note>, MailReader<u32>, ClaimReader<u32>),
    (mut step, mut log): (ResMut<Step>, ResMut<Log>),
) {
    step.0 += 1;
    log.0.push(format!("{:?}", Vec::from_iter(changed.iter())));
    log.0.push(format!("{:?}", Vec::from_iter(notes.read())));
    mail.par_for_each_with(&mut all, &mut log.0, |log, to, it| log.push(format!("{to} {it:?}")));
    log.0.push(format!("{:?}", [0, 1, 2, 3].map(|prize| claims.winner(prize))));
}

impl Case {
    fn members(&self) -> impl Iterator<Item = (String, Member)> {
        let members = self.members.iter().take(MOST_MEMBERS).enumerate();
        members.map(|(number, &member)| (format!("member {number}"), member))
    }

    fn world(&self) -> World {
        let Setup { entities, chunk_shift, is_eager, is_portable, .. } = self.setup;
        let options = WorldOptions::new().chunk_rows(1 << (chunk_shift % 8)).portable(is_portable);
        let mut world = World::with_options(if is_eager {
            options.inline_below(Duration::ZERO)
        } else {
            options
        });
        world.configure(ComponentConfig::<Rare>::new().sparse()).unwrap();
        world.configure(ComponentConfig::<Lamp>::new().switchable()).unwrap();
        register(&mut world);
        world.insert_resource(Step(0));
        world.insert_resource(Log::default());
        for number in 0..u32::from(entities) {
            let entity = match number % 7 {
                0 => world.spawn((B(number),)),
                1 | 2 => world.spawn((A(number),)),
                3 => world.spawn((A(number), B(number), Lamp(0))),
                _ => world.spawn((A(number), B(number))),
            };
            if number % 5 == 0 {
                world.insert_one(entity, Rare(number)).unwrap();
            }
        }
        world
    }

    fn schedule(&self, is_fused: bool) -> Schedule {
        let mut schedule = Schedule::new();
        schedule.add(open_the_post).set_profiling(is_fused && self.setup.is_profiled);
        let mut chain = Vec::new();
        for (name, Member { rule, cut, gate }) in self.members() {
            let mut system = RULES[usize::from(rule) % RULES.len()][usize::from(!is_fused)]();
            if gate % 8 == 0 {
                system = system.run_if(|step: Res<Step>| step.0 != 1);
            }
            if !is_fused || cut % 4 == 0 {
                schedule.add_fused(std::mem::take(&mut chain));
            }
            chain.push(system.named(name));
        }
        schedule.add_fused(chain).add(witness);
        schedule
    }

    /// What each run returned and left.
    fn history(&self, is_fused: bool) -> Vec<String> {
        let (mut world, mut schedule) = (self.world(), self.schedule(is_fused));
        let mut history = Vec::new();
        for run in 0..RUNS {
            let outcome =
                if is_fused { schedule.run(&mut world) } else { schedule.run_serial(&mut world) };
            world.validate().unwrap();
            let rows = world.query::<(Entity, Option<&A>, Option<&B>, Option<&Rare>, Has<Lamp>)>();
            let counts = schedule.stats().map(|it| (it.name, it.runs, it.commands_applied));
            history.extend([
                format!("{:?}", outcome.map_err(|error| error.to_string())),
                format!("{:?}", Vec::from_iter(rows.iter())),
                format!("{:?}", world.resource::<Log>().unwrap()),
                format!("{:?}", Vec::from_iter(counts)),
                format!("{:?}", world.state_hash().unwrap()),
            ]);
            world.insert_resource(Late(run));
            for (name, _) in self.members().filter(|(_, member)| member.gate % 8 == 1) {
                world.set_system_enabled(&name, run > 0).unwrap();
            }
        }
        history
    }

    pub fn check(&self) {
        let apart = POOLS[0].install(|| self.history(false));
        let fused = POOLS[usize::from(self.setup.has_threads)].install(|| self.history(true));
        apart.iter().zip(&fused).for_each(|(apart, fused)| assert_eq!(fused, apart));
    }
}
