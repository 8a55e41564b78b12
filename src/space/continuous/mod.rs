//! Continuous space: making one, and its geometry.
//!
//! The space is cut into strips that lie along `x` and are about one search radius wide. Each
//! keeps its points sorted by `x`, so a search reads a short range from three strips, or nine in 3D.

mod axis;
mod crowd;
mod edit;
mod gather;
mod key;
mod lanes;
mod nearest;
mod ranges;
mod repeats;
mod ruler;
mod scalar;
mod search;
mod strip;

use std::{
    array, fmt,
    hash::{Hash, Hasher},
    sync::OnceLock,
};

pub use key::SpaceKey;
pub use scalar::Scalar;
pub use search::Neighbour;

use self::{axis::Axis, edit::Directory, gather::Parcel, strip::Strip};
use super::wrapping::Wrapping;
use crate::Entity;

/// An index of points in `N` = 2 or 3 dimensions, each with an entity and a copy of some data `T`.
///
/// Positions are anything that converts into `[S; N]`, as the vectors of `glam` and `nalgebra` do.
/// The order of results follows from the points alone, not from how they got there.
///
/// With [`Uid`](crate::Uid) as the key `K`, a `Uid` stands wherever these pages speak of an entity.
/// Such a space is made by [`new`](Self::new), and its results do not depend on handles.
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
pub struct Space<S, const N: usize, T = (), K = Entity> {
    axes: [Axis<S>; N],
    radius: S,
    strips: Vec<Strip<S, N, T, K>>,
    len: usize,
    /// Made on first use, so that a space which is only rebuilt never pays for it.
    directory: OnceLock<Directory<S, N, K>>,
    parcels: Vec<Parcel<S, N, T, K>>,
}

/// What a [`Space`] holds for an entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point<S, const N: usize, T = (), K = Entity> {
    /// Whose point it is: a handle, or in a space keyed by [`Uid`](crate::Uid), that.
    pub entity: K,
    /// Where it is, after any wrapping.
    pub position: [S; N],
    /// The data that was given with it.
    pub data: T,
}

// These two fix the key, so that it is inferred even for a space that is never given a point.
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
        Self::new(extent, [false; N], radius)
    }

    /// Like [`bounded`](Self::bounded), but each side joins the opposite one. Positions are wrapped
    /// as they come in, and distances are by the shortest way.
    ///
    /// # Panics
    /// As `bounded` does.
    #[track_caller]
    pub fn wrapping(extent: impl Into<[S; N]>, radius: S) -> Self {
        Self::new(extent, [true; N], radius)
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Space<S, N, T, K> {
    /// An empty space with either key, which is [`wrapping`](Space::wrapping) along each axis that
    /// is `true` in `wraps`, and [`bounded`](Space::bounded) along the others. O(strips).
    ///
    /// # Panics
    /// As `bounded` does.
    #[track_caller]
    pub fn new(extent: impl Into<[S; N]>, wraps: [bool; N], radius: S) -> Self {
        super::or_panic(Self::checked(extent.into(), wraps, radius))
    }

    pub(super) fn checked(extent: [S; N], wraps: [bool; N], radius: S) -> Result<Self, String> {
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
            Axis::new(extent[axis], wraps[axis], radius, if axis == 0 { 1 } else { most_strips })
        });
        let strips = vec![Strip::new(); axes.iter().map(|axis| axis.strips as usize).product()];
        Ok(Self { axes, radius, strips, len: 0, directory: OnceLock::new(), parcels: Vec::new() })
    }

    /// The length of each side.
    pub fn extent(&self) -> [S; N] {
        self.axes.map(|axis| axis.extent)
    }

    /// The search radius that it is tuned for.
    pub fn radius(&self) -> S {
        self.radius
    }

    /// Whether every axis wraps.
    pub fn wraps(&self) -> bool {
        Wrapping(self.wrapped_axes()).is_total()
    }

    /// Whether each axis wraps.
    pub fn wrapped_axes(&self) -> [bool; N] {
        self.axes.map(|axis| axis.wraps())
    }

    /// How many points it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no point.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every point, in the order that searches keep: by strip, then `x`, then key.
    pub fn iter(&self) -> impl Iterator<Item = Point<S, N, T, K>> {
        self.strips.iter().flat_map(|strip| &strip.points).copied()
    }

    /// Brings a position inside, from zero to just below the extent: by wrapping it, or along a
    /// bounded axis by clamping it. NaN stays NaN.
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

    /// A key for [`World::par_sort_by_key`](crate::World::par_sort_by_key) that puts rows in about
    /// the order of [`iter`](Self::iter), so that one row's search reads what the last one cached.
    #[inline]
    pub fn sort_key(&self, position: impl Into<[S; N]>) -> u64 {
        let position = self.wrap(position.into());
        (self.strip_of(position) as u64) << 32 | u64::from(self.axes[0].mark(position[0]))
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
        strip_of(&self.axes, position)
    }
}

#[inline(always)]
fn strip_of<S: Scalar, const N: usize>(axes: &[Axis<S>; N], position: [S; N]) -> usize {
    let outwards = (1..N).rev();
    outwards.fold(0, |strip, axis| strip * axes[axis].strips + axes[axis].strip(position[axis]))
        as usize
}

/// Covers the shape and the points, with coordinates by their bits.
impl<S: Scalar, const N: usize, T: Copy + Send + Hash, K: SpaceKey> Hash for Space<S, N, T, K> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let bits = |value: S| value.into().to_bits();
        let wrapping = Wrapping(self.wrapped_axes());
        (self.extent().map(bits), wrapping, bits(self.radius), self.len).hash(state);
        self.iter().for_each(|at| (at.entity, at.position.map(bits), at.data).hash(state));
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> fmt::Debug for Space<S, N, T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Space")
            .field("extent", &self.extent())
            .field("wraps", &Wrapping(self.wrapped_axes()))
            .field("radius", &self.radius)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
