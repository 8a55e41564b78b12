//! Random streams that repeat.
