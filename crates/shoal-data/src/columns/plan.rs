//! A table's columns, worked out against one world's registrations.

use std::{collections::HashMap, ops::Range};

use shoal_ecs::{ColumnView, ComponentId, ErasedType, NumberKind, Tree, TreeShape, Uid, World};

use super::{Field, Kind, Node, Place, RelationCalls};
use crate::{
    Error, Table,
    error::{Result, listed, quoted},
    files::MOST_COLUMNS,
    table::{Setting, Term, TypeKey},
};

pub(crate) struct Plan {
    pub fields: Vec<Field>,
    pub parts: Vec<Part>,
    /// Every component that must be unique, because entities go by it.
    pub ids: Vec<IdType>,
}

/// The columns that one term of the table gives.
pub(crate) struct Part {
    pub content: Content,
    pub fields: Range<usize>,
}

pub(crate) enum Content {
    Handle,
    Component(Stored),
    Target(RelationCalls),
    /// Its fields are the source, the target and the weight.
    Links(RelationCalls),
}

pub(crate) struct Stored {
    pub erased: ErasedType,
    pub id: Option<ComponentId>,
    pub is_optional: bool,
    /// An `Option` around the value if the component is optional.
    pub node: Node,
    /// If it is described: each field that is in its bytes, by number.
    pub places: Option<Vec<(usize, Place)>>,
}

/// A component of one field that stands for its entity.
pub(crate) struct IdType {
    pub stored: Stored,
    pub kind: Kind,
    /// The column that has each row's own id, if the table has one.
    pub own_field: Option<usize>,
}

impl Stored {
    fn new(
        key: &TypeKey,
        is_optional: bool,
        world: &World,
        fields: &mut Vec<Field>,
    ) -> Result<Self> {
        let (erased, id) = key.find(world)?;
        let shape = match erased.shape()? {
            shape if is_optional => TreeShape::Option(shape.into()),
            shape => shape,
        };
        let first = fields.len();
        let node = Node::new(erased.name(), &shape, fields);
        let places = erased.description().map(|description| {
            let place = |(number, field): (usize, &Field)| {
                Some((number, Place::new(description, field.path.as_ref()?)))
            };
            fields.iter().enumerate().skip(first).filter_map(place).collect()
        });
        Ok(Self { erased, id, is_optional, node, places })
    }

    /// The column that says whether an entity has the component, where nulls cannot.
    pub fn flag(&self) -> Option<usize> {
        match self.node {
            Node::Option { flag, .. } if self.is_optional => flag,
            _ => None,
        }
    }

    pub fn value_node(&self) -> &Node {
        match &self.node {
            Node::Option { inner, .. } if self.is_optional => inner,
            node => node,
        }
    }
}

impl IdType {
    /// The id in each row of a view of this component.
    pub fn read(&self, view: &ColumnView<'_>, mut take: impl FnMut(usize, Tree)) -> Result<()> {
        if let Some([(_, place)]) = self.stored.places.as_deref() {
            let mut rows = 0..;
            return Ok(
                place.each(view, |id| take(rows.next().unwrap_or_default(), place.read(id)))?
            );
        }
        for row in 0..view.len() {
            let mut id = [None];
            self.stored.node.scatter(view.tree(row)?, &mut id);
            id.into_iter().flatten().for_each(|id| take(row, id));
        }
        Ok(())
    }
}

impl Plan {
    pub fn new(table: &Table, world: &World) -> Result<Self> {
        let mut plan = Self { fields: Vec::new(), parts: Vec::new(), ids: Vec::new() };
        for term in &table.terms {
            plan.add(term, world)?;
        }
        if table.terms.len() > 1 && matches!(table.terms[0], Term::Links(_)) {
            return Err(Error::new("a table of links takes no components or link columns"));
        }
        if plan.fields.len() > MOST_COLUMNS {
            return Err(Error::new(format!("a table holds at most {MOST_COLUMNS} columns")));
        }
        plan.lengthen_shared_names();
        if table.ids.len() > 1 {
            return Err(Error::new("a table has one `id`; give a column another with `id_in`"));
        }
        if let Some(key) = table.ids.first() {
            let id = plan.id_type(key, world)?;
            (0..plan.fields.len()).for_each(|field| _ = plan.set_id(field, id));
        }
        let uid = world.erased_type::<Uid>()?;
        if plan.component(uid.name()).is_some() {
            plan.id_type(&TypeKey::Named(uid.name().into()), world)?;
        }
        for (column, setting) in &table.settings {
            plan.apply(column, setting, world)?;
        }
        match plan.name_counts().into_iter().filter(|it| it.1 > 1).min() {
            Some((name, _)) => {
                Err(Error::new(format!("two columns are named {}; `rename` one", quoted(&name))))
            }
            None => Ok(plan),
        }
    }

    fn add(&mut self, term: &Term, world: &World) -> Result<()> {
        let first = self.fields.len();
        let mut add_field = |name: &str, shape: TreeShape| {
            Node::new("", &TreeShape::Struct(vec![(name.into(), shape)]), &mut self.fields);
            let field = self.fields.last_mut().expect("it was just added");
            field.long_name = name.into();
            field.name = name.into();
        };
        let content = match term {
            Term::Handle => {
                add_field("entity", TreeShape::Number(NumberKind::U64));
                Content::Handle
            }
            Term::Target(column, relation) if relation.has_many_targets => {
                let cause = "one column cannot hold many targets; use `Table::of_links`";
                return Err(Error::new(cause).in_column(column));
            }
            Term::Target(column, relation) => {
                add_field(column, TreeShape::Option(TreeShape::Entity.into()));
                Content::Target(*relation)
            }
            Term::Links(relation) => {
                add_field("source", TreeShape::Entity);
                add_field("target", TreeShape::Entity);
                add_field("weight", TreeShape::Number(NumberKind::F32));
                self.fields[first + 2].default = Some("1".into());
                Content::Links(*relation)
            }
            Term::Component { key, is_optional } => {
                let stored = Stored::new(key, *is_optional, world, &mut self.fields)?;
                if self.component(stored.erased.name()).is_some() {
                    return Err(Error::new(format!(
                        "the table has `{}` twice",
                        stored.erased.name()
                    )));
                }
                Content::Component(stored)
            }
        };
        self.parts.push(Part { content, fields: first..self.fields.len() });
        Ok(())
    }

    fn component(&self, name: &str) -> Option<&Part> {
        let is_it = |it: &Content| matches!(it, Content::Component(it) if it.erased.name() == name);
        self.parts.iter().find(|part| is_it(&part.content))
    }

    fn name_counts(&self) -> HashMap<String, usize> {
        let mut counts = HashMap::new();
        self.fields.iter().for_each(|field| *counts.entry(field.name.clone()).or_default() += 1);
        counts
    }

    /// All the columns of a component change together, so that they still look alike.
    fn lengthen_shared_names(&mut self) {
        let counts = self.name_counts();
        for part in &self.parts {
            let fields = &mut self.fields[part.fields.clone()];
            if fields.iter().any(|field| counts[&field.name] > 1) {
                fields.iter_mut().for_each(|field| field.name = field.long_name.clone());
            }
        }
    }

    fn id_type(&mut self, key: &TypeKey, world: &World) -> Result<usize> {
        let mut fields = Vec::new();
        let stored = Stored::new(key, false, world, &mut fields)?;
        let name = stored.erased.name();
        if let Some(known) = self.ids.iter().position(|id| id.stored.erased.name() == name) {
            return Ok(known);
        }
        let is_id = |field: &&Field| match field.kind {
            Kind::Number(NumberKind::F32 | NumberKind::F64) => false,
            Kind::Number(_) | Kind::Text => !field.is_optional && fields.len() == 1,
            _ => false,
        };
        let Some(field) = fields.first().filter(is_id) else {
            let cause =
                format!("`{name}` cannot be an id: it needs one field, a whole number or text");
            return Err(Error::new(cause));
        };
        let own_field = self.component(name).map(|part| part.fields.start);
        self.ids.push(IdType { kind: field.kind.clone(), stored, own_field });
        Ok(self.ids.len() - 1)
    }

    /// `None` if the field cannot point at entities.
    fn set_id(&mut self, field: usize, id: usize) -> Option<()> {
        *self.fields[field].kind.id_mut()? = self.ids[id].kind.clone();
        self.fields[field].id = Some(id);
        Some(())
    }

    fn apply(&mut self, column: &str, setting: &Setting, world: &World) -> Result<()> {
        let find = |name: fn(&Field) -> &str| self.fields.iter().position(|it| name(it) == column);
        let Some(field) = find(|it| &it.name).or_else(|| find(|it| &it.long_name)) else {
            let known = listed(self.fields.iter().map(|field| quoted(&field.name)));
            return Err(Error::new(format!("the table has no column `{column}`, only {known}")));
        };
        match setting {
            Setting::Name(name) => self.fields[field].name = name.clone(),
            Setting::LeftOut => self.fields[field].is_left_out = true,
            Setting::Default(value) => self.fields[field].default = Some(value.clone()),
            Setting::Id(key) => {
                let id = self.id_type(key, world)?;
                let cause = "it does not point at entities, so it takes no `id_in`";
                self.set_id(field, id).ok_or_else(|| Error::new(cause).in_column(column))?;
            }
        }
        Ok(())
    }
}
