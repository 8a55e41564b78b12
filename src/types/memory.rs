//! Asking for memory in a way that can fail. Elsewhere Rust ends the process when there is none,
//! but the size of a load is chosen by a file.

use std::fmt;

#[derive(Debug)]
pub(crate) struct OutOfMemory;

pub(crate) const OUT_OF_MEMORY: &str = "there is not enough memory to load it";

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(OUT_OF_MEMORY)
    }
}

pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), OutOfMemory> {
    list.try_reserve(more).map_err(|_| OutOfMemory)
}

/// `count` is at least the number of `items`.
pub(crate) fn collect<T>(
    count: usize,
    items: impl Iterator<Item = T>,
) -> Result<Vec<T>, OutOfMemory> {
    let mut list = Vec::new();
    reserve(&mut list, count)?;
    list.extend(items);
    Ok(list)
}

/// Takes `count * size` bytes and gives them back untouched. It goes before work whose own
/// allocations cannot fail cleanly, because that would leave the work half done.
pub(crate) fn check_room(count: usize, size: usize) -> Result<(), OutOfMemory> {
    let mut trial = Vec::<u8>::new();
    reserve(&mut trial, count.saturating_mul(size))?;
    // The compiler may otherwise drop an unused allocation, and take it to have succeeded.
    std::hint::black_box(&mut trial);
    Ok(())
}

/// Reads a `Vec` as serde would, except that a lack of memory is an error.
#[cfg(feature = "space")]
pub(crate) fn read_list<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    use serde::de::{Error, SeqAccess, Visitor};

    struct List<T>(Vec<T>);

    impl<'de, T: serde::Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Vec<T>, A::Error> {
            while let Some(item) = items.next_element()? {
                reserve(&mut self.0, 1).map_err(A::Error::custom)?;
                self.0.push(item);
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_seq(List(Vec::new()))
}
