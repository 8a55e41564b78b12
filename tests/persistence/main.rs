//! Snapshots, hashes, saves and scenes, through the public API.

mod bad_files;
mod changed_types;
mod checksum;
mod continuation;
mod diffs;
mod exact_values;
mod files;
mod game;
mod hashes;
mod inventories;
mod limits;
mod links;
mod long_text;
mod many_cores;
mod memory;
mod out_of_memory;
mod panics;
mod pools;
mod registry;
mod released_hashes;
mod scenes;
mod schemas;
mod snapshots;
mod support;
mod text;
mod version_1;
#[cfg(all(feature = "random", feature = "space", feature = "yaml"))]
mod version_1_built_ins;
mod version_1_serde_forms;
#[cfg(feature = "space")]
mod version_1_spaces;
