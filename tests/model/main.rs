//! The engine against reference models, on seeded random cases that shrink when they fail.
//! The fuzz targets run the same cases; see docs/fuzzing.md.

mod fused;
mod regressions;
mod schedule;
mod structural;

use std::fmt::Debug;

use arbitrary::{Arbitrary, Unstructured};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{RngAlgorithm, RngSeed},
};

use self::structural::{Intervals, Size};

type Words = [u64; 16];

const MOST_OPS: usize = 64;

fn decode<T: for<'a> Arbitrary<'a>>(words: Words) -> T {
    Unstructured::new(words.map(u64::to_le_bytes).as_flattened()).arbitrary().unwrap()
}

/// Values decoded from random bytes, as a fuzzer makes them. Lists of them shrink by leaving
/// entries out.
fn decoded<T: for<'a> Arbitrary<'a> + Debug>() -> impl Strategy<Value = T> {
    any::<Words>().no_shrink().prop_map(decode)
}

/// Each case keeps to a few kinds of operation. That reaches deeper than an even mix, in which
/// one operation keeps undoing what another has built up.
fn operations(most: usize) -> impl Strategy<Value = Vec<structural::Op>> {
    let ops = vec(any::<Words>().no_shrink(), 0..=most);
    (decoded::<[u32; 8]>(), ops).prop_map(|(mut kinds, ops)| {
        // The first four bytes pick the variant. Every case has batches of spawns, and queries.
        (kinds[0], kinds[1]) = (0, u32::MAX);
        let restrict = |mut words: Words| {
            words[0] = words[0] << 32 | u64::from(kinds[(words[0] >> 32) as usize % kinds.len()]);
            decode(words)
        };
        ops.into_iter().map(restrict).collect()
    })
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override the number of cases and the seed.
fn config() -> ProptestConfig {
    ProptestConfig {
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn structural_cases(
    size: Size,
    most_ops: usize,
    intervals: Intervals,
) -> impl Strategy<Value = structural::Case> {
    (decoded(), decoded(), operations(most_ops)).prop_map(move |(setups, ending, ops)| {
        structural::Case { size, setups, ending, intervals, ops }
    })
}

/// Few structural cases have links at all, and fewer have many.
fn link_cases() -> impl Strategy<Value = structural::Case> {
    let op = decoded().prop_filter("it has no bearing on links", structural::Op::bears_on_links);
    (decoded(), vec(op, 0..=MOST_OPS)).prop_map(|(setups, ops)| {
        let mut case = structural::Case {
            size: Size::Medium,
            setups,
            ending: None,
            intervals: Intervals::EVERY_OP,
            ops,
        };
        case.setups[0].links = true;
        case
    })
}

/// Few structural cases have several hooks on one component, or several observers.
fn plugin_cases() -> impl Strategy<Value = structural::Case> {
    let plugins = vec(decoded().prop_map(structural::Op::Plugins), 4..16);
    (structural_cases(Size::Small, MOST_OPS, Intervals::EVERY_OP), plugins).prop_map(
        |(mut case, plugins)| {
            for (nth, op) in plugins.into_iter().enumerate() {
                case.ops.insert((nth * nth / 4).min(case.ops.len()), op);
            }
            case
        },
    )
}

/// Few structural cases send more than one delta, or roll back between two. Here every other
/// operation is a snapshot, a report, a delta or a use of a resource.
#[cfg(feature = "save")]
fn delta_cases() -> impl Strategy<Value = structural::Case> {
    use structural::{deltas::DeltaOp, rollback::RollbackOp::*};
    let extra = prop_oneof![
        2 => Just(Snapshot),
        3 => decoded().prop_map(|(pick, restores)| Report { pick, restores }),
        3 => decoded().prop_map(Resource),
        4 => Just(Delta(DeltaOp::Send)),
        1 => decoded().prop_map(Delta),
    ];
    let cases =
        prop_oneof![structural_cases(Size::Medium, MOST_OPS, Intervals::SAMPLED), link_cases()];
    (cases, vec(extra, MOST_OPS).no_shrink()).prop_map(|(mut case, extras)| {
        let pairs = case.ops.into_iter().zip(extras);
        case.ops = pairs.flat_map(|(own, extra)| [own, structural::Op::Rollback(extra)]).collect();
        case
    })
}

fn schedule_cases() -> impl Strategy<Value = schedule::Case> {
    // The long ones cross a word of the scheduler's bit sets.
    let systems =
        prop_oneof![15 => vec(decoded(), 0..12), 1 => vec(decoded(), 0..=schedule::MOST_SYSTEMS)];
    (decoded(), systems).prop_map(|(setup, systems)| schedule::Case { setup, systems })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn structural_changes_match_the_model(case in structural_cases(Size::Medium, MOST_OPS, Intervals::EVERY_OP)) {
        case.check();
    }

    #[test]
    fn fused_chains_equal_their_members_run_apart(setup in decoded(), members in vec(decoded(), 0..=12)) {
        fused::Case { setup, members }.check();
    }

    #[test]
    fn composed_schedules_match_the_model(setup in decoded(), systems in vec(decoded(), 0..=schedule::composed::MOST_SYSTEMS)) {
        schedule::composed::Case { setup, systems }.check();
    }

    #[test]
    fn parallel_schedules_equal_serial_ones(case in schedule_cases()) {
        case.check();
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: config().cases.div_ceil(4),
        max_local_rejects: u32::MAX,
        ..config()
    })]

    #[test]
    fn links_match_the_model(case in link_cases()) {
        case.check();
    }

    #[test]
    fn hooks_and_observers_match_the_model(case in plugin_cases()) {
case.check();
}

#[test]
    #[cfg(feature = "save")]
    fn reports_and_replicas_match_the_model(case in delta_cases()) {
        case.check();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases.div_ceil(8), ..config() })]

    #[test]
    fn long_histories_of_small_worlds_match_the_model(case in structural_cases(Size::Small, 512, Intervals::SAMPLED)) {
        case.check();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases.div_ceil(128), ..config() })]

    #[test]
    fn large_worlds_match_the_model(case in structural_cases(Size::Large, 8, Intervals::SAMPLED)) {
        case.check();
    }
}
