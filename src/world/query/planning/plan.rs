//! A query's shape, matched against the archetypes of one world.

use super::{shortcuts::Shortcuts, small::SmallTables};
use crate::{
    storage::{Archetype, ArchetypeId, Storage, VALUE_COLUMN},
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
    /// How many of `occupied` match only in part.
    partly_matched: usize,
    /// If every term names the driver's component, a walk need not look at archetypes. This is then
    /// which rows of the driver's own table match, and each term's source in that table.
    pub within_driver: Option<(Verdict, Vec<Source>)>,
    /// Of all the world's components, by id.
    #[cfg(feature = "lab")]
    pub component_names: Vec<String>,
}

/// Each change shifts the lists of occupied archetypes, so past this many they are made anew.
const MOST_SINGLE_CHANGES: usize = 64;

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
            partly_matched: 0,
            within_driver: None,
            #[cfg(feature = "lab")]
            component_names: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn is_current(&self, world: WorldCell<'_>) -> bool {
        self.version == world.storage().version().matches()
    }

    /// Makes the plan current. It looks only at the archetypes that changed, so `world` must be the
    /// one that it was last refreshed for.
    #[cold]
    pub fn refresh(&mut self, world: WorldCell<'_>) -> Result<(), Misuse> {
        let (catalog, storage) = (world.catalog(), world.storage());
        self.resolve_components(catalog)?;
        #[cfg(feature = "lab")]
        self.learn_component_names(catalog);
        if self.version == 0 {
            self.find_sparse_terms(catalog);
        }
        self.forget_archetypes_from(storage.archetypes_as_of(self.version));
        for archetype in &storage.archetypes()[self.by_archetype.len()..] {
            self.match_archetype(archetype, catalog);
        }
        if !self.follow_changes(storage) {
            self.list_occupied(storage);
        }
        debug_assert!(self.lists_occupied(storage), "a table changed without telling the version");
        let mut terms = self.shape.terms.iter().zip(&self.components);
        self.writes_ticks =
            terms.any(|(term, id)| term.usage.writes() && id.is_some_and(|id| catalog[id].tracked));
        self.shortcuts.refresh(storage, self.version, self.shape.data_terms);
        self.version = storage.version().matches();
        Ok(())
    }

    /// For archetypes that a restore or a load has discarded.
    fn forget_archetypes_from(&mut self, first: usize) {
        let Some(gone) = self.by_archetype.get(first) else { return };
        self.sources.truncate(gone.first_source as usize);
        self.by_archetype.truncate(first);
        let is_gone = |found: &mut Match| found.archetype.index() >= first;
        while self.matched.pop_if(is_gone).is_some() {}
        while let Some(found) = self.occupied.pop_if(is_gone) {
            self.partly_matched -= usize::from(found.verdict == Verdict::SomeRows);
            if !self.by_row {
                self.small.remove(self.occupied.len(), self.shape.data_terms);
            }
        }
    }

    fn goes_by_row(&self) -> bool {
        self.driver.is_some() || self.single_rows || self.partly_matched > 0
    }

    /// Brings `occupied` and `small` up to date one changed archetype at a time. If it gives `false`,
    /// they have to be made anew.
    fn follow_changes(&mut self, storage: &Storage) -> bool {
        let Some(changed) = storage.version().changed_since(self.version) else { return false };
        let matched = changed
            .filter_map(|id| self.by_archetype.get(id.index()).copied())
            .filter(|found| found.verdict != Verdict::NoRow);
        if matched.clone().nth(MOST_SINGLE_CHANGES).is_some() {
            return false;
        }
        let terms = self.shape.data_terms;
        for found in matched {
            let (is_partial, has_rows) =
                (found.verdict == Verdict::SomeRows, storage.table(found.archetype).len() > 0);
            let listed = self.occupied.binary_search_by_key(&found.archetype, |it| it.archetype);
            match (listed, has_rows) {
                (Ok(place), false) => {
                    self.occupied.remove(place);
                    self.partly_matched -= usize::from(is_partial);
                    if !self.by_row {
                        self.small.remove(place, terms);
                    }
                }
                (Err(place), true) => {
                    self.occupied.insert(place, found);
                    self.partly_matched += usize::from(is_partial);
                    if !self.by_row {
                        self.small.insert(place, storage, found, &self.sources, terms);
                    }
                }
                (Ok(place), true) if !self.by_row => {
                    self.small.replace(place, storage, found, &self.sources, terms);
                }
                _ => {}
            }
        }
        self.by_row == self.goes_by_row()
    }

    fn list_occupied(&mut self, storage: &Storage) {
        let has_rows = |found: &&Match| storage.table(found.archetype).len() > 0;
        self.occupied.clear();
        self.occupied.extend(self.matched.iter().filter(has_rows));
        self.partly_matched =
            self.occupied.iter().filter(|found| found.verdict == Verdict::SomeRows).count();
        self.by_row = self.goes_by_row();
        match self.by_row {
            true => self.small.clear(),
            false => {
                self.small.refresh(storage, &self.occupied, &self.sources, self.shape.data_terms)
            }
        }
    }

    /// Whether following the changes gave what looking at every archetype would.
    fn lists_occupied(&self, storage: &Storage) -> bool {
        let matched = self.matched.iter().map(|found| found.archetype);
        let occupied = matched.filter(|&id| storage.table(id).len() > 0);
        occupied.eq(self.occupied.iter().map(|found| found.archetype))
            && (self.by_row
                || self.small.lists(storage, &self.occupied, &self.sources, self.shape.data_terms))
    }

    fn find_sparse_terms(&mut self, catalog: &Catalog) {
        let sparse_set = |term: usize| Some(catalog[self.components[term]?].sparse_set? as usize);
        let mut needs_present = self.shape.required().filter(|&(test, _)| test != Test::Absent);
        self.driver = needs_present.find_map(|(_, term)| sparse_set(term));
        self.single_rows = (0..self.shape.data_terms).any(|term| sparse_set(term).is_some());
        let terms = self.components.len();
        let is_within = self.driver.is_some() && (0..terms).all(|it| sparse_set(it) == self.driver);
        self.within_driver = is_within.then(|| {
            let only_presence = matches!(&self.shape.predicate, Node::All(parts)
                if parts.iter().all(|part| matches!(part, Node::Test(Test::Present, _))));
            let verdict = if only_presence { Verdict::EveryRow } else { Verdict::SomeRows };
            (verdict, vec![Source(VALUE_COLUMN as u32); terms])
        });
    }

    fn resolve_components(&mut self, catalog: &Catalog) -> Result<(), Misuse> {
        for (term, known) in self.shape.terms.iter().zip(&mut self.components) {
            // A known term is checked again, since a restore can take a component's ticks away.
            let Some(id) = known.or_else(|| catalog.find(&term.value)) else { continue };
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
            if known.replace(id).is_none() {
                // The component is new to the plan. If it is sparse, entities of the archetypes that
                // are matched already may have it, so all are matched again.
                self.version = 0;
                self.shortcuts = Shortcuts::default();
            }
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
