//! Rebuilding a space from a query, on the pool.
//!
//! Each piece of the query sorts its points into *bands* of neighbouring strips. One thread then takes a
//! whole band, piece by piece, which keeps the order of the rows.

use super::{
    Point, Scalar, Space, SpaceKey,
    edit::{Refusal, note_refusal, outcome},
    repeats,
    strip::Strip,
};
use crate::{
    Query, QueryData, QueryFilter, Uid,
    space::SpaceError,
    types::{
        pieces::{PIECES, map_pieces},
        pool::Workers,
        prefetch::prefetch,
    },
};

/// How many points beyond its end a band's memory is asked for.
const AHEAD: usize = 16;

/// The points of one piece, by band. It is kept between rebuilds, since fresh pages would cost more
/// than filling them does.
pub(super) struct Parcel<S, const N: usize, T, K> {
    bands: Vec<Vec<Point<S, N, T, K>>>,
    /// Their `Uid`s again, by [`repeats::share_of`].
    uids: Vec<Vec<Uid>>,
}

/// What a parcel holds is of no use after the rebuild, so a copy starts empty.
impl<S, const N: usize, T, K> Clone for Parcel<S, N, T, K> {
    fn clone(&self) -> Self {
        Self::new()
    }
}

impl<S, const N: usize, T, K> Parcel<S, N, T, K> {
    fn new() -> Self {
        Self { bands: Vec::new(), uids: Vec::new() }
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send + Sync, K: SpaceKey> Space<S, N, T, K> {
    /// [`rebuild`](Self::rebuild) from the `point` of each item of `query`, with the same result. Many
    /// points are gathered on the current rayon pool too. To do that quickly again, the space keeps
    /// room for a second copy of them.
    ///
    /// ```
    /// # use shoal_ecs::{prelude::*, space::Space};
    /// struct Position([f32; 2]);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([1.0, 2.0, 9.0].map(|x| (Position([x, 0.0]),)));
    /// let mut space = Space::bounded([10.0, 10.0], 2.0);
    /// space.par_rebuild(&world.query::<(Entity, &Position)>(), |(entity, at)| (entity, at.0, ()))?;
    /// assert_eq!(space.within([0.0, 0.0], 2.0).count(), 2);
    /// # Ok::<(), shoal_ecs::space::SpaceError>(())
    /// ```
    ///
    /// # Errors
    /// As for `rebuild`.
    ///
    /// # Panics
    /// If `point` panics, the space is unchanged.
    pub fn par_rebuild<'w, 'q, D: QueryData, F: QueryFilter, P: Into<[S; N]>>(
        &mut self,
        query: &'q Query<'w, D, F>,
        point: impl Fn(D::ReadOnlyItem<'w, 'q>) -> (K, P, T) + Sync,
    ) -> Result<(), SpaceError> {
        let rows = query.candidate_rows();
        let workers = Workers::for_items(rows);
        let pieces = if workers == Workers::Pool { (rows / 2048).min(PIECES) } else { 1 };
        // A band of one strip is the quickest to fill, but a piece should have a few points for each band.
        let most_bands = (rows / pieces / 4).max(1);
        let band_shift = self.strips.len().div_ceil(most_bands).next_power_of_two().ilog2();
        let bands = self.strips.len().div_ceil(1 << band_shift);
        let mut parcels = std::mem::take(&mut self.parcels);
        parcels.resize_with(pieces, Parcel::new);

        let work = query.read_pieces(pieces).into_iter().zip(&mut parcels);
        let refusals = map_pieces(workers, work, |(piece, parcel)| {
            let mut refused: Refusal<S, N, K> = None;
            let by_band = emptied(&mut parcel.bands, bands);
            let by_share = emptied(&mut parcel.uids, if K::IS_UID { pieces } else { 0 });
            piece.for_each(|item| {
                let (entity, position, data) = point(item);
                let given = position.into();
                let Some(position) = self.admit(given) else {
                    return note_refusal(&mut refused, (entity, given));
                };
                let band = &mut by_band[self.strip_of(position) >> band_shift];
                prefetch(band.as_ptr().wrapping_add(band.len() + AHEAD));
                band.push(Point { entity, position, data });
                if let Some(uid) = entity.uid() {
                    by_share[repeats::share_of(uid, pieces)].push(uid);
                }
            });
            // A crowd that passes through must not leave its memory in every band.
            let is_roomy = |band: &&mut Vec<_>| band.capacity() > 4 * band.len() + 16;
            by_band.iter_mut().filter(is_roomy).for_each(Vec::shrink_to_fit);
            refused
        });
        let mut refused = None;
        refusals.into_iter().flatten().for_each(|one| note_refusal(&mut refused, one));

        let repeated = repeated_uids(workers, &parcels);
        self.fill_bands(workers, &parcels, band_shift, &repeated);
        self.parcels = parcels;
        outcome(refused, repeated.first().copied())
    }

    fn fill_bands(
        &mut self,
        workers: Workers,
        parcels: &[Parcel<S, N, T, K>],
        band_shift: u32,
        repeated: &[Uid],
    ) {
        let (axes, bands) = (&self.axes, self.strips.chunks_mut(1 << band_shift));
        let lens = map_pieces(workers, bands.enumerate(), |(band, strips)| {
            strips.iter_mut().for_each(Strip::clear);
            for parcel in parcels {
                let points = &parcel.bands[band];
                if let ([only], []) = (&mut *strips, repeated) {
                    only.points.extend_from_slice(points);
                    continue;
                }
                for point in points {
                    if point.entity.uid().is_none_or(|uid| repeated.binary_search(&uid).is_err()) {
                        let strip = super::strip_of(axes, point.position) - (band << band_shift);
                        strips[strip].points.push(*point);
                    }
                }
            }
            Strip::index_all(strips, &axes[0]);
            strips.iter().map(|strip| strip.points.len()).sum::<usize>()
        });
        self.len = lens.into_iter().sum();
        self.directory.take();
    }
}

fn emptied<V>(lists: &mut Vec<Vec<V>>, count: usize) -> &mut [Vec<V>] {
    lists.resize_with(count, Vec::new);
    lists.iter_mut().for_each(Vec::clear);
    lists
}

/// In rising order.
fn repeated_uids<S: Sync, const N: usize, T: Sync, K: Sync>(
    workers: Workers,
    parcels: &[Parcel<S, N, T, K>],
) -> Vec<Uid> {
    let by_share = map_pieces(workers, 0..parcels[0].uids.len(), |share| {
        let lists = parcels.iter().map(|parcel| &parcel.uids[share]);
        repeats::repeated(lists.clone().flatten().copied(), lists.map(Vec::len).sum())
    });
    let mut repeated = by_share.concat();
    repeated.sort_unstable();
    repeated
}
