//! What is sent arrives.

use crate::job;

#[test]
fn a_message_past_two_gibibytes_arrives_whole() {
    // Its length shares no factor with that of a piece, so pieces out of order would show.
    const PATTERN: &str = "a shoal of fish";
    const REPEATS: usize = (1 << 31) / PATTERN.len() + 1000;
    let printed = job(2, |mut rank| {
        let sent = (rank.number() == 0).then(|| (1, PATTERN.repeat(REPEATS)));
        for text in rank.all_to_all(sent)? {
            let block = PATTERN.repeat(1 << 16);
            assert!(text.as_bytes().chunks(block.len()).all(|it| block.as_bytes().starts_with(it)));
            println!("got {}", text.len());
        }
        Ok(())
    });
    assert!(printed.unwrap().contains(&format!("got {}", REPEATS * PATTERN.len())));
}

#[test]
fn every_pair_of_ranks_exchanges_in_order() {
    let printed = job(5, |mut rank| {
        let me = rank.number();
        // Some messages are empty, some short, and some too long to be sent before they are expected.
        let count =
            |from: usize, to: usize, round: usize| [0, 3, 40_000][(from + 2 * to + round) % 3];
        for round in 0..3 {
            let sent =
                (0..5).flat_map(|to| (0..count(me, to, round)).map(move |it| (to, (me, it))));
            let expected =
                (0..5).flat_map(|from| (0..count(from, me, round)).map(move |it| (from, it)));
            assert!(rank.all_to_all(sent)?.into_iter().eq(expected));
        }
        let ranks = rank.gather(&me)?;
        if me == 4 {
            println!("ranks {ranks:?}");
        }
        Ok(())
    });
    assert!(printed.unwrap().contains("ranks [0, 1, 2, 3, 4]"));
}
