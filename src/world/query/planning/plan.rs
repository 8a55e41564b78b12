//! A query's shape, matched against the archetypes of one world.

use super::{shortcuts::Shortcuts, small::SmallTables};
use crate::{
    storage::{Archetype, ArchetypeId},
    types::{
        component::{Catalog, ComponentId},
        error::Misuse,
    },
    world::{
        WorldCell,
        query::terms::shape::{Node, Shape, Test, Usage},
    },
};

/// Where one term's component is for one archetype: a column, a sparse set, or nowhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Source(u32);

impl Source {
    const SPARSE: u32 = 1 << 31;
    const ABSENT: Self = Self(u32::MAX);

    #[inline(always)]
    pub fn column(self) -> Option<usize> {
        (self.0 < Self::SPARSE).then_some(self.0 as usize)
    }

    /// The column, for a source that is known to be one.
    #[inline(always)]
    pub fn known_column(self) -> usize {
        debug_assert!(self.column().is_some());
        self.0 as usize
    }

    #[inline(always)]
    pub fn sparse_set(self) -> Option<usize> {
        (self.0 >= Self::SPARSE && self != Self::ABSENT).then(|| (self.0 - Self::SPARSE) as usize)
    }
}

/// Which of an archetype's rows can match, judging by its set of components alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    NoRow,
    SomeRows,
    EveryRow,
}

#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub archetype: ArchetypeId,
    /// Where this archetype's sources start in [`Plan::sources`].
    pub first_source: u32,
    pub verdict: Verdict,
    /// Every row matches, and no data is sparse.
    pub plain: bool,
    /// Every row that is in the plan's [`driver`](Plan::driver) matches, and no data is in another
    /// sparse set.
    pub takes_all_driven: bool,
}

/// A shape, with the archetypes that it matches in one world and where their columns are.
///
/// The fields are in a fixed order so that `version` and `small`, which are all that a loop over
/// small tables reads, share a cache line.
#[repr(C)]
pub(crate) struct Plan {
    /// The storage's version when the plan was last refreshed.
    version: u64,
    pub small: SmallTables,
    pub shape: Shape,
    /// By term; `None` for a type that the world has not met.
    pub components: Vec<Option<ComponentId>>,
    /// By archetype id, for every archetype.
    pub by_archetype: Vec<Match>,
    /// One per term for each archetype that can match.
    pub sources: Vec<Source>,
    matched: Vec<Match>,
    /// The matched archetypes that have rows, in iteration order.
    pub occupied: Vec<Match>,
    /// A sparse set that every match is in, which is walked instead of the archetypes.
    pub driver: Option<usize>,
    /// Some data is sparse, so rows that are adjacent in an archetype need not be in the set.
    pub single_rows: bool,
    /// Whole chunks cannot be handed out: there is a driver, sparse data, or a filter that tests
    /// rows.
    pub by_row: bool,
    /// It writes a component that has ticks.
    pub writes_ticks: bool,
    pub shortcuts: Shortcuts,
}

impl Plan {
    pub fn new(shape: Shape) -> Self {
        Self {
            components: vec![None; shape.terms.len()],
            shape,
            by_archetype: Vec::new(),
            sources: Vec::new(),
            matched: Vec::new(),
            occupied: Vec::new(),
            driver: None,
            single_rows: false,
            by_row: false,
            writes_ticks: false,
            shortcuts: Shortcuts::default(),
            small: SmallTables::default(),
            version: 0,
        }
    }

    #[inline(always)]
    pub fn is_current(&self, world: WorldCell<'_>) -> bool {
        self.version == world.storage().version().matches()
    }

    /// Makes the plan current. Only new archetypes are matched, so `world` must be the one that it
    /// was last refreshed for, with no restore or load in between.
    #[cold]
    pub fn refresh(&mut self, world: WorldCell<'_>) -> Result<(), Misuse> {
        let (catalog, storage) = (world.catalog(), world.storage());
        self.resolve_components(catalog)?;
        self.driver = self.find_driver(catalog);
        for archetype in &storage.archetypes()[self.by_archetype.len()..] {
            self.match_archetype(archetype, catalog);
        }
        let has_rows = |found: &&Match| storage.table(found.archetype).len() > 0;
        self.occupied.clear();
        self.occupied.extend(self.matched.iter().filter(has_rows));

        let sparse_set = |term: usize| catalog[self.components[term]?].sparse_set;
        self.single_rows = (0..self.shape.data_terms).any(|term| sparse_set(term).is_some());
        self.by_row = self.driver.is_some()
            || self.single_rows
            || self.occupied.iter().any(|found| found.verdict == Verdict::SomeRows);
        match self.by_row {
            true => self.small.clear(),
            false => {
                self.small.refresh(storage, &self.occupied, &self.sources, self.shape.data_terms)
            }
        }
        let mut terms = self.shape.terms.iter().zip(&self.components);
        self.writes_ticks =
            terms.any(|(term, id)| term.usage.writes() && id.is_some_and(|id| catalog[id].tracked));
        self.shortcuts.refresh(storage, self.shape.data_terms);
        self.version = storage.version().matches();
        Ok(())
    }

    fn find_driver(&self, catalog: &Catalog) -> Option<usize> {
        let mut needs_present = self.shape.required().filter(|&(test, _)| test != Test::Absent);
        needs_present
            .find_map(|(_, term)| Some(catalog[self.components[term]?].sparse_set? as usize))
    }

    fn resolve_components(&mut self, catalog: &Catalog) -> Result<(), Misuse> {
        for (term, known) in self.shape.terms.iter().zip(&mut self.components) {
            if known.is_some() {
                continue;
            }
            let Some(id) = catalog.find(&term.value) else { continue };
            match term.usage {
                Usage::Write => catalog[id].check_writable()?,
                Usage::WriteEnableBit => catalog[id].check_switchable()?,
                Usage::ReadTicks if !catalog[id].tracked => {
                    return Err(catalog[id].refuse(
                        "has no change ticks; call `World::track_changes` before the changes that \
                         a `Changed` or `Added` filter outside a system should see",
                    ));
                }
                _ => {}
            }
            *known = Some(id);
            // The component is new to the plan. If it is sparse, entities of the archetypes that
            // are matched already may have it, so all are matched again.
            self.by_archetype.clear();
            self.sources.clear();
            self.matched.clear();
            self.shortcuts = Shortcuts::default();
        }
        Ok(())
    }

    fn match_archetype(&mut self, archetype: &Archetype, catalog: &Catalog) {
        let first_source = self.sources.len();
        let source = |id: ComponentId| match catalog[id].sparse_set {
            Some(set) => Some(Source(Source::SPARSE + set)),
            None => archetype.column(id).map(|column| Source(column as u32)),
        };
        let sources = self.components.iter().map(|id| id.and_then(source));
        self.sources.extend(sources.map(|source| source.unwrap_or(Source::ABSENT)));
        let sources = &self.sources[first_source..];
        let takes_all = |held: Option<usize>| {
            let mut sets =
                sources[..self.shape.data_terms].iter().filter_map(|source| source.sparse_set());
            judge(&self.shape.predicate, sources, archetype, held) == Verdict::EveryRow
                && sets.all(|set| Some(set) == held)
        };
        let found = Match {
            archetype: archetype.id(),
            first_source: u32::try_from(first_source).expect("a query has under 2^32 columns"),
            verdict: judge(&self.shape.predicate, sources, archetype, None),
            plain: takes_all(None),
            takes_all_driven: takes_all(self.driver),
        };
        self.by_archetype.push(found);
        match found.verdict {
            Verdict::NoRow => self.sources.truncate(first_source),
            _ => self.matched.push(found),
        }
    }
}

/// Which of the archetype's rows can pass `node`. With `held`, only the rows that are in that
/// sparse set are considered.
fn judge(node: &Node, sources: &[Source], archetype: &Archetype, held: Option<usize>) -> Verdict {
    let judge = |part| judge(part, sources, archetype, held);
    let (test, source) = match *node {
        Node::All(ref parts) => return parts.iter().map(judge).min().unwrap_or(Verdict::EveryRow),
        Node::Any(ref parts) => return parts.iter().map(judge).max().unwrap_or(Verdict::NoRow),
        Node::Test(test, term) => (test, sources[term]),
    };
    let Some(column) = source.column() else {
        return match test {
            Test::Present if held.is_some() && source.sparse_set() == held => Verdict::EveryRow,
            _ if source != Source::ABSENT => Verdict::SomeRows,
            Test::Absent => Verdict::EveryRow,
            _ => Verdict::NoRow,
        };
    };
    let switchable = archetype.table().disabled_bits(column).is_some();
    match test {
        Test::Changed | Test::Added => Verdict::SomeRows,
        Test::Enabled | Test::Disabled if switchable => Verdict::SomeRows,
        Test::Present | Test::Enabled => Verdict::EveryRow,
        Test::Absent | Test::Disabled => Verdict::NoRow,
    }
}
