//! The state hash of a type that has only serde. What goes into it is fixed across releases.
//!
//! A value is hashed as its packed bytes, or failing that as RON. Both leave it to the type to know
//! what the bytes mean. A value whose type instead asks the format, through `deserialize_any`, could
//! share them with another, as the `false` and the `0` of an untagged enum do. It is hashed in the
//! tagged form.

use std::{hash::Hasher, sync::Arc};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::{LoadLimits, encode::Encoders};
use crate::types::{
    component::Slice,
    panic::HeldPanic,
    registry::StableHasher,
    serial::{Form, Input, Manner, Signature, TaggedWriter, Value, without_map},
};

/// No length is this large, so a tagged value cannot be taken for another.
const TAGGED: u64 = u64::MAX;

/// Keeps the memory of [`PlainSignatures`] bounded. Beyond it, hashing is only slower.
const MOST_SIGNATURES: usize = 1 << 14;

/// The signatures of values that were seen to be read without `deserialize_any`.
pub(super) type PlainSignatures = Arc<Mutex<FxHashSet<u64>>>;

const AS_BINARY: Manner = Manner { human_readable: false, depth: usize::MAX };

pub(super) fn hash(
    encoders: Encoders,
    plain: &PlainSignatures,
    values: Slice<'_>,
    hasher: &mut StableHasher,
) -> Result<(), String> {
    let (mut bytes, mut signatures) = (Vec::new(), Signature::default());
    let (mut tagged, mut last_plain) = (TaggedWriter::for_comparing(), None);
    for row in 0..values.len() {
        let value = (encoders.value)(&values, row);
        let signature = signatures.of(value, AS_BINARY).ok();
        let key = signature.filter(|_| !signatures.may_hide_fields());
        if key.is_some_and(|key| last_plain == Some(key) || plain.lock().contains(&key)) {
            last_plain = key;
        } else {
            match asks_the_format(encoders, value) {
                Some(true) => {
                    let bytes = tagged.write(value, AS_BINARY).map_err(|it| it.to_string())?;
                    hasher.write_u64(TAGGED);
                    hasher.write_usize(bytes.len());
                    hasher.write(bytes);
                    continue;
                }
                Some(false) => {
                    let mut plain = plain.lock();
                    let has_room = plain.len() < MOST_SIGNATURES;
                    plain.extend(key.filter(|_| has_room));
                }
                None => {}
            }
        }
        bytes.clear();
        // Without names, two values that leave out different fields could have the same bytes.
        if signature.is_none() || signatures.skips_a_field() || !value.pack(&mut bytes) {
            bytes = value.to_ron().map_err(|error| error.to_string())?.into();
        }
        hasher.write_usize(bytes.len());
        hasher.write(&bytes);
    }
    Ok(())
}

/// Whether reading the value calls `deserialize_any`. `None` if it cannot be read to its end.
#[cold]
fn asks_the_format(encoders: Encoders, value: &dyn Value) -> Option<bool> {
    let read = |bytes: &[u8], form| {
        let mut input = Input::new(bytes, form, LoadLimits::new().allowance(bytes.len()));
        (input.seeks_any, input.human_readable) = (true, false);
        let is_whole = (encoders.new_column)().read(input.next_value()).is_ok();
        (is_whole || input.met_any).then_some(input.met_any)
    };
    let by_name = || read(TaggedWriter::for_reading().write(value, AS_BINARY).ok()?, Form::Tagged);
    let by_position = || {
        let mut bytes = Vec::new();
        value.pack(&mut bytes).then(|| read(&bytes, Form::Unshaped(None)))?
    };
    // A type that is only ever hashed need not have a `Deserialize` that works.
    let answer = HeldPanic::default().catch(|| without_map(|| by_name().or_else(by_position)));
    answer.unwrap_or(Some(false))
}
