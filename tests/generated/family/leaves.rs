//! The types that hold no other member of the family.

use std::{
    ffi::CString,
    net::Ipv4Addr,
    ops::{Range, RangeFrom, RangeInclusive, RangeTo},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use shoal_ecs::Entity;

use super::{Dice, Level, level};

level! {
    Leaf, 0, dice;
    Bool(bool) = dice.flip(),
    U8(u8) = dice.skewed(&[0, 1, b'a', u8::MAX]),
    I8(i8) = dice.skewed(&[0, 1, -1, i8::MIN, i8::MAX]),
    U16(u16) = dice.skewed(&[0, 1, 256, u16::MAX]),
    I32(i32) = dice.skewed(&[0, 1, -1, -4, 7, i32::MIN, i32::MAX]),
    U64(u64) = dice.skewed(&[0, 1, 1 << 32, (1 << 53) + 1, u64::MAX]),
    I64(i64) = dice.skewed(&[0, 1, -1, i64::MIN, i64::MAX]),
    U128(u128) = dice.skewed(&[0, 1, 1 << 64, u128::MAX]),
    I128(i128) = dice.skewed(&[0, 1, -1, -1 << 64, i128::MIN, i128::MAX]),
    F32(f32) = single(dice),
    F64(f64) = double(dice),
    Char(char) = dice.skewed(&['a', '1', ' ', '\'', '"', '\\', '\n', '\0', '~', 'y', 'é', '🐟']),
    Text(String) = text(dice),
    Bytes(CString) = CString::new(dice.skewed(BYTES)).unwrap(),
    Unit(()) = (),
    Marker(Marker) = Marker,
    NoFields(NoFields) = NoFields {},
    NoItems(NoItems) = NoItems(),
    EmptyArray([u8; 0]) = [],
    Damage(Damage) = Damage(dice.skewed(&[0, 1, u32::MAX])),
    Point(Point) = Point { x: dice.small().into(), y: single(dice) },
    Mood(Mood) = dice.pick(&[Mood::Calm, Mood::Angry, Mood::Dead]),
    Keyword(Keyword) = dice.pick(&[Keyword::Plain, Keyword::None, Keyword::True, Keyword::Dashed]),
    Loose(Loose) = match dice.below(7) {
        0 => Loose::Flag(dice.flip()),
        1 => Loose::Count(dice.small().into()),
        2 => Loose::Signed(dice.pick(&[-1, 0, i64::MIN])),
        3 => Loose::Real(double(dice)),
        4 => Loose::Word(text(dice)),
        5 => Loose::Several(dice.several(Dice::small)),
        _ => Loose::Nothing,
    },
    Even(Even) = Even(dice.small() * 2),
    Range(Range<i32>) = dice.pick(&[0, 2, -3])..dice.pick(&[0, 6, -1]),
    Inclusive(RangeInclusive<f32>) = single(dice)..=single(dice),
    From(RangeFrom<u8>) = dice.small()..,
    To(RangeTo<f64>) = ..double(dice),
    Duration(Duration) = Duration::new(dice.small().into(), dice.pick(&[0, 999_999_999])),
    Address(Ipv4Addr) = Ipv4Addr::new(10, 0, dice.small(), 1),
    Entity(Entity) = match dice.below(4) as u64 {
        0 => Entity::DEAD,
        index => Entity::from_bits(1 << 32 | (index - 1)).unwrap(),
    },
}

const BYTES: &[&[u8]] = &[b"", b"\x01", b"a", b"true", b"AQID", b"\xFF\xFE", b"\"#\\\n"];

fn single(dice: &mut Dice) -> f32 {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    dice.skewed(&[0.0, -0.0, 1.0, 0.1, -1.5, 1e-45, 7.038531e-26, f32::MAX, inf, -inf, nan, -nan])
}

fn double(dice: &mut Dice) -> f64 {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    dice.skewed(&[0.0, -0.0, 1.0, 0.1, -1.5, 5e-324, 1e21, f64::MAX, inf, -inf, nan, -nan])
}

/// Mostly what some format would take for something else.
#[rustfmt::skip]
fn text(dice: &mut Dice) -> String {
    dice.skewed(&[
        "", "a", "0", "1.10", "-1", "0x1F", "007", "1_000", "1e3", "1u8", "true", "no", "null", "~",
        "None", "Some", "inf", "NaN", ".inf", "5v1", "2..6", "<<", "a: b", "- a", "# a", "*a", "!a",
        "[a]", " a ", "\"#'", "\\", "a\nb", "a\n\n", " a\n b\n", "\r\t\0", "é🐟", "\u{FEFF}\u{85}",
        "a line that is long enough for a writer to fold it, if that writer folds its long lines at all",
    ]).into()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoFields {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoItems();

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Damage(u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    x: i16,
    y: f32,
}

/// Serde numbers the variants in one way to write them, and in another to read them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Mood {
    #[serde(skip)]
    _Loading,
    Calm,
    Angry,
    Dead,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Keyword {
    Plain,
    None,
    #[serde(rename = "true")]
    True,
    #[serde(rename = "2-handed")]
    Dashed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Loose {
    Flag(bool),
    Count(u32),
    Signed(i64),
    Real(f64),
    Word(String),
    Several(Vec<u8>),
    Nothing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct Even(u8);

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        number.is_multiple_of(2).then_some(Self(number)).ok_or("it is odd")
    }
}

impl From<Even> for u8 {
    fn from(even: Even) -> Self {
        even.0
    }
}
