//! A row system as the schedule holds it, and as a chain runs it.
//!
//! Invariant: a member fetches its sinks only while `fork` or `join` runs, and a chain calls those for
//! one member at a time. In between it holds only parts, its query, and what it reads.
#![allow(unsafe_code)]

use std::{marker::PhantomData, ptr::NonNull};

use parking_lot::Mutex;

use super::{
    chain::{self, Member, RowSystem},
    function::{RowFunction, RowParams},
};
use crate::{
    CommandBuffer, Error, Query, SystemParam,
    systems::system::{
        Function, Outcome,
        param::{Binder, QueryState},
    },
    types::error::Misuse,
    world::{
        WorldCell,
        query::threads::{
            lanes::{Lane, Stretch},
            pacer::Site,
        },
    },
};

type QueryOf<'w, F, S> = Query<'w, <F as RowFunction<S>>::Data, <F as RowFunction<S>>::Filter>;
type StateOf<F, S> = <<F as RowFunction<S>>::Params as SystemParam>::State;
type PartOf<F, S> = <<F as RowFunction<S>>::Params as RowParams>::Part;

struct Bound<F: RowFunction<S>, S> {
    function: F,
    query: QueryState,
    state: StateOf<F, S>,
    signature: PhantomData<fn() -> S>,
}

pub(in crate::systems::system) fn erase<F: RowFunction<S>, S: 'static>(
    function: F,
) -> Box<dyn Function> {
    let (query, state) = Default::default();
    Box::new(Bound::<F, S> { function, query, state, signature: PhantomData })
}

impl<F: RowFunction<S>, S> Function for Bound<F, S> {
    fn bind(&mut self, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        binder.access.start_function();
        QueryOf::<F, S>::bind(&mut self.query, binder)?;
        F::Params::bind(&mut self.state, binder)
    }

    unsafe fn run(&mut self, world: WorldCell<'_>, tick: u64) -> Outcome {
        let site = Site::at(self);
        // SAFETY: passed on to the caller. A chain of one needs nothing more.
        let outcome = unsafe { chain::run(&mut [self.open(world, tick)?], site, world) };
        outcome.map(|_| true).map_err(|(_, payload)| std::panic::resume_unwind(payload))
    }

    fn buffers(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer)) {
        F::Params::buffers(&mut self.state, visit);
    }

    fn as_row_system(&mut self) -> Option<&mut dyn RowSystem> {
        Some(self)
    }
}

impl<F: RowFunction<S>, S> RowSystem for Bound<F, S> {
    // The cache laboratory counts a system's runs by the calls of this.
    #[inline(never)]
    unsafe fn open<'w>(
        &'w mut self,
        world: WorldCell<'w>,
        tick: u64,
    ) -> Result<Box<dyn Member<'w> + 'w>, Error> {
        // SAFETY: passed on to the caller. The query's rows are reached only through `visit`.
        let (lane, shared) = unsafe {
            QueryOf::<F, S>::check(&mut self.query, world)?;
            F::Params::check(&mut self.state, world)?;
            let query = QueryOf::<F, S>::fetch(&mut self.query, world, tick);
            (query.into_lane(), F::Params::share(&self.state, world))
        };
        let (function, state) = (&self.function, Mutex::new(&mut self.state));
        Ok(Box::new(Open::<F, S> { function, lane, shared, state, parts: Vec::new(), world, tick }))
    }
}

struct Open<'w, F: RowFunction<S>, S> {
    function: &'w F,
    lane: Lane<'w>,
    shared: <F::Params as RowParams>::Shared<'w>,
    /// Never locked. The mutex only makes the member `Sync`.
    state: Mutex<&'w mut StateOf<F, S>>,
    parts: Vec<Mutex<Option<PartOf<F, S>>>>,
    world: WorldCell<'w>,
    tick: u64,
}

impl<F: RowFunction<S>, S> Open<'_, F, S> {
    /// The part is taken out meanwhile, so that no lock is held across user code.
    #[inline]
    fn with_part(&self, piece: usize, work: impl FnOnce(&mut PartOf<F, S>)) {
        if size_of::<PartOf<F, S>>() == 0 {
            // The locks of such parts share a cache line, which the threads would fight over.
            // SAFETY: `fork` made a value of this type, and with no size it has no state or place.
            return work(unsafe { NonNull::dangling().as_mut() });
        }
        let mut part = self.parts[piece].lock().take().expect("one thread takes each piece");
        work(&mut part);
        *self.parts[piece].lock() = Some(part);
    }
}

impl<'w, F: RowFunction<S>, S> Member<'w> for Open<'w, F, S> {
    fn lane(&self) -> Lane<'w> {
        self.lane
    }

    fn has_sinks(&self) -> bool {
        size_of::<PartOf<F, S>>() > 0
    }

    fn fork(&mut self, pieces: usize) {
        // SAFETY: `open` checked the parameters, and by the invariant nothing else has the sinks.
        let mut whole = unsafe { F::Params::fetch(self.state.get_mut(), self.world, self.tick) };
        self.parts.resize_with(pieces, || Mutex::new(Some(F::Params::fork(&mut whole))));
    }

    unsafe fn visit(&self, piece: usize, stretch: &Stretch) {
        let instructions = self.world.instructions();
        // SAFETY: the lane is of this function's query, and the rest is passed on to the caller.
        self.with_part(piece, |part| unsafe {
            self.lane.for_each_span(stretch, |span| {
                self.function.sweep(instructions, span, self.shared, part);
            });
        });
    }

    fn seal(&self, piece: usize) {
        self.with_part(piece, |part| F::Params::seal(self.shared, part));
    }

    fn join(&mut self) {
        // SAFETY: as in `fork`.
        let whole = unsafe { F::Params::fetch(self.state.get_mut(), self.world, self.tick) };
        F::Params::join_all(whole, self.parts.drain(..).filter_map(Mutex::into_inner));
    }
}
