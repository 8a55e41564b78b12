//! Run conditions, and the ways to combine them.

use super::{
    Function, Outcome,
    function::{self, AsCondition, ParamFunction},
    sealed,
};
use crate::types::{error::Misuse, guarded::Guarded};

/// A function of [`SystemParam`](crate::SystemParam)s that returns `bool`, for
/// [`IntoSystem::run_if`](crate::IntoSystem::run_if).
///
/// [`not`], [`and`], [`or`] and [`in_state`](crate::compose::in_state) give conditions too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a run condition",
    label = "expected a function of system parameters that returns `bool`"
)]
pub trait Condition<Marker>: sealed::Condition<Marker> {
    #[doc(hidden)]
    fn into_test(self) -> Test;
}

impl<F: ParamFunction<S>, S> sealed::Condition<S> for F {}

#[diagnostic::do_not_recommend]
impl<F: ParamFunction<S, Output = bool>, S: 'static> Condition<S> for F {
    fn into_test(self) -> Test {
        Test::Function(Guarded::new(function::erase::<F, S, AsCondition>(self)))
    }
}

impl sealed::Condition<()> for Test {}

#[diagnostic::do_not_recommend]
impl Condition<()> for Test {
    fn into_test(self) -> Self {
        self
    }
}

/// Holds if `condition` does not. One that fails, as for a missing resource, still fails.
pub fn not<M>(condition: impl Condition<M>) -> impl Condition<()> {
    Test::Not(Box::new(condition.into_test()))
}

/// Holds if both do. `second` is tried only if `first` holds.
pub fn and<A, B>(first: impl Condition<A>, second: impl Condition<B>) -> impl Condition<()> {
    Test::Pair { tests: Box::new([first.into_test(), second.into_test()]), decisive: false }
}

/// Holds if either does. `second` is tried only if `first` does not hold.
pub fn or<A, B>(first: impl Condition<A>, second: impl Condition<B>) -> impl Condition<()> {
    Test::Pair { tests: Box::new([first.into_test(), second.into_test()]), decisive: true }
}

/// A condition with its types erased.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub enum Test {
    Function(Guarded<Box<dyn Function>>),
    /// A test that only reads a state, so that trying it twice does no harm.
    OfState(Box<Self>),
    Not(Box<Self>),
    /// The first of the two to give `decisive` settles it.
    Pair {
        tests: Box<[Self; 2]>,
        decisive: bool,
    },
}

/// Runs one function of a test.
pub(crate) type Call<'a> = dyn FnMut(&mut dyn Function) -> Outcome + 'a;

impl Test {
    pub(crate) fn holds(&mut self, call: &mut Call<'_>) -> Outcome {
        match self {
            Self::Function(function) => call(&mut ***function),
            Self::OfState(test) => test.holds(call),
            Self::Not(test) => test.holds(call).map(|holds| !holds),
            Self::Pair { tests, decisive } => match tests[0].holds(call)? == *decisive {
                true => Ok(*decisive),
                false => tests[1].holds(call),
            },
        }
    }

    /// What it gives whatever its other functions say, if the states settle that.
    pub(crate) fn by_states_alone(&mut self, call: &mut Call<'_>) -> Option<bool> {
        match self {
            Self::Function(_) => None,
            Self::OfState(test) => test.holds(call).ok(),
            Self::Not(test) => test.by_states_alone(call).map(|holds| !holds),
            Self::Pair { tests, decisive } => {
                let [first, second] = tests.each_mut().map(|test| test.by_states_alone(call));
                let is_decided = [first, second].contains(&Some(*decisive));
                if is_decided { Some(*decisive) } else { first.and(second) }
            }
        }
    }

    pub(crate) fn reads_a_state(&self) -> bool {
        match self {
            Self::Function(_) => false,
            Self::OfState(_) => true,
            Self::Not(test) => test.reads_a_state(),
            Self::Pair { tests, .. } => tests.iter().any(Self::reads_a_state),
        }
    }

    /// Visits its functions from left to right, until one visit fails.
    pub(crate) fn try_for_each(
        &mut self,
        visit: &mut dyn FnMut(&mut dyn Function) -> Result<(), Misuse>,
    ) -> Result<(), Misuse> {
        match self {
            Self::Function(function) => visit(&mut ***function),
            Self::OfState(test) | Self::Not(test) => test.try_for_each(visit),
            Self::Pair { tests, .. } => tests.iter_mut().try_for_each(|it| it.try_for_each(visit)),
        }
    }
}
