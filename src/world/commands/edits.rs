//! Recording inserts, removes and exchanges.
//!
//! Invariant: a bundle is recorded with the op of its own type.

use super::{Action, CommandBuffer, CommandTarget, Op};
use crate::{Bundle, Component, types::bundle::EditType};

impl CommandBuffer {
    /// Records a [`World::insert`](crate::World::insert).
    #[inline]
    pub fn insert(&mut self, target: impl Into<CommandTarget>, bundle: impl Bundle) {
        self.exchange::<()>(target, bundle);
    }

    /// Records a [`World::insert_one`](crate::World::insert_one).
    #[inline]
    pub fn insert_one(&mut self, target: impl Into<CommandTarget>, component: impl Component) {
        self.insert(target, (component,));
    }

    /// Records the removal of whichever components of `B` the entity has by then.
    #[inline]
    pub fn remove<B: Bundle>(&mut self, target: impl Into<CommandTarget>) {
        self.exchange::<B>(target, ());
    }

    /// [`remove`](Self::remove) for a single component.
    #[inline]
    pub fn remove_one<T: Component>(&mut self, target: impl Into<CommandTarget>) {
        self.remove::<(T,)>(target);
    }

    /// Records a [`remove`](Self::remove) and an [`insert`](Self::insert) as one row move. The
    /// bundle goes in even if the entity has none of `R` by then.
    #[inline]
    pub fn exchange<R: Bundle>(&mut self, target: impl Into<CommandTarget>, bundle: impl Bundle) {
        self.record_edit::<R, _>(target.into(), bundle);
    }

    /// Records a [`World::exchange`](crate::World::exchange), which happens only if the entity has
    /// all of `R` by then. Otherwise it is [skipped](crate::Applied::skipped): the bundle is
    /// dropped, and no hook is called.
    ///
    /// It costs as much as [`exchange`](Self::exchange).
    #[inline]
    pub fn exchange_if_present<R: Bundle>(
        &mut self,
        target: impl Into<CommandTarget>,
        bundle: impl Bundle,
    ) {
        self.record_edit_if_present::<R, _>(target.into(), bundle);
    }

    #[inline]
    fn record_edit<R: Bundle, I: Bundle>(&mut self, target: CommandTarget, bundle: I) {
        let op = const { &Op::with_bundle::<I>(Action::Edit(EditType::of::<R, I>())) };
        // SAFETY: the op is made for `I`.
        unsafe { self.record(op, target, bundle) };
    }

    #[inline]
    fn record_edit_if_present<R: Bundle, I: Bundle>(&mut self, target: CommandTarget, bundle: I) {
        let op = const { &Op::with_bundle::<I>(Action::EditIfPresent(EditType::of::<R, I>())) };
        // SAFETY: the op is made for `I`.
        unsafe { self.record(op, target, bundle) };
    }
}
