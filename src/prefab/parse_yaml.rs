//! YAML events to a tree. An alias shares its anchor's nodes, but is charged as a copy.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use rustc_hash::FxHashMap;
use serde_saphyr::granit_parser::{self, Event, Marker, ScalarStyle, Span, StrInput, Tag};

use super::{
    fault::{Fault, Outcome},
    tree::{At, Budget, Form, Node, Pair, Value},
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
            node = tagged(tag, node, at, &event)?;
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
            let form = if value == Value::Nothing && style.is_omitted() {
                Form::Omitted
            } else {
                Form::Yaml
            };
            return Ok(value.at(at).with(form));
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

/// `!Name` is RON's `Name(..)`, and so is the `!!Name` that `serde-saphyr` writes before a variant.
fn tagged(tag: &Tag, node: Node, at: At, event: &Event<'_>) -> Outcome<Node> {
    let (own, local) =
        (tag.suffix_in_namespace("tag:yaml.org,2002:"), tag.suffix_in_namespace("!"));
    let text = event.scalar().map(|(text, _)| text);
    let (value, form) = match (own.as_deref(), local.as_deref(), text) {
        (Some("str" | "timestamp"), _, Some(text)) | (_, Some(""), Some(text)) => {
            (Value::Quoted(text.into()), Form::Yaml)
        }
        (Some("int" | "bool" | "merge" | "value"), _, Some(text)) if node.word().is_some() => {
            (Value::Bare(text.trim().into()), Form::Yaml)
        }
        (Some("float"), _, Some(text)) if node.word().is_some() => {
            (Value::Bare(text.trim().into()), Form::F64)
        }
        (Some("null"), _, Some("" | "~" | "null" | "Null" | "NULL")) => {
            (Value::Nothing, Form::Yaml)
        }
        (Some("binary"), _, Some(text)) => {
            let bytes = BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>());
            let bytes = bytes
                .map_err(|error| node.fault(format_args!("`!!binary` needs base64: {error}")))?;
            (Value::bytes(&bytes, Some(at)), Form::Binary)
        }
        (
            Some(
                "str" | "int" | "bool" | "float" | "null" | "seq" | "map" | "set" | "omap"
                | "pairs",
            ),
            ..,
        )
        | (_, Some(""), _) => return Ok(node),
        (Some(name), ..) | (_, Some(name), _) => {
            (Value::Named(name.into(), node.into()), Form::Yaml)
        }
        _ => {
            return Err(
                node.fault(format_args!("the tag `{}` has no meaning here", tag.original()))
            );
        }
    };
    Ok(value.at(at).with(form))
}

/// Keys and values alternate in `items`. A `<<` key brings in the keys that the map lacks.
fn map(at: At, items: &[Node]) -> Outcome<Node> {
    let pairs = items.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
    let (merges, own): (Vec<_>, _) =
        pairs.partition(|(key, _)| matches!(&key.value, Value::Bare(word) if &**word == "<<"));
    let written = Node::map(at, own)?;
    if merges.is_empty() {
        return Ok(written);
    }
    let mut all = Vec::new();
    for source in [&written].into_iter().chain(merges.iter().map(|(_, source)| source)) {
        gather(source, &mut all)?;
    }
    let mut seen = HashSet::new();
    Ok(Value::Map(all.into_iter().filter(|(key, _)| seen.insert(key.key())).cloned().collect())
        .at(at))
}

fn gather<'a>(source: &'a Node, all: &mut Vec<&'a Pair>) -> Outcome<()> {
    if let Some(sources) = source.items() {
        return sources.iter().try_for_each(|source| gather(source, all));
    }
    all.extend(source.pairs().ok_or_else(|| source.mismatch("a map to merge"))?);
    Ok(())
}
