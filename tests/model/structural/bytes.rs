//! The run-time component `Script`, and `Word` seen as plain bytes.

use std::alloc::Layout;

use arbitrary::Arbitrary;
use shoal_ecs::{ComponentId, DynamicColumn, DynamicQuery, prelude::*};

use super::{
    components::{Kind, Tag, Word, with_type},
    driver::Driver,
    filters::Test,
    ops::{Count, Targets},
    parts::Parts,
    reference::Refusal,
    side::{Side, refusal},
};

pub const SCRIPT: &str = "Script";
/// A number, twice.
pub const SCRIPT_LAYOUT: Layout = Layout::new::<u64>();

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum BytesOp {
    Spawn {
        with_word: bool,
        count: Count,
    },
    Insert {
        with_word: bool,
        targets: Targets,
    },
    /// `None` stands for `Script`.
    RemoveById(Option<Kind>, Targets),
    Write(Targets),
    /// Writes `Script`, and `Word` where there is one, on entities without `Tag`.
    Query,
}

/// The bytes of a `Script`. The first half are those of a `Word`.
fn encode(number: u32) -> [u8; SCRIPT_LAYOUT.size()] {
    bytemuck::cast([number; 2])
}

fn size_of_kind(kind: Kind) -> usize {
    if kind == Kind::Script { SCRIPT_LAYOUT.size() } else { size_of::<Word>() }
}

fn id_of(world: &World, kind: Kind) -> Option<ComponentId> {
    match kind {
        Kind::Script => world.component_id_by_name(SCRIPT),
        kind => with_type!(kind, T => world.component_id::<T>()),
    }
}

fn with_bytes<T>(
    world: &mut World,
    parts: &Parts,
    call: impl FnOnce(&mut World, &[(ComponentId, &[u8])]) -> Result<T, shoal_ecs::Error>,
) -> Result<T, Refusal> {
    let owned: Vec<_> = parts.iter().map(|&(kind, number)| (kind, encode(number))).collect();
    let values = owned
        .iter()
        .map(|(kind, bytes)| (id_of(world, *kind).unwrap(), &bytes[..size_of_kind(*kind)]));
    let values: Vec<_> = values.collect();
    call(world, &values).map_err(refusal)
}

impl Side {
    /// `Word` is registered as `pod`, but has no id until the world meets it.
    fn word_is_plain(&self) -> bool {
        self.world.component_id::<Word>().is_some()
    }

    pub fn compare_scripts(&self) {
        let id = id_of(&self.world, Kind::Script).unwrap();
        for record in self.model.entities.records() {
            let (entity, expected) = (record.entity, record.number(Kind::Script).map(encode));
            let found = self.world.get_bytes(entity, id).ok();
            assert_eq!(found, expected.as_ref().map(|it| &it[..]), "the Script of {entity}");
        }
    }

    fn query_bytes(&mut self, number: u32) {
        let mut query = DynamicQuery::new().write(id_of(&self.world, Kind::Script).unwrap());
        let mut written = vec![Kind::Script];
        if self.word_is_plain() {
            query = query.write_optional(self.world.component_id::<Word>().unwrap());
            written.push(Kind::Word);
        }
        if let Some(tag) = self.world.component_id::<Tag>() {
            query = query.without(tag);
        }
        let matches = self.model.select(&[Test::With(Kind::Script), Test::Without(Kind::Tag)], 0);
        for &entity in &matches {
            for &kind in &written {
                _ = self.model.write(entity, kind, number + entity.index());
            }
        }
        self.expect(matches, |world| {
            let mut visited = Vec::new();
            let outcome = query.chunks(world, |entities, columns| {
                visited.extend(entities);
                for (column, &kind) in columns.iter_mut().zip(&written) {
                    let DynamicColumn::Write(bytes) = column else { continue };
                    let size = size_of_kind(kind);
                    assert_eq!(bytes.len(), entities.len() * size, "the bytes of a column");
                    for (value, entity) in bytes.chunks_mut(size).zip(entities) {
                        value.copy_from_slice(&encode(number + entity.index())[..size]);
                    }
                }
            });
            outcome.map(|()| visited).unwrap()
        });
    }
}

impl Driver {
    fn plain_parts(&mut self, with_word: bool) -> Parts {
        let word = (with_word && self.here.word_is_plain()).then(|| (Kind::Word, self.number()));
        word.into_iter().chain([(Kind::Script, self.number())]).collect()
    }

    pub fn use_bytes(&mut self, op: BytesOp) {
        match op {
            BytesOp::Spawn { with_word, count } => {
                for _ in 0..self.here.scale(count) {
                    let parts = self.plain_parts(with_word);
                    let entity = Ok(self.here.model.spawn(&parts));
                    self.here.expect(entity, |world| with_bytes(world, &parts, World::spawn_bytes));
                }
            }
            BytesOp::Insert { with_word, targets } => {
                for entity in self.here.handles(targets) {
                    let parts = self.plain_parts(with_word);
                    let result = self.here.model.exchange(entity, &[], &parts).map(drop);
                    self.here.expect(result, |world| {
                        with_bytes(world, &parts, |world, bytes| world.insert_bytes(entity, bytes))
                    });
                }
            }
            BytesOp::RemoveById(kind, targets) => {
                let kind = kind.unwrap_or(Kind::Script);
                let Some(id) = id_of(&self.here.world, kind) else { return };
                for entity in self.here.handles(targets) {
                    let result = self.here.model.exchange(entity, &[kind], &[]).map(drop);
                    self.here.expect(result, |it| it.remove_by_id(entity, id).map_err(refusal));
                }
            }
            BytesOp::Write(targets) => {
                for entity in self.here.handles(targets) {
                    for &(kind, number) in &*self.plain_parts(true) {
                        let result = self.here.model.write(entity, kind, number);
                        self.here.expect(result, |world| {
                            let bytes = world.get_bytes_mut(entity, id_of(world, kind).unwrap());
                            bytes
                                .map(|it| it.copy_from_slice(&encode(number)[..size_of_kind(kind)]))
                                .map_err(refusal)
                        });
                    }
                }
            }
            BytesOp::Query => {
                let number = self.number();
                self.here.query_bytes(number);
            }
        }
    }
}
