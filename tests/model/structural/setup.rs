//! How a world under test is configured.

use std::{
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use arbitrary::{Arbitrary, Result, Unstructured};
use shoal_ecs::{CommandBuffer, ComponentConfig, Entity, World, WorldOptions};

use super::{
    bytes::{SCRIPT, SCRIPT_LAYOUT},
    components::{Kind, Numbered, Tag, Word, planned_panic, with_type},
    parts::KindSet,
    size::Size,
    transient::Socket,
};

#[derive(Clone, Copy)]
pub struct Setup {
    pub size: Size,
    pub chunk_rows: usize,
    pub portable: bool,
    pub use_pool: bool,
    /// Takes a checkpoint before every operation, and tracks every configured kind.
    pub watchful: bool,
    /// Does each operation once and rolls it back before doing it for good.
    pub rehearses: bool,
    /// Starts with slots whose generations are about to outgrow a byte.
    pub worn: bool,
    /// No component has enable bits, and no operation starts to keep ticks.
    pub unmarked: bool,
    /// Whether operations may use them. Each turns off the fast paths of despawning for good.
    pub links: bool,
    pub removal_feeds: bool,
    /// Whether operations may give `Uid`s and teams.
    pub agents: bool,
    /// The engine makes it sparse without being asked to.
    pub transient: Option<Kind>,
    /// The other kinds are never configured.
    configured: KindSet,
    /// By kind.
    configs: [Config; Kind::COUNT],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Config {
    pub sparse: bool,
    pub switchable: bool,
    pub tracked: bool,
    pub one_frame: bool,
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
        let [links, removal_feeds, any_one_frame] =
            input.arbitrary::<[u8; 3]>()?.map(|byte| byte % 4 == 3);
        let script = Config { sparse: any_sparse && input.arbitrary()?, ..Config::default() };
        let (watchful, rare): (bool, u8) = input.arbitrary()?;
        // Ticks and enable bits turn off the short paths, each of which sets dirty flags by itself.
        let unmarked = !watchful && rare >> 6 != 0;
        let (rehearses, worn) = (rare % if unmarked { 2 } else { 8 } == 1, rare / 8 % 8 == 7);
        let mut configured = KindSet::from_iter([Kind::Script]);
        let mut configs = [Config::default(); Kind::COUNT];
        configs[Kind::Script as usize] = script;
        for kind in Kind::ALL {
            let bits = input.arbitrary::<u8>()? & if unmarked { !0b1100 } else { !0 };
            let hooked = any_hooks && bits & 0b11_0000 == 0b11_0000;
            let config = Config {
                sparse: any_sparse && (bits & 0b11 == 0b11 || unmarked && bits & 1 == 1),
                switchable: bits & 0b100 != 0 || (watchful && kind == Kind::Word),
                tracked: watchful || bits & 0b1000 != 0,
                one_frame: any_one_frame && bits >> 6 == 0b11,
                hooks: if hooked { Some(input.arbitrary()?) } else { None },
            };
            if bits & 0b1100_0000 != 0 {
                configured.insert(kind);
                configs[kind as usize] = config;
            }
        }
        let (agents, transient): (bool, u8) = input.arbitrary()?;
        // It is a sparse set too, so only one world in four has one.
        let transient = (transient % 4 == 3).then(|| Kind::ALL[usize::from(transient / 4 % 8)]);
        transient.inspect(|&kind| configs[kind as usize].sparse = true);
        Ok(Self {
            size: Size::Medium,
            chunk_rows,
            portable,
            use_pool,
            watchful,
            rehearses,
            worn,
            unmarked,
            links,
            removal_feeds,
            agents,
            transient,
            configured,
            configs,
        })
    }
}

impl Setup {
    pub fn of(&self, kind: Kind) -> &Config {
        &self.configs[kind as usize]
    }

    /// Large worlds get chunks of 64 to 1,024 rows.
    pub fn resized(self, size: Size) -> Self {
        let factor = if size == Size::Large { 64 } else { 1 };
        Self { size, chunk_rows: (self.chunk_rows * factor).min(1024), ..self }
    }

    pub fn build(&self, log: &HookLog) -> World {
        let options = WorldOptions::new().chunk_rows(self.chunk_rows).portable(self.portable);
        let mut world = World::with_options(match (self.use_pool, self.size) {
            (true, _) => options.inline_below(Duration::ZERO),
            // The engine decides, as it does for users.
            (false, Size::Large) => options,
            (false, _) => options.inline_below(Duration::from_secs(3600)),
        });
        if let Some(kind) = self.transient {
            with_type!(kind, T => world.register_transient::<T>());
            world.register_transient::<Socket>();
        }
        for kind in self.configured {
            let sparse = self.of(kind).sparse && self.transient != Some(kind);
            let config = Config { sparse, ..*self.of(kind) };
            match kind {
                Kind::Script => {
                    let settings = ComponentConfig::run_time(SCRIPT, SCRIPT_LAYOUT);
                    world
                        .configure(if config.sparse { settings.sparse() } else { settings })
                        .unwrap();
                }
                // Otherwise it lends its bytes because it is registered as `pod`.
                Kind::Word if self.portable => {
                    configure(&mut world, ComponentConfig::<Word>::new().plain_bytes(), config, log)
                }
                _ => {
                    with_type!(kind, T => configure(&mut world, ComponentConfig::<T>::new(), config, log))
                }
            }
        }
        if self.agents {
            super::agents::configure(&mut world);
        }
        super::rollback::register(&mut world);
        #[cfg(feature = "prefab")]
        super::prefabs::register(&mut world);
        world
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |set, word| if set { word } else { "" };
        let (portable, pool) = (word(self.portable, ", portable"), word(self.use_pool, ", pool"));
        write!(f, "World: chunks of {}{portable}{pool}", self.chunk_rows)?;
        write!(f, "{}{}", word(self.links, ", links"), word(self.removal_feeds, ", feeds"))?;
        write!(f, "{}{}", word(self.watchful, ", watchful"), word(self.rehearses, ", rehearses"))?;
        write!(f, "{}", word(self.agents, ", agents"))?;
        write!(f, "{}{}", word(self.worn, ", worn"), word(self.unmarked, ", unmarked"))?;
        self.transient.iter().try_for_each(|kind| write!(f, ", transient {kind:?}"))?;
        for kind in self.configured {
            let config = self.of(kind);
            write!(f, "; {kind:?}{}", word(config.sparse, " sparse"))?;
            write!(f, "{}", word(config.switchable, " switchable"))?;
            write!(f, "{}", word(config.tracked, " tracked"))?;
            write!(f, "{}", word(config.one_frame, " one-frame"))?;
            config.hooks.iter().try_for_each(|reaction| write!(f, " hooks({reaction:?})"))?;
        }
        Ok(())
    }
}

fn configure<T: Numbered>(
    world: &mut World,
    mut settings: ComponentConfig<T>,
    config: Config,
    log: &HookLog,
) {
    if config.one_frame {
        settings = settings.one_frame();
    }
    if config.sparse {
        settings = settings.sparse();
    }
    if config.switchable {
        settings = settings.switchable();
    }
    if let Some(reaction) = config.hooks {
        let log = log.clone();
        let called = move |entity, hook| log.lock().unwrap().push((entity, T::KIND, hook));
        let (added, removed) = (called.clone(), called.clone());
        settings = settings
            .on_add(move |entity, new, _| added(entity, Hook::Add(new.number())))
            .on_add(move |entity, _, queue| react(reaction, entity, queue))
            .on_remove(move |entity, _, queue| react(reaction, entity, queue))
            .on_remove(move |entity, old, _| removed(entity, Hook::Remove(old.number())))
            .on_replace(move |entity, old, new, _| {
                called(entity, Hook::Replace(old.number(), new.number()))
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
