//! Turning plain functions into systems and run conditions.
//!
//! Invariant: a function's parameters are fetched only for the length of one call, from the world
//! that they were bound to, and only after all of them have passed `check`.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::{
    exclusive::Exclusive,
    param::{Binder, SystemParam},
    rows::chain::RowSystem,
};
use crate::{
    CommandBuffer,
    types::{
        error::{BoxedError, Misuse},
        tuples::for_each_tuple,
    },
    world::WorldCell,
};

/// `Ok(false)` is a run condition that does not hold.
pub(crate) type Outcome = Result<bool, BoxedError>;

/// What a function returns, in its role as a system or as a condition.
pub trait Returns<Role> {
    fn into_outcome(self) -> Outcome;
}

#[derive(Debug)]
pub enum AsSystem {}
#[derive(Debug)]
pub enum AsCondition {}

impl Returns<AsSystem> for () {
    #[inline(always)]
    fn into_outcome(self) -> Outcome {
        Ok(true)
    }
}

impl<E: Into<BoxedError>> Returns<AsSystem> for Result<(), E> {
    #[inline(always)]
    fn into_outcome(self) -> Outcome {
        self.map(|()| true).map_err(Into::into)
    }
}

impl Returns<AsCondition> for bool {
    #[inline(always)]
    fn into_outcome(self) -> Outcome {
        Ok(self)
    }
}

/// A function of system parameters, with its types erased.
pub trait Function: Send {
    fn bind(&mut self, binder: &mut Binder<'_>) -> Result<(), Misuse>;

    /// # Safety
    /// It is bound to this world in its present epoch, and nothing that collides with its declarations
    /// runs meanwhile.
    unsafe fn run(&mut self, world: WorldCell<'_>, tick: u64) -> Outcome;

    fn buffers(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer));

    /// The name of the tuple of its parameters' types. It is empty for a row system.
    #[cfg(feature = "lab")]
    fn parameters(&self) -> &'static str {
        ""
    }

    fn as_row_system(&mut self) -> Option<&mut dyn RowSystem> {
        None
    }
}

/// The code of a system.
pub enum Body {
    Shared(Box<dyn Function>),
    Exclusive(Box<dyn Exclusive>),
}

/// A function whose parameters are those of `Signature`.
pub trait ParamFunction<Signature>: Send + 'static {
    type Params: SystemParam;
    type Output;

    fn call(&mut self, params: <Self::Params as SystemParam>::Item<'_>) -> Self::Output;
}

macro_rules! param_function {
    ($($name:ident $index:tt),*) => {
        // The first bound lets the compiler infer the parameters; the second makes the function
        // accept them with any lifetime, so that it cannot keep one.
        impl<Func, Out, $($name: SystemParam),*> ParamFunction<fn($($name),*) -> Out> for Func
        where
            Func: Send + 'static,
            for<'a> &'a mut Func: FnMut($($name),*) -> Out + FnMut($($name::Item<'_>),*) -> Out,
        {
            type Params = ($($name,)*);
            type Output = Out;

            #[inline(always)]
            #[allow(unused_variables)]
            fn call(&mut self, params: <Self::Params as SystemParam>::Item<'_>) -> Out {
                /// Calls through the second bound. A direct call would be ambiguous between the
                /// two.
                #[inline(always)]
                fn spread<Out, $($name),*>(mut function: impl FnMut($($name),*) -> Out, params: ($($name,)*)) -> Out {
                    function($(params.$index),*)
                }
                spread(self, params)
            }
        }
    };
}

for_each_tuple!(param_function);

struct Bound<F: ParamFunction<Signature>, Signature, Role> {
    function: F,
    state: <F::Params as SystemParam>::State,
    types: PhantomData<fn() -> (Signature, Role)>,
}

pub(super) fn erase<F, Signature: 'static, Role: 'static>(function: F) -> Box<dyn Function>
where
    F: ParamFunction<Signature, Output: Returns<Role>>,
{
    Box::new(Bound::<F, Signature, Role> {
        function,
        state: Default::default(),
        types: PhantomData,
    })
}

impl<F, Signature, Role> Function for Bound<F, Signature, Role>
where
    F: ParamFunction<Signature, Output: Returns<Role>>,
{
    fn bind(&mut self, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        binder.access.start_function();
        F::Params::bind(&mut self.state, binder)
    }

    unsafe fn run(&mut self, world: WorldCell<'_>, tick: u64) -> Outcome {
        // SAFETY: passed on to the caller.
        let params = unsafe {
            F::Params::check(&mut self.state, world)?;
            F::Params::fetch(&mut self.state, world, tick)
        };
        self.function.call(params).into_outcome()
    }

    fn buffers(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer)) {
        F::Params::buffers(&mut self.state, visit);
    }

    #[cfg(feature = "lab")]
    fn parameters(&self) -> &'static str {
        std::any::type_name::<F::Params>()
    }
}
