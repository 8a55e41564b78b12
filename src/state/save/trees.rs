//! Trees for a type that has serde. They are read as a save's tagged values are, with its checks.

use super::decode::{Encoded, Encoding};
use crate::{
    Tree, TreeShape,
    types::{
        component::{Slice, Values},
        registry::{Entry, TreesBySerde},
        serial::{
            Allowance, Inventor, Manner, Recorder, TOO_DEEP, TaggedWriter, tree_of, without_map,
        },
    },
};

const ALLOWANCE: Allowance = Allowance { bytes: usize::MAX, depth: 128 };

pub(super) const BY_SERDE: TreesBySerde = TreesBySerde { read, write, shape };

/// No option raises this limit, so its usual advice would mislead.
fn reworded(cause: String) -> String {
    if cause.contains(TOO_DEEP) {
        format!("it nests deeper than {} levels", ALLOWANCE.depth)
    } else {
        cause
    }
}

fn read(entry: &Entry, values: Slice<'_>, row: usize) -> Result<Tree, String> {
    let encoders = entry.schema().encoders.expect("they came with these functions");
    let tree = tree_of((encoders.value)(&values, row), Manner::within(ALLOWANCE, true));
    tree.map_err(|fault| reworded(fault.to_string()))
}

/// `None` if the type refuses a sample, or its samples have no one shape.
fn shape(entry: &Entry) -> Option<TreeShape> {
    /// Enough for 256 variants that each hold another 256.
    const MOST_SAMPLES: usize = 1 << 16;
    let (encoders, decode) = (entry.schema().encoders?, entry.schema().decoder(None, false)?);
    let (inventor, mut recorder) = (Inventor::default(), Recorder::default());
    for samples in 1..=MOST_SAMPLES {
        let sample = without_map(|| decode(&Encoded::Sample(&inventor), ALLOWANCE)).ok()?;
        let sample = sample.as_slice();
        recorder.fit((encoders.value)(&sample, 0), Manner::within(ALLOWANCE, true)).ok()?;
        if inventor.has_made_every_variant() {
            return recorder.tree_shape();
        }
        // An enum that contains itself never runs out of variants.
        if samples.is_power_of_two() {
            recorder.tree_shape()?;
        }
    }
    None
}

fn write(entry: &Entry, trees: &[Tree]) -> Result<Box<dyn Values>, String> {
    let mut writer = TaggedWriter::for_reading();
    trees
        .iter()
        .try_for_each(|tree| writer.append_tree(tree))
        .map_err(|fault| fault.to_string())?;
    let (bytes, count) = (writer.into_bytes().into(), trees.len());
    let encoded = Encoded::Binary { bytes, count, encoding: Encoding::Tagged };
    let decode = entry.schema().decoder(None, false).expect("it came with these functions");
    without_map(|| decode(&encoded, ALLOWANCE)).map_err(|error| reworded(error.cause))
}
