//! How a world under test is configured.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use arbitrary::{Arbitrary, Result, Unstructured};
use shoal_ecs::{CommandBuffer, ComponentConfig, Entity, World, WorldOptions};

use super::components::{Kind, Numbered, Tag, Word, planned_panic, with_type};

#[derive(Clone)]
pub struct Setup {
    pub chunk_rows: usize,
    pub portable: bool,
    pub use_pool: bool,
    /// The other kinds are never configured.
    pub configured: BTreeMap<Kind, Config>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Config {
    pub sparse: bool,
    pub switchable: bool,
    pub tracked: bool,
    pub hooks: Option<Reaction>,
}

/// What a kind's `on_add` and `on_remove` hooks do besides logging. No chain of these is endless.
#[derive(Arbitrary, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Nothing,
    Panic,
    InsertTag,
    RemoveWord,
    Despawn,
    Spawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Add(u32),
    Replace(u32, u32),
    Remove(u32),
}

pub type HookCall = (Entity, Kind, Hook);
pub type HookLog = Arc<Mutex<Vec<HookCall>>>;

impl Arbitrary<'_> for Setup {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let chunk_rows = *input.choose(&[4, 1, 2, 16, 64, 128, 1024])?;
        let (portable, use_pool) = (input.arbitrary()?, input.int_in_range(0..=7)? == 7);
        // One sparse set or hook anywhere turns off some fast paths, so many worlds have none.
        let (any_sparse, any_hooks): (bool, bool) = input.arbitrary()?;
        let mut configured = BTreeMap::new();
        for kind in Kind::ALL {
            let bits: u8 = input.arbitrary()?;
            let hooked = any_hooks && bits & 0b11_0000 == 0b11_0000;
            let config = Config {
                sparse: any_sparse && bits & 0b11 == 0b11,
                switchable: bits & 0b100 != 0,
                tracked: bits & 0b1000 != 0,
                hooks: if hooked { Some(input.arbitrary()?) } else { None },
            };
            if bits & 0b1100_0000 != 0 {
                configured.insert(kind, config);
            }
        }
        Ok(Self { chunk_rows, portable, use_pool, configured })
    }
}

impl Setup {
    pub fn of(&self, kind: Kind) -> Config {
        self.configured.get(&kind).copied().unwrap_or_default()
    }

    pub fn build(&self, log: &HookLog) -> World {
        let inline_below = Duration::from_secs(if self.use_pool { 0 } else { 3600 });
        let options = WorldOptions::new().chunk_rows(self.chunk_rows).portable(self.portable);
        let mut world = World::with_options(options.inline_below(inline_below));
        for (&kind, &config) in &self.configured {
            with_type!(kind, T => configure::<T>(&mut world, config, log));
        }
        world
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |set, word| if set { word } else { "" };
        let (portable, pool) = (word(self.portable, ", portable"), word(self.use_pool, ", pool"));
        write!(f, "World: chunks of {}{portable}{pool}", self.chunk_rows)?;
        for (kind, config) in &self.configured {
            write!(f, "; {kind:?}{}", word(config.sparse, " sparse"))?;
            write!(f, "{}", word(config.switchable, " switchable"))?;
            write!(f, "{}", word(config.tracked, " tracked"))?;
            config.hooks.iter().try_for_each(|reaction| write!(f, " hooks({reaction:?})"))?;
        }
        Ok(())
    }
}

fn configure<T: Numbered>(world: &mut World, config: Config, log: &HookLog) {
    let mut settings = ComponentConfig::<T>::new();
    if config.sparse {
        settings = settings.sparse();
    }
    if config.switchable {
        settings = settings.switchable();
    }
    if let Some(reaction) = config.hooks {
        let log = log.clone();
        let called = move |entity, hook, commands: &mut CommandBuffer| {
            log.lock().unwrap().push((entity, T::KIND, hook));
            if !matches!(hook, Hook::Replace(..)) {
                react(reaction, entity, commands);
            }
        };
        let (added, removed) = (called.clone(), called.clone());
        settings = settings
            .on_add(move |entity, new, queue| added(entity, Hook::Add(new.number()), queue))
            .on_remove(move |entity, old, queue| removed(entity, Hook::Remove(old.number()), queue))
            .on_replace(move |entity, old, new, queue| {
                called(entity, Hook::Replace(old.number(), new.number()), queue);
            });
    }
    world.configure(settings).unwrap();
    if config.tracked {
        world.track_changes::<T>();
    }
}

fn react(reaction: Reaction, entity: Entity, commands: &mut CommandBuffer) {
    match reaction {
        Reaction::Nothing => {}
        Reaction::Panic => planned_panic(),
        Reaction::InsertTag => commands.insert_one(entity, Tag),
        Reaction::RemoveWord => commands.remove_one::<Word>(entity),
        Reaction::Despawn => commands.despawn(entity),
        Reaction::Spawn => _ = commands.spawn(()),
    }
}
