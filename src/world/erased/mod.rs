//! The world for tools and add-ons, which know its types only by id or by name.

mod read;
