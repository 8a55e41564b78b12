//! Between a serde value and a [`Tree`].

use super::{
    Manner, Outcome, TaggedWriter, Value,
    calls::{Call, Listener},
    leaf::Leaf,
};
use crate::Tree;

pub(crate) fn tree_of(value: &dyn Value, manner: Manner) -> Outcome<Tree> {
    let mut builder = Builder::default();
    value.tell(&mut builder, manner).map(|()| builder.finished.unwrap_or(Tree::Unit))
}

/// A value whose parts are still arriving.
enum Open {
    Some,
    Variant(&'static str),
    List(Vec<Tree>),
    /// With the key whose value is due.
    Map(Vec<(Tree, Tree)>, Option<Tree>),
    /// The last field's value is due.
    Struct(Vec<(String, Tree)>),
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    finished: Option<Tree>,
}

impl Builder {
    fn add(&mut self, tree: Tree) {
        match self.open.last_mut() {
            None => self.finished = Some(tree),
            Some(Open::Some) => self.close(Tree::Option(Some(tree.into()))),
            Some(&mut Open::Variant(name)) => {
                self.close(Tree::Variant(name.into(), Some(tree.into())))
            }
            Some(Open::List(items)) => items.push(tree),
            Some(Open::Map(pairs, due)) => match due.take() {
                Some(key) => pairs.push((key, tree)),
                None => *due = Some(tree),
            },
            Some(Open::Struct(fields)) => fields.last_mut().expect("its name came first").1 = tree,
        }
    }

    fn close(&mut self, tree: Tree) {
        self.open.pop();
        self.add(tree);
    }
}

fn leaf_tree(leaf: Leaf<'_>) -> Tree {
    match leaf {
        Leaf::Bool(value) => Tree::Bool(value),
        Leaf::F32(value) => Tree::F32(value),
        Leaf::F64(value) => Tree::F64(value),
        Leaf::Char(value) => Tree::Char(value),
        Leaf::Str(value) => Tree::Text(value.into()),
        Leaf::Bytes(value) => Tree::Bytes(value.into()),
        Leaf::U128(value) => Tree::of_u128(value),
        _ => leaf.number().and_then(|number| number.whole()).map_or(Tree::Unit, Tree::Int),
    }
}

impl Listener for Builder {
    fn hear(&mut self, call: Call<'_>) -> Outcome<()> {
        match (call, self.open.last_mut()) {
            (Call::Leaf(Leaf::NoPayload(())), Some(&mut Open::Variant(name))) => {
                self.close(Tree::Variant(name.into(), None));
            }
            (Call::Leaf(leaf), _) => self.add(leaf_tree(leaf)),
            (Call::Entity(text), _) => {
                self.add(
                    super::entity::parse(text)
                        .map_or_else(|| Tree::Text(text.into()), Tree::Entity),
                );
            }
            (Call::None, _) => self.add(Tree::Option(None)),
            (Call::Some, _) => self.open.push(Open::Some),
            (Call::Variant(_, name), _) => self.open.push(Open::Variant(name)),
            (Call::List | Call::Tuple, _) => self.open.push(Open::List(Vec::new())),
            (Call::Map | Call::OpenMap, _) => self.open.push(Open::Map(Vec::new(), None)),
            (Call::Struct, _) => self.open.push(Open::Struct(Vec::new())),
            (Call::Field(name), Some(Open::Struct(fields))) => {
                fields.push((name.into(), Tree::Unit))
            }
            (Call::End | Call::EndItems, _) => match self.open.pop() {
                Some(Open::List(items)) => self.add(Tree::List(items)),
                Some(Open::Map(pairs, _)) => self.add(Tree::Map(pairs)),
                Some(Open::Struct(fields)) => self.add(Tree::Struct(fields)),
                _ => unreachable!("what ends was opened"),
            },
            _ => {}
        }
        Ok(())
    }
}

impl TaggedWriter {
    /// Appends a tree, to be read as any other tagged value is.
    pub fn append_tree(&mut self, tree: &Tree) -> Outcome<()> {
        let mut leaf = |leaf: Leaf<'_>| self.hear(Call::Leaf(leaf));
        match tree {
            Tree::Unit => leaf(Leaf::Unit(())),
            &Tree::Bool(value) => leaf(Leaf::Bool(value)),
            // Serde's buffer holds no number of 128 bits, so take the narrowest that fits.
            &Tree::Int(value) => {
                let narrow = value.try_into().map(Leaf::U64).or(value.try_into().map(Leaf::I64));
                leaf(narrow.unwrap_or(Leaf::I128(value)))
            }
            &Tree::LargeInt(value) => leaf(Leaf::U128(value)),
            &Tree::F32(value) => leaf(Leaf::F32(value)),
            &Tree::F64(value) => leaf(Leaf::F64(value)),
            &Tree::Char(value) => leaf(Leaf::Char(value)),
            Tree::Text(value) => leaf(Leaf::Str(value)),
            Tree::Bytes(value) => leaf(Leaf::Bytes(value)),
            Tree::Entity(entity) => leaf(Leaf::Str(&entity.to_string())),
            Tree::Option(None) => self.hear(Call::None),
            Tree::Option(Some(inner)) => {
                self.hear(Call::Some).and_then(|()| self.append_tree(inner))
            }
            Tree::Variant(name, contents) => {
                self.variant(0, name);
                match contents {
                    Some(contents) => self.append_tree(contents),
                    None => self.hear(Call::Leaf(Leaf::NoPayload(()))),
                }
            }
            Tree::List(items) => {
                self.hear(Call::List)?;
                items.iter().try_for_each(|item| self.append_tree(item))?;
                self.hear(Call::End)
            }
            Tree::Map(pairs) => {
                self.hear(Call::Map)?;
                pairs
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .try_for_each(|it| self.append_tree(it))?;
                self.hear(Call::End)
            }
            Tree::Struct(fields) => {
                self.hear(Call::Struct)?;
                for (name, value) in fields {
                    self.hear(Call::Leaf(Leaf::Str(name)))?;
                    self.append_tree(value)?;
                }
                self.hear(Call::End)
            }
        }
    }
}
