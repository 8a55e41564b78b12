//! Running row systems together: all of them on one chunk, then all on the next.
//!
//! Invariant: pieces share no row, one thread takes each, and within a stretch the members run one after
//! another. A member sees only its own row, so this equals running each over all its rows in turn.
#![allow(unsafe_code)]

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Instant,
};

use crate::{
    Error,
    types::{meter, panic::Payload},
    world::{
        WorldCell,
        query::threads::{
            lanes::{Lane, Route, Stretch},
            pacer::{Pacer, Site},
            pieces::Cuts,
        },
    },
};

/// Long loops get longer pieces rather than more, since each member has a part for each.
const MOST_PIECES: usize = 256;

/// A row system, with its types erased.
pub trait RowSystem {
    /// Starts a run, or says why there can be none.
    ///
    /// # Safety
    /// It is bound to this world in its present epoch. During `'w`, nothing that collides with its
    /// declarations runs but the other members of its chain, and those write no resource that it reads.
    unsafe fn open<'w>(
        &'w mut self,
        world: WorldCell<'w>,
        tick: u64,
    ) -> Result<Box<dyn Member<'w> + 'w>, Error>;
}

/// A row system during one run.
pub trait Member<'w>: Sync {
    fn lane(&self) -> Lane<'w>;

    fn has_sinks(&self) -> bool;

    /// Makes its sinks' parts for this many pieces.
    fn fork(&mut self, pieces: usize);

    /// Runs the function on its matches in `stretch`.
    ///
    /// # Safety
    /// The stretch is from a route that was made with its lane, and no other member or thread is in those
    /// rows meanwhile.
    unsafe fn visit(&self, piece: usize, stretch: &Stretch);

    fn seal(&self, piece: usize);

    fn join(&mut self);
}

/// Runs the members over all their rows. While the meter is on, it gives the nanoseconds that each spent
/// in its rows. An error is the index of a member that panicked, and its payload.
///
/// # Safety
/// The members are open on `world`, and there is at least one.
pub(crate) unsafe fn run<'w>(
    members: &mut [Box<dyn Member<'w> + 'w>],
    site: Site,
    world: WorldCell<'w>,
) -> Result<Vec<u64>, (usize, Payload)> {
    let route = Route::new(&Vec::from_iter(members.iter().map(|member| member.lane())));
    let (rows, has_sinks) = (route.len(), members.iter().any(|member| member.has_sinks()));
    let least_rows = Cuts::Visible.piece_rows(rows);
    let piece_rows = rows.div_ceil(MOST_PIECES).max(1).next_multiple_of(least_rows);
    let pieces = rows.div_ceil(piece_rows);
    let timed = if meter::is_on() { members.len() } else { 0 };
    let nanoseconds = Vec::from_iter((0..timed).map(|_| AtomicU64::new(0)));
    // Rayon passes on one of several panics, so each carries its own culprit.
    struct Blamed(usize, Payload);
    // Fetching a writer may drop old events, whose destructors may panic.
    let mut at_its_sinks = 0;
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for (index, member) in members.iter_mut().enumerate() {
            at_its_sinks = index;
            member.fork(pieces);
        }
        Pacer::new(site, (pieces, rows), world.inline_below()).run(!has_sinks, &|taken| {
            let own_rows = taken.start * piece_rows..rows.min(taken.end * piece_rows);
            let mut clock = (timed > 0).then(Instant::now);
            route.for_each_stretch(own_rows, &mut |stretch| {
                for (index, member) in members.iter().enumerate() {
                    // SAFETY: by the invariant.
                    catch_unwind(AssertUnwindSafe(|| unsafe {
                        member.visit(taken.start, stretch)
                    }))
                    .unwrap_or_else(|payload| resume_unwind(Box::new(Blamed(index, payload))));
                    if let Some(clock) = &mut clock {
                        let start = std::mem::replace(clock, Instant::now());
                        nanoseconds[index].fetch_add((*clock - start).as_nanos() as u64, Relaxed);
                    }
                }
            });
            members.iter().filter(|it| it.has_sinks()).for_each(|member| member.seal(taken.start));
        });
        for (index, member) in members.iter_mut().enumerate() {
            at_its_sinks = index;
            member.join();
        }
    }));
    match outcome.map_err(Payload::downcast::<Blamed>) {
        Ok(()) => Ok(nanoseconds.into_iter().map(AtomicU64::into_inner).collect()),
        Err(Ok(blamed)) => Err((blamed.0, blamed.1)),
        Err(Err(payload)) => Err((at_its_sinks, payload)),
    }
}
