//! What a query yields for each entity.
//!
//! Invariant: `describe` adds exactly `TERMS` terms, and the other functions use those terms only
//! as the terms declare. The validator and the schedule rely on that.
#![allow(unsafe_code)]

use std::{marker::PhantomData, ptr::NonNull, slice};

use super::shape::{Predicate, Terms, Test, Usage};
use crate::{
    Component, Entity,
    types::{prefetch::prefetch, tuples::for_each_tuple},
    world::query::loops::span::Span,
};

/// A derive has to name this, so it takes `unsafe` to keep other implementations out.
///
/// # Safety
/// The type's `QueryData` keeps this module's invariant.
pub unsafe trait Sealed {}

/// A seal of its own, since a user's crate may implement traits for `&mut TheirType`.
///
/// # Safety
/// None of the type's terms writes.
pub unsafe trait SealedReadOnly {}

/// What a [`Query`](crate::Query) yields.
///
/// | Data | Item | Read-only item | In `chunks` |
/// |---|---|---|---|
/// | `Entity` | `Entity` | `Entity` | `&[Entity]` |
/// | `&T` | `&T` | `&T` | `&[T]` |
/// | `&mut T` | `&mut T` | `&T` | `&mut [T]` |
/// | [`Mut<T>`](crate::Mut) | `Mut<T>` | `&T` | `&mut [T]` |
/// | [`Has<T>`] | `bool` | `bool` | `bool` |
/// | [`Switch<T>`](crate::Switch) | `Switch<T>` | `bool` | `Switch<T>` |
/// | `Option<D>`, tuples | the same of their parts | | |
/// | a struct `S` that derives it (Cargo feature `derive`) | `SItem`, with the same of its fields | | |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not query data",
    label = "expected `&T`, `&mut T`, `Entity`, `Option<..>`, `Has<T>`, `Mut<T>` or a tuple of them",
    note = "borrow a component as `&T` or `&mut T`; it must be `Send + Sync + 'static`",
    note = "filters such as `With<T>` go in the second parameter, or in `.filtered::<..>()`"
)]
pub trait QueryData: Sealed {
    /// What one entity yields.
    type Item<'a>;
    /// What one entity yields through `&'q Query<'w, Self>`.
    type ReadOnlyItem<'w, 'q>;
    /// What a span of adjacent entities yields.
    type Slices<'a>;

    /// `Self` with its lifetimes erased, as a cache key.
    #[doc(hidden)]
    type Key: 'static;
    /// The start of a span's arrays.
    #[doc(hidden)]
    type Fetch: Copy;
    #[doc(hidden)]
    const TERMS: usize;

    #[doc(hidden)]
    fn describe(terms: &mut Terms) -> Predicate;

    /// Whether the span has every component that this data requires.
    #[doc(hidden)]
    fn is_present(span: &Span<'_>, term: usize) -> bool;

    /// Records that the span's rows are handed out mutably.
    ///
    /// # Safety
    /// As for `fetch`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn note_writes(_span: &Span<'_>, _term: usize) {}

    /// Shows `visit` the pointer and element size of each array that is always borrowed mutably.
    #[doc(hidden)]
    #[inline(always)]
    fn exclusive_arrays(
        _fetch: &mut Self::Fetch,
        _visit: &mut impl FnMut(&mut NonNull<u8>, usize),
    ) {
    }

    /// Starts to load the values of a fetch's first row.
    #[doc(hidden)]
    #[inline(always)]
    fn prefetch(_fetch: Self::Fetch) {}

    /// # Safety
    /// The span's query has this data's terms from `term` on, and the data is present.
    #[doc(hidden)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> Self::Fetch;

    /// # Safety
    /// `row` is within the fetched span, and the caller has this data's access to it for `'a`.
    #[doc(hidden)]
    unsafe fn item<'a>(fetch: Self::Fetch, row: usize) -> Self::Item<'a>;

    /// # Safety
    /// `row` is within the fetched span. Nothing writes what this data reads during `'w`, nor what
    /// it writes during `'q`.
    #[doc(hidden)]
    unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q>;

    /// # Safety
    /// `len` is the fetched span's length, and the caller has this data's access to it for `'a`.
    #[doc(hidden)]
    unsafe fn slices<'a>(fetch: Self::Fetch, len: usize) -> Self::Slices<'a>;
}

/// [`QueryData`] that writes nothing, and so works on a shared [`World`](crate::World).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not read-only query data",
    label = "`World::query` only reads",
    note = "use `World::query_mut` for `&mut T`, `Mut<T>` and `Switch<T>`"
)]
pub trait ReadOnlyData: QueryData + SealedReadOnly {}

/// Query data that says whether the entity has a `T`. It reads nothing, so it never conflicts.
#[derive(Debug)]
pub struct Has<T>(PhantomData<fn() -> T>);

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl Sealed for Entity {}
// SAFETY: none of its terms writes.
unsafe impl SealedReadOnly for Entity {}
impl ReadOnlyData for Entity {}

impl QueryData for Entity {
    type Item<'a> = Entity;
    type ReadOnlyItem<'w, 'q> = Entity;
    type Slices<'a> = &'a [Entity];
    type Key = Entity;
    type Fetch = NonNull<Entity>;
    const TERMS: usize = 0;

    fn describe(_terms: &mut Terms) -> Predicate {
        #[cfg(feature = "lab")]
        {
            _terms.1 = true;
        }
        Predicate::always()
    }

    #[inline(always)]
    fn is_present(_: &Span<'_>, _: usize) -> bool {
        true
    }

    #[inline(always)]
    fn prefetch(fetch: Self::Fetch) {
        prefetch(fetch.as_ptr());
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, _: usize) -> Self::Fetch {
        span.entities()
    }

    #[inline(always)]
    unsafe fn item<'a>(fetch: Self::Fetch, row: usize) -> Self::Item<'a> {
        // SAFETY: the row is within the span.
        unsafe { fetch.add(row).read() }
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
        // SAFETY: the item is a copy.
        unsafe { Self::item(fetch, row) }
    }

    #[inline(always)]
    unsafe fn slices<'a>(fetch: Self::Fetch, len: usize) -> Self::Slices<'a> {
        // SAFETY: no row moves while a query lives.
        unsafe { slice::from_raw_parts(fetch.as_ptr(), len) }
    }
}

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl<T: Component> Sealed for &T {}
// SAFETY: none of its terms writes.
unsafe impl<T: Component> SealedReadOnly for &T {}
impl<T: Component> ReadOnlyData for &T {}

impl<T: Component> QueryData for &T {
    type Item<'a> = &'a T;
    type ReadOnlyItem<'w, 'q> = &'w T;
    type Slices<'a> = &'a [T];
    type Key = &'static T;
    type Fetch = NonNull<T>;
    const TERMS: usize = 1;

    fn describe(terms: &mut Terms) -> Predicate {
        terms.test::<T>(Usage::Read, Test::Present)
    }

    #[inline(always)]
    fn is_present(span: &Span<'_>, term: usize) -> bool {
        span.cell(term).is_some()
    }

    #[inline(always)]
    fn prefetch(fetch: Self::Fetch) {
        prefetch(fetch.as_ptr());
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> Self::Fetch {
        // SAFETY: the term is that of `T`, and is present.
        unsafe { span.address(term, size_of::<T>()).cast() }
    }

    #[inline(always)]
    unsafe fn item<'a>(fetch: Self::Fetch, row: usize) -> Self::Item<'a> {
        // SAFETY: the row is within the span, and the caller may read it.
        unsafe { fetch.add(row).as_ref() }
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
        // SAFETY: nothing writes it during `'w`.
        unsafe { Self::item(fetch, row) }
    }

    #[inline(always)]
    unsafe fn slices<'a>(fetch: Self::Fetch, len: usize) -> Self::Slices<'a> {
        // SAFETY: a span is adjacent in memory, and the caller may read it.
        unsafe { slice::from_raw_parts(fetch.as_ptr(), len) }
    }
}

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl<T: Component> Sealed for &mut T {}

impl<T: Component> QueryData for &mut T {
    type Item<'a> = &'a mut T;
    type ReadOnlyItem<'w, 'q> = &'q T;
    type Slices<'a> = &'a mut [T];
    type Key = &'static mut T;
    type Fetch = NonNull<u8>;
    const TERMS: usize = 1;

    fn describe(terms: &mut Terms) -> Predicate {
        terms.test::<T>(Usage::Write, Test::Present)
    }

    #[inline(always)]
    fn is_present(span: &Span<'_>, term: usize) -> bool {
        span.cell(term).is_some()
    }

    #[inline(always)]
    unsafe fn note_writes(span: &Span<'_>, term: usize) {
        // SAFETY: the term is that of `T`, and is present.
        unsafe { span.note_write(term) };
    }

    #[inline(always)]
    fn exclusive_arrays(fetch: &mut Self::Fetch, visit: &mut impl FnMut(&mut NonNull<u8>, usize)) {
        visit(fetch, size_of::<T>());
    }

    #[inline(always)]
    fn prefetch(fetch: Self::Fetch) {
        prefetch(fetch.as_ptr());
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> Self::Fetch {
        // SAFETY: the term is that of `T`, and is present.
        unsafe { span.address(term, size_of::<T>()) }
    }

    #[inline(always)]
    unsafe fn item<'a>(fetch: Self::Fetch, row: usize) -> Self::Item<'a> {
        // SAFETY: the row is within the span, and the caller alone may use it.
        unsafe { fetch.cast::<T>().add(row).as_mut() }
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
        // SAFETY: the row is within the span, and nothing writes it during `'q`.
        unsafe { fetch.cast::<T>().add(row).as_ref() }
    }

    #[inline(always)]
    unsafe fn slices<'a>(fetch: Self::Fetch, len: usize) -> Self::Slices<'a> {
        // SAFETY: a span is adjacent in memory, and the caller alone may use it.
        unsafe { slice::from_raw_parts_mut(fetch.cast().as_ptr(), len) }
    }
}

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl<T: Component> Sealed for Has<T> {}
// SAFETY: none of its terms writes.
unsafe impl<T: Component> SealedReadOnly for Has<T> {}
impl<T: Component> ReadOnlyData for Has<T> {}

impl<T: Component> QueryData for Has<T> {
    type Item<'a> = bool;
    type ReadOnlyItem<'w, 'q> = bool;
    type Slices<'a> = bool;
    type Key = Self;
    type Fetch = bool;
    const TERMS: usize = 1;

    fn describe(terms: &mut Terms) -> Predicate {
        terms.test::<T>(Usage::Presence, Test::Present);
        Predicate::always()
    }

    #[inline(always)]
    fn is_present(_: &Span<'_>, _: usize) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> bool {
        span.cell(term).is_some()
    }

    #[inline(always)]
    unsafe fn item<'a>(has: bool, _: usize) -> Self::Item<'a> {
        has
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(has: bool, _: usize) -> Self::ReadOnlyItem<'w, 'q> {
        has
    }

    #[inline(always)]
    unsafe fn slices<'a>(has: bool, _: usize) -> Self::Slices<'a> {
        has
    }
}

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl<D: QueryData> Sealed for Option<D> {}
// SAFETY: none of its terms writes.
unsafe impl<D: ReadOnlyData> SealedReadOnly for Option<D> {}
impl<D: ReadOnlyData> ReadOnlyData for Option<D> {}

impl<D: QueryData> QueryData for Option<D> {
    type Item<'a> = Option<D::Item<'a>>;
    type ReadOnlyItem<'w, 'q> = Option<D::ReadOnlyItem<'w, 'q>>;
    type Slices<'a> = Option<D::Slices<'a>>;
    type Key = Option<D::Key>;
    type Fetch = Option<D::Fetch>;
    const TERMS: usize = D::TERMS;

    fn describe(terms: &mut Terms) -> Predicate {
        D::describe(terms);
        Predicate::always()
    }

    #[inline(always)]
    fn is_present(_: &Span<'_>, _: usize) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn note_writes(span: &Span<'_>, term: usize) {
        if D::is_present(span, term) {
            // SAFETY: it was just seen to be present.
            unsafe { D::note_writes(span, term) };
        }
    }

    #[inline(always)]
    fn prefetch(fetch: Self::Fetch) {
        fetch.into_iter().for_each(D::prefetch);
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> Self::Fetch {
        match D::is_present(span, term) {
            // SAFETY: it was just seen to be present.
            true => Some(unsafe { D::fetch(span, term) }),
            false => None,
        }
    }

    #[inline(always)]
    unsafe fn item<'a>(fetch: Self::Fetch, row: usize) -> Self::Item<'a> {
        // SAFETY: passed on to the caller.
        Some(unsafe { D::item(fetch?, row) })
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
        // SAFETY: passed on to the caller.
        Some(unsafe { D::read_only_item(fetch?, row) })
    }

    #[inline(always)]
    unsafe fn slices<'a>(fetch: Self::Fetch, len: usize) -> Self::Slices<'a> {
        // SAFETY: passed on to the caller.
        Some(unsafe { D::slices(fetch?, len) })
    }
}

/// Returns the index `term`, and moves it past the terms of `D`.
#[inline(always)]
fn take_terms<D: QueryData>(term: &mut usize) -> usize {
    *term += D::TERMS;
    *term - D::TERMS
}

macro_rules! tuple_data {
    ($($name:ident $index:tt),*) => {
        // SAFETY: the functions below use only the terms that `describe` adds.
        unsafe impl<$($name: QueryData),*> Sealed for ($($name,)*) {}
        // SAFETY: none of its terms writes.
        unsafe impl<$($name: ReadOnlyData),*> SealedReadOnly for ($($name,)*) {}
        impl<$($name: ReadOnlyData),*> ReadOnlyData for ($($name,)*) {}

        #[allow(unused_variables, unused_mut, unused_unsafe, clippy::unused_unit)]
        impl<$($name: QueryData),*> QueryData for ($($name,)*) {
            type Item<'a> = ($($name::Item<'a>,)*);
            type ReadOnlyItem<'w, 'q> = ($($name::ReadOnlyItem<'w, 'q>,)*);
            type Slices<'a> = ($($name::Slices<'a>,)*);
            type Key = ($($name::Key,)*);
            type Fetch = ($($name::Fetch,)*);
            const TERMS: usize = 0 $(+ $name::TERMS)*;

            fn describe(terms: &mut Terms) -> Predicate {
                Predicate::all(vec![$($name::describe(terms)),*])
            }

            #[inline(always)]
            fn is_present(span: &Span<'_>, mut term: usize) -> bool {
                true $(&& $name::is_present(span, take_terms::<$name>(&mut term)))*
            }

            #[inline(always)]
            unsafe fn note_writes(span: &Span<'_>, mut term: usize) {
                // SAFETY: each part gets the terms that it described.
                unsafe { $($name::note_writes(span, take_terms::<$name>(&mut term));)* }
            }

            #[inline(always)]
            fn exclusive_arrays(fetch: &mut Self::Fetch, visit: &mut impl FnMut(&mut NonNull<u8>, usize)) {
                $($name::exclusive_arrays(&mut fetch.$index, visit);)*
            }

            #[inline(always)]
            fn prefetch(fetch: Self::Fetch) {
                $($name::prefetch(fetch.$index);)*
            }

            #[inline(always)]
            unsafe fn fetch(span: &Span<'_>, mut term: usize) -> Self::Fetch {
                // SAFETY: each part gets the terms that it described.
                unsafe { ($($name::fetch(span, take_terms::<$name>(&mut term)),)*) }
            }

            #[inline(always)]
            unsafe fn item<'a>(fetch: Self::Fetch, row: usize) -> Self::Item<'a> {
                // SAFETY: the validator saw that the parts do not alias.
                unsafe { ($($name::item(fetch.$index, row),)*) }
            }

            #[inline(always)]
            unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
                // SAFETY: the validator saw that no part writes what another reads.
                unsafe { ($($name::read_only_item(fetch.$index, row),)*) }
            }

            #[inline(always)]
            unsafe fn slices<'a>(fetch: Self::Fetch, len: usize) -> Self::Slices<'a> {
                // SAFETY: the validator saw that the parts do not alias.
                unsafe { ($($name::slices(fetch.$index, len),)*) }
            }
        }
    };
}

for_each_tuple!(tuple_data);

/// The hidden items of a derived `QueryData`. They leave all the work to the tuple `$parts`, and
/// turn its items into the struct's with `$pattern => $item`.
#[cfg(feature = "derive")]
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_query_data {
    ($parts:ty, $pattern:pat => $item:expr) => {
        type Fetch = <$parts as $crate::QueryData>::Fetch;
        const TERMS: ::core::primitive::usize = <$parts as $crate::QueryData>::TERMS;

        fn describe(__terms: &mut $crate::__derive::Terms) -> $crate::__derive::Predicate {
            <$parts as $crate::QueryData>::describe(__terms)
        }

        #[inline(always)]
        fn is_present(
            __span: &$crate::__derive::Span<'_>,
            __term: ::core::primitive::usize,
        ) -> ::core::primitive::bool {
            <$parts as $crate::QueryData>::is_present(__span, __term)
        }

        #[inline(always)]
        unsafe fn note_writes(
            __span: &$crate::__derive::Span<'_>,
            __term: ::core::primitive::usize,
        ) {
            // SAFETY: the tuple has the same terms.
            unsafe { <$parts as $crate::QueryData>::note_writes(__span, __term) }
        }

        #[inline(always)]
        fn exclusive_arrays(
            __fetch: &mut Self::Fetch,
            __visit: &mut impl ::core::ops::FnMut(
                &mut ::core::ptr::NonNull<::core::primitive::u8>,
                ::core::primitive::usize,
            ),
        ) {
            <$parts as $crate::QueryData>::exclusive_arrays(__fetch, __visit);
        }

        #[inline(always)]
        fn prefetch(__fetch: Self::Fetch) {
            <$parts as $crate::QueryData>::prefetch(__fetch);
        }

        #[inline(always)]
        unsafe fn fetch(
            __span: &$crate::__derive::Span<'_>,
            __term: ::core::primitive::usize,
        ) -> Self::Fetch {
            // SAFETY: the tuple has the same terms.
            unsafe { <$parts as $crate::QueryData>::fetch(__span, __term) }
        }

        #[inline(always)]
        unsafe fn item<'__shoal_w>(
            __fetch: Self::Fetch,
            __row: ::core::primitive::usize,
        ) -> Self::Item<'__shoal_w> {
            // SAFETY: the tuple has the same access, and its item gets the same lifetime.
            let $pattern: <$parts as $crate::QueryData>::Item<'__shoal_w> =
                unsafe { <$parts as $crate::QueryData>::item(__fetch, __row) };
            $item
        }

        #[inline(always)]
        unsafe fn read_only_item<'__shoal_w, '__shoal_q>(
            __fetch: Self::Fetch,
            __row: ::core::primitive::usize,
        ) -> Self::ReadOnlyItem<'__shoal_w, '__shoal_q> {
            // SAFETY: as in `item`.
            let $pattern: <$parts as $crate::QueryData>::ReadOnlyItem<'__shoal_w, '__shoal_q> =
                unsafe { <$parts as $crate::QueryData>::read_only_item(__fetch, __row) };
            $item
        }

        #[inline(always)]
        unsafe fn slices<'__shoal_w>(
            __fetch: Self::Fetch,
            __len: ::core::primitive::usize,
        ) -> Self::Slices<'__shoal_w> {
            // SAFETY: as in `item`.
            let $pattern: <$parts as $crate::QueryData>::Slices<'__shoal_w> =
                unsafe { <$parts as $crate::QueryData>::slices(__fetch, __len) };
            $item
        }
    };
}
