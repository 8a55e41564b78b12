//! A nested value laid flat: a column for each of its leaves.

use std::ops::Range;

use arrow_schema::DataType;
use heck::ToSnakeCase;
use shoal_ecs::{NumberKind, Tree, TreeShape};

/// What one column holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Bool,
    Number(NumberKind),
    Char,
    Text,
    Bytes,
    /// The name of one of these variants. As a tree it is the position of the name.
    Variant(Vec<String>),
    /// Stored as an id of this kind.
    Entity(Box<Kind>),
    List(Box<Kind>),
    /// Whatever has no fixed columns. The handles in it are ids of this kind.
    Json(Box<Kind>),
}

impl Kind {
    /// Without an id, an entity goes by the bits of its handle.
    pub const HANDLE: Self = Self::Number(NumberKind::U64);

    /// `None` if the shape has parts or no data.
    fn of_leaf(shape: &TreeShape) -> Option<Self> {
        Some(match shape {
            TreeShape::Bool => Self::Bool,
            &TreeShape::Number(number) => Self::Number(number),
            TreeShape::Char => Self::Char,
            TreeShape::Text => Self::Text,
            TreeShape::Bytes => Self::Bytes,
            TreeShape::Entity => Self::Entity(Self::HANDLE.into()),
            TreeShape::Enum(variants) if variants.iter().all(|it| it.1.is_none()) => {
                Self::Variant(variants.iter().map(|it| it.0.clone()).collect())
            }
            TreeShape::List(item) => Self::List(Self::of_leaf(item)?.into()),
            _ => return None,
        })
    }

    /// The kind of the ids in it, if it can point at entities.
    pub fn id_mut(&mut self) -> Option<&mut Kind> {
        match self {
            Self::Entity(id) | Self::Json(id) => Some(id),
            Self::List(item) => item.id_mut(),
            _ => None,
        }
    }

    /// What a file has for it.
    pub fn stored(&self) -> &Self {
        if let Self::Entity(id) = self { id } else { self }
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Bool => DataType::Boolean,
            Self::Number(NumberKind::U8) => DataType::UInt8,
            Self::Number(NumberKind::U16) => DataType::UInt16,
            Self::Number(NumberKind::U32) => DataType::UInt32,
            Self::Number(NumberKind::U64) => DataType::UInt64,
            Self::Number(NumberKind::I8) => DataType::Int8,
            Self::Number(NumberKind::I16) => DataType::Int16,
            Self::Number(NumberKind::I32) => DataType::Int32,
            Self::Number(NumberKind::I64) => DataType::Int64,
            Self::Number(NumberKind::F32) => DataType::Float32,
            Self::Number(NumberKind::F64) => DataType::Float64,
            // Arrow has no whole number of 128 bits, so its digits are text.
            Self::Number(_) | Self::Char | Self::Text | Self::Json(_) => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Variant(_) => DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()),
            Self::Entity(id) => id.data_type(),
            Self::List(item) => DataType::new_list(item.data_type(), true),
        }
    }
}

/// One column.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    /// With its component's name in front. An import accepts both.
    pub long_name: String,
    /// As [`Description::field`](shoal_ecs::Description::field) takes it. `None` for a column that
    /// says whether something is there.
    pub path: Option<String>,
    pub kind: Kind,
    /// Whether a row may have no value for it.
    pub is_optional: bool,
    pub is_left_out: bool,
    pub default: Option<String>,
    /// Which of the plan's types of id it holds, if it points at entities.
    pub id: Option<usize>,
}

/// Where the parts of a value go. The numbers are those of fields.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    Unit,
    Leaf(usize),
    /// With a `flag` where nulls alone could not tell `None` from `Some`.
    Option {
        flag: Option<usize>,
        inner: Box<Node>,
        fields: Range<usize>,
    },
    Tuple(Vec<Node>),
    Struct(Vec<(String, Node)>),
    Enum {
        tag: usize,
        variants: Vec<(String, Option<Node>, Range<usize>)>,
    },
}

/// The way to a part of a value.
#[derive(Clone, Default)]
struct Way {
    words: Vec<String>,
    /// Whether the first word is a field's name, and so can stand without the component's.
    starts_with_name: bool,
    path: Vec<String>,
    is_optional: bool,
}

impl Way {
    fn to(&self, step: &str, word: Option<&str>, is_name: bool) -> Self {
        let mut way = self.clone();
        way.starts_with_name |= is_name && way.words.is_empty();
        way.words.extend(word.map(String::from));
        way.path.push(step.into());
        way
    }

    fn optional(&self) -> Self {
        Self { is_optional: true, ..self.clone() }
    }
}

struct Flattener<'a> {
    component: String,
    fields: &'a mut Vec<Field>,
}

impl Flattener<'_> {
    fn field(&mut self, way: &Way, kind: Kind) -> usize {
        let long_name = [std::slice::from_ref(&self.component), &way.words].concat().join("_");
        self.fields.push(Field {
            name: if way.starts_with_name { way.words.join("_") } else { long_name.clone() },
            long_name,
            path: Some(way.path.join(".")),
            kind,
            is_optional: way.is_optional,
            is_left_out: false,
            default: None,
            id: None,
        });
        self.fields.len() - 1
    }

    fn flag(&mut self, way: &Way, has_other_fields: bool) -> usize {
        let flag = self.field(way, Kind::Bool);
        let field = &mut self.fields[flag];
        field.path = None;
        if has_other_fields {
            field.name.insert_str(0, "has_");
            field.long_name.insert_str(0, "has_");
        }
        flag
    }

    fn node(&mut self, shape: &TreeShape, way: &Way) -> Node {
        if let Some(kind) = Kind::of_leaf(shape) {
            return Node::Leaf(self.field(way, kind));
        }
        match shape {
            TreeShape::Unit => Node::Unit,
            TreeShape::Option(inner) => {
                let first = self.fields.len();
                let inner = Box::new(self.node(inner, &way.optional()));
                let fields = first..self.fields.len();
                let flag =
                    (!inner.always_has_a_value()).then(|| self.flag(way, !fields.is_empty()));
                Node::Option { flag, inner, fields }
            }
            TreeShape::Tuple(items) => {
                let item = |(index, item): (usize, _)| {
                    let step = index.to_string();
                    self.node(item, &way.to(&step, Some(&step), false))
                };
                Node::Tuple(items.iter().enumerate().map(item).collect())
            }
            TreeShape::Struct(fields) => {
                let field = |(name, shape): &(String, _)| {
                    let is_name = name.parse::<usize>().is_err();
                    let word = (is_name || fields.len() > 1).then_some(name.as_str());
                    (name.clone(), self.node(shape, &way.to(name, word, is_name)))
                };
                Node::Struct(fields.iter().map(field).collect())
            }
            TreeShape::Enum(variants) => {
                let tag = self
                    .field(way, Kind::Variant(variants.iter().map(|it| it.0.clone()).collect()));
                let variant = |(name, contents): &(String, Option<_>)| {
                    let way = way.to(name, Some(&name.to_snake_case()), false).optional();
                    let first = self.fields.len();
                    let contents = contents.as_ref().map(|shape| self.node(shape, &way));
                    (name.clone(), contents, first..self.fields.len())
                };
                Node::Enum { tag, variants: variants.iter().map(variant).collect() }
            }
            _ => Node::Leaf(self.field(way, Kind::Json(Kind::HANDLE.into()))),
        }
    }
}

impl Node {
    /// Adds the columns of a component of this registered name to `fields`.
    pub fn new(name: &str, shape: &TreeShape, fields: &mut Vec<Field>) -> Self {
        let component = name.rsplit("::").next().unwrap_or(name).to_snake_case();
        Flattener { component, fields }.node(shape, &Way::default())
    }

    pub fn is_one_column(&self) -> bool {
        matches!(self, Self::Leaf(_))
    }

    fn always_has_a_value(&self) -> bool {
        match self {
            Self::Unit => false,
            Self::Leaf(_) | Self::Enum { .. } => true,
            Self::Option { flag, .. } => flag.is_some(),
            Self::Tuple(items) => items.iter().any(Self::always_has_a_value),
            Self::Struct(fields) => fields.iter().any(|field| field.1.always_has_a_value()),
        }
    }

    /// Moves each leaf of `tree` to its place in `row`. `None` if the tree has another shape.
    pub fn scatter(&self, tree: Tree, row: &mut [Option<Tree>]) -> Option<()> {
        match (self, tree) {
            (Self::Unit, _) => {}
            (&Self::Leaf(field), tree) => row[field] = Some(tree),
            (Self::Option { flag, inner, .. }, Tree::Option(value)) => {
                flag.iter().for_each(|&flag| row[flag] = Some(Tree::Bool(value.is_some())));
                value.map_or(Some(()), |value| inner.scatter(*value, row))?;
            }
            (Self::Tuple(nodes), Tree::List(items)) if nodes.len() == items.len() => {
                nodes.iter().zip(items).try_for_each(|(node, item)| node.scatter(item, row))?;
            }
            (Self::Struct(nodes), Tree::Struct(fields)) => {
                // They come in order, but serde may leave some out.
                let mut nodes = nodes.iter();
                for (name, value) in fields {
                    nodes.find(|node| node.0 == name)?.1.scatter(value, row)?;
                }
            }
            (Self::Enum { tag, variants }, Tree::Variant(name, contents)) => {
                match (&variants.iter().find(|it| it.0 == name)?.1, contents) {
                    (Some(node), Some(contents)) => node.scatter(*contents, row)?,
                    (None, None) => {}
                    _ => return None,
                }
                row[*tag] = Some(Tree::Variant(name, None));
            }
            _ => return None,
        }
        Some(())
    }
}
