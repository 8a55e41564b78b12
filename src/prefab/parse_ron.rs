//! RON text to a tree.
//!
//! `ron` offers no tree that keeps positions and the names of variants, and `ron2` refuses some of
//! what `ron` writes, so the brackets are read here. `ron` reads the header and every string.

use ron::extensions::Extensions;
use serde::Deserialize;

use super::{
    fault::{Fault, Outcome},
    scalar,
    tree::{At, Budget, Form, Node, Value},
};

pub(super) fn parse(text: &str, file: usize, budget: &Budget) -> Outcome<Node> {
    let at = At { file, line: 1, column: 1 };
    let mut parser = Parser { rest: text, at, budget, extensions: Extensions::empty() };
    let header = ron::Deserializer::from_str(text).map_err(|error| parser.relay(&error))?;
    parser.extensions = header.extensions();
    parser.advance(text.len() - header.remainder().len());
    let root = parser.value(0)?;
    match parser.rest.is_empty() {
        true => Ok(root.peeled().clone()),
        false => Err(parser.expected("the end of the text")),
    }
}

/// One number, range or word, which may hold any character.
pub(super) fn word(text: &str, at: At, budget: &Budget) -> Node {
    let mut parser = Parser { rest: text, at, budget, extensions: Extensions::empty() };
    let range = parser.range().filter(|range| range.word() == Some(text));
    range.unwrap_or_else(|| Value::Bare(text.into()).at(at))
}

/// Between values, `rest` starts with neither a space nor a comment.
#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    at: At,
    budget: &'a Budget,
    extensions: Extensions,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Outcome<Node> {
        let at = self.at;
        self.budget.check_depth(depth).map_err(|fault| fault.at(Some(at)))?;
        if self.eat('[')? {
            let mut items = Vec::new();
            while !self.eat(']')? {
                items.push(self.value(depth + 1)?);
                self.separator(']', at)?;
            }
            Ok(Value::List(items.into()).at(at))
        } else if self.eat('{')? {
            self.pairs(None, '}', at, depth)
        } else if self.eat('(')? {
            Ok(self.parenthesised(at, depth)?.with(Form::Ron(self.extensions)))
        } else if let Some(range) = self.range() {
            Ok(range)
        } else if starts_literal(self.rest) {
            self.literal()
        } else {
            let is_raw = self.rest.starts_with("r#");
            let word = self.word()?.into();
            let value = if self.eat('(')? {
                let argument = self.parenthesised(at, depth)?.with(Form::Argument(self.extensions));
                Value::Named(word, argument.into())
            } else if is_raw {
                Value::Quoted(word)
            } else {
                Value::Bare(word)
            };
            Ok(value.at(at).with(Form::Ron(self.extensions)))
        }
    }

    /// Takes a range such as `2..6`, `..=6` or `b'a'..`, if one comes next.
    fn range(&mut self) -> Option<Node> {
        let after_word = self.rest.find(ends_word).unwrap_or(self.rest.len());
        if !self.rest[..after_word].contains("..") && !self.rest.starts_with("b'") {
            return None;
        }
        let mut ahead = *self;
        let start = ahead.bound();
        let dots = ["..=", ".."].into_iter().find(|dots| ahead.rest.starts_with(dots))?;
        ahead.advance(dots.len());
        let end = ahead.bound();
        let is_whole = end.is_some() || (start.is_some() && dots == "..");
        if !is_whole || !(ahead.rest.is_empty() || ahead.rest.starts_with(ends_word)) {
            return None;
        }
        let [from, to] = [&start, &end].map(|bound| bound.as_ref().and_then(Node::word));
        let written = self.rest[..self.rest.len() - ahead.rest.len()].trim_end();
        let text = match written.contains('\'') {
            true => format!("{}{dots}{}", from.unwrap_or_default(), to.unwrap_or_default()),
            false => written.into(),
        };
        ahead.take(0).ok()?;
        let at = std::mem::replace(self, ahead).at;
        let bounds = [("start", start), ("end", end)].into_iter();
        let bounds =
            bounds.filter_map(|(name, bound)| Some((Value::Bare(name.into()).at(at), bound?)));
        Some(Value::Range(text.into(), Value::Map(bounds.collect()).at(at).into()).at(at))
    }

    fn bound(&mut self) -> Option<Node> {
        if self.rest.starts_with("b'") {
            return self.bare_literal().ok();
        }
        let word = &self.rest[..self.rest.find(ends_word).unwrap_or(self.rest.len())];
        let word = word.split_once("..").map_or(word, |(start, _)| start);
        let is_number =
            scalar::integer::<i128>(word).is_some() || scalar::float::<f64>(word).is_some();
        let bound = is_number.then(|| Value::Bare(word.into()).at(self.at))?;
        self.advance(word.len());
        Some(bound.with(Form::Ron(self.extensions)))
    }

    fn parenthesised(&mut self, at: At, depth: usize) -> Outcome<Node> {
        let mut items = Vec::new();
        while !self.eat(')')? {
            let item = self.value(depth + 1)?;
            if items.is_empty() && self.rest.starts_with(':') {
                return self.pairs(Some(item), ')', at, depth);
            }
            items.push(item);
            self.separator(')', at)?;
        }
        Ok(match items.len() {
            0 => Value::Nothing.at(at),
            1 => Node { at: items[0].at, ..Value::Lone(items.remove(0).into()).into() },
            _ => Value::Tuple(items.into()).at(at),
        })
    }

    fn pairs(
        &mut self,
        mut first: Option<Node>,
        close: char,
        at: At,
        depth: usize,
    ) -> Outcome<Node> {
        let mut pairs = Vec::new();
        while first.is_some() || !self.eat(close)? {
            let key = first.take().map_or_else(|| self.value(depth + 1), Ok)?;
            if !self.eat(':')? {
                return Err(self.expected("`:`"));
            }
            pairs.push((key, self.value(depth + 1)?));
            self.separator(close, at)?;
        }
        Node::map(at, pairs)
    }

    fn separator(&mut self, close: char, opened: At) -> Outcome<()> {
        if self.eat(',')? || self.rest.starts_with(close) {
            return Ok(());
        }
        Err(self
            .expected(&format!("`,`, or `{close}` to close the bracket of line {}", opened.line)))
    }

    fn word(&mut self) -> Outcome<&'a str> {
        if self.rest.starts_with("r#") {
            self.advance(2);
        }
        let word = &self.rest[..self.rest.find(ends_word).unwrap_or(self.rest.len())];
        if word.is_empty() {
            return Err(self.expected("a value"));
        }
        self.take(word.len())?;
        Ok(word)
    }

    fn literal(&mut self) -> Outcome<Node> {
        let node = self.bare_literal()?;
        self.take(0)?;
        Ok(node)
    }

    /// Leaves the spaces after it.
    fn bare_literal(&mut self) -> Outcome<Node> {
        let mut input =
            ron::Deserializer::from_str(self.rest).map_err(|error| self.relay(&error))?;
        let read = match self.rest.starts_with("b'") {
            // Asked for any value, `ron` would go on to read a range.
            true => u8::deserialize(&mut input).map(|byte| ron::Value::Number(byte.into())),
            false => ron::Value::deserialize(&mut input),
        };
        let node = match read.map_err(|error| self.relay(&input.span_error(error)))? {
            ron::Value::String(text) => Value::Quoted(text.into()).at(self.at),
            ron::Value::Char(letter) => {
                Value::Quoted(letter.to_string().into()).at(self.at).with(Form::Char)
            }
            ron::Value::Number(ron::Number::U8(byte)) => {
                Value::Bare(byte.to_string().into()).at(self.at)
            }
            ron::Value::Bytes(bytes) => {
                Value::bytes(&bytes, Some(self.at)).at(self.at).with(Form::Bytes)
            }
            _ => return Err(self.expected("a string")),
        };
        self.advance(self.rest.len() - input.remainder().len());
        Ok(node)
    }

    fn eat(&mut self, wanted: char) -> Outcome<bool> {
        let found = self.rest.starts_with(wanted);
        if found {
            self.take(1)?;
        }
        Ok(found)
    }

    /// Passes over `bytes`, and then over spaces and comments.
    fn take(&mut self, bytes: usize) -> Outcome<()> {
        self.advance(bytes);
        loop {
            self.advance(self.rest.len() - self.rest.trim_start_matches(is_space).len());
            if self.rest.starts_with("//") {
                self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if self.rest.starts_with("/*") {
                let unclosed = || Fault::new("this comment has no `*/`").at(Some(self.at));
                self.advance(block_comment_len(self.rest).ok_or_else(unclosed)?);
            } else {
                return Ok(());
            }
        }
    }

    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        for letter in passed.chars() {
            self.at = match letter {
                '\n' => At { line: self.at.line.saturating_add(1), column: 1, ..self.at },
                _ => At { column: self.at.column.saturating_add(1), ..self.at },
            };
        }
        self.rest = rest;
    }

    fn expected(&self, what: &str) -> Fault {
        let found = self.rest.chars().next();
        let found = found.map_or("the end of the text".into(), |next| format!("`{next}`"));
        Fault::new(format_args!("expected {what}, found {found}")).at(Some(self.at))
    }

    /// `ron` counts from the start of `rest`.
    fn relay(&self, error: &ron::error::SpannedError) -> Fault {
        let (lines, columns) = (error.span.start.line as u32 - 1, error.span.start.col as u32 - 1);
        let column = columns.saturating_add(if lines == 0 { self.at.column } else { 1 });
        let at = At { line: self.at.line.saturating_add(lines), column, ..self.at };
        Fault::new(&error.code).at(Some(at))
    }
}

fn ends_word(next: char) -> bool {
    is_space(next) || "()[]{},:/\"'#=;".contains(next)
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200E}' | '\u{200F}')
}

/// Whether a string, a character or their byte forms come next.
fn starts_literal(text: &str) -> bool {
    let text = text.strip_prefix('b').unwrap_or(text);
    let raw = text.strip_prefix('r').map(|text| text.trim_start_matches('#'));
    text.starts_with(['"', '\'']) || raw.is_some_and(|text| text.starts_with('"'))
}

/// Block comments nest.
fn block_comment_len(text: &str) -> Option<usize> {
    let (mut len, mut open) = (2, 1_usize);
    while open > 0 {
        match text.as_bytes().get(len..len + 2)? {
            b"/*" => (len, open) = (len + 2, open + 1),
            b"*/" => (len, open) = (len + 2, open - 1),
            _ => len += 1,
        }
    }
    Some(len)
}
