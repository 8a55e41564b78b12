//! The plans of queries made directly on a world.
//!
//! Invariant: a plan is written only while it is out of date, and is lent only while it is
//! current. Going out of date takes `&mut World`, which ends every loan.
#![allow(unsafe_code)]

use std::{any::TypeId, cell::UnsafeCell, collections::hash_map::Entry, sync::Arc};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::{World, types::error::Misuse, world::query::terms::shape::Shape};

struct Cached(UnsafeCell<Plan>);

// SAFETY: it is written only under the write lock while nothing borrows it; see above.
unsafe impl Sync for Cached {}

/// `Arc` rather than `Box`, because moving a `Box` claims that nothing points into it.
#[derive(Default)]
pub(crate) struct PlanCache(RwLock<FxHashMap<TypeId, Arc<Cached>>>);

impl World {
    /// The current plan of the query type `key`, whose shape is built on first use.
    #[inline]
    pub(crate) fn plan(
        &self,
        key: TypeId,
        shape: fn() -> Result<Shape, Misuse>,
    ) -> Result<&Plan, Misuse> {
        if let Some(cached) = self.plans.0.read().get(&key) {
            // SAFETY: the read lock keeps writers out now, and a current plan has none later.
            let plan = unsafe { &*cached.0.get() };
            if plan.is_current(self.as_cell()) {
                return Ok(plan);
            }
        }
        self.refreshed_plan(key, shape)
    }

    /// [`plan`](Self::plan) without the lock, along with the world that it borrows.
    #[inline]
    pub(crate) fn unshared_plan(
        &mut self,
        key: TypeId,
        shape: fn() -> Result<Shape, Misuse>,
    ) -> (&Self, Result<&Plan, Misuse>) {
        let cached = self.plans.0.get_mut().get(&key).map(|cached| cached.0.get());
        // SAFETY: no other thread has the world yet, and a current plan has no writer later.
        match cached.map(|plan| unsafe { &*plan }) {
            Some(plan) if plan.is_current(self.as_cell()) => (self, Ok(plan)),
            _ => (self, self.refreshed_plan(key, shape)),
        }
    }

    #[cold]
    fn refreshed_plan(
        &self,
        key: TypeId,
        shape: fn() -> Result<Shape, Misuse>,
    ) -> Result<&Plan, Misuse> {
        let mut plans = self.plans.0.write();
        let plan = match plans.entry(key) {
            Entry::Occupied(known) => known.get().0.get(),
            Entry::Vacant(new) => {
                let cached = Cached(UnsafeCell::new(Plan::new(shape()?)));
                new.insert(Arc::new(cached)).0.get()
            }
        };
        // SAFETY: another thread may have refreshed and borrowed it since the first look, so it
        // is written only if it is still out of date.
        unsafe {
            if !(*plan).is_current(self.as_cell()) {
                (*plan).refresh(self.as_cell())?;
            }
            Ok(&*plan)
        }
    }
}
