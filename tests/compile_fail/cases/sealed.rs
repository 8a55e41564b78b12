//! `&mut Mine` counts as this crate's own type, so only a seal keeps it from being declared
//! read-only and borrowed twice from a shared world.

struct Mine;

impl shoal_ecs::ReadOnlyData for &mut Mine {}

fn main() {}
