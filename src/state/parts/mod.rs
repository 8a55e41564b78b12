//! The state of a world outside its tables, as one list of parts.
//!
//! Snapshot, restore, fork, hash, diff, save and load all go through [`with_parts`]. An attachment
//! that no listed part covers does not compile, nor does a part that lacks one of those jobs.

mod feeds;
mod held;
mod links;
mod systems;

use std::hash::Hasher;

pub(crate) use feeds::FeedsImage;
pub(crate) use held::{Held, HeldCopy, HeldImage};
pub(crate) use links::{LinkFeedsImage, LinksImage};
pub(crate) use systems::SystemsImage;

use crate::{
    World,
    types::{error::Misuse, registry::StableHasher},
    world::ATTACHMENT_COUNT,
};

/// Calls a macro with the list of parts. A save holds their arrays in this order.
macro_rules! with_parts {
    ($define:ident) => {
        $define! {
            links: crate::state::parts::LinksImage,
            held: crate::state::parts::HeldImage,
            feeds: crate::state::parts::FeedsImage,
            link_feeds: crate::state::parts::LinkFeedsImage,
            systems: crate::state::parts::SystemsImage,
        }
    };
}
#[cfg(feature = "save")]
pub(crate) use with_parts;

/// A copy of one part of a world's state. Saves need `SavedPart` as well.
pub(crate) trait Part: Sized {
    /// The index of each attachment that it covers.
    const ATTACHMENTS: &[usize];

    fn capture(world: &World) -> Result<Self, Misuse>;

    /// A second copy, for `world` to take over as it is now. It may run a user's `clone`.
    fn duplicate(&self, world: &World) -> Self;

    /// Replaces the world's part. It must not unwind: a destructor's panic is held in the world.
    fn install(self, world: &mut World);

    /// Gives a new fork what the part keeps that is no state, and so is in no snapshot.
    fn fork_settings(world: &World, fork: &mut World);

    /// Adds what `state_hash` and `diff` see. A part that is unused must add nothing.
    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse>;
}

/// Hashes, each under the words that a diff shows for it.
#[derive(Default)]
pub(crate) struct Hashes(pub Vec<(String, u64)>);

impl Hashes {
    pub fn add(
        &mut self,
        label: String,
        write: impl FnOnce(&mut StableHasher) -> Result<(), Misuse>,
    ) -> Result<(), Misuse> {
        let mut hasher = StableHasher::default();
        write(&mut hasher)?;
        self.0.push((label, hasher.finish()));
        Ok(())
    }
}

macro_rules! define_parts {
    ($($name:ident: $part:ty,)*) => {
        /// A copy of every part.
        pub(crate) struct Parts {
            $(pub $name: $part,)*
        }

        const _: () = assert!(
            cover_each_attachment_once(&[$(<$part>::ATTACHMENTS),*]),
            "each attachment needs an index of its own, and one part that covers it"
        );

        impl Parts {
            pub fn capture(world: &World) -> Result<Self, Misuse> {
                Ok(Self { $($name: Part::capture(world)?,)* })
            }

            pub fn duplicate(&self, world: &World) -> Self {
                Self { $($name: self.$name.duplicate(world),)* }
            }

            /// Ends a restore or a load, and resumes any panic that it held.
            pub fn install(self, world: &mut World) {
                $(self.$name.install(world);)*
                world.forget_caches();
                world.storage.held_panic().resume();
            }

            pub fn fork_settings(world: &World, fork: &mut World) {
                $(<$part>::fork_settings(world, fork);)*
            }

            pub fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
                $(<$part as Part>::hash(world, hashes)?;)*
                Ok(())
            }
        }
    };
}
with_parts!(define_parts);

const fn cover_each_attachment_once(mut parts: &[&[usize]]) -> bool {
    let (mut covered, mut count) = (0u32, 0);
    while let [part, later_parts @ ..] = parts {
        let mut indexes = *part;
        while let [index, later @ ..] = indexes {
            (covered, count, indexes) = (covered | 1 << *index, count + 1, later);
        }
        parts = later_parts;
    }
    count == ATTACHMENT_COUNT && covered == (1 << ATTACHMENT_COUNT) - 1
}
