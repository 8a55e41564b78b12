//! Continuous space: making one, filling it and editing it.
//!
//! The space is cut into strips that lie along `x` and are about one search radius wide. Each
//! keeps its points sorted by `x`, so a search reads a short range from three strips, or nine in 3D.

mod axis;
mod ranges;
mod scalar;
mod search;
mod strip;

use std::{
    array, fmt,
    hash::{Hash, Hasher},
    sync::OnceLock,
};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
pub use scalar::Scalar;
pub use search::Neighbour;

use self::{axis::Axis, strip::Strip};
use super::SpaceError;
use crate::Entity;

/// Fewer points are sorted sooner than the pool wakes.
const PARALLEL_FROM: usize = 16_384;

/// An index of points in `N` = 2 or 3 dimensions, each with an entity and a copy of some data `T`.
///
/// Positions are anything that converts into `[S; N]`, as the vectors of `glam` and `nalgebra` do.
/// The order of results follows from the points alone, not from how they got there.
///
/// ```
/// # use shoal_ecs::{prelude::*, space::Space};
/// let mut world = World::new();
/// let [a, b] = [(); 2].map(|()| world.spawn(()));
///
/// let mut space = Space::wrapping([100.0, 100.0], 5.0);
/// space.rebuild([(a, [1.0, 50.0], "a"), (b, [98.0, 50.0], "b")])?;
/// let other = space.within([1.0, 50.0], 5.0).find(|near| near.entity != a).unwrap();
/// assert_eq!((other.data, other.offset), ("b", [-3.0, 0.0]));
/// # Ok::<(), shoal_ecs::space::SpaceError>(())
/// ```
#[derive(Clone)]
pub struct Space<S, const N: usize, T = ()> {
    axes: [Axis<S>; N],
    radius: S,
    strips: Vec<Strip<S, N, T>>,
    len: usize,
    /// Made on first use, so that a space which is only rebuilt never pays for it.
    directory: OnceLock<Directory<S, N>>,
}

/// The position of each entity's first point.
#[derive(Clone)]
struct Directory<S, const N: usize> {
    positions: FxHashMap<Entity, [S; N]>,
    /// Some entity has several points, so an edit may change which is first.
    has_repeats: bool,
}

/// What a [`Space`] holds for an entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point<S, const N: usize, T = ()> {
    /// Whose point it is.
    pub entity: Entity,
    /// Where it is, after any wrapping.
    pub position: [S; N],
    /// The data that was given with it.
    pub data: T,
}

impl<S: Scalar, const N: usize, T: Copy + Send> Space<S, N, T> {
    /// An empty space from zero to `extent`, tuned for searches of about `radius`.
    ///
    /// A point outside is kept where it is and is still found, though many such slow searches down.
    ///
    /// # Panics
    /// If `radius` is not above zero, or an extent is not from 1e-12 to 1e18 (for `f64`, from
    /// 1e-100 to 1e150).
    #[track_caller]
    pub fn bounded(extent: impl Into<[S; N]>, radius: S) -> Self {
        super::or_panic(Self::checked(extent.into(), false, radius))
    }

    /// Like [`bounded`](Self::bounded), but each side joins the opposite one. Positions are wrapped
    /// as they come in, and distances are by the shortest way.
    ///
    /// # Panics
    /// As `bounded` does.
    #[track_caller]
    pub fn wrapping(extent: impl Into<[S; N]>, radius: S) -> Self {
        super::or_panic(Self::checked(extent.into(), true, radius))
    }

    pub(super) fn checked(extent: [S; N], wraps: bool, radius: S) -> Result<Self, String> {
        const { assert!(N == 2 || N == 3, "a space has 2 or 3 dimensions") };
        let allowed = S::SMALLEST..=S::LARGEST;
        if !extent.iter().all(|side| allowed.contains(side)) {
            let (least, most) = allowed.into_inner();
            return Err(format!(
                "each extent of a space must be from {least:?} to {most:?}, not {extent:?}"
            ));
        }
        if radius.partial_cmp(&S::ZERO).is_none_or(|order| order.is_le()) {
            return Err(format!("the radius of a space must be above zero, not {radius:?}"));
        }
        let most_strips = if N == 2 { 16_384 } else { 256 };
        let axes = array::from_fn(|axis| {
            Axis::new(extent[axis], wraps, radius, if axis == 0 { 1 } else { most_strips })
        });
        let strips = vec![Strip::new(); axes.iter().map(|axis| axis.strips as usize).product()];
        Ok(Self { axes, radius, strips, len: 0, directory: OnceLock::new() })
    }

    /// The length of each side.
    pub fn extent(&self) -> [S; N] {
        self.axes.map(|axis| axis.extent)
    }

    /// The search radius that it is tuned for.
    pub fn radius(&self) -> S {
        self.radius
    }

    /// Whether it was made by [`wrapping`](Self::wrapping).
    pub fn wraps(&self) -> bool {
        self.axes[0].wraps()
    }

    /// How many points it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no point.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every point, in the order that searches keep: by strip, then `x`, then entity.
    pub fn iter(&self) -> impl Iterator<Item = Point<S, N, T>> {
        self.strips.iter().flat_map(|strip| &strip.points).copied()
    }

    /// Brings a position inside, from zero to just below the extent: by wrapping it, or in a
    /// bounded space by clamping it. NaN stays NaN.
    #[inline(always)]
    pub fn confine<P: Into<[S; N]> + From<[S; N]>>(&self, position: P) -> P {
        let position = position.into();
        array::from_fn(|axis| self.axes[axis].confine(position[axis])).into()
    }

    /// The shortest vector from one position to another.
    #[inline]
    pub fn offset<P: Into<[S; N]> + From<[S; N]>>(&self, from: P, to: P) -> P {
        let (from, to) = (self.wrap(from.into()), self.wrap(to.into()));
        array::from_fn(|axis| self.axes[axis].offset(from[axis], to[axis])).into()
    }

    /// A key for [`World::sort_by_key`](crate::World::sort_by_key) that puts rows in about the
    /// order of [`iter`](Self::iter), so that one row's search reads what the last one cached.
    #[inline]
    pub fn sort_key(&self, position: impl Into<[S; N]>) -> u64 {
        let position = self.wrap(position.into());
        (self.strip_of(position) as u64) << 32 | u64::from(self.axes[0].mark(position[0]))
    }

    /// Replaces every point, in O(points + strips). Many points are sorted on the current rayon
    /// pool. An entity that is given twice has two points.
    ///
    /// # Errors
    /// Names the first point with a bad position. Such points are left out, and the rest go in.
    pub fn rebuild<P: Into<[S; N]>>(
        &mut self,
        points: impl IntoIterator<Item = (Entity, P, T)>,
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
                refused.get_or_insert((entity, position));
            }
        });
        refused.map_or(Ok(()), |(entity, position)| Err(bad_position(entity, position)))
    }

    /// Removes the points that `keep` refuses, at the cost of a rebuild.
    pub fn retain(&mut self, mut keep: impl FnMut(Point<S, N, T>) -> bool) {
        let Unindexed(space) = &mut Unindexed(self);
        space.strips.iter_mut().for_each(|strip| strip.points.retain(|point| keep(*point)));
    }

    /// An entity's point, in O(1). The first `get`, `insert` or `remove` after a rebuild is O(n).
    ///
    /// If an entity has several points, these three act on the first, and every edit is O(n).
    pub fn get(&self, entity: Entity) -> Option<Point<S, N, T>> {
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
        entity: Entity,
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
    pub fn remove(&mut self, entity: Entity) -> Option<Point<S, N, T>> {
        let (strip, at) = self.locate(entity)?;
        self.len -= 1;
        self.note_edit(entity, None);
        Some(self.strips[strip].remove(at, &self.axes[0]))
    }

    fn index(&mut self) {
        self.directory.take();
        self.len = self.strips.iter().map(|strip| strip.points.len()).sum();
        let along = &self.axes[0];
        let index = |unsorted: &mut _, strip: &mut Strip<S, N, T>| strip.index(along, unsorted);
        if self.len < PARALLEL_FROM {
            let unsorted = &mut Vec::new();
            self.strips.iter_mut().for_each(|strip| index(unsorted, strip));
        } else {
            self.strips.par_iter_mut().for_each_init(Vec::new, index);
        }
    }

    #[inline(always)]
    fn wrap(&self, position: [S; N]) -> [S; N] {
        array::from_fn(|axis| self.axes[axis].wrap(position[axis]))
    }

    /// The position as it is stored, unless it is bad.
    #[inline(always)]
    fn admit(&self, position: [S; N]) -> Option<[S; N]> {
        if (0..N).all(|axis| self.axes[axis].holds(position[axis])) {
            return Some(position);
        }
        self.admit_from_outside(position)
    }

    #[inline(never)]
    fn admit_from_outside(&self, position: [S; N]) -> Option<[S; N]> {
        position.iter().all(|at| at.magnitude() <= S::LARGEST).then(|| self.wrap(position))
    }

    #[inline(always)]
    fn strip_of(&self, position: [S; N]) -> usize {
        (1..N).rev().fold(0, |strip, axis| {
            strip * self.axes[axis].strips + self.axes[axis].strip(position[axis])
        }) as usize
    }

    fn locate(&self, entity: Entity) -> Option<(usize, usize)> {
        let directory = self.directory.get_or_init(|| {
            let mut positions = FxHashMap::with_capacity_and_hasher(self.len, Default::default());
            for point in self.iter() {
                positions.entry(point.entity).or_insert(point.position);
            }
            Directory { has_repeats: positions.len() < self.len, positions }
        });
        let position = *directory.positions.get(&entity)?;
        let strip = self.strip_of(position);
        Some((strip, self.strips[strip].find(position[0], entity, &self.axes[0])))
    }

    fn note_edit(&mut self, entity: Entity, position: Option<[S; N]>) {
        match (self.directory.get_mut().filter(|directory| !directory.has_repeats), position) {
            (Some(directory), Some(position)) => _ = directory.positions.insert(entity, position),
            (Some(directory), None) => _ = directory.positions.remove(&entity),
            (None, _) => _ = self.directory.take(),
        }
    }
}

/// Indexes the space when it is dropped, so also if the user's code panics during a bulk edit.
struct Unindexed<'s, S: Scalar, const N: usize, T: Copy + Send>(&'s mut Space<S, N, T>);

impl<S: Scalar, const N: usize, T: Copy + Send> Drop for Unindexed<'_, S, N, T> {
    fn drop(&mut self) {
        self.0.index();
    }
}

#[cold]
fn bad_position<S: Scalar, const N: usize>(entity: Entity, position: [S; N]) -> SpaceError {
    SpaceError::BadPosition { entity, position: position.map(Into::into).into() }
}

/// Covers the shape and the points, with coordinates by their bits.
impl<S: Scalar, const N: usize, T: Copy + Send + Hash> Hash for Space<S, N, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let bits = |value: S| value.into().to_bits();
        (self.extent().map(bits), self.wraps(), bits(self.radius), self.len).hash(state);
        self.iter().for_each(|at| (at.entity, at.position.map(bits), at.data).hash(state));
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send> fmt::Debug for Space<S, N, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Space")
            .field("extent", &self.extent())
            .field("wraps", &self.wraps())
            .field("radius", &self.radius)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
