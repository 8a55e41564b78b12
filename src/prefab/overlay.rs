//! Laying a text over an inherited value.
//!
//! Most values are read in one attempt. Where serde buffers, the reader cannot know the type, and
//! has to guess: whether `1.10` is a number, whether a map is of its base's type. The type answers
//! only by failing or through the value that results, so a wrong guess takes another attempt.

use std::{cell::Cell, collections::HashSet};

use super::{
    fault::{Fault, Outcome},
    read::{Attempt, Choices, Flattened, Id, Notes, Reader, Style, appearance},
    review::{Finding, review},
    tree::{Form, Node},
};
use crate::columns::Prototype;

/// How many guesses are revised in one style, so that the time stays in proportion to the text.
const MOST_ATTEMPTS: usize = 400;

pub(super) struct Read {
    pub value: Prototype,
    pub tree: Node,
    /// The fields that the text gives and `tree` lacks, each with the type of its struct.
    pub unwritten: Vec<(Form, String)>,
}

pub(super) fn overlay(
    given: &Node,
    base: &Node,
    read: fn(Reader<'_>) -> Outcome<Prototype>,
    write: fn(&Prototype) -> Outcome<Node>,
) -> Outcome<Read> {
    let mut furthest: Option<Fault> = None;
    // A style in which the whole text reads comes before any that needs mending.
    for mends in [false, true] {
        for style in [Style::Native, Style::Loose, Style::Extended] {
            let search = Search { given, base, read, write, mends, attempts: Cell::new(0) };
            let fault = match search.settle(Choices { style, ..Choices::default() }) {
                Ok(read) => return Ok(read),
                Err(fault) => fault.at(given.at),
            };
            let place = |fault: &Fault| fault.place().map(|at| (at.line, at.column));
            if mends && furthest.as_ref().is_none_or(|known| place(known) < place(&fault)) {
                furthest = Some(fault);
            }
        }
    }
    Err(furthest.expect("every style has failed"))
}

struct Search<'a> {
    given: &'a Node,
    base: &'a Node,
    read: fn(Reader<'_>) -> Outcome<Prototype>,
    write: fn(&Prototype) -> Outcome<Node>,
    /// Whether to revise guesses after an attempt that fails.
    mends: bool,
    attempts: Cell<usize>,
}

impl Search<'_> {
    fn settle(&self, mut choices: Choices) -> Outcome<Read> {
        self.attempts.set(self.attempts.get() + 1);
        let (read, notes) = self.attempt(&mut choices);
        let value = match read {
            Ok(value) => value,
            Err(fault) => return self.mend(fault, &choices, &notes),
        };
        let tree = (self.write)(&value)?;
        let is_ignored = |value| self.spoiling(value, &choices).is_ok();
        match review(self.given, &tree, &choices, &notes, &is_ignored) {
            Finding::Sound(unwritten) => Ok(Read { value, tree, unwritten }),
            Finding::Unmerged(nodes, fault) => {
                choices.merged.extend(nodes.into_iter().map(|node| (node, true)));
                self.first([choices]).ok_or(fault)
            }
            Finding::Ignored(node, fault) if self.mends => {
                let is_guess =
                    notes.guesses.iter().any(|guess| guess.node == node && guess.is_merged);
                let flattened = notes.flattened.iter().filter(|one| one.node == node);
                let whole = (is_guess && !choices.merged.contains_key(&node))
                    .then(|| merging(&choices, [node], false));
                self.first(
                    whole.into_iter().chain(flattened.flat_map(|one| displacing(&choices, one))),
                )
                .ok_or(fault)
            }
            Finding::Ignored(_, fault) | Finding::Wrong(fault) => Err(fault),
        }
    }

    /// Serde reveals an alias only by failing, so each new one starts the attempt again.
    fn attempt(&self, choices: &mut Choices) -> (Outcome<Prototype>, Notes) {
        loop {
            let attempt = Attempt { choices: std::mem::take(choices), ..Attempt::default() };
            let read = (self.read)(Reader::new(self.given, Some(self.base), &attempt));
            let notes = attempt.notes.into_inner();
            *choices = attempt.choices;
            match notes.alias.filter(|alias| read.is_err() && !choices.aliases.contains(alias)) {
                Some(alias) => choices.aliases.push(alias),
                None => return (read, notes),
            }
        }
    }

    fn spoiling(&self, node: Id, choices: &Choices) -> Outcome<Prototype> {
        self.attempt(&mut Choices { spoiled: Some(node), ..choices.clone() }).0
    }

    fn has_time(&self) -> bool {
        self.attempts.get() < MOST_ATTEMPTS
    }

    fn first(&self, options: impl IntoIterator<Item = Choices>) -> Option<Read> {
        options.into_iter().take_while(|_| self.has_time()).find_map(|one| self.settle(one).ok())
    }

    fn mend(&self, mut fault: Fault, choices: &Choices, notes: &Notes) -> Outcome<Read> {
        if !self.mends {
            return Err(fault);
        }
        if let Some((id, node)) = self.refused_value(&fault, choices, notes) {
            let mut seen = HashSet::from([appearance(node, choices.style)]);
            let styles = [Style::Native, Style::Loose, Style::Extended, Style::Text];
            let expected = |fault: &Fault| fault.mismatch().map(|one| one.expected.clone());
            let wanted = expected(&fault);
            for style in styles.into_iter().filter(|&style| seen.insert(appearance(node, style))) {
                let mut restyled = choices.clone();
                restyled.restyled.insert(*id, style);
                match self.settle(restyled) {
                    Ok(read) => return Ok(read),
                    // The type has taken this value, and objects to something else.
                    Err(further) if expected(&further) != wanted => fault = further,
                    Err(_) => {}
                }
            }
        }
        let open =
            || notes.guesses.iter().filter(|guess| !choices.merged.contains_key(&guess.node));
        let unmerged: Vec<_> =
            open().filter(|guess| !guess.is_merged).map(|guess| guess.node).collect();
        let all = (unmerged.len() > 1).then(|| merging(choices, unmerged, true));
        let each = open().map(|guess| merging(choices, [guess.node], !guess.is_merged));
        let untouched =
            |one: &&Flattened| choices.displaced.iter().all(|(node, _)| *node != one.node);
        let displaced =
            notes.flattened.iter().filter(untouched).flat_map(|one| displacing(choices, one));
        self.first(all.into_iter().chain(each).chain(displaced)).ok_or(fault)
    }

    /// The buffered value that `fault` is about. Serde describes it, but does not say where it is.
    fn refused_value<'n>(
        &self,
        fault: &Fault,
        choices: &Choices,
        notes: &'n Notes,
    ) -> Option<&'n (Id, Node)> {
        let mismatch = fault.mismatch()?;
        let looks_like_it = |(id, node): &&(Id, Node)| {
            !choices.restyled.contains_key(id)
                && appearance(node, choices.style).as_ref() == Some(&mismatch.found)
        };
        // Among values that look alike, it is one whose type wants the same thing.
        let is_wanted_alike = |(id, _): &&(Id, Node)| {
            self.attempts.set(self.attempts.get() + 1);
            let probed = self.spoiling(*id, choices).err();
            probed.as_ref().and_then(Fault::mismatch).is_some_and(|probed| {
                probed.expected == mismatch.expected && probed.found != mismatch.found
            })
        };
        notes
            .untyped
            .iter()
            .filter(looks_like_it)
            .take_while(|_| self.has_time())
            .find(is_wanted_alike)
    }
}

fn merging(choices: &Choices, nodes: impl IntoIterator<Item = Id>, is_merged: bool) -> Choices {
    let mut choices = choices.clone();
    choices.merged.extend(nodes.into_iter().map(|node| (node, is_merged)));
    choices
}

/// Each way to leave out the fields of an inherited variant, fewest first. They lie side by side.
fn displacing(choices: &Choices, flattened: &Flattened) -> impl Iterator<Item = Choices> {
    let is_left = |key: &&Node| {
        !choices.displaced.iter().any(|(node, gone)| *node == flattened.node && gone == *key)
    };
    let fields: Vec<_> = flattened.inherited.iter().filter(is_left).collect();
    let count = fields.len();
    let ranges =
        (1..=count).flat_map(move |len| (0..=count - len).map(move |start| start..start + len));
    ranges.map(move |range| {
        let mut choices = choices.clone();
        choices.displaced.extend(fields[range].iter().map(|&key| (flattened.node, key.clone())));
        choices
    })
}
