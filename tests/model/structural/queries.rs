//! Every way to run a query, over a list of query types.

use std::sync::Mutex;

use arbitrary::Arbitrary;
use shoal_ecs::{Error, QueryData, Tick, prelude::*};

use super::{
    components::{Aligned, Bomb, Byte, Ghost, Heap, Kind, Numbered, Tag, Wide, Word},
    filters::Test,
    menu::{Described, Menu, menu},
    ops::{Count, Targets},
    reference::{Reference, Refusal},
    side::{Side, refusal},
    terms::{Access, Lent, Term, TermSpec},
};

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Form {
    /// Takes some items with `next`, then folds the rest.
    Iter(Count),
    IterMut(Count),
    /// Takes some items and forgets the iterator.
    IterMutPartly(Count),
    ForEach,
    Chunks,
    ParForEach,
    ParChunks,
    ParFold,
    /// Fills a list and a buffer, which spawns, edits and despawns.
    ParWithSinks,
    Get(Targets),
    GetMut(Targets),
    GetManyMut(Targets),
    Single,
    SingleMut,
}

/// An entity and what its two terms held.
type Row = (Entity, Option<u32>, Option<u32>);
type Rows = Vec<Result<Row, Refusal>>;

struct Request<'a> {
    form: Form,
    since: Option<Tick>,
    batch_size: usize,
    handles: &'a [Entity],
    buffer: &'a mut CommandBuffer,
}

/// `Query<(Entity, A, B), F>`.
pub struct Shape {
    terms: [TermSpec; 2],
    filter: Test,
    /// Returns `count`, `is_empty` and the rows.
    run: fn(&mut World, Request) -> (usize, bool, Rows),
}

menu! { Shape:
    &mut Word, Option<&Heap>, Enabled<Word>;
    &mut Word, Option<&mut Byte>, Without<Heap>;
    &mut Word, Has<Byte>, Or<(Changed<Byte>, Disabled<Word>)>;
    Mut<Word>, Has<Tag>, Or<(Changed<Word>, Added<Byte>)>;
    Option<&mut Byte>, &mut Heap, Without<Tag>;
    &mut Word, Switch<Word>, (Enabled<Word>, Changed<Word>);
    Option<Mut<Aligned>>, &Wide, Or<(Disabled<Word>, With<Bomb>)>;
    Option<&mut Ghost>, Option<Switch<Byte>>, Changed<Word>;
}

impl Shape {
    const fn of<A: Term, B: Term, F: Described>() -> Self {
        Self { terms: [A::SPEC, B::SPEC], filter: F::TEST, run: run::<A, B, F> }
    }

    pub fn check(&self, side: &mut Side, buffer: &mut CommandBuffer, form: Form, knobs: [u8; 2]) {
        let refused = |term: &TermSpec| {
            term.access == Access::Switch && !side.model.setup.of(term.kind).switchable
        };
        let tracked = self.filter.tracked();
        let would_mark = side.model.setup.unmarked && !tracked.is_empty();
        let is_predictable = tracked.iter().all(|&kind| side.model.knows_ticks_of(kind));
        if would_mark || !is_predictable || self.terms.iter().any(refused) {
            return;
        }
        tracked.into_iter().for_each(|kind| side.track(kind));
        let since = side.checkpoints.get(usize::from(knobs[0] % 4)).copied();
        let handles = match form {
            Form::Get(targets) => side.handles(targets),
            // One lookup, since a write may change what the filter lets the next one find.
            Form::GetMut(targets) => side.first_handles(targets, 1),
            Form::GetManyMut(targets) => side.first_handles(targets, 2),
            _ => Vec::new(),
        };
        let required = self.terms.iter().filter(|term| term.required);
        let tests: Vec<_> =
            required.map(|term| Test::With(term.kind)).chain([self.filter]).collect();
        let moment = since.map_or(0, |(_, moment)| moment);
        let matches = side.model.select(&tests, moment);
        let look_up = |&entity: &Entity| {
            let record = side.model.entities.get(entity).ok_or(Refusal::Dead)?;
            let passes = tests.iter().all(|test| test.passes(record, moment));
            passes.then_some(entity).ok_or(Refusal::NoMatch)
        };
        let lookups = handles.iter().map(look_up).collect();
        let rows = self.predict(&mut side.model, form, &matches, lookups);
        let (since, batch_size) = (since.map(|(tick, _)| tick), usize::from(knobs[1] % 8).pow(2));
        let request = Request { form, since, batch_size, handles: &handles, buffer };
        side.expect((matches.len(), matches.is_empty(), rows), |world| (self.run)(world, request));
        if let Form::ParWithSinks = form {
            matches.iter().for_each(|&entity| predict_commands(&mut side.model, entity));
            side.expect((), |world| _ = buffer.apply(world));
        }
    }

    fn predict(
        &self,
        model: &mut Reference,
        form: Form,
        all: &[Entity],
        lookups: Vec<Result<Entity, Refusal>>,
    ) -> Rows {
        let find_pair = |pair: &[Result<Entity, Refusal>]| match (pair[0], pair[1]) {
            (Ok(first), Ok(second)) if first == second => vec![Err(Refusal::Repeated)],
            (Err(refusal), _) | (_, Err(refusal)) => vec![Err(refusal)],
            (first, second) => vec![first, second],
        };
        let visited: Vec<_> = match form {
            Form::Get(_) | Form::GetMut(_) => lookups,
            Form::GetManyMut(_) => lookups.chunks_exact(2).flat_map(find_pair).collect(),
            Form::Single | Form::SingleMut if all.len() != 1 => vec![Err(Refusal::NotSingle)],
            Form::IterMutPartly(count) => all.iter().copied().take(count.0).map(Ok).collect(),
            _ => all.iter().copied().map(Ok).collect(),
        };
        let lent = match form {
            Form::Iter(_) | Form::Get(_) | Form::Single => Lent::ReadOnly,
            Form::Chunks | Form::ParChunks => Lent::Slices,
            _ => Lent::Items,
        };
        let mut visit = |entity| {
            let [a, b] = self.terms.map(|term| term.predict(model, entity, lent));
            (entity, a, b)
        };
        let mut rows: Rows = visited.into_iter().map(|found| found.map(&mut visit)).collect();
        if let Form::ParForEach | Form::ParChunks = form {
            rows.sort_by_key(|row| row.ok());
        }
        rows
    }
}

fn record_commands(commands: &mut CommandBuffer, entity: Entity) {
    match entity.index() % 8 {
        0 | 1 => commands.despawn(entity),
        2 => {
            let child = commands.spawn(());
            commands.insert_one(child, Word::new(entity.index()));
        }
        _ => commands.insert_one(entity, Tag),
    }
}

fn predict_commands(model: &mut Reference, entity: Entity) {
    match entity.index() % 8 {
        0 | 1 => _ = model.despawn(entity),
        2 => {
            let child = model.spawn(&[]);
            model.edit_and_drop(child, &[], &[(Kind::Word, entity.index())]);
        }
        _ => _ = model.edit_and_drop(entity, &[], &[(Kind::Tag, 0)]),
    }
    model.settle();
}

fn peek<A: Term, B: Term>(item: <(Entity, A, B) as QueryData>::ReadOnlyItem<'_, '_>) -> Row {
    (item.0, A::peek(item.1), B::peek(item.2))
}

fn touch<A: Term, B: Term>(item: <(Entity, A, B) as QueryData>::Item<'_>) -> Row {
    (item.0, A::touch(item.1), B::touch(item.2))
}

fn touch_slices<A: Term, B: Term>(slices: <(Entity, A, B) as QueryData>::Slices<'_>) -> Vec<Row> {
    let (entities, mut a, mut b) = slices;
    let touch = |row| (entities[row], A::touch_row(&mut a, row), B::touch_row(&mut b, row));
    (0..entities.len()).map(touch).collect()
}

fn run<A: Term, B: Term, F: Described>(world: &mut World, request: Request) -> (usize, bool, Rows) {
    let mut query = world.query_mut::<(Entity, A, B)>().filtered::<F>();
    if let Some(tick) = request.since {
        query = query.since(tick);
    }
    if request.batch_size > 0 {
        query.set_batch_size(request.batch_size);
    }
    let (count, is_empty) = (query.count(), query.is_empty());
    let (mut rows, unordered) = (Vec::new(), Mutex::new(Vec::new()));
    let mut found: Vec<Result<Row, Error>> = Vec::new();
    match request.form {
        Form::Iter(first) => {
            let mut items = query.iter();
            rows.extend((0..first.0).map_while(|_| items.next().map(peek::<A, B>)));
            items.for_each(|item| rows.push(peek::<A, B>(item)));
        }
        Form::IterMut(first) | Form::IterMutPartly(first) => {
            let mut items = query.iter_mut();
            rows.extend((0..first.0).map_while(|_| items.next().map(touch::<A, B>)));
            match request.form {
                Form::IterMut(_) => items.for_each(|item| rows.push(touch::<A, B>(item))),
                _ => _ = std::mem::ManuallyDrop::new(items),
            }
        }
        Form::ForEach => query.for_each(|item| rows.push(touch::<A, B>(item))),
        Form::Chunks => query.chunks(|slices| rows.extend(touch_slices::<A, B>(slices))),
        Form::ParForEach => query.par_for_each(|item| {
            let row = touch::<A, B>(item);
            unordered.lock().unwrap().push(row);
        }),
        Form::ParChunks => query.par_chunks(|slices| {
            let rows = touch_slices::<A, B>(slices);
            unordered.lock().unwrap().extend(rows);
        }),
        Form::ParFold => {
            let push = |mut rows: Vec<Row>, item| {
                rows.push(touch::<A, B>(item));
                rows
            };
            rows = query.par_fold(Vec::new, push, |left, right| [left, right].concat());
        }
        Form::ParWithSinks => {
            query.par_for_each_with((request.buffer, &mut rows), |(commands, rows), item| {
                record_commands(commands, item.0);
                rows.push(touch::<A, B>(item));
            });
        }
        Form::Get(_) => {
            for &entity in request.handles {
                found.push(query.get(entity).map(peek::<A, B>));
                assert_eq!(query.contains(entity), query.get(entity).is_ok());
            }
            let row = |item: Result<_, Error>| item.map(peek::<A, B>).map_err(refusal);
            let one_by_one = request.handles.iter().map(|&entity| row(query.get(entity)));
            assert!(query.get_batch(request.handles).map(row).eq(one_by_one));
        }
        Form::GetMut(_) => {
            for &entity in request.handles {
                found.push(match entity.index() % 2 {
                    0 => query.get_mut(entity).map(touch::<A, B>),
                    _ => query.reborrow().into_item(entity).map(touch::<A, B>),
                });
            }
        }
        Form::GetManyMut(_) => {
            for pair in request.handles.chunks_exact(2) {
                match query.get_many_mut([pair[0], pair[1]]) {
                    Ok(items) => found.extend(items.map(touch::<A, B>).map(Ok)),
                    Err(error) => found.push(Err(error)),
                }
            }
        }
        Form::Single => found.push(query.single().map(peek::<A, B>)),
        Form::SingleMut => found.push(query.single_mut().map(touch::<A, B>)),
    }
    (count, is_empty, gather(rows, unordered, found))
}

fn gather(rows: Vec<Row>, unordered: Mutex<Vec<Row>>, found: Vec<Result<Row, Error>>) -> Rows {
    let mut unordered = unordered.into_inner().unwrap();
    unordered.sort();
    let found = found.into_iter().map(|row| row.map_err(refusal));
    rows.into_iter().chain(unordered).map(Ok).chain(found).collect()
}
