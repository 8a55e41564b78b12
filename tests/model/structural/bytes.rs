//! The run-time component `Script`, and `Word` seen as plain bytes.

use std::alloc::Layout;

use arbitrary::Arbitrary;
use shoal_ecs::{ComponentId, DynamicColumn, DynamicQuery, prelude::*};

use super::{
    components::{Kind, Tag, Word, with_type},
    driver::Driver,
    ops::{Count, Targets},
    reference::{Parts, Refusal, Test},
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

fn encode(kind: Kind, number: u32) -> Vec<u8> {
    number.to_ne_bytes().repeat(if kind == Kind::Script { 2 } else { 1 })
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
    let owned: Vec<_> = parts.iter().map(|&(kind, number)| (kind, encode(kind, number))).collect();
    let values = owned.iter().map(|(kind, bytes)| (id_of(world, *kind).unwrap(), &bytes[..]));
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
        for (&entity, values) in &self.model.entities {
            let expected = values.get(&Kind::Script).map(|it| encode(Kind::Script, it.number));
            let found = self.world.get_bytes(entity, id).ok();
            assert_eq!(found, expected.as_deref(), "the Script of {entity}");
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
                    let values = entities.iter().flat_map(|it| encode(kind, number + it.index()));
                    bytes.copy_from_slice(&values.collect::<Vec<_>>());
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
                for _ in 0..count.0 {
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
                    let result = self.here.model.exchange(entity, &[kind], &Parts::new()).map(drop);
                    self.here.expect(result, |it| it.remove_by_id(entity, id).map_err(refusal));
                }
            }
            BytesOp::Write(targets) => {
                for entity in self.here.handles(targets) {
                    for (kind, number) in self.plain_parts(true) {
                        let result = self.here.model.write(entity, kind, number);
                        self.here.expect(result, |world| {
                            let bytes = world.get_bytes_mut(entity, id_of(world, kind).unwrap());
                            bytes
                                .map(|it| it.copy_from_slice(&encode(kind, number)))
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
