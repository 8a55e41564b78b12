//! Described types, trees and columns: what an add-on sees of a world.

mod copying;
mod descriptions;
mod reading;
mod saves;
mod shapes;
mod writing;
mod zoo;
