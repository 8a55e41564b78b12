//! A program as the engine runs it.

use std::{
    cell::Cell,
    collections::BTreeMap,
    rc::Rc,
    sync::{Arc, Mutex},
    time::Duration,
};

use shoal_ecs::{
    Error, Pinned, PinnedValues, SchedulePlan, System, WorldOptions, compose::*, prelude::*,
};

use super::{
    Link, Moment, SETS, Work,
    order::{FIRST_USER, Item, Program},
    simulation::{Report, mode_of},
};
use crate::schedule::{probe::Journal, systems::mix};

type Sightings = Arc<Mutex<BTreeMap<usize, (usize, u64)>>>;

fn body(number: usize, work: Work, sightings: Sightings) -> System {
    let salt = number as u64;
    let note = move |journal: &Journal, digest| {
        assert_eq!(sightings.lock().unwrap().insert(number, (journal.0.len(), digest)), None);
    };
    macro_rules! system {
        ($commands:ident, |$param:ident: $type:ty| $digest:expr) => {
            IntoSystem::into_system(
                move |mut $commands: Commands, journal: Res<Journal>, $param: $type| {
                    $commands.run(move |world| Journal::sign(world, number));
                    note(&journal, $digest);
                },
            )
        };
    }
    let stir = move |total: &mut u64| {
        *total = mix(*total, salt);
        *total
    };
    match work {
        Work::WritesTotal => system!(commands, |total: ResMut<u64>| stir(&mut *{ total })),
        Work::Sends => system!(commands, |events: EventWriter<u64>| {
            { events }.send(salt);
            salt
        }),
        Work::Receives => {
            system!(commands, |events: EventReader<u64>| { events }.read().copied().fold(1, mix))
        }
        Work::Pinned => system!(commands, |cell: Pinned<Rc<Cell<u64>>>| {
            cell.set(mix(cell.get(), salt));
            cell.get()
        }),
        Work::Exclusive => IntoSystem::into_system(move |world: &mut World| {
            let total = stir(world.resource_mut().unwrap());
            note(world.resource().unwrap(), total);
            Journal::sign(world, number);
        }),
        _ => system!(commands, |total: Res<u64>| {
            let digest = mix(*total, salt);
            match work {
                Work::AsksForMode => commands.set_state(mode_of(digest)),
                Work::SpawnsScoped => _ = commands.spawn((During(mode_of(digest)),)),
                _ => {}
            }
            digest
        }),
    }
}

/// Gives a system or a set its link, and an order against something absent.
macro_rules! linked {
    ($subject:expr, $link:expr, $program:ident) => {{
        let subject = $subject.after(optional(synced("absent")));
        match $link.map(|link: Link| (link, $program.label($program.item(link.other)))) {
            None => subject,
            Some((link, name)) => match (link.is_before, link.is_synced, link.is_optional) {
                (true, true, _) => subject.before(synced(name)),
                (true, false, true) => subject.before(optional(name)),
                (true, false, false) => subject.before(name),
                (false, true, true) => subject.after(synced(optional(name))),
                (false, true, false) => subject.after(synced(name)),
                (false, false, _) => subject.after(name),
            },
        }
    }};
}

fn system(program: &Program, number: usize, sightings: &Sightings) -> System {
    let spec = &program.systems[number];
    let system = body(number, spec.work, sightings.clone()).priority(spec.priority);
    let system = system.named(program.label(Item::System(number)));
    let system = spec.condition.iter().fold(system, |system, it| (it.on_system)(system));
    let sets = (0..SETS).filter(|set| spec.sets >> set & 1 == 1);
    let system = sets.fold(system, |system, set| system.in_set(program.label(Item::Set(set))));
    let system = match spec.moment {
        Moment::OtherStage => system.in_stage("other"),
        Moment::Entering(mode) => system.on_enter(mode),
        Moment::Leaving(mode) => system.on_exit(mode),
        _ => system,
    };
    linked!(system, spec.link, program)
}

/// An `arrangement` other than 0 makes the `add` calls in another order.
pub fn schedule(program: &Program, arrangement: usize, sightings: &Sightings) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add_state::<u8>("mode");
    let users = Vec::from_iter(FIRST_USER..program.systems.len());
    let mut sequences = Vec::from_iter(users.chunk_by(|_, &it| program.systems[it].is_in_sequence));
    if arrangement > 0 {
        sequences.sort_by_key(|sequence| mix(arrangement as u64, sequence[0] as u64));
    }
    for sequence in sequences {
        schedule.add_sequence(Vec::from_iter(
            sequence.iter().map(|&it| system(program, it, sightings)),
        ));
    }
    for (number, spec) in program.sets.iter().enumerate() {
        let label = |set| program.label(Item::Set(set));
        let set = SystemSet::new(label(number));
        let set = program.parent(number).into_iter().fold(set, |set, it| set.in_set(label(it)));
        let set = spec.condition.iter().fold(set, |set, it| (it.on_set)(set));
        schedule.add_set(linked!(set, spec.link, program));
    }
    schedule.order_stages(if program.other_is_early {
        ["other", "default"]
    } else {
        ["default", "other"]
    });
    schedule
}

pub struct Rig {
    world: World,
    schedule: Schedule,
    sightings: Sightings,
}

impl Rig {
    pub fn new(program: &Program) -> Self {
        let mut world = World::with_options(WorldOptions::new().inline_below(Duration::ZERO));
        world.register::<State<u8>>("State").copy();
        world.register::<During<u8>>("During").copy();
        world.register::<Journal>("Journal").clone();
        world.insert_resource(State::new(0_u8));
        world.insert_resource(0_u64);
        world.insert_resource(Journal::default());
        let sightings = Sightings::default();
        let mut schedule = schedule(program, 0, &sightings);
        schedule.prepare(&mut world).unwrap();
        Self { world, schedule, sightings }
    }

    pub fn plan(&mut self) -> SchedulePlan {
        self.schedule.plan(&mut self.world).unwrap()
    }

    pub fn switch(&mut self, name: &str, is_enabled: bool) {
        self.world.set_system_enabled(name, is_enabled).unwrap();
    }

    pub fn give_input(&mut self, event: u64, request: Option<u8>) {
        self.world.send(event);
        request
            .into_iter()
            .for_each(|mode| self.world.resource_mut::<State<u8>>().unwrap().set(mode));
    }

    pub fn swap(&mut self, [a, b]: [usize; 2]) -> bool {
        self.schedule.swap(&mut self.world, a, b).is_ok()
    }

    pub fn rehearse_and_rebuild(&mut self, program: &Program) {
        let before = self.world.snapshot().unwrap();
        self.run(Schedule::run_serial);
        self.world.restore(&before).unwrap();
        self.schedule = schedule(program, 0, &self.sightings);
    }

    pub fn run(
        &mut self,
        run: impl FnOnce(&mut Schedule, &mut World) -> Result<(), Error>,
    ) -> Report {
        let (mut values, world) = (PinnedValues::new(), &mut self.world);
        values.insert(Rc::new(Cell::new(0_u64)));
        world.with_pinned(&mut values, |world| run(&mut self.schedule, world)).unwrap();
        Report {
            saw: std::mem::take(&mut self.sightings.lock().unwrap()),
            journal: std::mem::take(&mut world.resource_mut::<Journal>().unwrap().0),
            mode: *world.resource::<State<u8>>().unwrap().get(),
            scoped_entities: world.len(),
        }
    }
}
