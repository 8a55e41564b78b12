//! Components of every shape that serde has. The fuzz target uses them too.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use shoal_ecs::World;

macro_rules! serde_types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        $item
    )*};
}

serde_types! {
    pub struct Boss;

    pub struct Name(pub String);

    pub struct Tint(pub u8, pub u8, pub u8);

    pub enum Attack {
        #[default]
        Harmless,
        Bite(u32),
        Volley(u8, f32),
        Spell { power: u32, school: String },
    }

    pub struct Senses {
        pub sight: f32,
        pub smell: f32,
    }

    pub struct Brain {
        pub senses: Senses,
        pub attack: Attack,
        pub fallback: Option<Attack>,
        pub ears: Option<Senses>,
        pub grudges: BTreeMap<String, i32>,
        pub stages: BTreeMap<u8, Attack>,
        pub home: [f32; 2],
        #[serde(alias = "angry")]
        pub furious: bool,
    }

    pub struct Scalars {
        pub tiny: i8,
        pub huge: u128,
        pub low: i64,
        pub exact: f64,
        pub glyph: char,
        pub text: String,
        pub bytes: Vec<u8>,
        pub single: (u8,),
        pub r#type: Name,
        pub twice: Option<Option<u8>>,
    }

    pub struct Hashed {
        pub tags: HashSet<String>,
        pub counts: HashMap<String, u32>,
        pub size: u32,
    }

    #[serde(tag = "kind")]
    pub enum Shape {
        #[default]
        Point,
        Ball { radius: f32, #[serde(default)] hollow: bool },
    }

    #[serde(untagged)]
    pub enum Amount {
        #[default]
        Unset,
        Fixed(u32),
        Range { low: u32, #[serde(default, alias = "top")] high: u32 },
    }

    #[serde(tag = "kind", content = "with")]
    pub enum Order {
        #[default]
        Wait,
        Go { x: i32 },
        Say(String),
    }

    /// Serde buffers each of these, and would drop unknown fields.
    pub struct Buffered {
        #[serde(flatten)]
        pub senses: Senses,
        pub shape: Shape,
        pub amounts: Vec<Amount>,
        pub order: Order,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub note: Option<String>,
    }

    /// Each level takes no bracket, so reading it need never end.
    pub struct Endless(pub Option<Box<Endless>>);

    pub struct Tree {
        pub branches: Vec<Tree>,
    }

    #[serde(try_from = "(u32, u32)")]
    pub struct Span(pub u32, pub u32);
}

impl TryFrom<(u32, u32)> for Span {
    type Error = &'static str;

    fn try_from((low, high): (u32, u32)) -> Result<Self, Self::Error> {
        (low <= high).then_some(Self(low, high)).ok_or("a span must not run backwards")
    }
}

pub fn register(world: &mut World) {
    macro_rules! register {
        ($($type:ident)*) => { $(world.register::<$type>(stringify!($type)).prefab();)* };
    }
    register!(Boss Tint Attack Brain Scalars Hashed Buffered Endless Tree Span);
    world.register::<Name>("Name").prefab().alias("Title");
}
