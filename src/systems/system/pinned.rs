//! Values that are not `Send`, and lending them to the systems of a run.
//!
//! A loan lies in a thread-local list, under the address of the world that it is for. No other thread
//! can reach it, so no mistake in scheduling could carry a value across threads. The address, unlike a
//! world's id, stays the same if a system replaces the world.

use std::{
    any::{Any, TypeId, type_name},
    cell::RefCell,
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    sync::MutexGuard,
};

use crate::{
    Error, World,
    types::{guarded::Guarded, names::short},
    world::WorldCell,
};

/// At most one value of each type, which need not be `Send`: a window, or a script interpreter.
///
/// It stays on its thread, and is in no snapshot, hash or save. [`World::with_pinned`] and
/// [`Runner::with_pinned`](crate::Runner::with_pinned) lend it to systems, which take [`Pinned`].
/// Its values are dropped newest first. Every call is O(values).
#[derive(Default)]
pub struct PinnedValues(Vec<Entry>);

struct Entry {
    id: TypeId,
    /// Empty while a system has the value.
    value: Guarded<Option<Box<dyn Any>>>,
}

impl PinnedValues {
    /// An empty container.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores `value`, and returns the one that it replaces.
    pub fn insert<T: 'static>(&mut self, value: T) -> Option<T> {
        let old = self.remove();
        self.0.push(Entry { id: TypeId::of::<T>(), value: Guarded::new(Some(Box::new(value))) });
        old
    }

    /// Takes a value out.
    pub fn remove<T: 'static>(&mut self) -> Option<T> {
        let index = self.index_of(TypeId::of::<T>())?;
        Some(*self.0.remove(index).value.take()?.downcast().ok()?)
    }

    /// Borrows a value.
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0[self.index_of(TypeId::of::<T>())?].value.as_ref()?.downcast_ref()
    }

    /// Borrows a value mutably.
    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        let index = self.index_of(TypeId::of::<T>())?;
        self.0[index].value.as_mut()?.downcast_mut()
    }

    fn index_of(&self, id: TypeId) -> Option<usize> {
        self.0.iter().position(|entry| entry.id == id)
    }
}

impl Drop for PinnedValues {
    fn drop(&mut self) {
        self.0.reverse();
    }
}

impl fmt::Debug for PinnedValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PinnedValues").field("len", &self.0.len()).finish_non_exhaustive()
    }
}

thread_local! {
    /// Each loan in progress with its world's address, innermost last. No user code runs while it is borrowed.
    static LOANS: RefCell<Vec<(usize, PinnedValues)>> = const { RefCell::new(Vec::new()) };
}

/// Gives the values back when it is dropped. It never leaves the function that made it, so loans nest.
pub(crate) struct Loan<'a>(&'a mut PinnedValues);

impl<'a> Loan<'a> {
    pub fn new(values: &'a mut PinnedValues, world: &World) -> Self {
        let loan = (world.as_cell().address(), std::mem::take(values));
        LOANS.with_borrow_mut(|loans| loans.push(loan));
        Self(values)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *self.0 = LOANS.with_borrow_mut(Vec::pop).expect("`new` pushed it").1;
    }
}

/// Where a lent value belongs.
#[derive(Clone, Copy)]
pub(super) struct Home {
    loan: usize,
    entry: usize,
}

impl Home {
    /// `None` unless the value is there to be taken.
    pub fn find(id: TypeId, world: WorldCell<'_>) -> Option<Self> {
        LOANS.with_borrow(|loans| {
            let loan = loans.iter().rposition(|(address, _)| *address == world.address())?;
            let values = &loans[loan].1;
            let entry = values.index_of(id)?;
            values.0[entry].value.is_some().then_some(Self { loan, entry })
        })
    }

    fn replace(self, value: Option<Box<dyn Any>>) -> Option<Box<dyn Any>> {
        LOANS.with_borrow_mut(|loans| {
            std::mem::replace(&mut *loans[self.loan].1.0[self.entry].value, value)
        })
    }
}

#[cold]
pub(super) fn not_lent(type_name: &str) -> Error {
    Error::Misuse(format!(
        "no pinned `{}` is free on this thread; put one in a `PinnedValues`, and run inside \
         `with_pinned` on the thread that has it",
        short(type_name)
    ))
}

/// A system parameter that reads and writes the `T` of the [`PinnedValues`] that the run was lent.
///
/// A system that takes one, or whose condition does, is *pinned*: it runs on the thread that called
/// `run`. Pinned systems conflict with each other, and others may overlap them on the pool. If the value
/// is missing, the system does not run and the schedule returns an error; take `Option<Pinned<T>>` to run
/// anyway.
///
/// ```
/// use shoal_ecs::{Pinned, PinnedValues, prelude::*};
/// use std::rc::Rc;
///
/// struct Window { title: Rc<str>, frames: u32 }
///
/// fn draw(mut window: Pinned<Window>) {
///     window.frames += 1;
/// }
///
/// let (mut world, mut pinned) = (World::new(), PinnedValues::new());
/// pinned.insert(Window { title: "Shoal".into(), frames: 0 });
/// world.with_pinned(&mut pinned, |world| Schedule::new().add(draw).run(world))?;
/// assert_eq!(pinned.get::<Window>().unwrap().frames, 1);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct Pinned<'w, T: 'static> {
    /// Empty only while it is dropped.
    value: Option<Box<T>>,
    home: Home,
    /// Like that guard it may be shared, but must be dropped on its own thread.
    stays: PhantomData<MutexGuard<'w, ()>>,
}

const HELD: &str = "only its destructor empties it";

impl<T: 'static> Pinned<'_, T> {
    pub(super) fn take(world: WorldCell<'_>) -> Option<Self> {
        let home = Home::find(TypeId::of::<T>(), world)?;
        Some(Self { value: Some(home.replace(None)?.downcast().ok()?), home, stays: PhantomData })
    }
}

impl<T: 'static> Drop for Pinned<'_, T> {
    fn drop(&mut self) {
        self.home.replace(self.value.take().map(|value| value as _));
    }
}

impl<T> Deref for Pinned<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.as_ref().expect(HELD)
    }
}

impl<T> DerefMut for Pinned<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect(HELD)
    }
}

impl<T: fmt::Debug> fmt::Debug for Pinned<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pinned").field(&**self).finish()
    }
}

impl World {
    /// Lends `values` to whatever `run` runs on this world from this thread, nested schedules included.
    /// They are back afterwards, even if it panics. An inner loan hides an outer one. O(1).
    pub fn with_pinned<R>(
        &mut self,
        values: &mut PinnedValues,
        run: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let _loan = Loan::new(values, self);
        run(self)
    }

    /// Lends out a [pinned](Pinned) value together with the world, for a `&mut World` system or a
    /// command. The value is missing from the loan during `scope`. O(pinned values).
    pub fn pinned_scope<T: 'static, R>(
        &mut self,
        scope: impl FnOnce(&mut Self, &mut T) -> R,
    ) -> Result<R, Error> {
        let mut value = Pinned::take(self.as_cell()).ok_or_else(|| not_lent(type_name::<T>()))?;
        Ok(scope(self, &mut value))
    }
}
