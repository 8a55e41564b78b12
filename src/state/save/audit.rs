//! Checking a value that has just been read, where reading alone can go wrong with no error.
//!
//! Each check writes the value again, and compares that with what the save holds.

use rustc_hash::FxHashSet;

use super::{column::Column, decode::Encoding};
use crate::types::serial::{
    Allowance, Fault, Form, Input, Manner, Outcome, Outline, Recorder, Renumbering, TaggedWriter,
    UNREADABLE, parse_entity, retag,
};

pub(super) struct Audit {
    allowance: Allowance,
    /// For bytes that have no shape.
    renumbering: Option<Renumbering>,
    /// For values that are read by position, which must still have the saved shape.
    saved_shape: Option<Recorder>,
    writer: TaggedWriter,
    /// Fields that the type does not write, but is known to read, such as aliases.
    read_fields: FxHashSet<String>,
}

impl Audit {
    pub fn new(encoding: &Encoding, allowance: Allowance) -> Self {
        Self {
            allowance,
            renumbering: matches!(encoding, Encoding::Unshaped(_)).then(Renumbering::default),
            saved_shape: match encoding {
                Encoding::ByPosition(shape) => Some(Recorder::fixed(shape.clone())),
                _ => None,
            },
            writer: TaggedWriter::for_reading(),
            read_fields: FxHashSet::default(),
        }
    }

    #[inline]
    pub fn renumbering(&mut self) -> Option<&mut Renumbering> {
        self.renumbering.as_mut()
    }

    /// `read` is the column, if the attempt has added a value to it.
    #[inline]
    pub fn wants_another_attempt(&mut self, read: Option<&dyn Column>) -> bool {
        let Some(renumbering) = &mut self.renumbering else { return false };
        let manner = Manner::within(self.allowance, false);
        renumbering.wants_another_attempt(read.and_then(<dyn Column>::last), manner)
    }

    /// The last value of `column` was read from `saved`.
    #[inline]
    pub fn check(
        &mut self,
        column: &mut dyn Column,
        saved: &[u8],
        form: Form<'_>,
        was_buffered: bool,
    ) -> Outcome<()> {
        if let Some(shape) = &mut self.saved_shape
            && let Some(value) = column.last()
        {
            return shape.fit(value, Manner::within(self.allowance, false));
        }
        if was_buffered { self.check_buffered(column, saved, form) } else { Ok(()) }
    }

    /// Serde reads flattened fields and the enums that it tags itself out of a buffer of its own.
    /// There it passes over unknown fields, and rounds numbers to fit.
    fn check_buffered(
        &mut self,
        column: &mut dyn Column,
        saved: &[u8],
        form: Form<'_>,
    ) -> Outcome<()> {
        let Some(value) = column.last() else { return Ok(()) };
        let human_readable = matches!(form, Form::Tagged);
        let manner = Manner::within(self.allowance, human_readable);
        let loaded = self.writer.write(value, manner)?;
        if human_readable && loaded == saved {
            return Ok(());
        }
        let (loaded, saved) = (loaded.to_vec(), retag(Input::new(saved, form, self.allowance))?);
        let (was, is) = (Outline::of(&saved)?, Outline::of(&loaded)?);
        was.refuse_rounding_in(&is)?;
        for (field, range) in was.fields_missing_from(&is) {
            if is_entity(&field) || self.read_fields.contains(&field) {
                continue;
            }
            // The type ignores a field if nonsense in its place makes no difference.
            let spoiled = [&saved[..range.start], UNREADABLE, &saved[range.end..]].concat();
            let mut input = Input::new(&spoiled, Form::Tagged, self.allowance);
            input.human_readable = human_readable;
            if column.read(input.next_value()).is_ok() {
                let again = column.last().map(|again| self.writer.write(again, manner));
                let is_ignored = again.transpose()?.map(Outline::of).transpose()?;
                let is_ignored = is_ignored.is_some_and(|again| again.is_like(&is));
                column.drop_last();
                if is_ignored {
                    return Err(Fault::new(format_args!(
                        "the save has a field `{field}`, which the type lacks"
                    )));
                }
            }
            self.read_fields.insert(field);
        }
        Ok(())
    }
}

/// A merge changes the keys of a map that are handles, which loses no field.
fn is_entity(field: &str) -> bool {
    field.rsplit('.').next().and_then(parse_entity).is_some()
}
