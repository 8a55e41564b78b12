//! Systems: functions whose parameters say what they read and write.

mod access;
mod condition;
mod deferred;
mod exclusive;
mod function;
mod label;
mod listing;
pub(crate) mod param;
mod param_set;
pub(crate) mod pinned;
pub(crate) mod rows;
mod values;

use std::{
    any::{TypeId, type_name},
    fmt,
    sync::Arc,
};

pub(crate) use access::{Access, Settled, Subject, Users};
pub(crate) use condition::Test;
pub use condition::{Condition, and, not, or};
pub use deferred::{Commands, EntityIds};
pub(crate) use function::{Body, Function, Outcome};
pub(crate) use label::{Label, Target};
pub use label::{SystemLabel, optional, synced};
pub use listing::{AccessKind, SystemAccess};
pub use param::SystemParam;
pub use param_set::ParamSet;
pub use pinned::{Pinned, PinnedValues};
pub use rows::{Row, param::RowParam};
pub use values::{Local, Res, ResMut, ResourceChanged, Scratch, resource_changed};

use self::{
    exclusive::WorldFunction,
    function::{AsSystem, ParamFunction, Returns},
    rows::RowFunction,
};
use crate::World;

/// A system with its place in a schedule, as the methods of [`IntoSystem`] return it.
#[must_use = "pass it to `Schedule::add`"]
pub struct System {
    pub(crate) body: Body,
    pub(crate) conditions: Vec<Test>,
    pub(crate) placement: Placement,
    pub(crate) pass_over: Option<PassOver>,
}

/// For a `&mut World` system that runs a schedule: what to call in its place while the states rule it out.
/// The list names the schedules that the call is inside, since one may list itself.
pub(crate) type PassOver = Box<dyn FnMut(&mut World, &mut Vec<String>) + Send>;

/// What a system is called, and where it asks to be.
pub(crate) struct Placement {
    pub(crate) function: FunctionId,
    pub(crate) name: Option<String>,
    pub(crate) stage: Option<String>,
    pub(crate) priority: i32,
    pub(crate) before: Vec<Label>,
    pub(crate) after: Vec<Label>,
    /// It continues the chain of the system that was added just before it.
    pub(crate) is_fused: bool,
    /// It follows the system that was added just before it.
    pub(crate) is_in_sequence: bool,
    pub(crate) sets: Vec<Arc<str>>,
    /// Those that the schedule has yet to turn into a set and an order.
    pub(crate) transitions: Vec<Transition>,
}

/// The change of state at which a system runs.
#[derive(Clone, Copy)]
pub(crate) struct Transition {
    pub(crate) state: TypeId,
    pub(crate) type_name: &'static str,
    pub(crate) enters: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionId {
    pub(crate) id: TypeId,
    pub(crate) name: &'static str,
}

impl FunctionId {
    fn of<F: 'static>() -> Self {
        Self { id: TypeId::of::<F>(), name: type_name::<F>() }
    }
}

impl System {
    fn new<F: 'static>(body: Body) -> Self {
        let placement = Placement {
            function: FunctionId::of::<F>(),
            name: None,
            stage: None,
            priority: 0,
            before: Vec::new(),
            after: Vec::new(),
            is_fused: false,
            is_in_sequence: false,
            sets: Vec::new(),
            transitions: Vec::new(),
        };
        Self { body, conditions: Vec::new(), placement, pass_over: None }
    }

    pub(super) fn placed(mut self, change: impl FnOnce(&mut Placement)) -> Self {
        change(&mut self.placement);
        self
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.placement.name.as_deref().unwrap_or(self.placement.function.name);
        f.debug_struct("System").field("name", &name).finish_non_exhaustive()
    }
}

mod sealed {
    pub trait System<Marker> {}
    pub trait Condition<Marker> {}
    pub trait Label<Marker> {}

    /// Markers that keep the blanket implementations apart.
    #[derive(Debug)]
    pub enum Shared {}
    #[derive(Debug)]
    pub enum Exclusive {}
    #[derive(Debug)]
    pub enum ExclusiveWithState {}
    #[derive(Debug)]
    pub enum Rows {}
}

/// A function or closure that can be a system, and the settings that place it in a schedule.
///
/// It takes up to 16 [`SystemParam`]s, or `&mut World` and then up to four of [`Local`] and [`Scratch`].
/// It returns `()`, or `Result<(), E>`
/// where `E` converts to `Box<dyn Error + Send + Sync>`. A function that starts with a [`Row`] is a
/// system too. `Marker` is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    label = "not a function of system parameters",
    note = "each parameter must be one such as `Query<&T>`, `Res<T>`, `ResMut<T>`, `Commands` or `Local<T>`, or the first must be `&mut World` and the others `Local<T>` or `Scratch<T>`",
    note = "query data is borrowed, as in `Query<(&A, &mut B), With<C>>`; `Res<T>` needs `T: Sync`, and `Local<T>` needs `T: Default`",
    note = "it must return `()` or `Result<(), E>` with a `Send + Sync` error, and a closure must be `Send + 'static`",
    note = "a row system has its `Row` first, returns nothing, and changes nothing that it captures",
    note = "after the `Row` come at most eight of `Res`, `Commands`, the writers, `Relations`, `Groups` and `Uids`, and no `ResMut`, `Local`, `Query` or reader: its rows run in parallel, between those of other systems"
)]
pub trait IntoSystem<Marker>: sealed::System<Marker> + Sized {
    /// The system with the default settings, for keeping systems of different types in one list.
    fn into_system(self) -> System;

    /// Orders it before `other`, which may be added earlier or later. No commands apply between
    /// the two unless a sync point does separate them; [`synced`] asks for one.
    fn before<M>(self, other: impl SystemLabel<M>) -> System {
        self.into_system().placed(|place| place.before.push(other.label()))
    }

    /// Orders it after `other`; see [`before`](Self::before).
    fn after<M>(self, other: impl SystemLabel<M>) -> System {
        self.into_system().placed(|place| place.after.push(other.label()))
    }

    /// Where `before` and `after` leave a choice, the lowest priority goes first. The default is 0.
    /// The systems that it must follow keep their own priorities, and hold it back until their
    /// turn.
    fn priority(self, priority: i32) -> System {
        self.into_system().placed(|place| place.priority = priority)
    }

    /// Puts it in a stage that [`Schedule::add_stage`](crate::Schedule::add_stage) adds.
    fn in_stage(self, stage: impl Into<String>) -> System {
        self.into_system().placed(|place| place.stage = Some(stage.into()))
    }

    /// Gives it a name, unique in its schedule, in place of its function's.
    fn named(self, name: impl Into<String>) -> System {
        self.into_system().placed(|place| place.name = Some(name.into()))
    }

    /// Runs it only if `condition` returns `true` just beforehand. Several conditions are tried in
    /// order, until one fails. Their access counts as the system's.
    fn run_if<M>(self, condition: impl Condition<M>) -> System {
        let mut system = self.into_system();
        system.conditions.push(condition.into_test());
        system
    }
}

impl sealed::System<()> for System {}

impl IntoSystem<()> for System {
    fn into_system(self) -> System {
        self
    }
}

impl<F: ParamFunction<S>, S> sealed::System<(sealed::Shared, S)> for F {}

#[diagnostic::do_not_recommend]
impl<F, S: 'static> IntoSystem<(sealed::Shared, S)> for F
where
    F: ParamFunction<S, Output: Returns<AsSystem>>,
{
    fn into_system(self) -> System {
        System::new::<F>(Body::Shared(function::erase::<F, S, AsSystem>(self)))
    }
}

impl<F: RowFunction<S>, S> sealed::System<(sealed::Rows, S)> for F {}

#[diagnostic::do_not_recommend]
impl<F: RowFunction<S>, S: 'static> IntoSystem<(sealed::Rows, S)> for F {
    fn into_system(self) -> System {
        System::new::<F>(Body::Shared(rows::erase::<F, S>(self)))
    }
}

impl<F: FnMut(&mut World) -> R, R> sealed::System<(sealed::Exclusive, R)> for F {}

#[diagnostic::do_not_recommend]
impl<F, R: Returns<AsSystem>> IntoSystem<(sealed::Exclusive, R)> for F
where
    F: FnMut(&mut World) -> R + Send + 'static,
{
    fn into_system(mut self) -> System {
        let run = move |world: &mut World| self(world).into_outcome();
        System::new::<F>(Body::Exclusive(Box::new(run)))
    }
}

impl<F: WorldFunction<S>, S> sealed::System<(sealed::ExclusiveWithState, S)> for F {}

#[diagnostic::do_not_recommend]
impl<F: WorldFunction<S>, S: 'static> IntoSystem<(sealed::ExclusiveWithState, S)> for F {
    fn into_system(self) -> System {
        System::new::<F>(Body::Exclusive(exclusive::erase::<F, S>(self)))
    }
}
