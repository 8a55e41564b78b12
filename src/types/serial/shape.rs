//! What the packed bytes of an array mean: every field, variant and kind of number in its values.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{
    Fault, Manner, Outcome, Value,
    calls::{Call, Listener, Name},
    leaf::LeafKind,
};
use crate::{NumberKind, TreeShape};

/// Stands for a part that no value had, such as the items of lists that were all empty.
const UNSEEN: u32 = 0;
pub(super) const ROOT: u32 = 1;

/// Nodes are numbered from [`ROOT`] and refer to each other, so a recursive type is a cycle. The
/// serde forms here are part of the save format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Shape(Vec<Node>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Node {
    Leaf(LeafKind),
    Option(u32),
    List(u32),
    Map(u32, u32),
    Tuple(Vec<u32>),
    Struct(Vec<(String, u32)>),
    /// The variants that occur, in the order of their numbers, each with its name and payload.
    Enum(Vec<(u32, String, u32)>),
}

impl Shape {
    #[inline]
    pub(super) fn node(&self, id: u32) -> Option<&Node> {
        self.0.get(id.wrapping_sub(ROOT) as usize)
    }
}

impl Node {
    fn part(&mut self, index: usize) -> &mut u32 {
        match self {
            Self::Map(_, value) if index % 2 == 1 => value,
            Self::Option(part) | Self::List(part) | Self::Map(part, _) => part,
            Self::Tuple(parts) => &mut parts[index],
            Self::Struct(fields) => &mut fields[index].1,
            Self::Enum(variants) => &mut variants[index].2,
            Self::Leaf(_) => unreachable!("a leaf is never open"),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Leaf(own), Self::Leaf(other)) => own == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// Fits values to a shape.
#[derive(Default)]
pub(crate) struct Recorder {
    pub shape: Shape,
    /// If set, a value that would add to the shape does not fit.
    is_fixed: bool,
    /// By node: whether some value has reached the end of this tuple or struct.
    is_complete: Vec<bool>,
    /// The node of each struct and enum, by its serde name and its Rust type.
    by_type: FxHashMap<(Name, Name), u32>,
    next_type: Option<(Name, Name)>,
    /// The nodes that the next value is inside, each with the index of its next part.
    open: Vec<(usize, usize)>,
    /// The nodes that held a handle, which a save takes for text.
    handles: FxHashSet<usize>,
}

impl Recorder {
    /// For checking values against a shape from a save.
    pub fn fixed(shape: Shape) -> Self {
        Self { is_complete: vec![true; shape.0.len()], shape, is_fixed: true, ..Self::default() }
    }

    /// After an error the recorder is of no further use.
    pub fn fit(&mut self, value: &dyn Value, manner: Manner) -> Outcome<()> {
        value.tell(self, manner).map_err(|fault| {
            let name = |&(node, part): &(usize, usize)| match &self.shape.0[node] {
                Node::Struct(fields) => fields.get(part).map(|field| &field.0),
                _ => None,
            };
            self.open.iter().rev().filter_map(name).fold(fault, |fault, name| fault.in_field(name))
        })
    }

    fn require(holds: bool) -> Outcome<()> {
        if holds { Ok(()) } else { Err(Fault::new("its fields, variants or their types differ")) }
    }

    /// The index of the node for the value that starts here. It is `fresh` if there is none yet.
    fn enter(&mut self, fresh: Node) -> Outcome<usize> {
        let (key, unused) = (self.next_type.take(), self.shape.0.len() as u32 + ROOT);
        let mut root = if self.shape.0.is_empty() { UNSEEN } else { ROOT };
        let child = match self.open.last() {
            None => &mut root,
            Some(&(node, part)) => {
                let may_grow = !self.is_complete[node];
                let node = &mut self.shape.0[node];
                if let Node::Tuple(parts) = node
                    && parts.len() == part
                {
                    Self::require(may_grow)?;
                    parts.push(UNSEEN);
                }
                node.part(part)
            }
        };
        if *child == UNSEEN {
            Self::require(!self.is_fixed)?;
            *child = key.map_or(unused, |key| *self.by_type.entry(key).or_insert(unused));
        }
        let id = *child;
        if id == unused && !self.is_fixed {
            self.shape.0.push(fresh);
            self.is_complete.push(false);
        } else {
            Self::require(self.shape.node(id).is_some_and(|known| known.is_like(&fresh)))?;
        }
        Ok((id - ROOT) as usize)
    }

    fn descend(&mut self, fresh: Node) -> Outcome<()> {
        let node = self.enter(fresh)?;
        self.open.push((node, 0));
        Ok(())
    }

    /// A value is complete, and so is each option or variant that is directly around it.
    fn leave(&mut self) {
        while let Some((node, part)) = self.open.last_mut() {
            if !matches!(self.shape.0[*node], Node::Option(_) | Node::Enum(_)) {
                return *part += 1;
            }
            self.open.pop();
        }
    }

    fn variant(&mut self, number: u32, name: Name) -> Outcome<()> {
        let node = self.enter(Node::Enum(Vec::new()))?;
        let Node::Enum(variants) = &mut self.shape.0[node] else { return Self::require(false) };
        let place = variants.binary_search_by_key(&number, |variant| variant.0);
        match place {
            Ok(known) => Self::require(variants[known].1 == name)?,
            Err(new) => {
                Self::require(!self.is_fixed)?;
                variants.insert(new, (number, name.into(), UNSEEN));
            }
        }
        self.open.push((node, place.unwrap_or_else(|new| new)));
        Ok(())
    }

    fn field(&mut self, name: Name) -> Outcome<()> {
        let &(node, part) = self.open.last().expect("a field is in a struct");
        let Node::Struct(fields) = &mut self.shape.0[node] else { return Self::require(false) };
        if part == fields.len() && !self.is_complete[node] {
            fields.push((name.into(), UNSEEN));
        }
        Self::require(fields.get(part).is_some_and(|field| field.0 == name))
    }

    fn end(&mut self) -> Outcome<()> {
        let &(node, count) = self.open.last().expect("what ends was opened");
        Self::require(match &self.shape.0[node] {
            Node::Tuple(parts) => parts.len() == count,
            Node::Struct(fields) => fields.len() == count,
            _ => true,
        })?;
        self.is_complete[node] = true;
        self.open.pop();
        self.leave();
        Ok(())
    }
}

impl Recorder {
    /// `None` if the values seen so far show that the type contains itself.
    pub fn tree_shape(&self) -> Option<TreeShape> {
        self.shape_at(ROOT, &mut Vec::new())
    }

    fn shape_at(&self, id: u32, outer: &mut Vec<u32>) -> Option<TreeShape> {
        let Some(node) = self.shape.node(id) else { return Some(TreeShape::Unknown) };
        if outer.contains(&id) {
            return None;
        }
        outer.push(id);
        let mut part = |&id: &u32| self.shape_at(id, outer);
        let shape = match node {
            Node::Leaf(_) if self.handles.contains(&((id - ROOT) as usize)) => TreeShape::Entity,
            &Node::Leaf(kind) => leaf_shape(kind),
            Node::Option(inner) => TreeShape::Option(part(inner)?.into()),
            Node::List(item) => TreeShape::List(part(item)?.into()),
            Node::Map(key, value) => TreeShape::Map([part(key)?, part(value)?].into()),
            Node::Tuple(items) => TreeShape::Tuple(items.iter().map(part).collect::<Option<_>>()?),
            Node::Struct(fields) => {
                let fields = fields.iter().map(|(name, id)| Some((name.clone(), part(id)?)));
                TreeShape::Struct(fields.collect::<Option<_>>()?)
            }
            Node::Enum(variants) => {
                let variants = variants.iter().map(|(_, name, id)| match self.shape.node(*id) {
                    Some(Node::Leaf(LeafKind::NoPayload)) => Some((name.clone(), None)),
                    _ => Some((name.clone(), Some(part(id)?))),
                });
                TreeShape::Enum(variants.collect::<Option<_>>()?)
            }
        };
        outer.pop();
        Some(shape)
    }
}

fn leaf_shape(kind: LeafKind) -> TreeShape {
    macro_rules! with_numbers {
        ($($number:ident)*) => {
            match kind {
                $(LeafKind::$number => TreeShape::Number(NumberKind::$number),)*
                LeafKind::Unit | LeafKind::NoPayload => TreeShape::Unit,
                LeafKind::Bool => TreeShape::Bool,
                LeafKind::Char => TreeShape::Char,
                LeafKind::Str => TreeShape::Text,
                LeafKind::Bytes => TreeShape::Bytes,
            }
        };
    }
    with_numbers!(U8 U16 U32 U64 U128 I8 I16 I32 I64 I128 F32 F64)
}

impl Listener for Recorder {
    fn hear(&mut self, call: Call<'_>) -> Outcome<()> {
        match call {
            Call::Leaf(leaf) => self.enter(Node::Leaf(leaf.kind())).map(|_| self.leave()),
            Call::Entity(_) => self.enter(Node::Leaf(LeafKind::Str)).map(|node| {
                self.handles.insert(node);
                self.leave();
            }),
            Call::None => self.enter(Node::Option(UNSEEN)).map(|_| self.leave()),
            Call::Some => self.descend(Node::Option(UNSEEN)),
            Call::Named { name, rust_type } => {
                self.next_type = Some((name, rust_type));
                Ok(())
            }
            Call::Newtype(_) | Call::Item => Ok(()),
            Call::Variant(number, name) => self.variant(number, name),
            Call::List => self.descend(Node::List(UNSEEN)),
            Call::Map | Call::OpenMap => self.descend(Node::Map(UNSEEN, UNSEEN)),
            Call::Tuple => self.descend(Node::Tuple(Vec::new())),
            Call::Struct => self.descend(Node::Struct(Vec::new())),
            Call::Field(name) => self.field(name),
            Call::SkippedField => Self::require(false),
            Call::End | Call::EndItems => self.end(),
        }
    }
}
