//! Spaces and grids in serde: their contents alone, checked as they are put back.

use std::{array, fmt, marker::PhantomData, ops::Neg};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, SeqAccess, Visitor},
    ser::SerializeTuple,
};

use super::{Grid, Scalar, Space, SpaceKey, grid::neighbourhood::Lattice, wrapping::Wrapping};
use crate::{Entity, types::memory};

/// A space or a grid takes no more than this many times the memory of its saved lists.
const GROWTH: usize = 4;

/// The saved `extent` and `wraps`. If only some axes wrap, `wraps` is true and the extents of the
/// others are negated.
///
/// A further field would not do. Formats that go by position could no longer read older files, and
/// an older release would pass over the field and load the wrong shape. It refuses a negative extent.
fn write_shape<V: Copy + Neg<Output = V>, const N: usize>(
    extent: [V; N],
    wraps: [bool; N],
) -> (Array<V, N>, bool) {
    let is_marked = |axis: usize| Wrapping(wraps).is_partial() && !wraps[axis];
    let extent = array::from_fn(|axis| if is_marked(axis) { -extent[axis] } else { extent[axis] });
    (Array(extent), wraps.contains(&true))
}

/// Undoes [`write_shape`]. `unmark` gives the opposite of a negative number, and otherwise `None`.
/// Signs that no shape is written with stay, for the constructor to refuse.
fn read_shape<V: Copy, const N: usize>(
    Array(extent): Array<V, N>,
    wraps: bool,
    unmark: impl Fn(V) -> Option<V>,
) -> ([V; N], [bool; N]) {
    let unmarked = Wrapping(extent.map(|side| unmark(side).is_none()));
    match wraps && unmarked.is_partial() {
        true => (extent.map(|side| unmark(side).unwrap_or(side)), unmarked.0),
        false => (extent, [wraps; N]),
    }
}

#[derive(Serialize, Deserialize)]
#[serde(
    rename = "Space",
    bound(deserialize = "S: Deserialize<'de>, T: Deserialize<'de>, K: Deserialize<'de>")
)]
struct SavedSpace<S, const N: usize, T, K> {
    extent: Array<S, N>,
    wraps: bool,
    radius: S,
    #[serde(deserialize_with = "memory::read_list")]
    points: Vec<(K, Array<S, N>, T)>,
}

impl<S: Scalar + Serialize, const N: usize, T: Copy + Send + Serialize, K: SpaceKey + Serialize>
    Serialize for Space<S, N, T, K>
{
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let points = self.iter().map(|at| (at.entity, Array(at.position), at.data)).collect();
        let (extent, wraps) = write_shape(self.extent(), self.wrapped_axes());
        SavedSpace { extent, wraps, radius: self.radius(), points }.serialize(serializer)
    }
}

impl<
    'de,
    S: Scalar + Deserialize<'de>,
    const N: usize,
    T: Copy + Send + Deserialize<'de>,
    K: SpaceKey + Deserialize<'de>,
> Deserialize<'de> for Space<S, N, T, K>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SavedSpace { extent, wraps, radius, points } = SavedSpace::deserialize(deserializer)?;
        let (extent, wraps) = read_shape(extent, wraps, |side: S| (side < S::ZERO).then(|| -side));
        let mut space = Self::checked(extent, wraps, radius).map_err(D::Error::custom)?;
        memory::check_room(size_of_val(&*points), GROWTH).map_err(D::Error::custom)?;
        let points =
            points.into_iter().map(|(entity, at, data): (_, Array<S, N>, _)| (entity, at.0, data));
        space.rebuild(points).map_err(D::Error::custom)?;
        Ok(space)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Grid", bound(deserialize = "T: Deserialize<'de>"))]
struct SavedGrid<const N: usize, T> {
    extent: Array<i32, N>,
    wraps: bool,
    exclusive: bool,
    #[serde(deserialize_with = "memory::read_list")]
    occupants: Vec<(Entity, Array<i32, N>, T)>,
    #[serde(deserialize_with = "memory::read_list")]
    empty: Vec<u32>,
}

impl<const N: usize, T: Copy + Serialize> Serialize for Grid<N, T> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let (extent, wraps) = write_shape(self.extent(), self.wrapped_axes());
        let saved = SavedGrid {
            extent,
            wraps,
            exclusive: self.is_exclusive(),
            occupants: self.iter().map(|(cell, it)| (it.entity, Array(cell), it.data)).collect(),
            empty: self.empty.clone(),
        };
        saved.serialize(serializer)
    }
}

impl<'de, const N: usize, T: Copy + Deserialize<'de>> Deserialize<'de> for Grid<N, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = SavedGrid::<N, T>::deserialize(deserializer)?;
        let unmark = |side: i32| side.checked_neg().filter(|_| side < 0);
        let (extent, wraps) = read_shape(saved.extent, saved.wraps, unmark);
        let lattice = Lattice::new(extent, wraps).map_err(D::Error::custom)?;
        // Checked first, so that a short file cannot ask for a huge grid.
        if saved.occupants.len() + saved.empty.len() < lattice.cell_count() {
            return Err(D::Error::custom("a grid has cells that are neither occupied nor empty"));
        }
        let listed =
            size_of_val(&*saved.occupants) + lattice.cell_count() * size_of::<(Entity, T)>();
        memory::check_room(listed, GROWTH).map_err(D::Error::custom)?;
        let mut grid =
            if saved.exclusive { Self::on(lattice).exclusive() } else { Self::on(lattice) };
        for (entity, cell, data) in saved.occupants {
            if grid.cell_of(entity).is_some() {
                return Err(D::Error::custom(format_args!("{entity} is in a grid twice")));
            }
            grid.insert(entity, cell.0, data).map_err(D::Error::custom)?;
        }
        grid.reorder_empty(saved.empty).map_err(D::Error::custom)?;
        Ok(grid)
    }
}

/// Serde knows arrays only of lengths that it lists, not of a generic one.
struct Array<V, const N: usize>([V; N]);

impl<V: Serialize, const N: usize> Serialize for Array<V, N> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let mut tuple = serializer.serialize_tuple(N)?;
        self.0.iter().try_for_each(|value| tuple.serialize_element(value))?;
        tuple.end()
    }
}

impl<'de, V: Deserialize<'de>, const N: usize> Deserialize<'de> for Array<V, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Coordinates<V, const N: usize>(PhantomData<V>);

        impl<'de, V: Deserialize<'de>, const N: usize> Visitor<'de> for Coordinates<V, N> {
            type Value = Array<V, N>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{N} coordinates")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut values: A) -> Result<Self::Value, A::Error> {
                let mut read = [const { None }; N];
                for (count, item) in read.iter_mut().enumerate() {
                    let short = || A::Error::invalid_length(count, &self);
                    *item = Some(values.next_element()?.ok_or_else(short)?);
                }
                Ok(Array(read.map(|value| value.expect("every item was just filled"))))
            }
        }

        deserializer.deserialize_tuple(N, Coordinates(PhantomData))
    }
}
