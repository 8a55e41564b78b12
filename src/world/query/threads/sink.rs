//! Collecting output from a parallel loop in row order.

use crate::types::{
    appending::append_all, component::Owned, guarded::Guarded, panic::HeldPanic,
    tuples::for_each_tuple,
};

pub trait Sealed {}

/// Where a parallel loop puts its output: `&mut Vec<T>`, `&mut CommandBuffer`, `&mut Commands`,
/// `&mut EventWriter<T>`, `&mut MailWriter<T>`, `&mut ClaimWriter<P>`, `&mut Tally<B>`, or a tuple of
/// sinks.
///
/// Each piece of the loop fills an empty [`Part`](Self::Part), and the parts are appended in row
/// order, so the result is the same at any thread count.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sink",
    label = "expected `&mut commands`, `&mut vec`, `&mut` a writer or a tally, or a tuple of them",
    note = "for one that is in a `Scratch`, `Local` or `ResMut`, write `&mut *it`"
)]
pub trait Sink: Sealed {
    /// What the loop's closure writes to: a `Vec`, a `CommandBuffer`, a batch of events, letters, claims
    /// or additions, or a tuple.
    type Part: Send;

    /// Whether even a short piece's part may hold much memory, so that few should be alive at once.
    #[doc(hidden)]
    const PARTS_MAY_BE_LARGE: bool = false;

    #[doc(hidden)]
    fn fork(&mut self) -> Self::Part;

    /// Comes after a piece has filled its part, on the same thread, while the part is in its cache.
    #[doc(hidden)]
    #[inline(always)]
    fn seal(_part: &mut Self::Part) {}

    #[doc(hidden)]
    fn join(&mut self, part: Self::Part);

    /// Joins each part in turn, or does the same on the pool.
    #[doc(hidden)]
    fn join_all(&mut self, parts: impl Iterator<Item = Self::Part>) {
        parts.for_each(|part| self.join(part));
    }

    /// Comes at the end of the loop, even if that is a panic. It must not panic itself.
    #[doc(hidden)]
    #[inline(always)]
    fn finish(&mut self) {}

    /// Drops a part that a panic kept from being joined. Several of its values may panic in turn,
    /// which must not abort the process.
    #[doc(hidden)]
    fn discard(part: Self::Part) {
        drop(part);
    }
}

/// A part on its way to its sink. If a panic unwinds past it, it is discarded.
pub(super) struct Unjoined<S: Sink>(Option<S::Part>);

impl<S: Sink> Unjoined<S> {
    const HELD: &str = "only joining takes the part";

    #[inline]
    pub fn new(part: S::Part) -> Self {
        Self(Some(part))
    }

    #[inline]
    pub fn fill(&mut self, work: impl FnOnce(&mut S::Part)) {
        let part = self.0.as_mut().expect(Self::HELD);
        work(part);
        S::seal(part);
    }

    #[inline]
    pub fn take(mut self) -> S::Part {
        self.0.take().expect(Self::HELD)
    }

    #[inline]
    pub fn join(self, sink: &mut S) {
        sink.join(self.take());
    }
}

impl<S: Sink> Drop for Unjoined<S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(part) = self.0.take() {
            let mut panic = HeldPanic::default();
            panic.catch(|| S::discard(part));
            panic.resume();
        }
    }
}

/// A sink during a loop. Dropping it finishes it.
pub(super) struct InUse<S: Sink>(pub S);

impl<S: Sink> Drop for InUse<S> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.finish();
    }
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

    fn join_all(&mut self, parts: impl Iterator<Item = Vec<T>>) {
        append_all(self, Vec::from_iter(parts).iter_mut());
    }

    fn discard(part: Vec<T>) {
        drop(Owned(part));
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
                let parts = ($(Unjoined::<$name>::new(part.$index),)*);
                $(parts.$index.join(&mut self.$index);)*
            }

            #[allow(unused_mut)]
            fn join_all(&mut self, parts: impl Iterator<Item = Self::Part>) {
                let mut lists = ($(Vec::<Unjoined<$name>>::new(),)*);
                parts.for_each(|part| { $(lists.$index.push(Unjoined::new(part.$index));)* });
                $(self.$index.join_all(lists.$index.into_iter().map(Unjoined::take));)*
            }

            #[inline(always)]
            fn seal(part: &mut Self::Part) {
                $($name::seal(&mut part.$index);)*
            }

            #[inline(always)]
            fn finish(&mut self) {
                $(self.$index.finish();)*
            }

            fn discard(part: Self::Part) {
                let _parts = ($(Unjoined::<$name>::new(part.$index),)*);
            }
        }
    };
}

for_each_tuple!(tuple_sink);

/// The sink of `par_fold`: it combines the pieces' results from left to right.
pub(in crate::world::query) struct Reduction<A, I, C> {
    pub identity: I,
    pub combine: C,
    pub result: Guarded<Option<A>>,
}

impl<A, I, C> Sealed for &mut Reduction<A, I, C> {}

impl<A: Send, I: Fn() -> A, C: Fn(A, A) -> A> Sink for &mut Reduction<A, I, C> {
    /// `None` only while the fold has the accumulator.
    type Part = Option<A>;

    const PARTS_MAY_BE_LARGE: bool = std::mem::needs_drop::<A>() || size_of::<A>() > 1024;

    fn fork(&mut self) -> Option<A> {
        Some((self.identity)())
    }

    fn join(&mut self, part: Option<A>) {
        *self.result = match (self.result.take(), part) {
            (Some(earlier), Some(later)) => Some((self.combine)(earlier, later)),
            (earlier, later) => earlier.or(later),
        };
    }
}
