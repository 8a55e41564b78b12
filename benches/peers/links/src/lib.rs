//! Links between entities: a hierarchy against the peers, and a network against plain arrays.
//!
//! Each contender observes how far its result is from the right one, so it must observe 0.

mod arrays;
mod bevy;
mod flecs;
mod hierarchy;
mod network;
mod snapshot;

use shoal_ecs::WorldOptions;
use workloads::Contender;

pub type Contenders = Vec<(&'static str, Box<dyn Contender>)>;

/// # Panics
/// If no row about links has this name.
pub fn contenders(row: &str, options: WorldOptions) -> Contenders {
    match row {
        "hierarchy" => vec![
            ("shoal", hierarchy::shoal(options)),
            ("bevy", bevy::hierarchy()),
            ("flecs", flecs::hierarchy()),
        ],
        "link_build" | "link_memory" => network::build(options),
        "link_sweep" => network::sweep(options),
        "link_snapshot" => snapshot::contenders(options),
        _ => panic!("`{row}` is not a row about links"),
    }
}
