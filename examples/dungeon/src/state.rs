//! The components and resources. Lengths are in cells and times in frames.

use std::ops::BitOr;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, Error, prelude::*};

use crate::render::Screen;

pub const PLAYER_HEALTH: i32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Position(pub [f32; 2]);

impl Position {
    /// The distance to `other`, and the unit vector towards it.
    pub fn towards(self, other: Self) -> (f32, [f32; 2]) {
        let [x, y] = [other.0[0] - self.0[0], other.0[1] - self.0[1]];
        // Unlike `hypot`, `sqrt` rounds alike on every machine.
        let distance = (x * x + y * y).sqrt();
        (distance, [x, y].map(|part| part / distance.max(f32::EPSILON)))
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Velocity(pub [f32; 2]);

/// A shot in the air.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Flight {
    pub height: f32,
    pub climb: f32,
}

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Health(pub i32);

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Player {
    pub facing: [i8; 2],
    pub reload: u8,
}

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Monster {
    /// Frames until it can bite again.
    pub rest: u8,
}

/// What a shot or a monster ran into. The engine removes it at the end of the frame.
#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub enum Collision {
    Scenery,
    Body(Entity),
}

/// Something to look at for a few frames.
#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Effect {
    pub kind: EffectKind,
    pub age: u8,
}

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub enum EffectKind {
    Splash,
    Blood,
}

/// The buttons pressed in one frame: all that reaches the game from outside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buttons(u8);

impl Buttons {
    pub const NONE: Self = Self(0);
    pub const LEFT: Self = Self(1);
    pub const RIGHT: Self = Self(2);
    pub const UP: Self = Self(4);
    pub const DOWN: Self = Self(8);
    pub const FIRE: Self = Self(16);

    pub fn has(self, button: Self) -> bool {
        self.0 & button.0 != 0
    }
}

impl BitOr for Buttons {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The singleton that says what the player means to do.
#[derive(Clone, Copy, Default, Hash, Serialize, Deserialize)]
pub struct Input {
    pub walk: [i8; 2],
    /// Frames for which `walk` still holds. Terminals report no key releases.
    pub stride: u8,
    pub fire: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Score {
    pub shots: u64,
    pub hits: u64,
    pub splashes: u64,
    pub kills: u64,
    pub deaths: u64,
}

pub(crate) fn register(world: &mut World) -> Result<(), Error> {
    world.configure(ComponentConfig::<Collision>::new().sparse().one_frame())?;
    world.register::<Position>("Position").pod();
    world.register::<Velocity>("Velocity").pod();
    world.register::<Flight>("Flight").pod();
    world.register::<Health>("Health").copy().hash().serde();
    world.register::<Player>("Player").copy().hash().serde();
    world.register::<Monster>("Monster").copy().hash().serde();
    world.register::<Collision>("Collision").copy().hash().serde();
    world.register::<Effect>("Effect").copy().hash().serde();
    world.register::<Buttons>("Buttons").copy().hash().serde();
    world.register::<Input>("Input").copy().hash().serde();
    world.register::<Score>("Score").copy().hash().serde();
    world.register_transient::<Screen>();
    Ok(())
}
