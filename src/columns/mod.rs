//! Reading and writing values whose type is known only at run time. Saves, hashes, prefabs and
//! add-ons all go through here, so that none of them needs `unsafe`.

mod chunk;
mod erased_type;
mod view;

pub use chunk::Chunk;
pub(crate) use chunk::{Stored, StoredTable, entry_of};
pub use erased_type::ErasedType;
pub use view::ColumnView;
pub(crate) use view::EnableBits;
