//! Making a new case from an old one.
//!
//! libFuzzer's own mutations change a few bytes, so most of each run would repeat the last one, and
//! cases would stay so short that making their worlds took most of the time. Most mutations here
//! keep some leading operations and write many fresh ones after them.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use rand::{Rng, RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

use crate::structural::{Case, Op, Size, rollback::RollbackOp};

/// No operation takes more, and nor does what comes before the first.
const LONGEST_ITEM: usize = 128;

static WANTS_LARGE: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("SHOAL_FUZZ_LARGE").is_some());

/// Rewrites the case in `bytes[..len]`, and gives its new length, which is at most `most`.
pub fn mutate(bytes: &mut [u8], len: usize, most: usize, seed: u32) -> usize {
    let mut random = Pcg64Mcg::seed_from_u64(seed.into());
    // There is little room when libFuzzer is shortening a failing case.
    if most < 4 * LONGEST_ITEM || random.random_ratio(1, 4) {
        let len = libfuzzer_sys::fuzzer_mutate(bytes, len, most);
        let is_large = Unstructured::new(&bytes[..len]).arbitrary() == Ok(Size::Large);
        if is_large != *WANTS_LARGE {
            bytes[0] = pick_size(&mut random) as u8;
        }
        return len;
    }
    let size = pick_size(&mut random);
    let (mut end, mut ops) = match random.random() {
        true => leading_ops(&bytes[..len.min(most)], random.random_range(0..=len), size),
        false => (0, 0),
    };
    if end == 0 {
        random.fill_bytes(&mut bytes[..LONGEST_ITEM]);
        end = LONGEST_ITEM - decode(&bytes[..LONGEST_ITEM], Case::without_ops).1.len();
    }
    bytes[0] = size as u8;
    let variants = pick_variants(&mut random);
    while ops < size.most_ops() && end + LONGEST_ITEM <= most {
        let room = &mut bytes[end..end + LONGEST_ITEM];
        random.fill_bytes(room);
        // An operation's first four bytes pick its variant.
        room[..4].copy_from_slice(&variants.choose(&mut random).unwrap().to_le_bytes());
        let (op, rest) = decode(room, Op::arbitrary);
        if !goes_through_a_file(&op) || random.random_ratio(1, 8) {
            end += LONGEST_ITEM - rest.len();
            ops += 1;
        }
    }
    end
}

fn pick_size(random: &mut impl Rng) -> Size {
    match *WANTS_LARGE {
        true => Size::Large,
        false if random.random_ratio(1, 6) => Size::Medium,
        false => Size::Small,
    }
}

/// Keeping to some kinds of operation reaches deeper than an even mix, in which one keeps undoing
/// what another has built up. Zero stands for a batch of spawns, without which little would happen.
fn pick_variants(random: &mut impl Rng) -> Vec<u32> {
    let count = 4 << random.random_range(0..4);
    (0..count).map(|nth| if nth % 8 == 0 { 0 } else { random.random() }).collect()
}

/// Writing and parsing a file costs as much as dozens of other operations.
fn goes_through_a_file(op: &Op) -> bool {
    matches!(op, Op::Prefab(_) | Op::Scene(_) | Op::Rollback(RollbackOp::Save(_)))
}

/// The bytes and the number of the operations that start before `cut`, with what precedes them.
/// They leave at least half of a case of this size for new ones.
fn leading_ops(bytes: &[u8], cut: usize, size: Size) -> (usize, usize) {
    let (mut rest, mut ops) = (decode(bytes, Case::without_ops).1, 0);
    while !rest.is_empty() && bytes.len() - rest.len() < cut && ops < size.most_ops() / 2 {
        rest = decode(rest, Op::arbitrary).1;
        ops += 1;
    }
    (bytes.len() - rest.len(), ops)
}

/// Gives the value and the bytes after it.
fn decode<'a, T>(
    bytes: &'a [u8],
    read: fn(&mut Unstructured<'a>) -> arbitrary::Result<T>,
) -> (T, &'a [u8]) {
    let mut input = Unstructured::new(bytes);
    (read(&mut input).expect("any bytes decode"), input.take_rest())
}
