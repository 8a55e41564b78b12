//! One value from any form that says what it holds, written again in the tagged form.

use super::{
    Form, Input, Reader,
    input::{Head, Wanted},
};
use crate::types::serial::{
    Outcome, TaggedWriter,
    calls::{Call, Listener},
    leaf::Leaf,
};

/// The numbers of variants are not kept.
pub(crate) fn retag(mut input: Input<'_>) -> Outcome<Vec<u8>> {
    if let Form::Tagged = input.form {
        return Ok(input.bytes.to_vec());
    }
    let mut writer = TaggedWriter::for_reading();
    copy(input.next_value(), &mut writer).map(|()| writer.into_bytes())
}

fn copy(mut reader: Reader<'_, '_>, to: &mut TaggedWriter) -> Outcome<()> {
    let (rest, are_pairs) = match reader.head(Wanted::Anything)? {
        Head::Leaf(leaf) => return to.hear(Call::Leaf(leaf)),
        Head::None | Head::Numbered(_) => return to.hear(Call::None),
        Head::Some(place) => {
            to.hear(Call::Some)?;
            return copy(Reader { place, ..reader.deeper()? }, to);
        }
        Head::Variant(name, place) => {
            to.variant(0, name);
            return copy(Reader { place, ..reader.deeper()? }, to);
        }
        Head::Items(rest) => (rest, false),
        Head::Pairs(rest) => (rest, true),
    };
    to.hear(if are_pairs { Call::Map } else { Call::List })?;
    let mut parts = reader.deeper()?.parts(rest);
    while parts.advance()? {
        match parts.name {
            Some(name) => to.hear(Call::Leaf(Leaf::Str(name)))?,
            None if are_pairs => copy(parts.at(parts.key), to)?,
            None => {}
        }
        copy(parts.at(parts.reader.place), to)?;
    }
    to.hear(Call::EndItems)
}
