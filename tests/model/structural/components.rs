//! Component types of every awkward shape. Each holds one number, so the model treats them alike.

use std::{cell::Cell, panic::resume_unwind};

use arbitrary::{Arbitrary, Unstructured};
use shoal_ecs::Component;

/// The payload of every panic that a case asks for. It bypasses the panic hook, which a fuzzer
/// turns into an abort.
pub struct PlannedPanic;

pub fn planned_panic() -> ! {
    resume_unwind(Box::new(PlannedPanic))
}

/// In the order of the type names, which is also the order in which hooks see a despawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Aligned,
    Bomb,
    Byte,
    Ghost,
    Heap,
    Tag,
    Wide,
    Word,
    /// Defined at run time, so it has no type and is not in `ALL`.
    Script,
    /// These two are immutable, so they are not in `ALL` either.
    Uid,
    Team,
    /// `prefab::Follows`, which is not in `ALL` either.
    #[cfg(feature = "prefab")]
    Follower,
}

impl Arbitrary<'_> for Kind {
    /// Half are `Word`, which most queries and filters use.
    fn arbitrary(input: &mut Unstructured) -> arbitrary::Result<Self> {
        let index = input.choose_index(2 * Self::ALL.len())?;
        Ok(Self::ALL.get(index).copied().unwrap_or(Self::Word))
    }
}

/// Evaluates `$body` with `$T` as the type of `$kind`.
macro_rules! with_type {
    ($kind:expr, $T:ident => $body:expr) => {
        with_type!($kind, $T => $body; Aligned Bomb Byte Ghost Heap Tag Wide Word)
    };
    ($kind:expr, $T:ident => $body:expr; $($name:ident)*) => {
        match $kind {
            $(Kind::$name => {
                type $T = super::components::$name;
                $body
            })*
            other => unreachable!("{other:?} holds no number"),
        }
    };
}
pub(super) use with_type;

impl Kind {
    pub const ALL: [Self; 8] = {
        use Kind::*;
        [Aligned, Bomb, Byte, Ghost, Heap, Tag, Wide, Word]
    };
    /// Also those that are not in `ALL`.
    pub const EVERY: &[Self] = {
        use Kind::*;
        &[
            Aligned,
            Bomb,
            Byte,
            Ghost,
            Heap,
            Tag,
            Wide,
            Word,
            Script,
            Uid,
            Team,
            #[cfg(feature = "prefab")]
            Follower,
        ]
    };
    pub const COUNT: usize = Self::EVERY.len();
    /// Those with a destructor.
    pub const COUNTED: [Self; 3] = [Self::Bomb, Self::Ghost, Self::Heap];

    /// What a value made from `number` reads back as.
    pub fn fit(self, number: u32) -> u32 {
        match self {
            Self::Ghost | Self::Tag => 0,
            Self::Byte => number & 0xff,
            _ => number,
        }
    }

    pub fn explodes(self, number: u32) -> bool {
        self == Self::Bomb && number.is_multiple_of(8)
    }

    /// Values made minus values dropped, on this thread.
    pub fn live(self) -> isize {
        LIVE.with(|live| live[self as usize].get())
    }

    fn count(self, change: isize) {
        LIVE.with(|live| live[self as usize].update(|count| count + change));
    }
}

thread_local! {
    static LIVE: [Cell<isize>; Kind::ALL.len()] = const { [const { Cell::new(0) }; _] };
    /// How many more clones of a `Heap` succeed before one panics. The panic clears it.
    pub static CLONES_LEFT: Cell<Option<u8>> = const { Cell::new(None) };
}

pub fn reset_counts() {
    LIVE.with(|live| live.iter().for_each(|count| count.set(0)));
    CLONES_LEFT.set(None);
}

/// Moves the counts of all the pool's threads to this one. No other case may share the pool.
pub fn gather_counts() {
    for theirs in rayon::broadcast(|_| LIVE.with(|live| live.each_ref().map(Cell::take))) {
        Kind::ALL.into_iter().zip(theirs).for_each(|(kind, count)| kind.count(count));
    }
}

pub trait Numbered: Component + Clone {
    const KIND: Kind;
    fn new(number: u32) -> Self;
    fn stored(&self) -> u32;

    fn set(&mut self, number: u32) {
        *self = Self::new(number);
    }

    fn number(&self) -> u32 {
        let address = std::hint::black_box(std::ptr::from_ref(self));
        assert!(address.is_aligned(), "a {:?} is misaligned", Self::KIND);
        self.stored()
    }
}

#[derive(Clone, Hash)]
#[repr(align(256))]
pub struct Aligned(u32);
/// Its destructor panics for some numbers.
#[derive(Hash)]
pub struct Bomb(u32);
#[derive(Clone, Copy, Hash)]
pub struct Byte(u8);
/// Zero-sized, over-aligned and with a destructor.
#[derive(Hash)]
#[repr(align(64))]
pub struct Ghost(());
#[derive(Hash)]
pub struct Heap(Box<u32>);
#[derive(Clone, Copy, Hash)]
pub struct Tag;
/// Wide enough to shorten its archetype's chunks.
#[derive(Clone, Copy, Hash)]
pub struct Wide([u32; 301]);
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Word(u32);

macro_rules! numbered {
    ($name:ident, |$number:pat_param| $new:expr, |$this:pat_param| $stored:expr $(, $set:item)?) => {
        impl Numbered for $name {
            const KIND: Kind = Kind::$name;

            fn new($number: u32) -> Self {
                if std::mem::needs_drop::<Self>() {
                    Self::KIND.count(1);
                }
                $new
            }

            fn stored(&self) -> u32 {
                let $this = self;
                $stored
            }

            $($set)?
        }
    };
}

numbered!(Aligned, |number| Self(number), |this| this.0);
numbered!(Byte, |number| Self(number as u8), |this| this.0.into());
numbered!(Ghost, |_| Self(()), |_| 0);
numbered!(Tag, |_| Self, |_| 0);
numbered!(Word, |number| Self(number), |this| this.0);
numbered!(Wide, |number| Self([number; 301]), |this| {
    assert!(this.0[1..] == this.0[..300], "a Wide is torn");
    this.0[0]
});
numbered!(
    Bomb,
    |number| Self(number),
    |this| this.0,
    fn set(&mut self, number: u32) {
        self.0 = number;
    }
);
numbered!(
    Heap,
    |number| Self(Box::new(number)),
    |this| *this.0,
    fn set(&mut self, number: u32) {
        *self.0 = number;
    }
);

impl Clone for Bomb {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Clone for Ghost {
    fn clone(&self) -> Self {
        Self::new(0)
    }
}

impl Clone for Heap {
    fn clone(&self) -> Self {
        match CLONES_LEFT.take() {
            Some(0) => planned_panic(),
            left => CLONES_LEFT.set(left.map(|left| left - 1)),
        }
        Self::new(*self.0)
    }
}

impl Drop for Bomb {
    fn drop(&mut self) {
        Kind::Bomb.count(-1);
        // A value that is read after its drop then shows a number that the model never has.
        let number = std::mem::replace(&mut self.0, u32::MAX);
        if Kind::Bomb.explodes(number) && !std::thread::panicking() {
            planned_panic();
        }
    }
}

impl Drop for Ghost {
    fn drop(&mut self) {
        Kind::Ghost.count(-1);
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        Kind::Heap.count(-1);
    }
}
