//! A top-down shooter whose whole state is a world, so that it can rewind and roll back.

pub mod game;
pub mod map;
pub mod render;
pub mod rewind;
pub mod rollback;
pub mod script;
pub mod spectator;
pub mod state;
mod systems;
