//! Pointing at systems and sets, in `before` and `after`.

use std::fmt;

use super::{FunctionId, IntoSystem, sealed};
use crate::types::names::short;

/// What one `before` or `after` points at, and how firmly.
#[derive(Clone, Debug)]
pub struct Label {
    pub(crate) target: Target,
    /// It is no fault if the schedule lacks the target.
    pub(crate) is_optional: bool,
    /// A sync point must lie between the two.
    pub(crate) is_synced: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Function(FunctionId),
    Name(String),
}

impl Label {
    fn new(target: Target) -> Self {
        Self { target, is_optional: false, is_synced: false }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(function) => f.write_str(&short(function.name)),
            Self::Name(name) => f.write_str(name),
        }
    }
}

/// A way to point at systems: a function, which stands for each time that it was added, or a name.
///
/// The name is that of a system or of a [set](crate::compose::SystemSet). For a system that was given
/// none, it may start with modules, as in `audio::update`.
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
        Label::new(Target::Name(self.as_ref().into()))
    }
}

impl<F: IntoSystem<(Kind, S)>, Kind, S> sealed::Label<(Kind, S)> for F {}

#[diagnostic::do_not_recommend]
impl<F: IntoSystem<(Kind, S)> + 'static, Kind, S> SystemLabel<(Kind, S)> for F {
    fn label(self) -> Label {
        Label::new(Target::Function(FunctionId::of::<F>()))
    }
}

impl sealed::Label<()> for Label {}

#[diagnostic::do_not_recommend]
impl SystemLabel<()> for Label {
    fn label(self) -> Self {
        self
    }
}

/// For `before` and `after`: orders against `other` if the schedule has it, and does nothing if not.
pub fn optional<M>(other: impl SystemLabel<M>) -> impl SystemLabel<()> {
    Label { is_optional: true, ..other.label() }
}

/// For `before` and `after`: the commands of the earlier system also apply before the later one runs.
///
/// Unless a sync point lies between the two already, one is put just before the later. As at any other,
/// the commands of all earlier systems apply there, and no system overlaps it.
pub fn synced<M>(other: impl SystemLabel<M>) -> impl SystemLabel<()> {
    Label { is_synced: true, ..other.label() }
}
