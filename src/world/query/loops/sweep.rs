//! The loop behind `for_each`, `chunks` and their parallel forms.
//!
//! It is compiled twice, and the AVX2 copy is picked at run time. Rust neither fuses nor reorders
//! float operations, so both give the same numbers.
//!
//! A loop vectorises reliably only if the compiler knows that the arrays it writes overlap
//! nothing else, such as a captured `&dt`. It learns that from `&mut` parameters alone, so each
//! span passes through `kernel`, which takes the written arrays as slices.
//!
//! Invariant: each span is opened once, and while the kernel holds its slices, the written arrays
//! are reached only through them. The AVX2 copy runs only on a processor that has its features.
#![allow(unsafe_code)]

use std::{marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

use super::{
    cursor::Cursor,
    span::{Span, View},
};
use crate::world::query::{planning::small::Convoy, terms::data::QueryData};

/// Which copy of the loop to run. It names AVX2 only if the processor has it.
#[derive(Clone, Copy, Debug)]
pub struct Instructions {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    avx2: bool,
}

impl Instructions {
    pub(crate) fn detect(portable: bool) -> Self {
        let _ = portable;
        Self {
            #[cfg(all(target_arch = "x86_64", not(miri)))]
            avx2: !portable && avx2::is_available(),
        }
    }

    #[cfg(all(target_arch = "x86_64", not(miri)))]
    #[inline(always)]
    pub(crate) fn has_avx2(self) -> bool {
        self.avx2
    }
}

/// The rows of one loop: some small tables, and then those of a cursor.
pub(in crate::world::query) struct Sweep<'w> {
    view: View<'w>,
    small: Convoy<'w>,
    rest: Option<Cursor<'w>>,
}

impl<'w> Sweep<'w> {
    #[inline(always)]
    pub fn whole(view: View<'w>) -> Self {
        match view.plan.small.are_all {
            true => Self { view, small: view.plan.small.all(), rest: None },
            false => Cursor::new(view).into(),
        }
    }
}

impl<'w> From<Cursor<'w>> for Sweep<'w> {
    #[inline(always)]
    fn from(cursor: Cursor<'w>) -> Self {
        Self { view: *cursor.view(), small: Convoy::default(), rest: Some(cursor) }
    }
}

/// The rows of a sweep, with the right to borrow the data `D` of each of them once, for `'q`.
pub(in crate::world::query) struct Items<'q, D> {
    rows: Sweep<'q>,
    instructions: Instructions,
    data: PhantomData<fn(D) -> D>,
}

impl<'q, D: QueryData> Items<'q, D> {
    /// # Safety
    /// The sweep's query has the data `D`, and the caller hands over that data's access to the
    /// sweep's rows for `'q`.
    #[inline(always)]
    pub unsafe fn new(rows: Sweep<'q>, instructions: Instructions) -> Self {
        Self { rows, instructions, data: PhantomData }
    }

    #[inline]
    pub fn fold<A>(self, init: A, mut visit: impl FnMut(A, D::Item<'q>) -> A) -> A {
        // SAFETY: `new` was given the access, and each row of each span is handed out once.
        unsafe {
            fold_spans::<D, A>(
                self.rows,
                self.instructions,
                init,
                #[inline(always)]
                move |mut folded, fetch, len| {
                    for row in 0..len {
                        folded = visit(folded, D::item(fetch, row));
                    }
                    folded
                },
            )
        }
    }

    #[inline]
    pub fn for_each_span(self, mut visit: impl FnMut(D::Slices<'q>)) {
        // SAFETY: `new` was given the access, and each span is handed out once.
        unsafe {
            fold_spans::<D, ()>(
                self.rows,
                self.instructions,
                (),
                #[inline(always)]
                move |(), fetch, len| visit(D::slices(fetch, len)),
            );
        }
    }
}

/// Folds `visit` over the sweep's spans, giving it each one's fetch and length.
///
/// # Safety
/// The sweep's query has the data `D`, and the caller has that data's access to its rows.
#[inline]
unsafe fn fold_spans<D: QueryData, A>(
    rows: Sweep<'_>,
    instructions: Instructions,
    init: A,
    visit: impl FnMut(A, D::Fetch, usize) -> A,
) -> A {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    if instructions.avx2 {
        // SAFETY: the processor has the features, and the rest is passed on to the caller.
        return unsafe { avx2::fold_spans::<D, A>(rows, init, visit) };
    }
    let _ = instructions;
    // SAFETY: passed on to the caller.
    unsafe { baseline::fold_spans::<D, A>(rows, init, visit) }
}

/// Notes a span's writes, and gives its fetch and length.
///
/// # Safety
/// The span is of a query with the data `D`.
#[inline(always)]
unsafe fn open<D: QueryData>(span: Span<'_>) -> (D::Fetch, usize) {
    // SAFETY: passed on to the caller.
    unsafe {
        D::note_writes(&span, 0);
        (D::fetch(&span, 0), span.len)
    }
}

/// Opens the cursor's next span, and takes the small tables that follow it. It is out of line so
/// that it takes no registers from the loop.
///
/// # Safety
/// The cursor's query has the data `D`.
#[inline(never)]
unsafe fn open_next<'w, D: QueryData>(
    cursor: &mut Cursor<'w>,
) -> Option<((D::Fetch, usize), Convoy<'w>)> {
    // SAFETY: passed on to the caller.
    Some(unsafe {
        match cursor.view().plan.by_row {
            true => (open::<D>(cursor.next_by_row()?), Convoy::default()),
            false => (open::<D>(cursor.next_chunk()?), cursor.take_small()),
        }
    })
}

pub(crate) type Array<'a> = &'a mut [MaybeUninit<u8>];

/// The first four arrays that `fetch` writes. Further ones work too, but the compiler is not told
/// that they overlap nothing.
///
/// # Safety
/// The fetch is of a span of `len` rows that the caller alone may use.
#[inline(always)]
unsafe fn written_arrays<'a, D: QueryData>(mut fetch: D::Fetch, len: usize) -> [Array<'a>; 4] {
    let mut arrays: [Array<'a>; 4] = [&mut [], &mut [], &mut [], &mut []];
    let mut next = 0;
    D::exclusive_arrays(&mut fetch, &mut |start, size| {
        if next < 4 {
            // SAFETY: these are the bytes of the span's values of one `&mut` term.
            arrays[next] =
                unsafe { std::slice::from_raw_parts_mut(start.cast().as_ptr(), len * size) };
        }
        next += 1;
    });
    arrays
}

/// Makes `fetch` reach its written arrays through `starts`, the kernel's own slices.
#[inline(always)]
fn reborrow<D: QueryData>(
    mut fetch: D::Fetch,
    starts: [NonNull<[MaybeUninit<u8>]>; 4],
) -> D::Fetch {
    let mut next = 0;
    D::exclusive_arrays(&mut fetch, &mut |start, _| {
        if next < 4 {
            *start = starts[next].cast();
        }
        next += 1;
    });
    fetch
}

/// A span that its holder alone may use, for a loop that has a kernel of its own.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct OpenSpan<'a, D: QueryData>(SpanRows<'a, D>);

/// An [`OpenSpan`] whose written arrays are lent as slices.
pub(crate) struct SpanRows<'a, D: QueryData> {
    fetch: D::Fetch,
    len: usize,
    rows: PhantomData<&'a mut ()>,
}

impl<'a, D: QueryData> OpenSpan<'a, D> {
    /// # Safety
    /// The span is of a query with the data `D`, whose access to it the caller hands over for `'a`.
    #[inline(always)]
    pub(in crate::world::query) unsafe fn new(span: Span<'_>) -> Self {
        // SAFETY: passed on to the caller.
        let (fetch, len) = unsafe { open::<D>(span) };
        Self(SpanRows { fetch, len, rows: PhantomData })
    }

    #[inline(always)]
    pub(crate) fn into_parts(self) -> (SpanRows<'a, D>, [Array<'a>; 4]) {
        // SAFETY: `new` was given the access.
        let arrays = unsafe { written_arrays::<D>(self.0.fetch, self.0.len) };
        (self.0, arrays)
    }
}

impl<D: QueryData> SpanRows<'_, D> {
    /// # Safety
    /// The arrays are those that came with these rows.
    #[inline(always)]
    pub unsafe fn for_each(self, [a, b, c, d]: [Array<'_>; 4], mut visit: impl FnMut(D::Item<'_>)) {
        let fetch = reborrow::<D>(self.fetch, [a.into(), b.into(), c.into(), d.into()]);
        for row in 0..self.len {
            // SAFETY: the span's access is used up here, and each row is handed out once.
            visit(unsafe { D::item(fetch, row) });
        }
    }
}

macro_rules! sweep {
    ($(#[$outer:meta])? ; $(#[$inner:meta])*) => {
        /// # Safety
        /// As for the `fold_spans` that picks this one, and the processor has its features.
        $(#[$outer])?
        #[inline]
        pub(in crate::world::query) unsafe fn fold_spans<D: QueryData, A>(
            mut rows: Sweep<'_>,
            mut folded: A,
            mut visit: impl FnMut(A, D::Fetch, usize) -> A,
        ) -> A {
            let (view, mut small) = (rows.view, rows.small);
            // The kernel has one call site, so that a long closure is still inlined.
            loop {
                // SAFETY: a span matches the query and has rows, which no other span has.
                let (fetch, len, [a, b, c, d]) = unsafe {
                    let (fetch, len) = match view.next_small(&mut small, D::TERMS) {
                        Some(span) => open::<D>(span),
                        None => {
                            let Some(cursor) = &mut rows.rest else { break };
                            let Some(next) = open_next::<D>(cursor) else { break };
                            small = next.1;
                            next.0
                        }
                    };
                    #[cfg(feature = "lab")]
                    view.note_rows(len);
                    // The compiled loop then has no test for an empty span.
                    std::hint::assert_unchecked(len > 0);
                    (fetch, len, written_arrays::<D>(fetch, len))
                };
                // SAFETY: the kernel's features are among this function's, or the whole program's.
                folded = unsafe { kernel::<D, A>(a, b, c, d, (fetch, len), folded, &mut visit) };
            }
            folded
        }

        /// # Safety
        /// The processor has its features.
        $(#[$inner])*
        #[inline]
        unsafe fn kernel<D: QueryData, A>(
            a: Array<'_>,
            b: Array<'_>,
            c: Array<'_>,
            d: Array<'_>,
            (fetch, len): (D::Fetch, usize),
            folded: A,
            visit: &mut impl FnMut(A, D::Fetch, usize) -> A,
        ) -> A {
            visit(folded, reborrow::<D>(fetch, [a.into(), b.into(), c.into(), d.into()]), len)
        }
    };
}

mod baseline {
    use super::{Array, QueryData, Sweep, open, open_next, reborrow, written_arrays};

    // A feature that the whole program has anyway keeps rustc from inlining the kernel, as in `avx2`.
    sweep!(;
        #[cfg_attr(target_feature = "sse2", target_feature(enable = "sse2"))]
        #[cfg_attr(
            all(target_arch = "aarch64", target_feature = "neon"),
            target_feature(enable = "neon")
        )]
    );
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod avx2 {
    use super::{Array, QueryData, Sweep, open, open_next, reborrow, written_arrays};

    #[inline]
    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi2")
    }

    // The two feature lists differ on purpose. It stops rustc from inlining the kernel, which
    // would lose what the slices say; LLVM inlines it later and keeps that.
    sweep!(#[target_feature(enable = "avx2,fma,bmi2")]; #[target_feature(enable = "avx2,fma")]);
}
