//! What a visit does with each kind of query term, in the world and in the model.

use shoal_ecs::{QueryData, prelude::*};

use super::{
    components::{Kind, Numbered},
    reference::Reference,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Writes odd numbers only.
    Mut,
    Has,
    /// Toggles an item, and switches slices off.
    Switch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lent {
    ReadOnly,
    Items,
    Slices,
}

#[derive(Clone, Copy)]
pub struct TermSpec {
    pub kind: Kind,
    pub access: Access,
    pub required: bool,
}

fn successor(number: u32) -> u32 {
    (number + number / 2 + 7) % 1_000_003
}

impl TermSpec {
    const fn of<T: Numbered>(access: Access) -> Self {
        Self { kind: T::KIND, access, required: !matches!(access, Access::Has) }
    }

    pub fn predict(self, model: &mut Reference, entity: Entity, lent: Lent) -> Option<u32> {
        let now = model.now;
        let value = model.value(entity, self.kind).ok()?;
        let before = *value;
        match (self.access, lent) {
            (Access::Has, _) => return Some(0),
            (Access::Switch, Lent::ReadOnly) => return Some(before.enabled.into()),
            (Access::Switch, Lent::Items) => {
                value.enabled = !before.enabled;
                return Some(before.enabled.into());
            }
            (Access::Switch, Lent::Slices) => {
                value.enabled = false;
                return Some(0);
            }
            (Access::Read, _) | (_, Lent::ReadOnly) => {}
            (Access::Mut, Lent::Items) if before.number.is_multiple_of(2) => {}
            _ => (value.number, value.changed) = (self.kind.fit(successor(before.number)), now),
        }
        Some(before.number)
    }
}

/// Each method returns what the term held before the visit.
pub trait Term: QueryData {
    const SPEC: TermSpec;
    fn peek(item: Self::ReadOnlyItem<'_, '_>) -> Option<u32>;
    fn touch(item: Self::Item<'_>) -> Option<u32>;
    fn touch_row(slices: &mut Self::Slices<'_>, row: usize) -> Option<u32>;
}

fn advance<T: Numbered>(value: &mut T) -> Option<u32> {
    let number = value.number();
    // Making a zero-sized value on a worker would upset that thread's drop count.
    if size_of::<T>() > 0 {
        value.set(successor(number));
    }
    Some(number)
}

macro_rules! term {
    ($term:ty, $spec:expr, $T:ident: $bound:ident, |$item:ident, $row:pat_param|
        $peek:expr, $touch:expr, $touch_row:expr) => {
        impl<$T: $bound> Term for $term {
            const SPEC: TermSpec = $spec;

            fn peek($item: Self::ReadOnlyItem<'_, '_>) -> Option<u32> {
                $peek
            }

            fn touch(#[allow(unused_mut)] mut $item: Self::Item<'_>) -> Option<u32> {
                $touch
            }

            fn touch_row($item: &mut Self::Slices<'_>, $row: usize) -> Option<u32> {
                $touch_row
            }
        }
    };
}

term! { &T, TermSpec::of::<T>(Access::Read), T: Numbered, |item, row|
    Some(item.number()),
    Some(item.number()),
    Some(item[row].number())
}
term! { &mut T, TermSpec::of::<T>(Access::Write), T: Numbered, |item, row|
    Some(item.number()),
    advance(item),
    advance(&mut item[row])
}
term! { Mut<'_, T>, TermSpec::of::<T>(Access::Mut), T: Numbered, |item, row|
    Some(item.number()),
    if item.number().is_multiple_of(2) { Some(item.number()) } else { advance(&mut *item) },
    advance(&mut item[row])
}
term! { Has<T>, TermSpec::of::<T>(Access::Has), T: Numbered, |item, _|
    item.then_some(0),
    item.then_some(0),
    item.then_some(0)
}
term! { Switch<'_, T>, TermSpec::of::<T>(Access::Switch), T: Numbered, |item, _|
    Some(item.into()),
    {
        let enabled = item.is_enabled();
        item.set_enabled(!enabled);
        Some(enabled.into())
    },
    {
        item.set_enabled(false);
        Some(item.is_enabled().into())
    }
}
term! { Option<T>, TermSpec { required: false, ..T::SPEC }, T: Term, |item, row|
    T::peek(item?),
    T::touch(item?),
    T::touch_row(item.as_mut()?, row)
}
