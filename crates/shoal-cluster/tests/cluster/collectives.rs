//! The calls of `Rank`.

use std::collections::BTreeSet;

use shoal_cluster::{Outcome, Rank};
use shoal_ecs::{Uid, tally::Sum};

use crate::support::*;

#[test]
fn shares_are_even_and_cover_everything() {
    assert_eq!(results(4, |rank| Ok(rank.share(10))), [0..2, 2..5, 5..7, 7..10]);
    assert_eq!(results(3, |rank| Ok(rank.share(1))), [0..0, 0..0, 0..1]);
    assert_eq!(results(3, |rank| Ok(rank.share(u64::MAX)))[2].end, u64::MAX);
}

#[test]
fn a_total_has_every_bin_however_they_are_shared_out() {
    for bins in [0, 1, 4096, 4097, 3 * 4096 + 2] {
        let totals = results(3, |mut rank| {
            let own = Vec::from_iter((0..bins).map(|bin| Sum(bin << rank.number())));
            Ok(rank.total(&own)?)
        });
        assert_eq!(totals, vec![Vec::from_iter((0..bins).map(|bin: u32| Sum(7 * bin))); 3]);
    }
}

#[test]
fn values_are_gathered_and_exchanged_in_the_order_of_the_ranks() {
    let all = results(3, |mut rank| {
        let me = rank.number();
        let names = rank.gather(&"x".repeat(me))?;
        Ok((names, rank.all_to_all([(2, (me, 'a')), (me, (me, 'b')), (2, (me, 'c'))])?))
    });
    assert!(all.iter().all(|it| it.0 == ["", "x", "xx"]));
    assert_eq!((&all[0].1[..], &all[1].1[..]), (&[(0, 'b')][..], &[(1, 'b')][..]));
    assert_eq!(all[2].1, [(0, 'a'), (0, 'c'), (1, 'a'), (1, 'c'), (2, 'a'), (2, 'b'), (2, 'c')]);
}

#[test]
fn an_exchange_names_a_rank_or_a_value_that_will_not_do() {
    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    assert_eq!(
        failure(2, |mut rank| Ok(rank.all_to_all([(2, ())])?)),
        "there is no rank 2 among 2"
    );
    let text = failure(2, |mut rank| Ok(rank.all_to_all([(0, Untagged::Number(1))])?));
    assert_says(&text, &["rank 0 of 2", "Untagged", "cannot be received"]);
}

#[test]
fn newborns_get_new_uids_that_depend_on_neither_ranks_nor_order() {
    // More parents than counters, and two children of every seventh.
    let births = |mut rank: Rank, is_reversed: bool| -> Outcome<_> {
        let mut parents =
            Vec::from_iter(rank.share(6000).chain(rank.share(6000).filter(|it| it % 7 == 0)));
        if is_reversed {
            parents.reverse();
        }
        let mut births = Vec::new();
        for generation in 0..2 {
            let children = rank.newborn_uids(parents.iter().map(|&it| Uid(it)))?;
            births.extend(
                parents.iter().zip(children).map(|(&parent, child)| (generation, parent, child)),
            );
        }
        births.sort_by_key(|&(generation, parent, _)| (parent, generation));
        Ok(births)
    };
    let alone = results(1, |rank| births(rank, false)).concat();
    assert_eq!(results(5, |rank| births(rank, true)).concat(), alone);
    let children = BTreeSet::from_iter(alone.iter().map(|birth| birth.2));
    assert_eq!(children.len(), 2 * (6000 + 858));
    assert!(children.first() >= Some(&Uid(1 << 63)));
    assert!(alone.array_windows().all(|[a, b]| a.1 != b.1 || a.2 < b.2), "siblings rise");
}

#[test]
fn a_parent_is_named_by_one_rank() {
    let text = failure(2, |mut rank| Ok(rank.newborn_uids([Uid(5)])?));
    assert_says(
        &text,
        &[&format!("two ranks name {} as a parent", Uid(5)), "only the rank's own agents"],
    );
}
