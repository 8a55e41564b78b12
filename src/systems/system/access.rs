//! What a system reads and writes, and when two such declarations collide.

use std::{any::TypeId, ops::Range};

use rustc_hash::FxHashMap;

use crate::{
    World,
    types::{component::ComponentId, error::Misuse, names::short},
    world::{
        ResourceId,
        query::{Plan, Test, Usage},
    },
};

/// Something that only one system may write at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Component(ComponentId),
    Resource(ResourceId),
    EntityIds,
    /// One pinned value, with the name of its type.
    Pinned(TypeId, &'static str),
    /// Every pinned system writes this, since pinned values may share what is inside them.
    CallingThread,
}

impl Subject {
    pub fn name(self, world: &World) -> String {
        match self {
            Self::Component(id) => world.catalog[id].value.short_name(),
            Self::Resource(place) => short(world.resources.place_at(place).name),
            Self::EntityIds => "EntityIds".into(),
            Self::Pinned(_, name) => short(name),
            Self::CallingThread => "PinnedValues".into(),
        }
    }
}

/// Something that a system reads and need not declare, because it changes only at sync points.
pub(crate) enum Settled {
    Presence(ComponentId),
    Removals(ComponentId),
    Index(ComponentId),
    /// Gives the relation's name, which only a higher layer can look up.
    Relation(fn(&World) -> String),
}

/// The access of one parameter.
pub(crate) struct Declaration {
    parameter: &'static str,
    /// Each subject, and whether it is written.
    uses: Vec<(Subject, bool)>,
    /// Table components that every entity it touches has, or lacks.
    with: Vec<ComponentId>,
    without: Vec<ComponentId>,
    /// The sparse component in whose order it visits entities.
    driver: Option<ComponentId>,
}

impl Declaration {
    pub fn whole(parameter: &'static str, subject: Subject, writes: bool) -> Self {
        let uses = vec![(subject, writes)];
        Self { parameter, uses, with: Vec::new(), without: Vec::new(), driver: None }
    }

    /// `plan` is current for `world`, which has met all its components.
    pub fn of_query(plan: &Plan, world: &World) -> Self {
        let id = |term: usize| plan.components[term].expect("a system's components are known");
        let terms = plan.shape.terms.iter().enumerate();
        let uses = terms
            .filter(|(_, term)| term.usage != Usage::Presence)
            .map(|(index, term)| (Subject::Component(id(index)), term.usage.writes()));
        let required = |absent: bool| {
            let tests = plan.shape.required().filter(|&(test, _)| (test == Test::Absent) == absent);
            let ids = tests.map(|(_, term)| id(term));
            ids.filter(|&id| world.catalog[id].sparse_set.is_none()).collect()
        };
        Self {
            parameter: plan.shape.name,
            uses: uses.collect(),
            with: required(false),
            without: required(true),
            driver: plan.driver.map(|set| world.storage.sparse_sets()[set].component()),
        }
    }

    fn shares_no_archetype_with(&self, other: &Self) -> bool {
        let excludes = |a: &Self, b: &Self| a.with.iter().any(|id| b.without.contains(id));
        excludes(self, other) || excludes(other, self)
    }

    /// Whether every archetype that `other` can touch is one that this can.
    fn covers(&self, other: &Self) -> bool {
        self.with.iter().all(|id| other.with.contains(id))
            && self.without.iter().all(|id| other.without.contains(id))
    }

    fn collisions<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Subject> + 'a {
        let collides = move |&&(subject, writes): &&(Subject, bool)| {
            let mut theirs = other.uses.iter();
            theirs.any(|&(same, too)| same == subject && (writes || too))
                && !self.shares_no_archetype_with(other)
        };
        self.uses.iter().filter(collides).map(|&(subject, _)| subject)
    }
}

/// The access of a system and its run conditions.
#[derive(Default)]
pub(crate) struct Access {
    declarations: Vec<Declaration>,
    pub settled: Vec<Settled>,
    /// The first declaration of the function that is being bound. A system and its conditions run one
    /// after another, so only the declarations from here on can collide with a new one.
    function_start: usize,
    /// The declarations from here on are those of the conditions.
    conditions_start: usize,
    /// For each `ParamSet` that is being bound, the numbers of its earlier members' declarations. Those
    /// are never in use together with a new one.
    pub(super) alternatives: Vec<Range<usize>>,
}

impl Access {
    pub fn start_function(&mut self) {
        self.function_start = self.declarations.len();
    }

    pub fn start_conditions(&mut self) {
        self.conditions_start = self.declarations.len();
    }

    /// The number that the next declaration will have among those of its function.
    pub fn next_declaration(&self) -> usize {
        self.declarations.len() - self.function_start
    }

    /// The sparse component in whose order one of the body's queries visits entities.
    pub fn driver(&self) -> Option<ComponentId> {
        self.declarations[..self.conditions_start].iter().find_map(|declared| declared.driver)
    }

    /// Something that keeps this system's conditions from running at once with the body of `other`.
    pub fn conditions_collide_with(&self, other: &Self) -> Option<Subject> {
        let body = &other.declarations[..other.conditions_start];
        let mut conditions = self.declarations[self.conditions_start..].iter();
        conditions.find_map(|own| body.iter().find_map(|theirs| own.collisions(theirs).next()))
    }

    /// Fails if the declaration collides with another parameter of the same function.
    pub fn add(&mut self, declaration: Declaration, world: &World) -> Result<(), Misuse> {
        for (number, earlier) in self.declarations[self.function_start..].iter().enumerate() {
            if self.alternatives.iter().any(|members| members.contains(&number)) {
                continue;
            }
            let Some(subject) = earlier.collisions(&declaration).next() else { continue };
            let fix = match subject {
                Subject::Component(_) => {
                    "merge the queries, or keep them apart with `With<X>` on one and `Without<X>` \
                     on the other, where `X` is a table component"
                }
                _ => "keep only the one that writes",
            };
            return Err(Misuse(format!(
                "the parameters `{}` and `{}` both use `{}`, and one writes it; {fix}. To use them one \
                 at a time, take them in a `ParamSet`",
                short(earlier.parameter),
                short(declaration.parameter),
                subject.name(world)
            )));
        }
        self.declarations.push(declaration);
        Ok(())
    }

    /// For a parameter that has to be ordered against other systems, but borrows nothing of its
    /// subject. It cannot collide with another parameter of the same function.
    pub fn add_without_borrow(&mut self, declaration: Declaration) {
        self.declarations.insert(self.function_start, declaration);
        self.function_start += 1;
    }

    /// Each declared subject, and whether it is written. A subject may come more than once.
    pub fn uses(&self) -> impl Iterator<Item = (Subject, bool)> {
        self.declarations.iter().flat_map(|declaration| declaration.uses.iter().copied())
    }

    /// What keeps the two systems from running at once. A subject may come more than once.
    pub fn collisions<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Subject> + 'a {
        let with_other = |own: &'a Declaration| {
            other.declarations.iter().flat_map(|theirs| own.collisions(theirs))
        };
        self.declarations.iter().flat_map(with_other)
    }
}

/// Who has used each subject so far, so that a system is compared only with those that it may collide with.
#[derive(Default)]
pub(crate) struct Users<'a> {
    /// By whether they write it. One that a later writer stands in for is left out.
    of: FxHashMap<Subject, [Vec<(usize, &'a Declaration)>; 2]>,
}

impl<'a> Users<'a> {
    /// Adds a system, and adds to `colliding` earlier ones that it collides with. Any that are left out
    /// collide with one of those in turn.
    pub fn add(&mut self, system: usize, access: &'a Access, colliding: &mut Vec<usize>) {
        for own in &access.declarations {
            for &(subject, writes) in &own.uses {
                let users = self.of.entry(subject).or_default();
                for earlier in &mut users[usize::from(!writes)..] {
                    earlier.retain(|&(other, theirs)| {
                        let collides = !own.shares_no_archetype_with(theirs);
                        colliding.extend(collides.then_some(other));
                        !(collides && writes && own.covers(theirs))
                    });
                }
                users[usize::from(writes)].push((system, own));
            }
        }
    }
}
