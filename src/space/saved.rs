//! Spaces and grids in serde: their contents alone, checked as they are put back.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, SeqAccess, Visitor},
    ser::SerializeTuple,
};

use super::{Grid, Scalar, Space, grid::neighbourhood::Lattice};
use crate::{Entity, types::memory};

/// A space or a grid takes no more than this many times the memory of its saved lists.
const GROWTH: usize = 4;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Space", bound(deserialize = "S: Deserialize<'de>, T: Deserialize<'de>"))]
struct SavedSpace<S, const N: usize, T> {
    extent: Array<S, N>,
    wraps: bool,
    radius: S,
    #[serde(deserialize_with = "memory::read_list")]
    points: Vec<(Entity, Array<S, N>, T)>,
}

impl<S: Scalar + Serialize, const N: usize, T: Copy + Send + Serialize> Serialize
    for Space<S, N, T>
{
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let points = self.iter().map(|at| (at.entity, Array(at.position), at.data)).collect();
        let (extent, wraps, radius) = (Array(self.extent()), self.wraps(), self.radius());
        SavedSpace { extent, wraps, radius, points }.serialize(serializer)
    }
}

impl<'de, S: Scalar + Deserialize<'de>, const N: usize, T: Copy + Send + Deserialize<'de>>
    Deserialize<'de> for Space<S, N, T>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SavedSpace { extent, wraps, radius, points } = SavedSpace::deserialize(deserializer)?;
        let mut space = Self::checked(extent.0, wraps, radius).map_err(D::Error::custom)?;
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
        let saved = SavedGrid {
            extent: Array(self.extent()),
            wraps: self.wraps(),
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
        let lattice = Lattice::new(saved.extent.0, saved.wraps).map_err(D::Error::custom)?;
        // Checked first, so that a short file cannot ask for a huge grid.
        if saved.occupants.len() + saved.empty.len() < lattice.cell_count() {
            return Err(D::Error::custom("a grid has cells that are neither occupied nor empty"));
        }
        let listed =
            size_of_val(&*saved.occupants) + lattice.cell_count() * size_of::<(Entity, T)>();
        memory::check_room(listed, GROWTH).map_err(D::Error::custom)?;
        let mut grid =
            if saved.exclusive { Self::new(lattice).exclusive() } else { Self::new(lattice) };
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
