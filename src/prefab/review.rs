//! Comparing a text with the value that it gave, so that no field is dropped unseen.
//!
//! Serde drops unknown fields where it buffers: beside flattened fields, and in enums that it tags
//! itself. And only the value shows whether a buffered map was of its base's type.

use std::collections::{HashMap, HashSet};

use super::{
    fault::Fault,
    read::{Choices, Guess, Id, Notes, id},
    tree::{Form, Node, Pair, Value},
};

pub(super) enum Finding {
    /// With the fields that were read, but that the result lacks.
    Sound(Vec<(Form, String)>),
    /// These maps are of their bases' types, so they must be merged with them.
    Unmerged(Vec<Id>, Fault),
    /// The type does not read a field of this map.
    Ignored(Id, Fault),
    /// A revised guess has proved wrong.
    Wrong(Fault),
}

/// `is_ignored` tries whether the type reads a value. A field that is missing from the `result` may
/// be an alias, or one that is read but not written.
pub(super) fn review(
    given: &Node,
    result: &Node,
    choices: &Choices,
    notes: &Notes,
    is_ignored: &dyn Fn(Id) -> bool,
) -> Finding {
    let guesses = notes.guesses.iter().map(|guess| (guess.node, guess)).collect();
    let mut review = Review {
        choices,
        guesses,
        is_ignored,
        used: HashSet::new(),
        finding: Finding::Sound(Vec::new()),
        path: Vec::new(),
    };
    review.compare(given, result).err().unwrap_or(review.finding)
}

struct Review<'a> {
    choices: &'a Choices,
    guesses: HashMap<Id, &'a Guess>,
    is_ignored: &'a dyn Fn(Id) -> bool,
    /// Fields that proved to be read, by name and by the struct's written fields.
    used: HashSet<(&'a str, Vec<&'a str>)>,
    finding: Finding,
    path: Vec<Step<'a>>,
}

enum Step<'a> {
    Field(&'a str),
    Item(usize),
}

impl<'a> Review<'a> {
    fn compare(&mut self, given: &'a Node, result: &'a Node) -> Result<(), Finding> {
        match (&given.value, &result.value) {
            (Value::Lone(given), Value::Tuple(result) | Value::List(result))
                if result.len() == 1 && given.items().is_none_or(|items| items.len() != 1) =>
            {
                self.step(Step::Item(0), given, &result[0])
            }
            (Value::Lone(given), _) => self.compare(given, result),
            (_, Value::Variant(_, payload)) => match given.variant() {
                Some((name, given)) => self.step(Step::Field(name), given, payload),
                None => Ok(()),
            },
            (Value::Named(name, given), Value::Some(result)) if &**name == "Some" => {
                self.compare(given, result)
            }
            (_, Value::Some(result)) => self.compare(given, result),
            (Value::Named(_, given), _) => self.compare(given, result),
            (
                Value::List(given) | Value::Tuple(given),
                Value::List(result) | Value::Tuple(result),
            ) => {
                let mut items = given.iter().zip(result.iter()).enumerate();
                items.try_for_each(|(index, (given, result))| {
                    self.step(Step::Item(index), given, result)
                })
            }
            (Value::Map(pairs), _) => self.compare_pairs(given, pairs, result),
            _ => Ok(()),
        }
    }

    fn step(&mut self, step: Step<'a>, given: &'a Node, result: &'a Node) -> Result<(), Finding> {
        self.path.push(step);
        self.compare(given, result)?;
        self.path.pop();
        Ok(())
    }

    fn compare_pairs(
        &mut self,
        node: &'a Node,
        given: &'a [Pair],
        result: &'a Node,
    ) -> Result<(), Finding> {
        let kept = result.pairs().unwrap_or_default();
        let by_key: HashMap<_, _> = kept.iter().map(|(key, value)| (key.key(), value)).collect();
        let fields = || kept.iter().filter_map(|(key, _)| key.word());
        let is_struct = result.may_be_struct();
        let mut aliases = 0;
        for (key, value) in given {
            let word = key.word().unwrap_or("?");
            let item = || result.items()?.get(word.parse::<usize>().ok()?);
            let aliased = || result.field(self.choices.field_of(node, key)?);
            if let Some(result) = by_key.get(&key.key()).copied().or_else(item).or_else(aliased) {
                self.step(Step::Field(word), value, result)?;
            } else if is_struct {
                aliases += 1;
                if !self.used.insert((word, fields().collect())) {
                    continue;
                }
                if (self.is_ignored)(id(value)) {
                    let fault = self.placed(Fault::unknown("field", word, fields()).at(key.at));
                    return Err(Finding::Ignored(id(node), fault));
                }
                if let Finding::Sound(unwritten) = &mut self.finding {
                    unwritten.push((result.form, word.into()));
                }
            }
        }
        // A field that the value still has was no part of a replaced variant.
        let mut displaced = self.choices.displaced.iter().filter(|(from, _)| *from == id(node));
        if displaced.any(|(_, key)| by_key.contains_key(&key.key())) {
            return Err(Finding::Wrong(self.unmergeable(node)));
        }
        match self.guesses.get(&id(node)) {
            Some(guess) => self.judge(guess, node, result, aliases),
            None => Ok(()),
        }
    }

    fn judge(
        &mut self,
        guess: &Guess,
        node: &Node,
        result: &Node,
        aliases: usize,
    ) -> Result<(), Finding> {
        let base = &guess.base;
        let is_same =
            base.form == result.form && base.items().is_some() == result.items().is_some();
        let is_revised = self.choices.merged.contains_key(&guess.node);
        let given: HashSet<_> =
            node.pairs().into_iter().flatten().map(|(key, _)| key.key()).collect();
        let omitted =
            base.pairs().into_iter().flatten().filter(|(key, _)| !given.contains(&key.key()));
        // Serde would take an alias and its inherited field for a repeat.
        let is_whole = aliases > 0 && aliases >= omitted.count();
        match (guess.is_merged, is_same) {
            (true, false) | (false, true) if is_revised && !is_whole => {
                Err(Finding::Wrong(self.unmergeable(node)))
            }
            (false, true) if !is_whole => {
                match &mut self.finding {
                    Finding::Unmerged(nodes, _) => nodes.push(guess.node),
                    _ => self.finding = Finding::Unmerged(vec![guess.node], self.unmergeable(node)),
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn unmergeable(&self, node: &Node) -> Fault {
        self.placed(node.fault(
            "serde buffers this value, and cannot merge it with what it inherits; give all of its \
             fields, under their own names",
        ))
    }

    fn placed(&self, fault: Fault) -> Fault {
        self.path.iter().rev().fold(fault, |fault, step| match step {
            Step::Field(name) => fault.in_field(name),
            Step::Item(index) => fault.in_field(index),
        })
    }
}
