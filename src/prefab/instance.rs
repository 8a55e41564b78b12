//! What to spawn.

use std::{fmt::Display, sync::Arc};

use super::{
    component::{Part, look_up},
    fault::{Fault, Outcome},
    parse_ron,
    template::{Template, put},
    tree::{At, Budget, Node, Value},
};
use crate::World;

/// A prefab's name, and how one spawn of it differs. A plain name converts into one.
///
/// ```
/// use shoal_ecs::prefab::Instance;
///
/// let kobold = Instance::of("Kobold").set("Position.x", 100).set("Position.y", "200").following();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "pass it to `spawn_prefab`"]
pub struct Instance {
    pub(super) name: String,
    overrides: Vec<(String, String)>,
    pub(super) following: bool,
}

impl Instance {
    /// The prefab `name` as it stands, or a child such as `Knight/sword`.
    pub fn of(name: impl Into<String>) -> Self {
        Self { name: name.into(), overrides: Vec::new(), following: false }
    }

    /// Overrides a component or a field, such as `Position` or `LootTable.drops.0.chance`.
    ///
    /// `value` is read as RON if it starts with a bracket or a quote, or is `Name(..)`. Any other
    /// text is one number, range, word or string. It is parsed and checked once per spawn or batch.
    pub fn set(mut self, field: impl Into<String>, value: impl Display) -> Self {
        self.overrides.push((field.into(), value.to_string()));
        self
    }

    /// Gives the entity and its children a [`Follows`](super::Follows), so that reloads reach them.
    pub fn following(self) -> Self {
        Self { following: true, ..self }
    }

    /// The components of `template` after the overrides, if there are any.
    pub(super) fn overridden(
        &self,
        template: &Template,
        world: &World,
    ) -> Outcome<Option<Vec<Arc<Part>>>> {
        if self.overrides.is_empty() {
            return Ok(None);
        }
        let mut parts = template.parts.clone();
        for (field, text) in &self.overrides {
            let budget = Budget::new(world.options.load_limits.allowance(text.len()));
            let mut steps = field.split('.');
            let component = steps.next().unwrap_or_default();
            let (name, codec) = look_up(&world.registry, component)?;
            let given = nested(steps, text, &budget).map_err(|fault| fault.in_field(field))?;
            let part = match parts.iter().find(|part| *part.name == *name) {
                Some(part) => part.overridden(&given),
                None => Part::default_of(name, codec).and_then(|part| part.overridden(&given)),
            };
            put(&mut parts, part.map_err(|fault| fault.in_field(component))?.into());
        }
        Ok(Some(parts))
    }
}

/// `text` inside a map for each step.
fn nested(steps: std::str::Split<'_, char>, text: &str, budget: &Budget) -> Result<Node, Fault> {
    let at = At { file: 0, line: 1, column: 1 };
    budget.check_depth(steps.clone().count())?;
    let text = text.trim();
    let after_name =
        text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let value = match text.starts_with(['[', '{', '"', '\'']) || after_name.starts_with('(') {
        true => parse_ron::parse(text, 0, budget)?,
        false => parse_ron::word(text, at, budget),
    };
    steps.rev().try_fold(value, |inner, step| {
        Node::map(at, vec![(Value::Bare(step.into()).at(at), inner)])
    })
}

impl From<&str> for Instance {
    fn from(name: &str) -> Self {
        Self::of(name)
    }
}

impl From<&String> for Instance {
    fn from(name: &String) -> Self {
        Self::of(name)
    }
}

impl From<String> for Instance {
    fn from(name: String) -> Self {
        Self::of(name)
    }
}
