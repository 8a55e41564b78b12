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
    // Only while it shortens a failing case does libFuzzer allow less than there is.
    if most < len {
        return remove_ops(&mut bytes[..len], &mut random).min(most);
    }
    if most < 4 * LONGEST_ITEM || random.random_ratio(1, 4) {
        let len = libfuzzer_sys::fuzzer_mutate(bytes, len, most);
        let is_large = Unstructured::new(&bytes[..len]).arbitrary() == Ok(Size::Large);
        if is_large != *WANTS_LARGE {
            bytes[0] = pick_size(&mut random) as u8;
        }
        return len;
    }
    let size = pick_size(&mut random);
    let (mut end, mut ops) = (0, 0);
    if random.random() {
        let starts = starts_of_ops(&bytes[..len]);
        ops = random.random_range(0..starts.len().min(size.most_ops() / 2));
        end = starts[ops];
    }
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
        if random.random_ratio(1, rarity(&op)) {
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

/// One in so many of an operation is kept, so that the costly ones do not take all the time.
fn rarity(op: &Op) -> u32 {
    match op {
        // These write or parse a file.
        Op::Scene(_) => 24,
        Op::Prefab(_) | Op::Rollback(RollbackOp::Save(_)) => 8,
        // These build a schedule or copy the world.
        Op::Post(_) => 4,
        Op::Runner(_) | Op::Watch(_) | Op::Rollback(_) => 2,
        _ => 1,
    }
}

/// Removes some neighbouring operations, and gives the new length. Removing bytes at random would
/// change the meaning of all that follow.
fn remove_ops(bytes: &mut [u8], random: &mut impl Rng) -> usize {
    let starts = starts_of_ops(bytes);
    let first = random.random_range(0..starts.len());
    let longest = 1 << random.random_range(0..=starts.len().ilog2());
    let end = *starts.get(first + random.random_range(1..=longest)).unwrap_or(&bytes.len());
    bytes.copy_within(end.., starts[first]);
    bytes.len() - (end - starts[first])
}

/// Where each operation starts, and then where another would.
fn starts_of_ops(bytes: &[u8]) -> Vec<usize> {
    let mut rest = decode(bytes, Case::without_ops).1;
    let mut starts = vec![bytes.len() - rest.len()];
    while !rest.is_empty() {
        rest = decode(rest, Op::arbitrary).1;
        starts.push(bytes.len() - rest.len());
    }
    starts
}

/// Gives the value and the bytes after it.
fn decode<'a, T>(
    bytes: &'a [u8],
    read: fn(&mut Unstructured<'a>) -> arbitrary::Result<T>,
) -> (T, &'a [u8]) {
    let mut input = Unstructured::new(bytes);
    (read(&mut input).expect("any bytes decode"), input.take_rest())
}
