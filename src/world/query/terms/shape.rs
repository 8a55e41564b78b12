//! What a query asks for, apart from any world and from Rust types.

use crate::{
    Component,
    types::{component::ValueType, error::Misuse},
};

/// What a query does with a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// Only asks whether it is there.
    Presence,
    Read,
    Write,
    ReadTicks,
    ReadEnableBit,
    WriteEnableBit,
}

impl Usage {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteEnableBit)
    }

    fn borrows(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub value: ValueType,
    pub usage: Usage,
}

/// The terms of a query. The data's terms come first.
#[derive(Clone, Debug, Default)]
pub struct Terms(
    pub(crate) Vec<Term>,
    /// Whether the data has `Entity`, which is no term.
    #[cfg(feature = "lab")]
    pub(crate) bool,
);

impl Terms {
    pub(crate) fn test<T: Component>(&mut self, usage: Usage, test: Test) -> Predicate {
        self.test_value(ValueType::of::<T>(), usage, test)
    }

    pub(crate) fn test_value(&mut self, value: ValueType, usage: Usage, test: Test) -> Predicate {
        self.0.push(Term { value, usage });
        Predicate(Node::Test(test, self.0.len() - 1))
    }
}

/// A question about one component of one entity. All but `Absent` need the component present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Present,
    Absent,
    Changed,
    Added,
    Enabled,
    Disabled,
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Test(Test, usize),
}

/// Which entities a query matches.
#[derive(Clone, Debug)]
pub struct Predicate(pub(crate) Node);

impl Predicate {
    /// Nested conjunctions are flattened, so the top level lists everything that is required.
    pub(crate) fn all(parts: Vec<Self>) -> Self {
        let mut required = Vec::new();
        for Self(part) in parts {
            match part {
                Node::All(mut inner) => required.append(&mut inner),
                other => required.push(other),
            }
        }
        Self(Node::All(required))
    }

    pub(crate) fn any(parts: Vec<Self>) -> Self {
        Self(Node::Any(parts.into_iter().map(|part| part.0).collect()))
    }

    pub(crate) fn always() -> Self {
        Self(Node::All(Vec::new()))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub name: &'static str,
    pub terms: Vec<Term>,
    pub data_terms: usize,
    pub predicate: Node,
    #[cfg(feature = "lab")]
    pub lends_entity: bool,
}

impl Shape {
    /// The one validator: every query, from every entry point, is built here.
    pub fn new(
        name: &'static str,
        data: &dyn Fn(&mut Terms) -> Predicate,
        filter: &dyn Fn(&mut Terms) -> Predicate,
    ) -> Result<Self, Misuse> {
        let mut terms = Terms::default();
        let data = data(&mut terms);
        let data_terms = terms.0.len();
        let predicate = Predicate::all(vec![data, filter(&mut terms)]).0;
        for (index, term) in terms.0.iter().enumerate() {
            term.value.check_spelling()?;
            if terms.0[..index].iter().any(|earlier| alias(earlier, term)) {
                return Err(Misuse(format!(
                    "the query `{}` borrows `{}` mutably and borrows it again; keep only the \
                     mutable term, which can read too",
                    crate::types::names::short(name),
                    term.value.short_name()
                )));
            }
        }
        Ok(Self {
            name,
            terms: terms.0,
            data_terms,
            predicate,
            #[cfg(feature = "lab")]
            lends_entity: terms.1,
        })
    }

    /// The tests that every match passes. Optional terms and `Or` promise nothing.
    pub fn required(&self) -> impl Iterator<Item = (Test, usize)> {
        let top_level = match &self.predicate {
            Node::All(parts) => parts.as_slice(),
            other => std::slice::from_ref(other),
        };
        top_level.iter().filter_map(|part| match *part {
            Node::Test(test, term) => Some((test, term)),
            _ => None,
        })
    }
}

fn alias(a: &Term, b: &Term) -> bool {
    let same_type =
        a.value.id == b.value.id && (a.value.id.is_some() || a.value.name == b.value.name);
    let both_borrow = a.usage.borrows() && b.usage.borrows();
    same_type && both_borrow && (a.usage.writes() || b.usage.writes())
}
