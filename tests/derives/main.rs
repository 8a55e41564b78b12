//! The derives, in a crate that forbids `unsafe`.
#![forbid(unsafe_code)]

mod bundles;
mod descriptions;
mod names;
mod params;
mod queries;
#[expect(dead_code, reason = "it is shared with the tests of the API")]
#[path = "../api/support.rs"]
mod support;
