//! Telling `shoal-lab` what the queries' loops visit.

use std::collections::BTreeMap;

use super::{Plan, Test, Usage, loops::span::View};
use crate::{
    storage::Storage,
    types::{
        component::Catalog,
        names::short,
        probe::{
            Account, bookkeeping, list, quoted,
            record::{self, Sweeps},
        },
    },
};

impl Plan {
    /// A loop has no catalog to ask.
    pub(super) fn learn_component_names(&mut self, catalog: &Catalog) {
        bookkeeping(|| {
            if record::wants_rows() {
                let new = catalog.iter_after(None).skip(self.component_names.len());
                self.component_names.extend(new.map(|(_, it)| it.value.short_name()));
            }
        });
    }
}

impl View<'_> {
    #[inline(always)]
    pub(super) fn note_loop(self) {
        note(self.plan, self.storage, 1, 0);
    }

    #[inline(always)]
    pub(super) fn note_rows(self, rows: usize) {
        note(self.plan, self.storage, 0, rows);
    }
}

#[inline(always)]
fn note(plan: &Plan, storage: &Storage, loops: u64, rows: usize) {
    bookkeeping(move || {
        if !record::wants_rows() {
            return;
        }
        record::update(Account::current(), |totals| {
            let query = plan.shape.name;
            let is_same = |it: &Sweeps| std::ptr::eq(it.query, query) || it.query == query;
            let sweeps = match totals.sweeps.iter().position(is_same) {
                Some(known) => &mut totals.sweeps[known],
                None => totals.sweeps.push_mut(Sweeps { query, ..Sweeps::default() }),
            };
            sweeps.loops += loops;
            sweeps.rows += rows as u64;
            // A census disturbs the caches, so it is repeated only when the matches have grown.
            let archetypes = plan.occupied.len();
            if sweeps.census.is_empty() || archetypes > sweeps.archetypes + sweeps.archetypes / 4 {
                (sweeps.census, sweeps.archetypes) = (census(plan, storage), archetypes);
            }
        });
    });
}

fn census(plan: &Plan, storage: &Storage) -> String {
    let shape = &plan.shape;
    let borrowed = shape.required().filter(|&(test, term)| {
        test == Test::Present && matches!(shape.terms[term].usage, Usage::Read | Usage::Write)
    });
    let components = borrowed.map(|(_, term)| {
        let value = &shape.terms[term].value;
        format!(r#"{{"name":{},"bytes":{}}}"#, quoted(&value.short_name()), value.layout.size())
    });
    let archetypes = || plan.occupied.iter().map(|it| &storage.archetypes()[it.archetype.index()]);
    let mut holders = BTreeMap::<_, usize>::new();
    for id in archetypes().flat_map(|archetype| archetype.components()) {
        *holders.entry(id.index()).or_default() += 1;
    }
    format!(
        r#"{{"query":{},"components":{},"lends_entity":{},"is_driven":{},"archetypes":{},"holders":{}}}"#,
        quoted(&short(shape.name)),
        list(components),
        shape.lends_entity,
        plan.driver.is_some(),
        list(archetypes().map(|it| list([it.id().index(), it.table().len()]))),
        list(
            holders
                .into_iter()
                .map(|(id, count)| { format!("[{},{count}]", quoted(&plan.component_names[id])) })
        ),
    )
}
