//! Calling a function of one row for every row of a span.
//!
//! The loop is a function of its own whose parameters are the written arrays and each resource. From
//! those the compiler learns that no row can change a resource, and so works out once what every row
//! would work out alike.
//!
//! Invariant: the AVX2 copy runs only on a processor that has its features.
#![allow(unsafe_code)]

use std::{marker::PhantomData, mem::ManuallyDrop};

use super::{Row, param::RowParam};
use crate::{
    QueryData, QueryFilter, SystemParam,
    world::{
        WorldCell,
        query::{Array, Instructions, OpenSpan, SpanRows},
    },
};

/// The parameters that follow a row, as a tuple. The methods are those of [`RowParam`].
pub trait RowParams: SystemParam {
    type Shared<'w>: Copy + Sync;
    type Part: Send + 'static;

    /// # Safety
    /// As for [`RowParam::share`].
    unsafe fn share<'w>(state: &Self::State, world: WorldCell<'w>) -> Self::Shared<'w>;

    fn fork(whole: &mut Self::Item<'_>) -> Self::Part;

    fn seal(shared: Self::Shared<'_>, part: &mut Self::Part);

    fn join_all(whole: Self::Item<'_>, parts: impl Iterator<Item = Self::Part>);
}

/// A function whose parameters are those of `Signature`, the first of them a [`Row`].
pub trait RowFunction<Signature>: Send + Sync + 'static {
    type Data: QueryData;
    type Filter: QueryFilter;
    type Params: RowParams;

    fn sweep(
        &self,
        instructions: Instructions,
        span: OpenSpan<'_, Self::Data>,
        shared: <Self::Params as RowParams>::Shared<'_>,
        part: &mut <Self::Params as RowParams>::Part,
    );
}

macro_rules! row_loop {
    ($(#[$features:meta])* $function:ident($($borrow:tt)+) -> $call:ident: $($name:ident $shared:ident $index:tt),*) => {
        $(#[$features])*
        #[inline(never)]
        fn $function<'w, D: QueryData, F: QueryFilter, $($name: RowParam),*>(
            function: $($borrow)+ impl $call(Row<'_, D, F>, $($name::Item<'_>),*),
            rows: SpanRows<'_, D>,
            a: Array<'_>,
            b: Array<'_>,
            c: Array<'_>,
            d: Array<'_>,
            part: &mut ($($name::Part,)*),
            $($shared: $name::Shared<'w>),*
        ) {
            // SAFETY: `sweep` passes the rows with their own arrays.
            unsafe {
                rows.for_each([a, b, c, d], #[inline(always)] |item| {
                    function(Row(item, PhantomData), $($name::lend($shared, &mut part.$index)),*);
                });
            }
        }
    };
}

macro_rules! row_function {
    ($($name:ident $shared:ident $index:tt),*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($name: RowParam),*> RowParams for ($($name,)*) {
            type Shared<'w> = ($($name::Shared<'w>,)*);
            type Part = ($($name::Part,)*);

            unsafe fn share<'w>(state: &Self::State, world: WorldCell<'w>) -> Self::Shared<'w> {
                // SAFETY: passed on to the caller.
                unsafe { ($($name::share(&state.0.$index, world),)*) }
            }

            fn fork(whole: &mut Self::Item<'_>) -> Self::Part {
                ($($name::fork(&mut whole.$index),)*)
            }

            fn seal(shared: Self::Shared<'_>, part: &mut Self::Part) {
                $($name::seal(shared.$index, &mut part.$index);)*
            }

            fn join_all(whole: Self::Item<'_>, parts: impl Iterator<Item = Self::Part>) {
                $(let mut $shared = Vec::new();)*
                parts.for_each(|part| { $($shared.push(part.$index);)* });
                $($name::join_all(whole.$index, $shared);)*
            }
        }

        // The first bound lets the compiler infer the parameters; the second makes the function
        // accept them with any lifetime, so that it cannot keep one.
        impl<Func, D: QueryData, F: QueryFilter, $($name: RowParam),*>
            RowFunction<fn(Row<'static, D, F>, $($name),*)> for Func
        where
            Func: Send + Sync + 'static,
            Func: Fn(Row<'_, D, F>, $($name),*) + Fn(Row<'_, D, F>, $($name::Item<'_>),*),
        {
            type Data = D;
            type Filter = F;
            type Params = ($($name,)*);

            #[inline]
            #[allow(unused_variables, clippy::too_many_arguments, clippy::extra_unused_lifetimes)]
            fn sweep(
                &self,
                instructions: Instructions,
                span: OpenSpan<'_, D>,
                shared: <Self::Params as RowParams>::Shared<'_>,
                part: &mut <Self::Params as RowParams>::Part,
            ) {
                let (rows, [a, b, c, d]) = span.into_parts();
                #[cfg(all(target_arch = "x86_64", not(miri)))]
                // A loop that sends does not vectorise, and its calls keep it from being inlined there.
                if const { size_of::<($($name::Part,)*)>() == 0 } && instructions.has_avx2() {
                    row_loop!(#[target_feature(enable = "avx2,fma,bmi2")] avx2(&) -> Fn: $($name $shared $index),*);
                    // SAFETY: the processor has the features.
                    return unsafe {
                        avx2::<D, F, $($name),*>(self, rows, a, b, c, d, part, $(shared.$index),*)
                    };
                }
                if const { size_of::<Self>() == 0 } {
                    // A plain function is reached through a shim, one for each of the `Fn` traits. With a
                    // shim to itself, each copy of the loop is its only caller, and so inlines it.
                    row_loop!(by_own_shim(&mut) -> FnMut: $($name $shared $index),*);
                    // SAFETY: a function of no size has no state that a copy could part from.
                    let copy = &mut *ManuallyDrop::new(unsafe { std::ptr::read(self) });
                    by_own_shim::<D, F, $($name),*>(copy, rows, a, b, c, d, part, $(shared.$index),*);
                } else {
                    row_loop!(baseline(&) -> Fn: $($name $shared $index),*);
                    baseline::<D, F, $($name),*>(self, rows, a, b, c, d, part, $(shared.$index),*);
                }
            }
        }
    };
}

row_function!();
row_function!(P p 0);
row_function!(P p 0, Q q 1);
row_function!(P p 0, Q q 1, R r 2);
row_function!(P p 0, Q q 1, R r 2, S s 3);
row_function!(P p 0, Q q 1, R r 2, S s 3, T t 4);
row_function!(P p 0, Q q 1, R r 2, S s 3, T t 4, U u 5);
row_function!(P p 0, Q q 1, R r 2, S s 3, T t 4, U u 5, V v 6);
row_function!(P p 0, Q q 1, R r 2, S s 3, T t 4, U u 5, V v 6, W w 7);
