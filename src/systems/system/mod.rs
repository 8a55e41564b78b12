//! Systems: functions whose parameters say what they read and write.

mod access;
mod deferred;
mod function;
mod listing;
pub(crate) mod param;
pub(crate) mod rows;
mod values;

use std::{
    any::{TypeId, type_name},
    fmt,
};

pub(crate) use access::{Access, Settled, Subject, Users};
pub use deferred::{Commands, EntityIds};
pub(crate) use function::{Body, Function, Outcome};
pub use listing::{AccessKind, SystemAccess};
pub use param::SystemParam;
pub use rows::{Row, param::RowParam};
pub use values::{Local, Res, ResMut, ResourceChanged, Scratch, resource_changed};

use self::{
    function::{AsCondition, AsSystem, ParamFunction, Returns},
    rows::RowFunction,
};
use crate::World;

/// A system with its place in a schedule, as the methods of [`IntoSystem`] return it.
#[must_use = "pass it to `Schedule::add`"]
pub struct System {
    pub(crate) body: Body,
    pub(crate) conditions: Vec<Box<dyn Function>>,
    pub(crate) placement: Placement,
}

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

#[derive(Clone, Debug)]
pub enum Label {
    Function(FunctionId),
    Name(String),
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
        };
        Self { body, conditions: Vec::new(), placement }
    }

    fn placed(mut self, change: impl FnOnce(&mut Placement)) -> Self {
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
    pub enum Rows {}
}

/// A function or closure that can be a system, and the settings that place it in a schedule.
///
/// It takes up to 16 [`SystemParam`]s, or `&mut World` alone. It returns `()`, or `Result<(), E>`
/// where `E` converts to `Box<dyn Error + Send + Sync>`. A function that starts with a [`Row`] is a
/// system too. `Marker` is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    label = "not a function of system parameters",
    note = "each parameter must be one such as `Query<&T>`, `Res<T>`, `ResMut<T>`, `Commands` or `Local<T>`, or the only one must be `&mut World`",
    note = "query data is borrowed, as in `Query<(&A, &mut B), With<C>>`; `Res<T>` needs `T: Sync`, and `Local<T>` needs `T: Default`",
    note = "it must return `()` or `Result<(), E>` with a `Send + Sync` error, and a closure must be `Send + 'static`",
    note = "a row system has its `Row` first, returns nothing, and changes nothing that it captures",
    note = "after the `Row` come at most eight of `Res`, `Commands`, the writers, `Relations`, `Groups` and `Uids`, and no `ResMut`, `Local`, `Query` or reader: its rows run in parallel, between those of other systems"
)]
pub trait IntoSystem<Marker>: sealed::System<Marker> + Sized {
    /// The system with the default settings, for keeping systems of different types in one list.
    fn into_system(self) -> System;

    /// Orders it before `other`, which may be added earlier or later. No commands apply between
    /// the two unless a sync point does separate them.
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
        system.conditions.push(condition.into_function());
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
        System::new::<F>(Body::Exclusive(Box::new(move |world| self(world).into_outcome())))
    }
}

/// A function of [`SystemParam`]s that returns `bool`, for [`IntoSystem::run_if`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a run condition",
    label = "expected a function of system parameters that returns `bool`"
)]
pub trait Condition<Marker>: sealed::Condition<Marker> {
    #[doc(hidden)]
    fn into_function(self) -> Box<dyn Function>;
}

impl<F: ParamFunction<S>, S> sealed::Condition<S> for F {}

#[diagnostic::do_not_recommend]
impl<F: ParamFunction<S, Output = bool>, S: 'static> Condition<S> for F {
    fn into_function(self) -> Box<dyn Function> {
        function::erase::<F, S, AsCondition>(self)
    }
}

/// A way to point at systems: a name, or a function, which stands for each time that it was added.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name a system",
    label = "expected a system function or a name"
)]
pub trait SystemLabel<Marker>: sealed::Label<Marker> {
    #[doc(hidden)]
    fn label(self) -> Label;
}

impl<N: AsRef<str>> sealed::Label<()> for N {}

#[diagnostic::do_not_recommend]
impl<N: AsRef<str>> SystemLabel<()> for N {
    fn label(self) -> Label {
        Label::Name(self.as_ref().into())
    }
}

impl<F: IntoSystem<(Kind, S)>, Kind, S> sealed::Label<(Kind, S)> for F {}

#[diagnostic::do_not_recommend]
impl<F: IntoSystem<(Kind, S)> + 'static, Kind, S> SystemLabel<(Kind, S)> for F {
    fn label(self) -> Label {
        Label::Function(FunctionId::of::<F>())
    }
}
