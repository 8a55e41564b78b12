//! The set of prefabs that a world holds.

use std::{
    any::type_name,
    collections::{BTreeMap, HashMap},
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    PrefabError,
    fault::{Fault, Outcome},
    source::Text,
    systems::{self, Listing},
    template::{self, Template, Templates},
    tree::{Budget, Pair, digest},
};
use crate::{
    Component, Error, LoadLimits, World,
    types::{names::short, registry::Registry},
};

/// The one top-level key that is no prefab.
const SCHEDULES: &str = "schedules";

/// Any top-level key that the format gains will start with this.
const RESERVED: char = '$';

/// The resource that [`World::load_prefabs`] fills. Cloning it is O(1).
///
/// It is part of the world's state: a restore or a load brings back the prefabs of that moment, and
/// the state hash covers their values.
#[derive(Clone)]
pub struct Prefabs {
    texts: Arc<[Text]>,
    /// An error only for the texts of a save that no longer fit the program.
    built: Result<Arc<Library>, PrefabError>,
}

#[derive(Default)]
pub(super) struct Library {
    pub templates: Templates,
    pub schedules: BTreeMap<String, Arc<Listing>>,
    digest: u64,
}

impl Prefabs {
    /// The name of each prefab, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.built.iter().flat_map(|library| library.templates.keys().map(|name| &**name))
    }

    /// Whether `name` can be spawned: a prefab, or a child such as `Knight/sword`. O(log prefabs).
    pub fn contains(&self, name: &str) -> bool {
        self.library().is_ok_and(|library| library.find(name).is_some())
    }

    /// The `T` that a spawn of `name` would get, such as a price or a rarity. O(log prefabs).
    pub fn get<T: Component>(&self, name: &str) -> Result<&T, Error> {
        let mut parts = self.library()?.template(name)?.parts.iter();
        let lacking =
            || Fault::new(format_args!("it has no `{}`", short(type_name::<T>()))).in_prefab(name);
        Ok(parts.find_map(|part| part.value.get()).ok_or_else(lacking)?)
    }

    pub(super) fn build(
        texts: Arc<[Text]>,
        registry: &Registry,
        limits: LoadLimits,
    ) -> Result<Self, PrefabError> {
        let library = Library::build(&texts, registry, limits);
        let library = library.map_err(|fault| {
            with_lookalike(fault, &texts).placed(|file| texts[file].path.as_deref())
        })?;
        Ok(Self { texts, built: Ok(library.into()) })
    }

    pub(super) fn library(&self) -> Result<&Arc<Library>, PrefabError> {
        self.built.as_ref().map_err(Clone::clone)
    }
}

impl Library {
    fn build(texts: &[Text], registry: &Registry, limits: LoadLimits) -> Outcome<Self> {
        let mut budget =
            Budget::new(limits.allowance(texts.iter().map(|one| one.text.len()).sum()));
        let trees = texts.iter().enumerate().map(|(file, text)| text.parse(file, &mut budget));
        let trees = trees.collect::<Outcome<Vec<_>>>()?;
        let (mut prefabs, mut listed) = (Vec::new(), Vec::new());
        for pair @ (key, body) in trees.iter().flat_map(|tree| tree.pairs().unwrap_or_default()) {
            match key.word() {
                Some(SCHEDULES) => listed.extend(
                    body.pairs().ok_or_else(|| body.mismatch("a map from names to schedules"))?,
                ),
                Some(name) if name.starts_with(RESERVED) => {
                    return Err(key.fault(format_args!(
                        "`{name:.60}` starts with `{RESERVED}`, which is kept for later versions \
                         of the format; rename it, or upgrade Shoal"
                    )));
                }
                _ => prefabs.push(pair),
            }
        }
        refuse_namesakes(&prefabs, texts)?;
        refuse_namesakes(&listed, texts)?;
        let templates = template::build(&prefabs, registry, &mut budget)?;
        let schedules = listed.iter().map(|pair| systems::read(pair, registry));
        let schedules = schedules.collect::<Outcome<BTreeMap<_, _>>>()?;
        let digests: Vec<_> = templates.iter().map(|(name, one)| (name, one.digest)).collect();
        Ok(Self { digest: digest((digests, &schedules)), templates, schedules })
    }

    pub fn find(&self, path: &str) -> Option<&Arc<Template>> {
        let mut steps = path.split('/');
        let root = self.templates.get(steps.next()?)?;
        steps.try_fold(root, |parent, step| parent.child(step))
    }

    pub fn template(&self, path: &str) -> Outcome<&Arc<Template>> {
        self.find(path).ok_or_else(|| {
            let parent = path
                .rsplit_once('/')
                .and_then(|(parent, step)| Some((parent, self.find(parent)?, step)));
            match parent {
                Some((name, parent, step)) => {
                    Fault::unknown("child", step, parent.children.iter().map(|(name, _)| &**name))
                        .in_prefab(name)
                }
                None => Fault::unknown("prefab", path, self.templates.keys().map(|name| &**name)),
            }
        })
    }
}

/// Pasted text, or an input method, brings characters that only look like syntax. The fault that one
/// causes often shows a line later.
fn with_lookalike(fault: Fault, texts: &[Text]) -> Fault {
    let Some(at) = fault.place() else { return fault };
    if texts[at.file]
        .text
        .lines()
        .nth((at.line as usize).saturating_sub(1))
        .is_some_and(|line| line.contains("\u{1B}["))
    {
        return fault
            .reworded(|cause| format!("{cause} (the line holds a terminal's colour codes)"));
    }
    let lines = texts[at.file].text.lines().zip(1..).skip((at.line as usize).saturating_sub(2));
    let found = lines.take(2).find_map(|(line, number): (_, usize)| {
        let is_lookalike =
            |letter: &char| "\u{A0}\u{200B}\u{3000}\u{FEFF}：，“”–−".contains(*letter);
        Some((number, u32::from(line.chars().find(is_lookalike)?)))
    });
    let Some((line, code)) = found else { return fault };
    fault.reworded(|cause| {
        format!(
            "{cause} (line {line} holds U+{code:04X}, which only looks like a plain space or sign)"
        )
    })
}

fn refuse_namesakes(definitions: &[&Pair], texts: &[Text]) -> Outcome<()> {
    let mut seen = HashMap::new();
    for (key, _) in definitions {
        if let Some(Some(first)) = seen.insert(key.key(), key.at) {
            let file = texts[first.file].path.as_ref();
            let file = file.map_or("another string".into(), |path| path.display().to_string());
            let (name, line) = (key.word().unwrap_or_default(), first.line);
            return Err(
                key.fault(format_args!("`{name}` is also defined on line {line} of {file}"))
            );
        }
    }
    Ok(())
}

impl World {
    pub(super) fn library(&self) -> Result<&Arc<Library>, PrefabError> {
        let absent = |_| Fault::new("the world has no prefabs; call `load_prefabs` first");
        self.resource::<Prefabs>().map_err(absent)?.library()
    }

    /// Ends a load. Prefabs that no longer fit the program must not cost the whole save, so their
    /// error waits for their first use.
    pub(crate) fn build_saved_prefabs(&mut self) {
        let Ok(Prefabs { texts, .. }) = self.resource::<Prefabs>().cloned() else { return };
        let built = Prefabs::build(texts.clone(), &self.registry, self.options.load_limits);
        self.insert_resource(built.unwrap_or_else(|error| {
            let cause =
                format!("the prefabs in the save no longer load ({error}); call `load_prefabs`");
            Prefabs { texts, built: Err(Fault::new(cause).into()) }
        }));
    }
}

impl Hash for Prefabs {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.built.as_ref().map_or(0, |library| library.digest));
    }
}

/// It is saved as its texts.
impl Serialize for Prefabs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.texts.iter())
    }
}

/// The result can spawn only as part of a [`World::load`], which has the registered types.
impl<'de> Deserialize<'de> for Prefabs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let unbuilt = Fault::new("these prefabs were read outside a save; call `load_prefabs`");
        Ok(Self { texts: Vec::deserialize(deserializer)?.into(), built: Err(unbuilt.into()) })
    }
}

impl fmt::Debug for Prefabs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}
