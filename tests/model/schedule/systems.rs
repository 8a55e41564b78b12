//! The systems that a case can add, each with its access written out by hand.
//!
//! Every write mixes the old value with the system's number, so any change of order shows.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use bytemuck::{Pod, Zeroable};
use shoal_ecs::{
    ClaimReader, ClaimWriter, ComponentConfig, LinkChange, LinkChanges, MailReader, MailWriter,
    System, WorldOptions, prelude::*,
};

use super::{
    probe::{Journal, Probe},
    turns::Fact,
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct A(u64);
/// Switchable.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct B(u64);
/// Sparse.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct S(u64);
#[derive(Clone, Copy)]
struct Mark;
#[derive(Clone, Copy)]
struct Total(u64);
#[derive(Clone, Copy)]
struct Ping(u64);
/// Lasts one frame.
#[derive(Clone, Copy)]
struct Flash;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    A,
    B,
    S,
    Total,
    Ids,
    Pings,
    Mail,
    Claims,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    All,
    Marked,
    Unmarked,
}

#[derive(Clone, Copy)]
pub struct Use {
    subject: Subject,
    writes: bool,
    rows: Rows,
}

impl Use {
    pub fn conflicts_with(self, other: Self) -> bool {
        let share_rows = self.rows == other.rows || [self.rows, other.rows].contains(&Rows::All);
        self.subject == other.subject && (self.writes || other.writes) && share_rows
    }
}

macro_rules! uses {
    ($($verb:ident $subject:ident $rows:ident),*) => {
        &[$(Use { subject: Subject::$subject, writes: uses!(@$verb), rows: Rows::$rows }),*]
    };
    (@reads) => { false };
    (@writes) => { true };
}

pub fn mix(state: u64, input: u64) -> u64 {
    (state.rotate_left(5) ^ input).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1
}

fn digest(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(1, mix)
}

pub fn new_world(chunk_rows: usize, entities: u8) -> World {
    let options = WorldOptions::new().chunk_rows(chunk_rows).inline_below(Duration::ZERO);
    let mut world = World::with_options(options);
    world.configure(ComponentConfig::<B>::new().switchable()).unwrap();
    world.configure(ComponentConfig::<S>::new().sparse()).unwrap();
    world.configure(ComponentConfig::<Flash>::new().one_frame()).unwrap();
    world.set_event_capacity::<Ping>(50);
    world.register::<A>("A").pod();
    world.register::<B>("B").pod();
    world.register::<S>("S").pod();
    world.register::<Mark>("Mark").copy();
    world.register::<Total>("Total").copy();
    world.register::<Ping>("Ping").copy();
    world.register::<Flash>("Flash").copy();
    world.register::<Journal>("Journal").clone();
    world.insert_resource(Total(0));
    world.insert_resource(Journal::default());
    // With writers in another schedule, a reader may come anywhere.
    let writers = |_: MailWriter<Ping>, _: ClaimWriter<u64>| {};
    Schedule::named("other").set_ends_step(false).add(writers).prepare(&mut world).unwrap();
    for number in 0..u64::from(entities) {
        match number % 4 {
            0 => world.spawn((A(number),)),
            1 => world.spawn((A(number), B(number), Mark)),
            2 => world.spawn((A(number), B(number), S(number))),
            _ => world.spawn((B(number), S(number), Mark)),
        };
    }
    world
}

/// The whole world as text, in iteration order.
pub fn contents(world: &World) -> Vec<String> {
    let rows = world.query::<(Entity, Option<&A>, Option<&B>, Option<&S>, Has<Mark>)>();
    let rows = rows.iter().map(|(entity, a, b, s, marked)| {
        let values = [a.map(|a| a.0), b.map(|b| b.0), s.map(|s| s.0)];
        format!("{entity} {values:?} {marked} {:?}", world.is_enabled::<B>(entity).ok())
    });
    rows.chain([format!("total {}", world.resource::<Total>().unwrap().0)]).collect()
}

/// One entity, as the typed API shows it.
pub fn facts(world: &World, entity: Entity) -> BTreeSet<Fact> {
    let has = |name: &str, bytes: &[u8]| Fact::Has(name.into(), bytes.into());
    let single = [
        world.contains(entity).then_some(Fact::Alive),
        world.get::<A>(entity).ok().map(|a| has("A", &a.0.to_ne_bytes())),
        world.get::<B>(entity).ok().map(|b| has("B", &b.0.to_ne_bytes())),
        world.get::<S>(entity).ok().map(|s| has("S", &s.0.to_ne_bytes())),
        world.has::<Mark>(entity).then(|| has("Mark", &[])),
        world.has::<Flash>(entity).then(|| has("Flash", &[])),
        matches!(world.is_enabled::<B>(entity), Ok(false)).then(|| Fact::Disabled("B".into())),
    ];
    let family = world.relations::<ChildOf>();
    let up = family.targets(entity).map(|parent| Fact::Link(entity, parent));
    let down = family.sources(entity).map(|child| Fact::Link(child, entity));
    single.into_iter().flatten().chain(up).chain(down).collect()
}

pub struct Body {
    pub name: &'static str,
    /// `None` for a system that takes `&mut World`.
    pub uses: Option<&'static [Use]>,
    pub build: fn(Arc<Probe>) -> System,
}

/// Each body gets `$salt` and `$commands`, and gives a digest of what it saw.
macro_rules! bodies {
    ($salt:ident, $commands:ident;
        $($name:ident [$($uses:tt)*] |$($param:ident: $type:ty),*| $work:expr;)*) => {
        #[allow(unused_mut, unused_variables)]
        pub const BODIES: &[Body] = &[
            $(Body {
                name: stringify!($name),
                uses: Some(uses![$($uses)*]),
                build: |probe| {
                    let system = move |mut $commands: Commands,
                                       journal: Res<Journal>,
                                       $(mut $param: $type),*| {
                        let number = probe.number;
                        $commands.run(move |world| Journal::sign(world, number));
                        let $salt = number as u64 + 1;
                        probe.run(&journal, &mut || $work)
                    };
                    system.into_system()
                },
            },)*
            Body { name: "exclusive", uses: None, build: exclusive },
        ];
    };
}

bodies! { salt, commands;
    read_a [reads A All] |all: Query<&A>| digest(all.iter().map(|a| a.0));
    write_a [writes A All] |all: Query<&mut A>| {
        all.par_for_each(|a| a.0 = mix(a.0, salt));
        0
    };
    write_marked_a [writes A Marked] |marked: Query<&mut A, With<Mark>>| {
        marked.for_each(|a| a.0 = mix(a.0, salt));
        0
    };
    write_unmarked_a [writes A Unmarked] |unmarked: Query<Mut<A>, Without<Mark>>| {
        unmarked.iter_mut().filter(|a| a.0 % 2 == 0).for_each(|mut a| a.0 = mix(a.0, salt));
        0
    };
    write_a_maybe_marked [writes A All] |all: Query<(&mut A, Option<&Mark>), Or<(With<Mark>, With<B>)>>| {
        all.for_each(|(a, mark)| a.0 = mix(a.0, salt + u64::from(mark.is_some())));
        0
    };
    a_into_b [reads A All, writes B All] |both: Query<(&A, &mut B)>| {
        both.par_fold(|| 0, |sum, (a, b)| {
            b.0 = mix(b.0, a.0);
            mix(sum, b.0)
        }, mix)
    };
    changed_a [reads A All] |changed: Query<Entity, Changed<A>>| {
        digest(changed.iter().map(Entity::to_bits))
    };
    added_b [reads B All] |added: Query<Entity, Added<B>>| digest(added.iter().map(Entity::to_bits));
    toggle_b [writes B All] |all: Query<Switch<B>>| {
        for mut switch in all.iter_mut().step_by(salt as usize) {
            switch.set_enabled(!switch.is_enabled());
        }
        0
    };
    total_enabled [reads B All, writes Total All] |on: Query<Entity, Enabled<B>>, total: ResMut<Total>| {
        total.0 = mix(total.0, digest(on.iter().map(Entity::to_bits)));
        total.0
    };
    total_into_s [reads Total All, writes S All] |all: Query<&mut S>, total: Option<Res<Total>>| {
        all.for_each(|s| s.0 = mix(s.0, total.as_ref().unwrap().0));
        0
    };
    churn [reads S All] |all: Query<(Entity, Option<&S>)>, runs: Local<u64>| {
        *runs += 1;
        let salt = mix(salt, *runs);
        all.par_for_each_with(&mut commands, |commands, (entity, s)| {
            let roll = mix(mix(salt, entity.to_bits()), s.map_or(0, |s| s.0));
            match (roll >> 20) % 12 {
                0 => commands.despawn(entity),
                1 => commands.insert(entity, (Mark, S(roll))),
                2 => commands.exchange::<(Mark, S)>(entity, (B(roll),)),
                3 => {
                    let child = commands.spawn((A(roll),));
                    commands.insert_one(child, B(roll));
                }
                _ => {}
            }
        });
        *runs
    };
    send [reads A All, writes Pings All] |all: Query<&A>, pings: EventWriter<Ping>| {
        all.par_for_each_with(&mut pings, |pings, a| pings.send(Ping(mix(a.0, salt))));
        0
    };
    receive [reads Pings All] |pings: EventReader<Ping>| {
        mix(pings.missed(), digest(pings.read().take(10 * salt as usize).map(|ping| ping.0)))
    };
    post [reads B All, writes Mail All, writes Claims All]
    |all: Query<(Entity, &B)>, mail: MailWriter<Ping>, claims: ClaimWriter<u64>| {
        let recipients = Vec::from_iter(all.iter().map(|(entity, _)| entity));
        all.par_for_each_with((&mut mail, &mut claims), |(mail, claims), (me, b)| {
            mail.send(recipients[mix(b.0, salt) as usize % recipients.len()], Ping(b.0));
            claims.claim(me, b.0 % 3, mix(b.0, salt));
        });
        0
    };
    open_letters [reads Mail All, writes S All] |all: Query<&mut S>, mail: MailReader<Ping>| {
        mail.par_for_each(&mut all, |s, pings| s.0 = mix(s.0, digest(pings.iter().map(|it| it.0)))) as u64
    };
    count_letters [reads Mail All] |mail: MailReader<Ping>| mail.len() as u64;
    settle [reads Claims All, writes A All] |all: Query<&mut A>, claims: ClaimReader<u64>| {
        claims.par_for_each(&mut all, |a, outcomes| a.0 = mix(a.0, outcomes[0].won.into())) as u64
    };
    mourn [] |lost: Removed<S>| digest(lost.read().map(|entity| entity.to_bits()));
    adopt [] |calm: Query<Entity, Without<Flash>>, family: Relations<ChildOf>| {
        let picked: Vec<_> = calm.iter().step_by(salt as usize).take(3).collect();
        for pair in picked.windows(2) {
            commands.link::<ChildOf>(pair[0], pair[1]);
            commands.insert_one(pair[0], Flash);
        }
        digest(family.parents_first().into_iter().map(Entity::to_bits))
    };
    inherit [writes A All] |all: Query<&mut A>| {
        all.par_parents_first::<ChildOf>(|parent, child| child.0 = mix(child.0, parent.0 ^ salt));
        0
    };
    gossip [] |family: LinkChanges<ChildOf>| {
        digest(family.read().map(|change| match change {
            LinkChange::Linked(child, parent) => mix(child.to_bits(), parent.to_bits()),
            _ => 0,
        }))
    };
    reserve [writes Ids All] |ids: EntityIds| {
        let entity = ids.reserve();
        commands.insert_one(entity, A(salt));
        entity.to_bits()
    };
}

fn exclusive(probe: Arc<Probe>) -> System {
    let system = move |world: &mut World| {
        let journal = world.resource::<Journal>().unwrap().clone();
        Journal::sign(world, probe.number);
        probe.run(&journal, &mut || {
            world.query_mut::<&mut B>().for_each(|b| b.0 = mix(b.0, 3));
            world.spawn((A(7), Mark)).to_bits()
        })
    };
    system.into_system()
}

pub struct Gate {
    pub name: &'static str,
    pub uses: &'static [Use],
    pub attach: fn(System, Arc<Probe>) -> System,
}

pub const GATES: &[Gate] = &[
    Gate {
        name: "total_is_even",
        uses: uses![reads Total All],
        attach: |system, probe| {
            system.run_if(move |total: Res<Total>| probe.timed(|| total.0.is_multiple_of(2)))
        },
    },
    Gate {
        name: "a_changed",
        uses: uses![reads A All],
        attach: |system, probe| {
            system.run_if(move |changed: Query<(), Changed<A>>| probe.timed(|| !changed.is_empty()))
        },
    },
];
