//! The state that higher layers keep in a world, which knows it only by index.

use std::{any::Any, collections::VecDeque};

use super::{Resources, StateKey, World};
use crate::{ComponentId, Entity, Error, storage::Roster};

/// How many types implement [`Attachment`].
pub(crate) const ATTACHMENT_COUNT: usize = 7;

/// A higher layer's state. A world has none until its first use, and so pays nothing before that.
pub(crate) trait Attachment: Callbacks + Default {
    /// Its own number below [`ATTACHMENT_COUNT`]. Callbacks are made in this order.
    const INDEX: usize;
    /// Whether to call [`Callbacks::on_despawn`] for the entities that it watches.
    const WATCHES_DESPAWNS: bool = false;
    /// Whether to call [`Callbacks::end_step`].
    const WATCHES_STEPS: bool = false;
}

/// What the world tells an attachment. None may run a user's code.
pub(crate) trait Callbacks: Any + Send + Sync {
    /// The answer is cached; call [`World::forget_edges`] when it changes.
    fn watches_removals_of(&self, _: ComponentId) -> bool {
        false
    }

    /// The entities are about to lose the component. Either they stay alive, or this stands in for
    /// [`on_despawn`](Self::on_despawn).
    fn on_removals(&mut self, _: &[Entity], _: ComponentId) {}

    /// Whether it has to hear of the despawn of any of these, whatever components they have.
    fn watches_any_of(&self, _: &[Entity]) -> bool {
        false
    }

    /// It may be left out for an entity that is not watched, and has no component that is.
    fn on_despawn(&mut self, _: &mut Despawn<'_>) {}

    fn end_step(&mut self, _: &mut Resources) {}

    /// The step was cut short, and will not end.
    fn abandon_step(&mut self, _: &mut Resources) {}

    /// The system parameters that `is_gone` accepts will not run again.
    fn forget_parameters(&mut self, _: &mut Resources, _is_gone: &dyn Fn(&StateKey) -> bool) {}

    fn validate(&self, _: &World) -> Result<(), Error> {
        Ok(())
    }
}

/// An entity that is about to be despawned.
pub(crate) struct Despawn<'a> {
    pub entity: Entity,
    pub has: &'a dyn Fn(ComponentId) -> bool,
    /// The entity is still in it.
    pub roster: Roster<'a>,
    /// The entities to despawn after it, in order.
    pub doomed: &'a mut VecDeque<Entity>,
}

#[derive(Default)]
pub(crate) struct Attachments {
    all: [Option<Box<dyn Callbacks>>; ATTACHMENT_COUNT],
    /// A bit for each attachment that is present and asked for the callback.
    despawn_watchers: u32,
    step_watchers: u32,
}

const OWN_INDEX: &str = "each attachment has its own index";

impl Attachments {
    #[inline]
    pub fn get<A: Attachment>(&self) -> Option<&A> {
        let found: &dyn Any = self.all[A::INDEX].as_deref()?;
        Some(found.downcast_ref().expect(OWN_INDEX))
    }

    #[inline]
    pub fn get_or_default<A: Attachment>(&mut self) -> &mut A {
        if self.all[A::INDEX].is_none() {
            self.set(Some(A::default()));
        }
        let found = self.all[A::INDEX].as_deref_mut().map(|found| found as &mut dyn Any);
        found.and_then(<dyn Any>::downcast_mut).expect(OWN_INDEX)
    }

    pub fn set<A: Attachment>(&mut self, attachment: Option<A>) {
        const { assert!(A::INDEX < ATTACHMENT_COUNT, "raise `ATTACHMENT_COUNT`") };
        let set_bit = |bits: &mut u32, watches: bool| {
            *bits =
                *bits & !(1 << A::INDEX) | u32::from(watches && attachment.is_some()) << A::INDEX;
        };
        set_bit(&mut self.despawn_watchers, A::WATCHES_DESPAWNS);
        set_bit(&mut self.step_watchers, A::WATCHES_STEPS);
        self.all[A::INDEX] = attachment.map(|attachment| Box::new(attachment) as _);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &dyn Callbacks> {
        self.all.iter().filter_map(Option::as_deref)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut dyn Callbacks> {
        self.all.iter_mut().filter_map(Option::as_deref_mut)
    }

    #[inline(always)]
    pub(super) fn watch_despawns(&self) -> bool {
        self.despawn_watchers != 0
    }

    #[inline]
    pub(super) fn watch_any_of(&mut self, entities: &[Entity]) -> bool {
        let mut is_watched = false;
        self.for_each_of(self.despawn_watchers, |one| is_watched |= one.watches_any_of(entities));
        is_watched
    }

    pub(super) fn watch_removals_of(&self, component: ComponentId) -> bool {
        self.iter().any(|one| one.watches_removals_of(component))
    }

    pub(super) fn on_removals(&mut self, entities: &[Entity], component: ComponentId) {
        self.iter_mut().for_each(|one| one.on_removals(entities, component));
    }

    pub(super) fn on_despawn(&mut self, despawn: &mut Despawn<'_>) {
        self.for_each_of(self.despawn_watchers, |watcher| watcher.on_despawn(despawn));
    }

    #[inline]
    pub(super) fn end_step(&mut self, resources: &mut Resources) {
        self.for_each_of(self.step_watchers, |watcher| watcher.end_step(resources));
    }

    #[inline]
    fn for_each_of(&mut self, mut bits: u32, mut call: impl FnMut(&mut dyn Callbacks)) {
        while bits != 0 {
            if let Some(watcher) = &mut self.all[bits.trailing_zeros() as usize] {
                call(&mut **watcher);
            }
            bits &= bits - 1;
        }
    }
}
