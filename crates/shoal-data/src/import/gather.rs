//! From the converted cells of a row to the tree of one value.

use std::ops::Range;

use shoal_ecs::{Entity, Tree};

use super::{Fault, convert::with_variant_name};
use crate::columns::{Field, Kind, Node};

pub(super) struct Gatherer<'a> {
    pub fields: &'a [Field],
    /// By field. Gathering takes the values out.
    pub values: &'a mut [Option<Tree>],
    /// In a CSV, nothing tells empty text from no value.
    pub is_from_text: bool,
    /// The first field that was left out of its struct, which is no fault if serde has a default.
    pub left_out: Option<usize>,
}

impl Gatherer<'_> {
    fn require_empty(&self, fields: Range<usize>, because: usize) -> Result<(), Fault> {
        fields.into_iter().find(|&field| self.values[field].is_some()).map_or(Ok(()), |field| {
            let because = &self.fields[because].name;
            Err(Fault {
                field,
                cause: format!("it has a value, for which `{because}` leaves no place"),
            })
        })
    }

    /// Whether the row has the value inside a [`Node::Option`]. Any other is always there.
    pub fn is_present(&self, node: &Node) -> Result<bool, Fault> {
        let Node::Option { flag, fields, .. } = node else { return Ok(true) };
        match *flag {
            Some(flag) if self.values[flag] == Some(Tree::Bool(true)) => Ok(true),
            Some(flag) => self.require_empty(fields.clone(), flag).map(|()| false),
            None => Ok(self.values[fields.clone()].iter().any(Option::is_some)),
        }
    }

    /// The value of a field, or what an empty cell means for its kind.
    pub fn take(&mut self, field: usize) -> Option<Tree> {
        self.values[field].take().or_else(|| match self.fields[field].kind {
            Kind::Entity(_) => Some(Tree::Entity(Entity::DEAD)),
            Kind::Text if self.is_from_text => Some(Tree::Text(String::new())),
            Kind::Bytes if self.is_from_text => Some(Tree::Bytes(Vec::new())),
            _ => None,
        })
    }

    pub fn tree(&mut self, node: &Node) -> Result<Tree, Fault> {
        Ok(match node {
            Node::Unit => Tree::Unit,
            &Node::Leaf(field) => {
                let tree = self.take(field).ok_or_else(|| Fault::empty(field))?;
                with_variant_name(&self.fields[field].kind, tree)
            }
            Node::Option { inner, .. } => match self.is_present(node)? {
                true => Tree::Option(Some(self.tree(inner)?.into())),
                false => Tree::Option(None),
            },
            Node::Tuple(items) => {
                Tree::List(items.iter().map(|item| self.tree(item)).collect::<Result<_, _>>()?)
            }
            Node::Struct(nodes) => {
                let mut fields = Vec::with_capacity(nodes.len());
                for (name, node) in nodes {
                    match (self.tree(node), node) {
                        (Ok(tree), _) => fields.push((name.clone(), tree)),
                        (Err(_), &Node::Leaf(field)) => _ = self.left_out.get_or_insert(field),
                        (Err(fault), _) => return Err(fault),
                    }
                }
                Tree::Struct(fields)
            }
            &Node::Enum { tag, ref variants } => {
                let Some(Tree::Int(chosen)) = self.take(tag) else { return Err(Fault::empty(tag)) };
                let (name, contents, _) = &variants[chosen as usize];
                for (_, _, fields) in variants.iter().filter(|other| other.0 != *name) {
                    self.require_empty(fields.clone(), tag)?;
                }
                let contents = contents.as_ref().map(|node| self.tree(node)).transpose()?;
                Tree::Variant(name.clone(), contents.map(Box::new))
            }
        })
    }
}
