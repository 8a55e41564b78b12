//! Systems that take `&mut World`, and the state that they can take beside it.

use std::{any::Any, marker::PhantomData, sync::Arc};

use super::{
    Local, Scratch,
    access::Subject,
    function::{AsSystem, Outcome, Returns},
    param::{Binder, SystemParam},
};
use crate::{
    World,
    types::{error::Misuse, guarded::Guarded, panic::HeldPanic},
    world::LentLocal,
};

/// A function of the whole world, with its types erased.
pub trait Exclusive: Send {
    fn bind(&mut self, _binder: &mut Binder<'_>) -> Result<(), Misuse> {
        Ok(())
    }

    fn run(&mut self, world: &mut World) -> Outcome;
}

impl<F: FnMut(&mut World) -> Outcome + Send> Exclusive for F {
    fn run(&mut self, world: &mut World) -> Outcome {
        self(world)
    }
}

/// A parameter that borrows nothing from the world, and so can stand beside `&mut World`.
pub trait BesideWorld: SystemParam {
    /// Owns the value during a run.
    type Holder: Default + Send + 'static;

    fn bind_holder(_holder: &mut Self::Holder, _binder: &mut Binder<'_>) -> Result<(), Misuse> {
        Ok(())
    }

    /// Starts a run. It calls no code of the user's, so [`put_back`](Self::put_back) always follows.
    fn take_out(_holder: &mut Self::Holder, _world: &mut World) {}

    fn item(holder: &mut Self::Holder) -> Self::Item<'_>;

    /// Ends a run. It returns the value that it replaced, since dropping that may panic.
    fn put_back(_holder: &mut Self::Holder, _world: &mut World) -> Option<Box<dyn Any + Send>> {
        None
    }
}

#[derive(Default)]
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct LocalHolder<T> {
    local: Option<Arc<LentLocal>>,
    value: Option<Box<T>>,
}

const BOUND: &str = "a system is bound before it runs";

impl<T: Default + Send + 'static> BesideWorld for Local<'_, T> {
    type Holder = LocalHolder<T>;

    fn bind_holder(holder: &mut LocalHolder<T>, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let local = holder.local.insert(LentLocal::of::<T>(binder.next_key::<T>()));
        let place = binder.world.resources.place::<T>(local.owner());
        binder.declare::<T>(Subject::Resource(place), true)
    }

    fn take_out(holder: &mut LocalHolder<T>, world: &mut World) {
        holder.value = world.lend_local(holder.local.as_ref().expect(BOUND));
    }

    fn item(holder: &mut LocalHolder<T>) -> Local<'_, T> {
        Local(&mut **holder.value.get_or_insert_default())
    }

    fn put_back(holder: &mut LocalHolder<T>, world: &mut World) -> Option<Box<dyn Any + Send>> {
        world.take_local_back(holder.local.as_ref().expect(BOUND), holder.value.take())
    }
}

impl<T: Default + Send + 'static> BesideWorld for Scratch<'_, T> {
    type Holder = Guarded<T>;

    fn item(value: &mut Guarded<T>) -> Scratch<'_, T> {
        Scratch(value)
    }
}

/// A function of `&mut World` and of the further parameters in `Signature`.
pub trait WorldFunction<Signature>: Send + 'static {
    type Holders: Default + Send + 'static;

    fn bind(holders: &mut Self::Holders, binder: &mut Binder<'_>) -> Result<(), Misuse>;

    fn call(&mut self, holders: &mut Self::Holders, world: &mut World) -> Outcome;
}

macro_rules! world_function {
    ($($name:ident $index:tt),*) => {
        // The two bounds have the same jobs as those of a `ParamFunction`.
        impl<Func, Out, $($name: BesideWorld),*> WorldFunction<fn($($name),*) -> Out> for Func
        where
            Func: Send + 'static,
            Out: Returns<AsSystem>,
            for<'a> &'a mut Func:
                FnMut(&mut World, $($name),*) -> Out + FnMut(&mut World, $($name::Item<'_>),*) -> Out,
        {
            type Holders = ($($name::Holder,)*);

            fn bind(holders: &mut Self::Holders, binder: &mut Binder<'_>) -> Result<(), Misuse> {
                $($name::bind_holder(&mut holders.$index, binder)?;)*
                Ok(())
            }

            fn call(&mut self, holders: &mut Self::Holders, world: &mut World) -> Outcome {
                fn spread<Out, $($name),*>(
                    mut function: impl FnMut(&mut World, $($name),*) -> Out,
                    world: &mut World,
                    params: ($($name,)*),
                ) -> Out {
                    function(world, $(params.$index),*)
                }
                let mut panic = HeldPanic::default();
                $($name::take_out(&mut holders.$index, world);)*
                let outcome = panic.catch(|| {
                    spread(self, world, ($($name::item(&mut holders.$index),)*)).into_outcome()
                });
                for replaced in [$($name::put_back(&mut holders.$index, world)),*] {
                    panic.catch(|| drop(replaced));
                }
                // Without an outcome there is a panic, which resumes unless another is unwinding.
                panic.resume_or_return(outcome).unwrap_or(Ok(false))
            }
        }
    };
}

world_function!(A 0);
world_function!(A 0, B 1);
world_function!(A 0, B 1, C 2);
world_function!(A 0, B 1, C 2, D 3);

struct Bound<F: WorldFunction<Signature>, Signature> {
    function: Guarded<F>,
    holders: F::Holders,
    signature: PhantomData<fn() -> Signature>,
}

pub(super) fn erase<F: WorldFunction<Signature>, Signature: 'static>(
    function: F,
) -> Box<dyn Exclusive> {
    let function = Guarded::new(function);
    Box::new(Bound { function, holders: Default::default(), signature: PhantomData })
}

impl<F: WorldFunction<Signature>, Signature> Exclusive for Bound<F, Signature> {
    fn bind(&mut self, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        F::bind(&mut self.holders, binder)
    }

    fn run(&mut self, world: &mut World) -> Outcome {
        F::call(&mut self.function, &mut self.holders, world)
    }
}
