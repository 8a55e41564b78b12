//! The types that hold another member of the family, one for each of serde's ways to do so.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Dice, Level, level};

level! {
    Shape<T>, T::HEIGHT + 1, dice;
    Bare(T) = T::draw(dice),
    Newtype(Newtype<T>) = Newtype(T::draw(dice)),
    Transparent(Transparent<T>) = Transparent { only: T::draw(dice) },
    Option(Option<T>) = dice.maybe(T::draw),
    Single((T,)) = (T::draw(dice),),
    Tuple((T, u8)) = (T::draw(dice), dice.small()),
    Array([T; 2]) = [T::draw(dice), T::draw(dice)],
    Couple(Couple<T>) = Couple(dice.small(), T::draw(dice)),
    List(Vec<T>) = dice.several(T::draw),
    Map(BTreeMap<String, T>) = dice.several(entry),
    Keys(BTreeMap<T, u8>) = dice.several(|dice| (T::draw(dice), dice.small())),
    Struct(Struct<T>) = fields(dice),
    Defaulted(Defaulted<T>) = Defaulted { item: T::draw(dice), n: dice.small() },
    Renamed(Renamed<T>) = Renamed { item: T::draw(dice), other_name: dice.small() },
    Crossed(Crossed<T>) = Crossed { left: T::draw(dice), right: T::draw(dice) },
    Skip(Skip<T>) = Skip { _cache: dice.small(), item: T::draw(dice) },
    Unwritten(Unwritten<T>) = Unwritten { _n: dice.small(), item: T::draw(dice) },
    Unread(Unread<T>) = Unread { n: dice.small(), item: T::draw(dice) },
    SkipIf(SkipIf<T>) = SkipIf { first: dice.maybe(T::draw), rest: dice.several(T::draw) },
    SkipItem(SkipItem<T>) = SkipItem(dice.small(), T::draw(dice), dice.small()),
    UnwrittenItem(UnwrittenItem<T>) = UnwrittenItem(T::draw(dice), dice.small()),
    UnreadItem(UnreadItem<T>) = UnreadItem(dice.small(), T::draw(dice)),
    SkipItemIf(SkipItemIf<T>) = SkipItemIf(dice.small(), dice.maybe(T::draw)),
    SkipVariant(SkipVariant<T>) = match dice.below(8) {
        0..3 => SkipVariant::First(T::draw(dice)),
        3..6 => SkipVariant::Last(T::draw(dice)),
        6 => SkipVariant::Unread(T::draw(dice)),
        _ => SkipVariant::Unwritten,
    },
    External(External<T>) = match dice.below(4) {
        0 => External::Fields { item: T::draw(dice), n: dice.small() },
        1 => External::One(T::draw(dice)),
        2 => External::Two(T::draw(dice), dice.small()),
        _ => External::Idle,
    },
    Internal(Internal<T>) = match dice.below(4) {
        0 => Internal::Fields { item: T::draw(dice), n: dice.small() },
        1 => Internal::One(T::draw(dice)),
        2 => Internal::Other { item: T::draw(dice) },
        _ => Internal::Idle,
    },
    Adjacent(Adjacent<T>) = match dice.below(4) {
        0 => Adjacent::Fields { item: T::draw(dice), n: dice.small() },
        1 => Adjacent::One(T::draw(dice)),
        2 => Adjacent::Two(T::draw(dice), dice.small()),
        _ => Adjacent::Idle,
    },
    Untagged(Untagged<T>) = match dice.below(4) {
        0 => Untagged::Fields { item: T::draw(dice), n: dice.small() },
        1 => Untagged::One(T::draw(dice)),
        2 => Untagged::Two(T::draw(dice), dice.small()),
        _ => Untagged::Idle,
    },
    Flat(Flat<T>) = flat(dice, T::draw),
    FlatStruct(Flat<Struct<T>>) = flat(dice, fields),
    FlatMap(Flat<BTreeMap<String, T>>) = flat(dice, |dice| dice.several(entry)),
    FlatEnum(Flat<Attack<T>>) = flat(dice, |dice| match dice.flip() {
        false => Attack::Melee(T::draw(dice)),
        true => Attack::Ranged { ammo: T::draw(dice) },
    }),
}

fn entry<T: Level>(dice: &mut Dice) -> (String, T) {
    (dice.pick(&["fire", "ice", "1", "two words"]).into(), T::draw(dice))
}

fn fields<T: Level>(dice: &mut Dice) -> Struct<T> {
    Struct { item: T::draw(dice), n: dice.small() }
}

fn flat<T>(dice: &mut Dice, draw: impl FnOnce(&mut Dice) -> T) -> Flat<T> {
    Flat { id: dice.small(), rest: draw(dice) }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Newtype<T>(T);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Transparent<T> {
    only: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Couple<T>(u8, T);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Struct<T> {
    item: T,
    n: u8,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Defaulted<T: Default> {
    item: T,
    n: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Alias", rename_all = "kebab-case")]
pub struct Renamed<T> {
    #[serde(rename(serialize = "old", deserialize = "new"), alias = "old")]
    item: T,
    other_name: u8,
}

/// Each field is read from where the other was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crossed<T> {
    #[serde(rename(serialize = "right"))]
    left: T,
    #[serde(rename(serialize = "left"))]
    right: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skip<T> {
    #[serde(skip)]
    _cache: u8,
    item: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unwritten<T> {
    #[serde(skip_serializing, default)]
    _n: u8,
    item: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unread<T> {
    #[serde(skip_deserializing)]
    n: u8,
    item: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkipIf<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<T>,
    #[serde(skip_serializing_if = "Vec::is_empty", default = "Vec::new")]
    rest: Vec<T>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(dead_code, reason = "only serde would read the field")]
pub struct SkipItem<T>(#[serde(skip)] u8, T, u8);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(dead_code, reason = "only serde would read the field")]
pub struct UnwrittenItem<T>(T, #[serde(skip_serializing, default)] u8);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnreadItem<T>(#[serde(skip_deserializing)] u8, T);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkipItemIf<T>(
    u8,
    #[serde(skip_serializing_if = "Option::is_none", default = "Option::default")] Option<T>,
);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SkipVariant<T> {
    #[serde(skip_serializing)]
    Unwritten,
    First(T),
    #[serde(skip_deserializing)]
    Unread(T),
    Last(T),
    #[serde(skip)]
    _Never,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum External<T> {
    Idle,
    One(T),
    Two(T, u8),
    Fields { item: T, n: u8 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Internal<T> {
    Idle,
    One(T),
    Other { item: T },
    Fields { item: T, n: u8 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "t", content = "c")]
pub enum Adjacent<T> {
    Idle,
    One(T),
    Two(T, u8),
    Fields { item: T, n: u8 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Untagged<T> {
    Fields { item: T, n: u8 },
    Two(T, u8),
    One(T),
    Idle,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flat<T> {
    id: u8,
    #[serde(flatten)]
    rest: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Attack<T> {
    Melee(T),
    Ranged { ammo: T },
}
