//! A case as lines of text, such as `insert Health: 3v1 0x28  # Health(40)`.
//!
//! A line has an action's name, then a colon and its entities and the bytes of its value, if it has any.
//! What follows a `#` is only for people.

use shoal_ecs::Entity;

use super::{
    action::Action,
    case::{Operation, Target},
    execute::Done,
};
use crate::words::quoted;

pub(super) fn write(actions: &[Action<'_>], done: &[Done]) -> String {
    let line = |Done { operation, entities, note }: &Done| {
        let mut arguments = Vec::from_iter(entities.iter().map(Entity::to_string));
        if !operation.value.is_empty() {
            arguments.push(format!("0x{}", hex::encode(&operation.value)));
        }
        let mut line = actions[operation.action].name.clone();
        if !arguments.is_empty() {
            line += &format!(": {}", arguments.join(" "));
        }
        if !note.is_empty() {
            // A type's own `Debug` may write several lines.
            line += &format!("  # {}", note.replace(['\n', '\r'], " "));
        }
        line + "\n"
    };
    done.iter().map(line).collect()
}

pub(super) fn read(actions: &[Action<'_>], script: &str) -> Result<Vec<Operation>, String> {
    let lines = script.lines().map(|line| line.split('#').next().unwrap_or(line).trim());
    let lines = (1..).zip(lines).filter(|(_, line)| !line.is_empty());
    let read = |(number, line)| {
        read_line(actions, line).map_err(|cause: String| format!("line {number}: {cause}"))
    };
    lines.map(read).collect()
}

fn read_line(actions: &[Action<'_>], line: &str) -> Result<Operation, String> {
    let (name, arguments) = line.split_once(':').unwrap_or((line, ""));
    let Some(action) = actions.iter().position(|action| action.name == name.trim_end()) else {
        let known = quoted(actions.iter().map(|action| &action.name));
        return Err(format!("this fuzzer has no operation `{name}`; it has {known}"));
    };
    let (mut targets, mut value) = (Vec::new(), Vec::new());
    for argument in arguments.split_whitespace() {
        let unreadable =
            || format!("`{argument}` is neither an entity like `3v1` nor bytes like `0x1f`");
        match argument.strip_prefix("0x") {
            Some(digits) => value.extend(hex::decode(digits).map_err(|_| unreadable())?),
            None => targets.push(Target::Handle(read_entity(argument).ok_or_else(unreadable)?)),
        }
    }
    let (wanted, given) = (actions[action].targets.len(), targets.len());
    if wanted != given {
        return Err(format!("the number of entities for `{name}` must be {wanted}, not {given}"));
    }
    Ok(Operation { action, targets, value })
}

fn read_entity(text: &str) -> Option<Entity> {
    let (index, generation) = text.split_once('v')?;
    let [index, generation] = [index, generation].map(|it| it.parse::<u32>().ok().map(u64::from));
    Entity::from_bits(generation? << 32 | index?)
}
