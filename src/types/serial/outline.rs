//! Comparing two values in the tagged form, where their bytes are not simply equal.

use std::{fmt, ops::Range};

use rustc_hash::FxHashSet;
use twox_hash::XxHash3_64;

use super::{
    Fault, Outcome,
    leaf::{Leaf, malformed},
    tagged::{END, Token},
};
use crate::types::exact::Exact;

/// One value with all its parts. The bytes must have been written or read under a limit on depth.
pub(crate) struct Outline<'a> {
    token: Token<'a>,
    /// A map's keys and values alternate.
    parts: Vec<Outline<'a>>,
    /// Within the bytes of the outermost value.
    range: Range<usize>,
    /// Ignores the order of a list or a map, since a hash table has a new one each time it is read.
    digest: u64,
}

impl<'a> Outline<'a> {
    pub fn of(bytes: &'a [u8]) -> Outcome<Self> {
        Self::take(&mut &*bytes, bytes)
    }

    fn take(rest: &mut &'a [u8], whole: &[u8]) -> Outcome<Self> {
        let start = whole.len() - rest.len();
        let token = Token::take(rest)?;
        let own = XxHash3_64::oneshot(&whole[start..whole.len() - rest.len()]);
        let mut parts = Vec::new();
        match token {
            Token::Leaf(_) | Token::None => {}
            Token::Some | Token::Variant(_) | Token::Label(_) => {
                parts.push(Self::take(rest, whole)?);
            }
            Token::List | Token::Map | Token::Tuple | Token::Struct => {
                while rest.first() != Some(&END) {
                    parts.push(Self::take(rest, whole)?);
                }
                rest.split_off_first();
            }
            Token::End => return Err(malformed()),
        }
        let then = |before: u64, part: &Self| {
            XxHash3_64::oneshot_with_seed(before, &part.digest.to_le_bytes())
        };
        let unordered = |item: usize| {
            let items = parts.chunks(item).map(|item| item.iter().fold(own, then));
            items.fold(own, u64::wrapping_add)
        };
        let digest = match token {
            Token::List => unordered(1),
            Token::Map => unordered(2),
            _ => parts.iter().fold(own, then),
        };
        Ok(Self { token, parts, range: start..whole.len() - rest.len(), digest })
    }

    /// Whether both make the same calls, up to the order of items.
    pub fn is_like(&self, other: &Outline<'_>) -> bool {
        self.digest == other.digest
    }

    fn has_pairs(&self) -> bool {
        matches!(self.token, Token::Map | Token::Struct)
    }

    /// The name of the field that part `index` is the value of.
    fn field_name(&self, index: usize) -> Option<&'a str> {
        let key = &self.parts[index.checked_sub(1).filter(|key| key % 2 == 0)?];
        match key.token {
            Token::Leaf(Leaf::Str(name)) if self.has_pairs() => Some(name),
            _ => None,
        }
    }

    /// Visits every part, with the names of the fields that lead to it, joined by dots.
    fn walk(&self, path: &mut String, visit: &mut dyn FnMut(&str, &Self)) {
        visit(path, self);
        for (index, part) in self.parts.iter().enumerate() {
            let len = path.len();
            if let Some(name) = self.field_name(index) {
                path.extend([if len == 0 { "" } else { "." }, name]);
            }
            part.walk(path, visit);
            path.truncate(len);
        }
    }

    fn number(&self) -> Option<(Leaf<'a>, Exact)> {
        let Token::Leaf(leaf) = self.token else { return None };
        Some((leaf, leaf.number()?))
    }

    /// The fields that `loaded` lacks, each with the place of its value in this one's bytes.
    pub fn fields_missing_from(&self, loaded: &Outline<'_>) -> Vec<(String, Range<usize>)> {
        let (mut seen, mut missing) = (FxHashSet::default(), Vec::new());
        loaded.walk(&mut String::new(), &mut |path, _| _ = seen.insert(path.to_owned()));
        self.walk(&mut String::new(), &mut |path, part| {
            if seen.insert(path.to_owned()) {
                missing.push((path.to_owned(), part.range.clone()));
            }
        });
        missing
    }

    /// Fails if `loaded` has one of this value's numbers only rounded to a float.
    pub fn refuse_rounding_in(&self, loaded: &Outline<'_>) -> Outcome<()> {
        let numbers = |outline: &Outline<'_>| {
            let mut numbers = FxHashSet::default();
            outline.walk(&mut String::new(), &mut |_, part| {
                numbers.extend(part.number().map(|(_, number)| number));
            });
            numbers
        };
        let (kept, mut outcome) = (numbers(loaded), Ok(()));
        self.walk(&mut String::new(), &mut |path, part| {
            let Some((leaf, number)) = part.number() else { return };
            let nearest = [number.nearest_f64(), f64::from(number.nearest_f64() as f32)];
            if !kept.contains(&number)
                && nearest.iter().any(|&nearest| kept.contains(&Exact::of_float(nearest)))
            {
                outcome = Err(Fault::new(format_args!("{leaf} would be rounded")).in_field(&path));
            }
        });
        outcome
    }
}

impl fmt::Display for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.parts.len();
        match self.token {
            Token::Leaf(leaf) => leaf.fmt(f),
            Token::None | Token::End => f.write_str("`None`"),
            Token::Some => f.write_str("`Some(..)`"),
            Token::Variant(name) | Token::Label(name) => write!(f, "`{name}`"),
            Token::List => write!(f, "a list of {count}"),
            Token::Tuple => write!(f, "a tuple of {count}"),
            Token::Map => write!(f, "a map of {}", count / 2),
            Token::Struct => write!(f, "a struct of {} fields", count / 2),
        }
    }
}

/// Where a value and the `copy` that was read back from it first disagree.
pub(crate) fn first_difference(written: &Outline<'_>, copy: &Outline<'_>) -> Option<Fault> {
    if written.is_like(copy) {
        return None;
    }
    let [was, is] = [written, copy].map(ToString::to_string);
    let pairs = written.parts.iter().zip(&copy.parts).enumerate().filter(|_| was == is);
    let inner = pairs.into_iter().find_map(|(index, (part, copy))| {
        Some(first_difference(part, copy)?.in_field(&written.field_name(index).unwrap_or_default()))
    });
    inner.or_else(|| Some(Fault::new(format_args!("{was} comes back as {is}"))))
}
