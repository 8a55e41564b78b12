//! The sweep over bodies that are stored without an ECS.

use std::hint::black_box;

use crate::{
    bodies::*,
    case::{Trial, trial},
};

/// The swept fields are side by side, which is the best case for a struct.
#[derive(Clone)]
#[repr(C)]
struct Object<const FLOATS: usize> {
    position: Position,
    velocity: Velocity,
    rest: [f32; FLOATS],
}

impl<const FLOATS: usize> Object<FLOATS> {
    const NEW: Self = Self { position: START, velocity: SPEED, rest: [0.0; FLOATS] };
}

/// The floats of a body that the sweep does not read.
pub const UNREAD_FLOATS: usize = size_of::<(Transform, Rotation)>() / size_of::<f32>();

trait Actor {
    fn update(&mut self, dt: f32);
    fn position(&self) -> &Position;
}

impl Actor for Object<UNREAD_FLOATS> {
    fn update(&mut self, dt: f32) {
        self.position.advance(&self.velocity, dt);
    }

    fn position(&self) -> &Position {
        &self.position
    }
}

pub fn boxed_objects() -> Box<dyn Trial> {
    let boxed = |_| Box::new(Object::<UNREAD_FLOATS>::NEW) as Box<dyn Actor>;
    trial(
        (0..BODIES).map(boxed).collect::<Vec<_>>(),
        |actors| {
            let dt = black_box(DT);
            actors.iter_mut().for_each(|actor| actor.update(dt));
        },
        |actors| assert_advanced(actors.iter().map(|actor| actor.position())),
    )
}

pub fn array_of_structs<const FLOATS: usize>() -> Box<dyn Trial> {
    trial(
        vec![Object::<FLOATS>::NEW; BODIES],
        |objects| {
            let dt = black_box(DT);
            objects.iter_mut().for_each(|object| object.position.advance(&object.velocity, dt));
        },
        |objects| assert_advanced(objects.iter().map(|object| &object.position)),
    )
}

fn advance_all(positions: &mut [Position], velocities: &[Velocity], dt: f32) {
    positions.iter_mut().zip(velocities).for_each(|(p, v)| p.advance(v, dt));
}

pub fn plain_vecs() -> Box<dyn Trial> {
    trial(
        (vec![START; BODIES], vec![SPEED; BODIES]),
        |(positions, velocities)| advance_all(positions, velocities, black_box(DT)),
        |(positions, _)| assert_advanced(positions),
    )
}

const BLOCK_BYTES: usize = 16 << 10;
const BLOCK_ROWS: usize = BLOCK_BYTES / size_of::<(u64, Body)>();

/// A chunk with an allocation of its own, holding as many rows as fit.
#[repr(C, align(64))]
struct Block {
    ids: [u64; BLOCK_ROWS],
    transforms: [Transform; BLOCK_ROWS],
    positions: [Position; BLOCK_ROWS],
    rotations: [Rotation; BLOCK_ROWS],
    velocities: [Velocity; BLOCK_ROWS],
}

pub fn blocks() -> Box<dyn Trial> {
    let block = |first_row| {
        let block = Block {
            ids: [0; _],
            transforms: [BODY.0; _],
            positions: [START; _],
            rotations: [BODY.2; _],
            velocities: [SPEED; _],
        };
        (Box::new(block), BLOCK_ROWS.min(BODIES - first_row))
    };
    trial(
        (0..BODIES).step_by(BLOCK_ROWS).map(block).collect::<Vec<_>>(),
        |blocks| {
            let dt = black_box(DT);
            for (block, rows) in blocks {
                advance_all(&mut block.positions[..*rows], &block.velocities, dt);
            }
        },
        |blocks| assert_advanced(blocks.iter().flat_map(|(block, _)| &block.positions)),
    )
}
