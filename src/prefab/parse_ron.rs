//! RON text to a tree.
//!
//! `ron` offers no tree that keeps positions and the names of variants, so the brackets are read
//! here. It still reads the header and every string.

use serde::Deserialize;

use super::{
    fault::{Fault, Outcome},
    tree::{At, Budget, Node, Value},
};

pub(super) fn parse(text: &str, file: usize, budget: &Budget) -> Outcome<Node> {
    let mut parser = Parser { rest: text, at: At { file, line: 1, column: 1 }, budget };
    // Whatever `#![enable(..)]` could allow is allowed anyway.
    let header = ron::Deserializer::from_str(text).map_err(|error| parser.relay(&error))?;
    parser.advance(text.len() - header.remainder().len());
    let root = parser.value(0)?;
    match parser.rest.is_empty() {
        true => Ok(root),
        false => Err(parser.expected("the end of the text")),
    }
}

/// Between values, `rest` starts with neither a space nor a comment.
struct Parser<'a> {
    rest: &'a str,
    at: At,
    budget: &'a Budget,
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
            self.parenthesised(at, depth)
        } else if starts_literal(self.rest) {
            self.literal()
        } else {
            let word = self.word()?.into();
            Ok(match self.eat('(')? {
                true => Value::Named(word, self.parenthesised(at, depth)?.into()).at(at),
                false => Value::Bare(word).at(at),
            })
        }
    }

    /// A lone value in parentheses is that value.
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
            1 => items.remove(0),
            _ => Value::List(items.into()).at(at),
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
        let ends_word = |next: char| is_space(next) || "()[]{},:/\"'#=;".contains(next);
        let word = &self.rest[..self.rest.find(ends_word).unwrap_or(self.rest.len())];
        if word.is_empty() {
            return Err(self.expected("a value"));
        }
        self.take(word.len())?;
        Ok(word)
    }

    fn literal(&mut self) -> Outcome<Node> {
        let mut input =
            ron::Deserializer::from_str(self.rest).map_err(|error| self.relay(&error))?;
        let read = ron::Value::deserialize(&mut input);
        let byte = |byte: u8| Value::Bare(byte.to_string().into());
        let value = match read.map_err(|error| self.relay(&input.span_error(error)))? {
            ron::Value::String(text) => Value::Quoted(text.into()),
            ron::Value::Char(letter) => Value::Quoted(letter.to_string().into()),
            ron::Value::Number(ron::Number::U8(number)) => byte(number),
            ron::Value::Bytes(bytes) => {
                Value::List(bytes.into_iter().map(|one| byte(one).at(self.at)).collect())
            }
            _ => return Err(self.expected("a string")),
        };
        let node = value.at(self.at);
        self.take(self.rest.len() - input.remainder().len())?;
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
