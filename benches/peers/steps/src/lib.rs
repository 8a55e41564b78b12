//! Whole steps: a fused chain against systems that run apart, and the work and span of three models.

pub mod fused;
pub mod spans;
