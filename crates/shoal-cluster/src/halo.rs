//! Neighbour search across the borders of ranks.

use std::{any::type_name, array, fmt};

use bytemuck::Pod;
use shoal_ecs::{
    Query, QueryData, QueryFilter, Uid,
    space::{Neighbour, Scalar, Space},
};

use crate::{
    Error, Plain, Rank,
    error::{Result, refuse},
    partition::{Boundaries, Side, is_inside},
    peers::Peers,
    wire::{put, take},
};

/// A [`Space`] with the points of this rank's agents, and copies of all that lie within `width` of its box.
/// A search finds what it would in the whole world, in the same order.
///
/// Keep it as a [transient](shoal_ecs::World::register_transient) resource, and [`rebuild`](Self::rebuild)
/// it in each step before it is searched. The `width` must cover the radius of a search, plus however far
/// its centre is from where the agent began the step. A search that reaches further makes the step fail,
/// in a [`plain_world`](crate::plain_world) by a panic.
pub struct Halo<S, const N: usize, T = ()> {
    space: Space<S, N, T, Uid>,
    width: S,
    /// Once it has been rebuilt.
    rank: Option<Peers>,
    /// The box that this rank had then.
    sides: [Side; N],
}

/// One axis of a halo.
#[derive(Clone, Copy)]
struct Axis {
    extent: f64,
    wraps: bool,
}

impl Axis {
    /// The part of a side in which there can be points.
    fn clip(self, [first, end]: Side) -> Side {
        if self.wraps { [first, end].map(|it| it.clamp(0.0, self.extent)) } else { [first, end] }
    }

    /// From a wrapped coordinate to a side, by the shortest way.
    fn distance(self, at: f64, side: Side) -> f64 {
        let [first, end] = self.clip(side);
        let direct = (first - at).max(at - end).max(0.0);
        if self.wraps {
            direct.min(first + self.extent - at).min(at + self.extent - end)
        } else {
            direct
        }
    }
}

impl<S: Scalar + Pod, const N: usize, T: Plain> Halo<S, N, T> {
    /// An empty one, for the whole world's `extent`. It is tuned for searches of about its `width`.
    ///
    /// # Panics
    /// As [`Space::new`] does.
    #[track_caller]
    pub fn new(extent: impl Into<[S; N]>, wraps: [bool; N], width: S) -> Self {
        Self { space: Space::new(extent, wraps, width), width, rank: None, sides: [[0.0; 2]; N] }
    }

    fn axes(&self) -> [Axis; N] {
        let (extent, wraps) = (self.space.extent(), self.space.wrapped_axes());
        array::from_fn(|axis| Axis { extent: extent[axis].into(), wraps: wraps[axis] })
    }

    /// Replaces every point, as [`Space::par_rebuild`] does. It is collective, and sends the points that are
    /// near another rank's box.
    ///
    /// # Errors
    /// If a position is bad, or the partition is not [by a space](crate::Partition::by_space) of as many
    /// dimensions.
    pub fn rebuild<'w, 'q, D: QueryData, F: QueryFilter, P: Into<[S; N]>>(
        &mut self,
        rank: &mut Rank,
        query: &'q Query<'w, D, F>,
        point: impl Fn(D::ReadOnlyItem<'w, 'q>) -> (Uid, P, T) + Sync,
    ) -> Result<(), Error> {
        let peers = &rank.peers;
        // If this fails, so does the step, and the searches that still follow should add no error.
        (self.rank, self.sides) = (Some(peers.clone()), [[f64::NEG_INFINITY, f64::INFINITY]; N]);
        peers.guard(|| {
            let uncut = peers.is_plain().then(|| Boundaries::uncut(N));
            let boundaries = uncut.as_ref().or(rank.boundaries.as_deref());
            let Some(boundaries) = boundaries.filter(|it| it.dimensions == N) else {
                refuse!("a halo needs a cluster whose partition is `by_space`, in {N} dimensions");
            };
            let (axes, territory) = (self.axes(), boundaries.territory(peers.number));
            // A search rounds its offsets, so a point a little further away can still count as within.
            let rounding =
                8.0 * if size_of::<S>() == 4 { f64::from(f32::EPSILON) } else { f64::EPSILON };
            let width: f64 = self.width.into();
            let reach = axes.map(|axis| width + rounding * (width + axis.extent));
            let sides: [Side; N] = array::from_fn(|it| axes[it].clip(territory.side(it)));
            let private: [Side; N] = array::from_fn(|it| match territory.side(it) {
                all @ [f64::NEG_INFINITY, f64::INFINITY] => all,
                _ => [sides[it][0] + reach[it], sides[it][1] - reach[it]],
            });
            self.space.par_rebuild_shared(
                query,
                point,
                |position| !is_inside(position, &private),
                |shared| trade(shared, peers, boundaries, (axes, reach)),
            )?;
            self.sides = sides;
            Ok(())
        })
    }

    /// As [`Space::within`].
    ///
    /// # Panics
    /// If it has never been rebuilt, as it will not have been in the first step after a resume.
    #[inline(always)]
    pub fn within(
        &self,
        centre: impl Into<[S; N]>,
        radius: S,
    ) -> impl Iterator<Item = Neighbour<S, N, T, Uid>> {
        self.space.within(self.checked(centre.into(), radius), radius)
    }

    /// As [`Space::nearest`], but the radius too must be within the width.
    ///
    /// # Panics
    /// As `within` does.
    pub fn nearest(
        &self,
        centre: impl Into<[S; N]>,
        radius: S,
        count: usize,
        found: &mut Vec<Neighbour<S, N, T, Uid>>,
    ) {
        self.space.nearest(self.checked(centre.into(), radius), radius, count, found);
    }

    /// As [`Space::confine`].
    #[inline(always)]
    pub fn confine<P: Into<[S; N]> + From<[S; N]>>(&self, position: P) -> P {
        self.space.confine(position)
    }

    /// As [`Space::offset`].
    #[inline]
    pub fn offset<P: Into<[S; N]> + From<[S; N]>>(&self, from: P, to: P) -> P {
        self.space.offset(from, to)
    }

    /// As [`Space::sort_key`].
    #[inline]
    pub fn sort_key(&self, position: impl Into<[S; N]>) -> u64 {
        self.space.sort_key(position)
    }

    #[inline(always)]
    fn checked(&self, centre: [S; N], radius: S) -> [S; N] {
        if !(radius <= self.width && is_inside(centre, &self.sides)) {
            self.check_from_outside(centre, radius);
        }
        centre
    }

    #[cold]
    #[inline(never)]
    fn check_from_outside(&self, centre: [S; N], radius: S) {
        let peers = self.rank.as_ref().expect(
            "a halo is searched before it is rebuilt; put the system that rebuilds it first",
        );
        let (axes, width) = (self.axes(), self.width);
        let distance = |it: usize| {
            let at: f64 = centre[it].into();
            axes[it].distance(
                if axes[it].wraps { at.rem_euclid(axes[it].extent) } else { at },
                self.sides[it],
            )
        };
        // A search from a place that is not finite finds nothing, on any rank.
        let is_finite = centre.iter().all(|&at| at.into().is_finite());
        let outside = if is_finite { (0..N).map(distance).fold(0.0, f64::max) } else { 0.0 };
        if radius > width {
            peers.fail(&Error::new(format_args!(
                "a search has a radius of {radius:?}, and the halo is only {width:?} wide; widen it"
            )));
        } else if outside + radius.into() > width.into() {
            peers.fail(&Error::new(format_args!(
                "a search of radius {radius:?} starts at {centre:?}, which is {outside:.3} outside its rank's \
                 box, and the halo is only {width:?} wide; widen it by as far as an agent moves before it \
                 searches"
            )));
        }
    }
}

/// Sends each point to the other ranks that it is in reach of, and gives those that they sent.
fn trade<S: Scalar + Pod, const N: usize, T: Plain>(
    shared: Vec<(Uid, [S; N], T)>,
    peers: &Peers,
    boundaries: &Boundaries,
    (axes, reach): ([Axis; N], [f64; N]),
) -> Result<Vec<(Uid, [S; N], T)>> {
    let mut outgoing: Vec<Vec<u8>> = peers.for_each_rank();
    for (uid, position, data) in shared {
        let is_near = |it: usize, side| axes[it].distance(position[it].into(), side) <= reach[it];
        boundaries.for_each_near(&is_near, &mut |rank| {
            if rank != peers.number {
                let message = &mut outgoing[rank];
                put(message, uid);
                position.into_iter().for_each(|at| put(message, at));
                put(message, data);
            }
        });
    }
    // With the geometry in it, ranks that disagree on that are seen to be out of step.
    let purpose = format!(
        "rebuilding a halo of `{}` over {:?}, with a reach of {reach:?}",
        type_name::<(S, T)>(),
        axes.map(|it| (it.extent, it.wraps))
    );
    let mut points = Vec::new();
    for message in peers.exchange(purpose, outgoing)? {
        let mut rest = &message[..];
        while !rest.is_empty() {
            let (uid, mut position) = (take(&mut rest)?, [S::zeroed(); N]);
            position.iter_mut().try_for_each(|at| take(&mut rest).map(|value| *at = value))?;
            points.push((uid, position, take(&mut rest)?));
        }
    }
    Ok(points)
}

impl<S: Scalar, const N: usize, T: Plain> fmt::Debug for Halo<S, N, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Halo").field("space", &self.space).finish_non_exhaustive()
    }
}
