//! From a cell of any type to a value of one field's kind.

use serde_json::value::RawValue;
use shoal_ecs::{Entity, NumberKind, Tree};

use super::{matching::loosely, numbers};
use crate::{
    columns::{Cell, Kind, cells, from_json},
    error::{listed, quoted},
    files::Rules,
};

/// How data frames, databases and people write that there is no value.
const NOTHING: [&str; 8] = ["", "na", "n/a", "#n/a", "<na>", "null", "none", "-"];

pub(super) struct Converter<'a> {
    pub rules: Rules,
    /// Gives a stand-in for the entity that has an id.
    pub refer: &'a mut dyn FnMut(Tree) -> Entity,
}

/// Where text is a value, only a null means nothing. A NaN is a float, but in a column of whole
/// numbers it is how pandas writes a gap.
fn means_nothing(kind: &Kind, cell: &Cell<'_>) -> bool {
    let is_float = matches!(kind, Kind::Number(NumberKind::F32 | NumberKind::F64));
    match (cell, kind.stored()) {
        (Cell::Null, _) => true,
        (Cell::F32(number), _) => !is_float && number.is_nan(),
        (Cell::F64(number), _) => !is_float && number.is_nan(),
        (_, Kind::Text | Kind::Char | Kind::Bytes | Kind::Json(_)) => false,
        (Cell::Text(text), _) if !text.starts_with(|it: char| it.is_ascii_digit()) => {
            let is = |word: &str| text.trim().eq_ignore_ascii_case(word);
            NOTHING.into_iter().any(is) || !is_float && is("nan")
        }
        _ => false,
    }
}

/// The position of the variant of this name, or else of the only one that is spelled much like it.
fn variant(names: &[String], text: &str) -> Option<usize> {
    names.iter().position(|name| name == text).or_else(|| {
        let wanted = Some(loosely(text)).filter(|it| !it.is_empty())?;
        let mut alike = (0..names.len()).filter(|&at| loosely(&names[at]) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

fn truth(cell: &Cell<'_>) -> Result<bool, String> {
    let word = if let Cell::Text(text) = cell { text.trim().to_lowercase() } else { String::new() };
    match (word.as_str(), numbers::whole(NumberKind::U8, cell)) {
        ("true" | "t" | "yes" | "y", _) | (_, Ok(Tree::Int(1))) => Ok(true),
        ("false" | "f" | "no" | "n", _) | (_, Ok(Tree::Int(0))) => Ok(false),
        _ => Err(format!("{cell} is neither true nor false")),
    }
}

/// An item of a JSON list. A number keeps its digits, which are converted as a CSV's are.
fn cell_of_json(json: &str) -> Cell<'_> {
    match serde_json::from_str::<Option<String>>(json) {
        Ok(Some(text)) => Cell::Text(text.into()),
        Ok(None) => Cell::Null,
        Err(_) => Cell::Text(json.into()),
    }
}

/// A converted value as serde's side of the engine takes it.
pub(super) fn with_variant_name(kind: &Kind, tree: Tree) -> Tree {
    match (kind, tree) {
        (Kind::Variant(names), Tree::Int(at)) => Tree::Variant(names[at as usize].clone(), None),
        (_, tree) => tree,
    }
}

impl Converter<'_> {
    /// `None` if the cell has no value. A variant comes as its position.
    pub fn convert(&mut self, kind: &Kind, cell: Cell<'_>) -> Result<Option<Tree>, String> {
        // Before the words for nothing, since a variant may be called `None`.
        if let (Kind::Variant(names), Cell::Text(text)) = (kind, &cell)
            && let Some(position) = variant(names, text)
        {
            return Ok(Some(Tree::Int(position as i128)));
        }
        if means_nothing(kind, &cell) {
            return Ok(None);
        }
        Ok(Some(match (kind, cell) {
            (&Kind::Number(kind @ (NumberKind::F32 | NumberKind::F64)), cell) => {
                numbers::float(kind, &cell, self.rules.may_round)?
            }
            (&Kind::Number(kind), cell) => numbers::whole(kind, &cell)?,
            (Kind::Bool, Cell::Bool(truth)) => Tree::Bool(truth),
            (Kind::Bool, cell) => Tree::Bool(truth(&cell)?),
            (Kind::Text, Cell::Text(text)) => Tree::Text(text.into()),
            (Kind::Text, Cell::Int(number)) => Tree::Text(number.to_string()),
            (Kind::Text, cell) => return Err(format!("{cell} is not text")),
            (Kind::Char, Cell::Text(text)) if let Ok(letter) = text.parse() => Tree::Char(letter),
            (Kind::Char, cell) => return Err(format!("{cell} is not one character")),
            (Kind::Bytes, Cell::Bytes(bytes)) => Tree::Bytes(bytes.into()),
            (Kind::Bytes, Cell::Text(text)) if let Ok(bytes) = hex::decode(&*text) => {
                Tree::Bytes(bytes)
            }
            (Kind::Bytes, cell) => return Err(format!("{cell} is neither binary nor hexadecimal")),
            (Kind::Variant(names), cell) => {
                return Err(format!(
                    "{cell} is not one of {}",
                    listed(names.iter().map(|it| quoted(it)))
                ));
            }
            (Kind::Entity(id), cell) => Tree::Entity(self.entity(id, cell)?),
            (Kind::List(item), Cell::List(items)) => {
                self.list(item, (0..items.len()).map(cells(&items)?))?
            }
            (Kind::List(item), Cell::Text(ref text))
                if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) =>
            {
                self.list(item, items.iter().map(|json| cell_of_json(json.get())))?
            }
            (Kind::List(_), cell) => return Err(format!("{cell} is not a list such as `[1, 2]`")),
            (Kind::Json(id), Cell::Text(text)) => {
                let json = serde_json::from_str(&text);
                let json =
                    json.map_err(|error| format!("{} is not JSON: {error}", quoted(&text)))?;
                from_json(&json, &mut |it| self.entity(id, cell_of_json(&it.to_string())))?
            }
            (Kind::Json(_), cell) => return Err(format!("{cell} is not JSON text")),
        }))
    }

    fn entity(&mut self, id: &Kind, cell: Cell<'_>) -> Result<Entity, String> {
        Ok(self.convert(id, cell)?.map_or(Entity::DEAD, |id| (self.refer)(id)))
    }

    fn list<'c>(
        &mut self,
        kind: &Kind,
        items: impl Iterator<Item = Cell<'c>>,
    ) -> Result<Tree, String> {
        let item = |cell| match self.convert(kind, cell)? {
            Some(tree) => Ok(with_variant_name(kind, tree)),
            None if matches!(kind, Kind::Entity(_)) => Ok(Tree::Entity(Entity::DEAD)),
            None => Err("an item of the list is empty".to_owned()),
        };
        Ok(Tree::List(items.map(item).collect::<Result<_, _>>()?))
    }
}
