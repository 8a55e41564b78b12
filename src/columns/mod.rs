//! Reading and writing values whose type is known only at run time. Saves, hashes, prefabs and
//! add-ons all go through here, so that none of them needs `unsafe`.

mod batch;
mod chunk;
mod erased_type;
#[cfg(feature = "save")]
mod load;
mod loose;
mod making;
mod source;
mod view;

pub use batch::{Batch, Column};
pub use chunk::Chunk;
pub(crate) use chunk::{Stored, StoredTable, entry_of};
pub use erased_type::ErasedType;
#[cfg(feature = "save")]
pub(crate) use load::{LoadedColumn, LoadedStorage, LoadedTable};
pub(crate) use loose::{LooseValues, PlainType};
#[cfg(feature = "prefab")]
pub(crate) use source::Prototype;
pub(crate) use source::Source;
pub use view::ColumnView;
pub(crate) use view::EnableBits;
