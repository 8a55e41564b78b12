//! Trees for a type that has serde. They are read as a save's tagged values are, with its checks.

use super::decode::{Encoded, Encoding};
use crate::{
    Tree,
    types::{
        component::{Slice, Values},
        registry::{Entry, TreesBySerde},
        serial::{Allowance, Manner, TOO_DEEP, TaggedWriter, tree_of, without_map},
    },
};

const ALLOWANCE: Allowance = Allowance { bytes: usize::MAX, depth: 128 };

pub(super) const BY_SERDE: TreesBySerde = TreesBySerde { read, write };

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
