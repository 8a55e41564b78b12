//! Random programs of sets, sequences, synced orders, states and pinned systems. The engine must find the
//! order and the sync points that the manual gives, and each system must see what a plain simulation says:
//! serially, in parallel, turn by turn, and after a rollback with a rebuilt schedule.

mod conditions;
mod order;
mod rig;
mod simulation;

use arbitrary::{Arbitrary, Result, Unstructured};
use shoal_ecs::{Schedule, SchedulePlan, World};

use self::{
    conditions::{CONDITIONS, Condition},
    order::{Item, Program},
    rig::Rig,
    simulation::Simulation,
};
use super::POOLS;

pub const MOST_SYSTEMS: usize = 14;
const SETS: usize = 4;
const MODES: u8 = 3;
const STEPS: usize = 6;

#[derive(Clone, Debug)]
pub struct Case {
    pub setup: Setup,
    pub systems: Vec<Spec>,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Setup {
    sets: [SetSpec; SETS],
    /// `order_stages` puts the stage `other` ahead of the default one.
    other_is_early: bool,
    /// What is switched before each step.
    switches: [Option<Subject>; STEPS],
    /// The mode that is asked for after each step, when an event is sent too.
    requests: [Option<u8>; STEPS],
    /// Where a second arrangement of the `add` calls starts, and which ambiguous pair is swapped.
    choice: u8,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
struct SetSpec {
    /// It counts only if it is a set of a lower number.
    parent: u8,
    #[arbitrary(with = condition)]
    condition: Option<&'static Condition>,
    link: Option<Link>,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Spec {
    #[arbitrary(with = |input: &mut Unstructured| input.choose(Work::OF_USERS).copied())]
    work: Work,
    #[arbitrary(with = |input: &mut Unstructured| input.choose(Moment::WEIGHTED).copied())]
    moment: Moment,
    #[arbitrary(with = |input: &mut Unstructured| input.choose(&[0, 0, -1, 1]).copied())]
    priority: i32,
    /// A bit for each set.
    #[arbitrary(with = |input: &mut Unstructured| input.choose(&[0, 0, 0, 1, 2, 4, 8, 6, 9]).copied())]
    sets: u8,
    #[arbitrary(with = condition)]
    condition: Option<&'static Condition>,
    #[arbitrary(with = |input: &mut Unstructured| input.ratio(1, 4))]
    is_in_sequence: bool,
    link: Option<Link>,
}

fn condition(input: &mut Unstructured) -> Result<Option<&'static Condition>> {
    Ok(CONDITIONS.get(input.int_in_range(0..=2 * CONDITIONS.len())?))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Work {
    WritesTotal,
    ReadsTotal,
    Sends,
    Receives,
    Pinned,
    AsksForMode,
    SpawnsScoped,
    Exclusive,
    /// The two systems that `add_state` adds.
    Begins,
    Changes,
}

impl Work {
    const OF_USERS: &[Self] = &[
        Self::WritesTotal,
        Self::WritesTotal,
        Self::ReadsTotal,
        Self::Sends,
        Self::Receives,
        Self::Receives,
        Self::Pinned,
        Self::Pinned,
        Self::AsksForMode,
        Self::SpawnsScoped,
        Self::Exclusive,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Moment {
    DefaultStage,
    OtherStage,
    ModeStage,
    Entering(u8),
    Leaving(u8),
}

impl Moment {
    const WEIGHTED: &[Self] = &[
        Self::DefaultStage,
        Self::DefaultStage,
        Self::DefaultStage,
        Self::DefaultStage,
        Self::DefaultStage,
        Self::DefaultStage,
        Self::OtherStage,
        Self::Entering(0),
        Self::Entering(1),
        Self::Leaving(0),
    ];
}

/// A `before` or an `after`.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Link {
    other: Subject,
    is_before: bool,
    is_synced: bool,
    is_optional: bool,
}

/// Its number wraps round.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Subject {
    System(u8),
    Set(u8),
}

impl Case {
    /// Panics at the first broken promise.
    pub fn check(&self) {
        let (program, impossible) = Program::new(self);
        for impossible in impossible {
            let refusal =
                rig::schedule(&impossible, 0, &Default::default()).prepare(&mut World::new());
            assert!(refusal.is_err(), "an impossible order was accepted");
        }
        let mut items = program.with_gates(&program.order());
        let mut rigs = [(); 3].map(|()| Rig::new(&program));
        let plan = rigs[0].plan();
        program.check_plan(&plan, &items);
        self.check_ambiguities(&program, &plan);

        let mut simulation = Simulation::new(&program);
        for (step, switch) in self.setup.switches.into_iter().enumerate() {
            if let Some(item) = switch.map(|subject| program.item(subject)) {
                let is_enabled = simulation.toggle(item);
                rigs.iter_mut().for_each(|rig| rig.switch(&program.label(item), is_enabled));
            }
            rigs[1].rehearse_and_rebuild(&program);
            if step == STEPS - 1 {
                rigs.iter_mut().for_each(|rig| self.swap(rig, &program, &plan, &mut items));
            }
            let expected = simulation.step(&items);
            let [serial, parallel, in_turns] = &mut rigs;
            assert_eq!(serial.run(Schedule::run_serial), expected, "step {step}, serially");
            let found = POOLS[step % 2].install(|| parallel.run(Schedule::run));
            assert_eq!(found, expected, "step {step}, in parallel");
            let found = in_turns.run(|schedule, world| schedule.turns(world)?.finish());
            assert_eq!(found, expected, "step {step}, turn by turn");

            let (event, request) = (step as u64, self.setup.requests[step].map(|it| it % MODES));
            simulation.give_input(event, request);
            rigs.iter_mut().for_each(|rig| rig.give_input(event, request));
        }
    }

    /// Whatever another arrangement of the `add` calls changes must have been reported.
    fn check_ambiguities(&self, program: &Program, plan: &SchedulePlan) {
        let mut rearranged = rig::schedule(program, self.setup.choice.into(), &Default::default());
        let other = rearranged.plan(&mut World::new()).unwrap();
        let moved = |name| other.order().position(|it| it == name).unwrap();
        let moved = Vec::from_iter(plan.order().map(moved));
        let (systems, ambiguities) = (plan.systems(), plan.ambiguities());
        for (later, second) in systems.iter().enumerate() {
            for (earlier, first) in systems[..later].iter().enumerate() {
                let conflicts = first.access.iter().any(|a| {
                    let shared =
                        second.access.iter().filter(|b| a.kind == b.kind && a.name == b.name);
                    !matches!(
                        a.kind,
                        shoal_ecs::AccessKind::Commands | shoal_ecs::AccessKind::Local
                    ) && shared.into_iter().any(|b| a.writes || b.writes)
                });
                let is_reported = ambiguities.iter().any(|it| it.positions == [earlier, later]);
                let is_kept = moved[earlier] < moved[later];
                assert!(is_kept || is_reported || !conflicts, "{earlier} and {later} of\n{plan}");
            }
        }
        let mut conflicts = ambiguities.iter().flat_map(|it| &it.conflicts);
        if !conflicts.any(|it| it == "sync point" || it == "World") {
            // A set's conditions may move to another stretch only together with an ambiguous member.
            for (system, &moved) in
                systems.iter().zip(&moved).filter(|it| !it.0.name.starts_with("set "))
            {
                assert_eq!(system.syncs_before, other.systems()[moved].syncs_before, "{plan}");
            }
        }
    }

    /// Tries to swap an ambiguous pair, and takes on the new order if that is lawful.
    fn swap(&self, rig: &mut Rig, program: &Program, plan: &SchedulePlan, items: &mut Vec<Item>) {
        let ambiguities = plan.ambiguities();
        let Some(pair) = ambiguities.iter().cycle().nth(self.setup.choice.into()) else { return };
        let is_swapped = rig.swap(pair.positions);
        let new = rig.plan();
        let place = |name: &str| new.order().position(|it| it == name);
        assert_eq!(place(&pair.second) < place(&pair.first), is_swapped, "{pair:?} of\n{plan}");
        let mut order = program.order();
        order.sort_by_key(|&system| place(&program.name(Item::System(system))));
        program.assert_allows(&order);
        *items = program.with_gates(&order);
        program.check_plan(&new, items);
    }
}

impl Arbitrary<'_> for Case {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let setup = input.arbitrary()?;
        Ok(Self {
            setup,
            systems: input.arbitrary_iter()?.take(MOST_SYSTEMS).collect::<Result<_>>()?,
        })
    }
}
