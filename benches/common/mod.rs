//! The components and the criterion settings that the benchmarks share.
#![allow(dead_code, reason = "most of a body is ballast, which makes rows a realistic width")]

use std::time::Duration;

use criterion::Criterion;

#[derive(Clone, Copy)]
pub struct Transform(pub [f32; 16]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position(pub [f32; 3]);

#[derive(Clone, Copy)]
pub struct Rotation(pub [f32; 3]);

#[derive(Clone, Copy)]
pub struct Velocity(pub [f32; 3]);

/// 100 bytes, of which a sweep touches 24.
pub type Body = (Transform, Position, Rotation, Velocity);

pub fn body(index: usize) -> Body {
    let position = Position([index as f32, 0.0, 0.0]);
    (Transform([1.0; 16]), position, Rotation([0.0; 3]), Velocity([1.0, 2.0, 3.0]))
}

#[inline]
pub fn integrate(Position([x, y, z]): &mut Position, Velocity(velocity): &Velocity, dt: f32) {
    *x += velocity[0] * dt;
    *y += velocity[1] * dt;
    *z += velocity[2] * dt;
}

/// Short runs. `--measurement-time` and `--sample-size` give tighter figures.
pub fn brief(measurement: Duration) -> Criterion {
    Criterion::default()
        .warm_up_time(measurement / 4)
        .measurement_time(measurement)
        .sample_size(10)
        .nresamples(2000)
}
