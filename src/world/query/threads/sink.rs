//! Collecting output from a parallel loop in row order.

use crate::types::tuples::for_each_tuple;

pub trait Sealed {}

/// Where a parallel loop puts its output: `&mut Vec<T>`, `&mut CommandBuffer`, `&mut Commands`,
/// `&mut EventWriter<T>`, or a tuple of sinks.
///
/// Each piece of the loop fills an empty [`Part`](Self::Part), and the parts are appended in row
/// order, so the result is the same at any thread count.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sink",
    label = "expected `&mut commands`, `&mut vec`, `&mut event_writer`, or a tuple of them"
)]
pub trait Sink: Sealed {
    /// What the loop's closure writes to: a `Vec`, a `CommandBuffer`, an `EventBatch`, or a tuple.
    type Part: Send;

    #[doc(hidden)]
    fn fork(&mut self) -> Self::Part;

    #[doc(hidden)]
    fn join(&mut self, part: Self::Part);
}

impl<T: Send> Sealed for &mut Vec<T> {}

impl<T: Send> Sink for &mut Vec<T> {
    type Part = Vec<T>;

    fn fork(&mut self) -> Vec<T> {
        Vec::new()
    }

    fn join(&mut self, mut part: Vec<T>) {
        self.append(&mut part);
    }
}

macro_rules! tuple_sink {
    ($($name:ident $index:tt),*) => {
        tuple_sink!(@for ($($name,)*); $($name $index),*);
        tuple_sink!(@for &mut ($($name,)*); $($name $index),*);
    };
    (@for $tuple:ty; $($name:ident $index:tt),*) => {
        impl<$($name: Sink),*> Sealed for $tuple {}

        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($name: Sink),*> Sink for $tuple {
            type Part = ($($name::Part,)*);

            #[inline]
            fn fork(&mut self) -> Self::Part {
                ($(self.$index.fork(),)*)
            }

            #[inline]
            fn join(&mut self, part: Self::Part) {
                $(self.$index.join(part.$index);)*
            }
        }
    };
}

for_each_tuple!(tuple_sink);

/// The sink of `par_fold`: it combines the pieces' results from left to right.
pub(in crate::world::query) struct Reduction<A, I, C> {
    pub identity: I,
    pub combine: C,
    pub result: Option<A>,
}

impl<A, I, C> Sealed for &mut Reduction<A, I, C> {}

impl<A: Send, I: Fn() -> A, C: Fn(A, A) -> A> Sink for &mut Reduction<A, I, C> {
    type Part = A;

    fn fork(&mut self) -> A {
        (self.identity)()
    }

    fn join(&mut self, part: A) {
        self.result = Some(match self.result.take() {
            Some(earlier) => (self.combine)(earlier, part),
            None => part,
        });
    }
}
