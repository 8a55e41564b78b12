//! Filling a space, and editing its points.

use rustc_hash::FxHashMap;

use super::{Point, Scalar, Space, SpaceKey, repeats, strip::Strip};
use crate::{
    Uid,
    space::SpaceError,
    types::{pieces::PIECES, pool::Workers},
};

/// The point with a bad position that an error will name.
pub(super) type Refusal<S, const N: usize, K> = Option<(K, [S; N])>;

/// The position of each entity's first point.
#[derive(Clone)]
pub(super) struct Directory<S, const N: usize, K> {
    positions: FxHashMap<K, [S; N]>,
    /// Some entity has several points, so an edit may change which is first.
    has_repeats: bool,
}

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Space<S, N, T, K> {
    /// Replaces every point, in O(points + strips). Many points are sorted on the current rayon
    /// pool, and [`par_rebuild`](Self::par_rebuild) gathers them there too. An `Entity` that is given twice has two points.
    ///
    /// # Errors
    /// Points with a bad position are left out, and so are all those of a `Uid` that is given twice.
    /// The rest go in. The error names the first entity or the lowest `Uid` with a bad position, or
    /// else the lowest repeated `Uid`.
    pub fn rebuild<P: Into<[S; N]>>(
        &mut self,
        points: impl IntoIterator<Item = (K, P, T)>,
    ) -> Result<(), SpaceError> {
        let Unindexed(space) = &mut Unindexed(self);
        space.strips.iter_mut().for_each(Strip::clear);
        let mut refused = None;
        points.into_iter().for_each(|(entity, position, data)| {
            let position = position.into();
            if let Some(position) = space.admit(position) {
                let strip = space.strip_of(position);
                space.strips[strip].points.push(Point { entity, position, data });
            } else {
                note_refusal(&mut refused, (entity, position));
            }
        });
        outcome(refused, space.remove_repeated_uids())
    }

    /// Removes the points that `keep` refuses, at the cost of a rebuild.
    pub fn retain(&mut self, mut keep: impl FnMut(Point<S, N, T, K>) -> bool) {
        let Unindexed(space) = &mut Unindexed(self);
        space.strips.iter_mut().for_each(|strip| strip.points.retain(|point| keep(*point)));
    }

    /// An entity's point, in O(1). The first `get`, `insert` or `remove` after a rebuild is O(n).
    ///
    /// If an entity has several points, these three act on the first, and every edit is O(n).
    pub fn get(&self, entity: K) -> Option<Point<S, N, T, K>> {
        self.locate(entity).map(|(strip, at)| self.strips[strip].points[at])
    }

    /// Adds an entity, or moves it and replaces its data. The next search sees the change.
    ///
    /// A short move within a strip is O(1). Otherwise it shifts the points of a strip or two, which
    /// in an evenly filled square are about √n.
    ///
    /// # Errors
    /// If the position is bad. The space is then unchanged.
    pub fn insert(
        &mut self,
        entity: K,
        position: impl Into<[S; N]>,
        data: T,
    ) -> Result<(), SpaceError> {
        let given = position.into();
        let position = self.admit(given).ok_or_else(|| bad_position(entity, given))?;
        let (point, target) = (Point { entity, position, data }, self.strip_of(position));
        match self.locate(entity) {
            Some((strip, at)) if strip == target => {
                self.strips[strip].replace(at, point, &self.axes[0])
            }
            Some((strip, at)) => {
                self.strips[strip].remove(at, &self.axes[0]);
                self.strips[target].insert(point, &self.axes[0]);
            }
            None => {
                self.strips[target].insert(point, &self.axes[0]);
                self.len += 1;
            }
        }
        self.note_edit(entity, Some(position));
        Ok(())
    }

    /// Takes out an entity's point, if it has one. It shifts the points of one strip.
    pub fn remove(&mut self, entity: K) -> Option<Point<S, N, T, K>> {
        let (strip, at) = self.locate(entity)?;
        self.len -= 1;
        self.note_edit(entity, None);
        Some(self.strips[strip].remove(at, &self.axes[0]))
    }

    /// Returns the lowest. No point of such a `Uid` stays, since only the order in which they were
    /// given could choose among them. The strips are left to be indexed.
    fn remove_repeated_uids(&mut self) -> Option<Uid> {
        if !K::IS_UID {
            return None;
        }
        let count = self.strips.iter().map(|strip| strip.points.len()).sum();
        let points = self.strips.iter().flat_map(|strip| &strip.points);
        let repeated = repeats::repeated(points.filter_map(|point| point.entity.uid()), count);
        let lowest = *repeated.first()?;
        let is_unique = |uid| repeated.binary_search(&uid).is_err();
        for strip in &mut self.strips {
            strip.points.retain(|point| point.entity.uid().is_none_or(is_unique));
        }
        Some(lowest)
    }

    fn index(&mut self) {
        self.directory.take();
        self.len = self.strips.iter().map(|strip| strip.points.len()).sum();
        let (along, band) = (&self.axes[0], (self.strips.len() / PIECES).max(1));
        match Workers::for_items(self.len) {
            Workers::ThisThread => Strip::index_all(&mut self.strips, along),
            pool => {
                pool.for_each(self.strips.chunks_mut(band), |band| Strip::index_all(band, along))
            }
        }
    }

    fn directory(&self) -> &Directory<S, N, K> {
        self.directory.get_or_init(|| {
            let mut positions = FxHashMap::with_capacity_and_hasher(self.len, Default::default());
            for point in self.iter() {
                positions.entry(point.entity).or_insert(point.position);
            }
            Directory { has_repeats: positions.len() < self.len, positions }
        })
    }

    /// Whether some entity has several points.
    pub(super) fn has_repeats(&self) -> bool {
        !K::IS_UID && self.directory().has_repeats
    }

    fn locate(&self, entity: K) -> Option<(usize, usize)> {
        let position = *self.directory().positions.get(&entity)?;
        let strip = self.strip_of(position);
        Some((strip, self.strips[strip].find(position[0], entity, &self.axes[0])))
    }

    fn note_edit(&mut self, entity: K, position: Option<[S; N]>) {
        match (self.directory.get_mut().filter(|directory| !directory.has_repeats), position) {
            (Some(directory), Some(position)) => _ = directory.positions.insert(entity, position),
            (Some(directory), None) => _ = directory.positions.remove(&entity),
            (None, _) => _ = self.directory.take(),
        }
    }
}

/// Indexes the space when it is dropped, so also if the user's code panics during a bulk edit.
struct Unindexed<'s, S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey>(
    &'s mut Space<S, N, T, K>,
);

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Drop for Unindexed<'_, S, N, T, K> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.remove_repeated_uids();
        }
        self.0.index();
    }
}

/// Keeps the first, or among `Uid`s the lowest, which is the same in whatever order they come.
#[cold]
pub(super) fn note_refusal<S: Scalar, const N: usize, K: SpaceKey>(
    kept: &mut Refusal<S, N, K>,
    new: (K, [S; N]),
) {
    let rank = |(key, position): (K, [S; N])| (key, position.map(|at| at.into().to_bits()));
    if kept.is_none_or(|old| K::IS_UID && rank(new) < rank(old)) {
        *kept = Some(new);
    }
}

pub(super) fn outcome<S: Scalar, const N: usize, K: SpaceKey>(
    refused: Refusal<S, N, K>,
    repeated: Option<Uid>,
) -> Result<(), SpaceError> {
    match (refused, repeated) {
        (Some((entity, position)), _) => Err(bad_position(entity, position)),
        (None, Some(uid)) => Err(SpaceError::RepeatedUid { uid }),
        (None, None) => Ok(()),
    }
}

#[cold]
fn bad_position<S: Scalar, const N: usize>(key: impl SpaceKey, position: [S; N]) -> SpaceError {
    key.bad_position(position.map(Into::into).into())
}
