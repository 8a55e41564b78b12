//! Entities and schedules defined in files.
