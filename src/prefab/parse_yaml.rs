//! YAML events to a tree. An alias shares its anchor's nodes, but is charged as a copy.

use std::collections::HashSet;

use rustc_hash::FxHashMap;
use serde_saphyr::granit_parser::{self, Event, Marker, ScalarStyle, Span, StrInput, Tag};

use super::{
    fault::{Fault, Outcome},
    tree::{At, Budget, Node, Pair, Value},
};

pub(super) fn parse(text: &str, file: usize, budget: &mut Budget) -> Outcome<Node> {
    let events = granit_parser::Parser::new_from_str(text);
    let mut parser = Parser { events, file, budget, anchors: FxHashMap::default(), deepest: 0 };
    let Some(root) = parser.value(0)? else { return Ok(Value::Nothing.into()) };
    while let Some(further) = parser.value(0)? {
        if further.value != Value::Nothing {
            return Err(further.fault("a second YAML document starts here; remove its `---`"));
        }
    }
    Ok(root)
}

struct Parser<'a> {
    events: granit_parser::Parser<'a, StrInput<'a>>,
    file: usize,
    budget: &'a mut Budget,
    /// Each finished node that has an anchor, and how many levels lie below it.
    anchors: FxHashMap<usize, (Node, usize)>,
    /// The lowest level reached within the node that is being read.
    deepest: usize,
}

impl<'a> Parser<'a> {
    /// `None` at the end of a list, a map or the text.
    fn value(&mut self, depth: usize) -> Outcome<Option<Node>> {
        let Some((event, span)) = self.next_node()? else { return Ok(None) };
        let at = self.place(&span.start);
        let outside = std::mem::replace(&mut self.deepest, depth);
        let mut node = self.untagged(&event, at, depth).map_err(|fault| fault.at(Some(at)))?;
        if let Some(tag) = event.tag() {
            node = tagged(tag, node, &event)?;
        }
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, (node.clone(), self.deepest - depth));
        }
        self.deepest = self.deepest.max(outside);
        Ok(Some(node))
    }

    fn next_node(&mut self) -> Outcome<Option<(Event<'a>, Span)>> {
        while let Some(next) = self.events.next() {
            let (event, span) = next
                .map_err(|error| Fault::new(error.info()).at(Some(self.place(error.marker()))))?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ if event.is_node() || event.is_alias() => return Ok(Some((event, span))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn untagged(&mut self, event: &Event<'_>, at: At, depth: usize) -> Outcome<Node> {
        self.budget.check_depth(depth)?;
        if let Some(anchor) = event.alias_id() {
            return self.alias(anchor, depth);
        }
        if let Some((text, style)) = event.scalar() {
            let value = match (style, text) {
                (ScalarStyle::Plain { .. }, "" | "~" | "null" | "Null" | "NULL") => Value::Nothing,
                (ScalarStyle::Plain { .. }, _) => Value::Bare(text.into()),
                _ => Value::Quoted(text.into()),
            };
            return Ok(value.at(at));
        }
        let mut items = Vec::new();
        while let Some(item) = self.value(depth + 1)? {
            items.push(item);
        }
        match event {
            Event::MappingStart { .. } => map(at, &items),
            _ => Ok(Value::List(items.into()).at(at)),
        }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Outcome<Node> {
        let (node, below) = self
            .anchors
            .get(&anchor)
            .ok_or_else(|| Fault::new("this alias is inside its own anchor"))?;
        self.deepest = depth + below;
        self.budget.check_depth(self.deepest)?;
        self.budget.spend(node.bytes()).map_err(|fault| {
            let line = node.at.map_or(0, |at| at.line);
            fault.reworded(|cause| format!("with this alias of the anchor on line {line}, {cause}"))
        })?;
        Ok(node.clone())
    }

    fn place(&self, marker: &Marker) -> At {
        At { file: self.file, line: marker.line() as u32, column: marker.col() as u32 + 1 }
    }
}

/// `!Name` is RON's `Name(..)`. Of YAML's own tags, only `!!str` says what the type does not.
fn tagged(tag: &Tag, node: Node, event: &Event<'_>) -> Outcome<Node> {
    let at = node.at;
    let value = match (tag.core_suffix(), event.scalar()) {
        (Some("str"), Some((text, _))) => Value::Quoted(text.into()),
        (Some(_), _) => node.value,
        (None, _) if tag.handle() == "!" => Value::Named(tag.suffix().into(), node.into()),
        (None, _) => {
            return Err(
                node.fault(format_args!("the tag `{}` has no meaning here", tag.original()))
            );
        }
    };
    Ok(Node { at, value })
}

/// Keys and values alternate in `items`. A `<<` key brings in the keys that the map lacks.
fn map(at: At, items: &[Node]) -> Outcome<Node> {
    let pairs = items.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
    let written = Node::map(at, pairs.collect())?;
    let is_merge = |(key, _): &&Pair| matches!(&key.value, Value::Bare(word) if &**word == "<<");
    let pairs = written.pairs().unwrap_or_default();
    let Some((_, merged)) = pairs.iter().find(is_merge) else { return Ok(written) };
    let mut all: Vec<_> = pairs.iter().filter(|pair| !is_merge(pair)).collect();
    for source in merged.items().unwrap_or(std::slice::from_ref(merged)) {
        all.extend(source.pairs().ok_or_else(|| source.mismatch("a map to merge"))?);
    }
    let mut seen = HashSet::new();
    Ok(Value::Map(all.into_iter().filter(|(key, _)| seen.insert(key.key())).cloned().collect())
        .at(at))
}
