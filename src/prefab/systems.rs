//! Schedules that a file lists, made of systems that the program registered by name.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{
    fault::{Fault, Outcome},
    library::Library,
    scalar,
    template::{fields, one_or_more, word},
    tree::{Node, Pair},
};
use crate::{
    Error, IntoSystem, Schedule, System, World, WorldOptions,
    types::{guarded::Guarded, registry::Registry},
};

/// Keeps the state of listed systems apart from that of schedules made in code.
const PREFIX: &str = "prefab:";

/// Stages are found by a linear search.
const MOST_STAGES: usize = 256;

/// What makes each registered system afresh.
type Makers = BTreeMap<String, Arc<dyn Fn() -> System + Send + Sync>>;

fn registered_systems(registry: &Registry) -> impl Iterator<Item = &str> {
    registry.extensions::<Makers>().flat_map(Makers::keys).map(String::as_str)
}

/// A schedule as a file gives it.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Listing {
    stages: Vec<String>,
    systems: Vec<Listed>,
}

#[derive(PartialEq, Eq, Hash)]
struct Listed {
    name: String,
    stage: Option<String>,
    priority: Option<i32>,
    before: Vec<String>,
    after: Vec<String>,
}

impl World {
    /// Gives a system a name that a file can list; see [`run_schedule`](super::run_schedule).
    ///
    /// `make` is called whenever a schedule that lists it is checked or built. It may add conditions
    /// and an order of its own, as in `|| reap.run_if(is_night)`.
    ///
    /// # Panics
    /// If another system has the name.
    #[track_caller]
    pub fn register_system<M, S: IntoSystem<M>>(
        &mut self,
        name: &str,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) {
        let makers = self.registry.extension_mut::<Makers>();
        assert!(!makers.contains_key(name), "two systems are registered as `{name}`; rename one");
        let make = Guarded::new(make);
        makers.insert(name.into(), Arc::new(move || make().into_system()));
    }

    /// They can be disabled before their schedule has run.
    pub(crate) fn listed_system_names(&self) -> Vec<&str> {
        let listings = self.library().into_iter().flat_map(|library| library.schedules.values());
        listings.flat_map(|listing| &listing.systems).map(|system| &*system.name).collect()
    }

    /// Events would otherwise wait for ever for a reader that was taken off its list. Its name can
    /// still be enabled or disabled, whether or not it ran since the world was loaded.
    pub(super) fn forget_unlisted_systems(&mut self, old: &Library, new: &Library) {
        let (before, after) = (listed_systems(old), listed_systems(new));
        if !before.is_subset(&after) {
            for &(_, name) in before.difference(&after) {
                self.note_system(&name.into());
            }
            self.forget_state(|key| {
                let schedule = key.system.schedule.strip_prefix(PREFIX);
                schedule.is_some_and(|schedule| !after.contains(&(schedule, &*key.system.system)))
            });
        }
    }
}

fn listed_systems(library: &Library) -> HashSet<(&str, &str)> {
    let schedules = library.schedules.iter();
    schedules
        .flat_map(|(name, listing)| listing.systems.iter().map(|one| (&**name, &*one.name)))
        .collect()
}

/// A system that runs the schedule that the world's prefabs list under `name`.
///
/// It takes the whole world, and inside it systems overlap as in any [`Schedule`]. It is rebuilt
/// when the list changes, by a reload or a restore, and systems that stay keep their state. It
/// fails if there is no such list, or with the errors of its systems.
pub fn run_schedule(name: impl Into<String>) -> System {
    let name = name.into();
    let label = format!("{PREFIX}{name}");
    let listed = Arc::new(ListedSchedule { name, built: Mutex::new(None) });
    let same = listed.clone();
    let mut system = (move |world: &mut World| listed.with(world, Schedule::run)?).named(label);
    system.pass_over = Some(Box::new(move |world, outer| {
        if !outer.contains(&same.name) {
            outer.push(same.name.clone());
            // A fault in the list is reported when it is due to run.
            _ = same.with(world, |schedule, world| schedule.pass_over(world, outer));
            outer.pop();
        }
    }));
    system
}

/// The schedule behind one [`run_schedule`].
struct ListedSchedule {
    name: String,
    /// Never waited for: only the one system uses it.
    built: Mutex<Option<(Arc<Listing>, Schedule)>>,
}

impl ListedSchedule {
    /// Calls `work` on the schedule as the world now lists it.
    fn with<R>(
        &self,
        world: &mut World,
        work: impl FnOnce(&mut Schedule, &mut World) -> R,
    ) -> Result<R, Error> {
        let (name, schedules) = (&self.name, &world.library()?.schedules);
        let unknown = || Fault::unknown("schedule", name, schedules.keys().map(String::as_str));
        let listing = schedules.get(name).ok_or_else(unknown)?;
        let mut built = self.built.lock();
        let schedule = match built.take().filter(|(known, _)| known == listing) {
            Some((_, schedule)) => schedule,
            None => listing.build(name, &world.registry, |system| system)?,
        };
        Ok(work(&mut built.insert((listing.clone(), schedule)).1, world))
    }
}

pub(super) fn read((key, body): &Pair, registry: &Registry) -> Outcome<(String, Arc<Listing>)> {
    let name = word(key, "the name of a schedule")?;
    let checked = Listing::read(body, registry).and_then(|listing| {
        // Systems that do nothing show a fault in the order, and need nothing of a world.
        let idle = |system: System| System { placement: system.placement, ..(|| {}).into_system() };
        let mut blank = World::assemble(WorldOptions::new(), registry.built_in_only());
        listing.build(name, registry, idle)?.prepare(&mut blank).map_err(Fault::new)?;
        Ok((name.into(), listing.into()))
    });
    checked.map_err(|fault| fault.at(key.at).in_field(name).in_field("schedules"))
}

impl Listing {
    fn read(body: &Node, registry: &Registry) -> Outcome<Self> {
        let [systems, stages] = fields(body, ["systems", "stages"])?;
        if let Some(extra) = one_or_more(stages).get(MOST_STAGES) {
            return Err(extra.fault(format_args!("a schedule has at most {MOST_STAGES} stages")));
        }
        let stages = one_or_more(stages).iter().map(|stage| word(stage, "the name of a stage"));
        let mut stages = stages.collect::<Outcome<Vec<_>>>()?;
        if !stages.contains(&"default") {
            stages.insert(0, "default");
        }
        let registered: Vec<_> = registered_systems(registry).collect();
        let (mut names, mut placements) = (Vec::new(), Vec::new());
        for system in one_or_more(systems) {
            let [name, placement @ ..] = match system.word() {
                Some(_) => [Some(system), None, None, None, None],
                None => fields(system, ["name", "stage", "priority", "before", "after"])?,
            };
            let node = name.ok_or_else(|| system.fault("this system has no `name`"))?;
            let name = one_of(node, "system", &registered)?;
            if names.contains(&name) {
                return Err(node.fault(format_args!("`{name}` is listed twice; keep one")));
            }
            names.push(name);
            placements.push(placement);
        }
        let others = |list| -> Outcome<_> {
            one_or_more(list)
                .iter()
                .map(|other| Ok(one_of(other, "listed system", &names)?.into()))
                .collect()
        };
        let number = |node: &Node| {
            node.word().and_then(scalar::integer).ok_or_else(|| node.mismatch("a whole number"))
        };
        let systems =
            names.iter().zip(placements).map(|(&name, [stage, priority, before, after])| {
                Ok(Listed {
                    name: name.into(),
                    stage: stage
                        .map(|stage| one_of(stage, "stage", &stages))
                        .transpose()?
                        .map(Into::into),
                    priority: priority.map(number).transpose()?,
                    before: others(before)?,
                    after: others(after)?,
                })
            });
        Ok(Self {
            systems: systems.collect::<Outcome<_>>()?,
            stages: stages.iter().map(|&stage| stage.into()).collect(),
        })
    }

    fn build(
        &self,
        name: &str,
        registry: &Registry,
        adapt: fn(System) -> System,
    ) -> Outcome<Schedule> {
        let mut schedule = Schedule::named(format!("{PREFIX}{name}"));
        schedule.set_ends_step(false);
        for stage in &self.stages {
            schedule.add_stage(stage);
        }
        for Listed { name, stage, priority, before, after } in &self.systems {
            let unknown = || Fault::unknown("system", name, registered_systems(registry));
            let make = registry.extensions::<Makers>().find_map(|makers| makers.get(name));
            let system = adapt(make.ok_or_else(unknown)?()).named(name);
            let system = stage.iter().fold(system, |system, stage| system.in_stage(stage));
            let system =
                priority.iter().fold(system, |system, &priority| system.priority(priority));
            let system = before.iter().fold(system, |system, other| system.before(other));
            schedule.add(after.iter().fold(system, |system, other| system.after(other)));
        }
        Ok(schedule)
    }
}

fn one_of<'a>(node: &'a Node, what: &str, known: &[&str]) -> Outcome<&'a str> {
    let name = word(node, &format!("the name of a {what}"))?;
    match known.contains(&name) {
        true => Ok(name),
        false => Err(Fault::unknown(what, name, known.iter().copied()).at(node.at)),
    }
}
