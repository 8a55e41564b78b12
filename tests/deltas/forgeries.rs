//! Deltas that were altered and given a fitting checksum.

use shoal_ecs::prelude::*;

use crate::{
    checksum,
    herd::Draws,
    support::Mirrored,
    village::{FIXTURES, Owes, Trial, blank},
};

#[test]
fn any_bytes_are_refused_or_give_a_valid_world() {
    let mut draws = Draws(4);
    for (day, delta) in FIXTURES.into_iter().enumerate() {
        let (mut trial, mut taken) = (Trial::after(day), 0);
        for _ in 0..2000 {
            let mut forged = delta.to_vec();
            for _ in 0..=draws.below(2) {
                // The header and the checksum have tests of their own.
                let at = 12 + draws.below(forged.len() - 20);
                match draws.below(8) {
                    0 => _ = forged.remove(at),
                    1 => forged.insert(at, draws.below(8) as u8),
                    2 => _ = forged.splice(at..=at, [0xff, 0xff, 0xff, 0xff, 0x0f]),
                    3 => forged[at] = draws.below(256) as u8,
                    _ => forged[at] = draws.below(8) as u8,
                }
            }
            checksum::mend(&mut forged);
            taken += usize::from(trial.attempt(&forged));
        }
        assert!((100..1500).contains(&taken), "{taken} forgeries of day {day} were taken");
    }
}

/// Source, target, and the link's place in the list of each.
type Placed = [u8; 4];

/// A delta that only makes links, written out as the manual specifies it. It follows `previous`, which
/// is number 0 and leaves `slots` entities.
fn linking(previous: &[u8], slots: u8, relation: &str, links: &[Placed]) -> Vec<u8> {
    let mut delta = [&previous[..12], &[1, 1], &previous[previous.len() - 8..]].concat();
    delta.extend([0, 0, slots, 0, 0, 0, 0, 0, 0, 0, 1, relation.len() as u8]);
    delta.extend(relation.bytes().chain([0, links.len() as u8]));
    for link in links {
        delta.extend([&link[..2], &1_f32.to_le_bytes(), &link[2..]].concat());
    }
    delta.extend([0; 10]);
    checksum::mend(&mut delta);
    delta
}

#[test]
fn links_that_break_their_relation_are_refused() {
    // With many other links a replica searches near the new ones, and with none it checks them all.
    for others in [0, 110] {
        let mut mirrored = Mirrored::new(blank);
        let all = Vec::from_iter(mirrored.world.spawn_batch([(); 120]));
        let chain = || all[9..=9 + others].windows(2).map(|pair| (pair[1], pair[0]));
        mirrored.world.link_batch::<ChildOf>(chain().chain([(all[0], all[1])])).unwrap();
        mirrored.world.link_batch::<Owes>(chain()).unwrap();
        let first = mirrored.write();
        mirrored.replica.apply(&first).unwrap();
        let crossed = [[0, 2, 0, 1], [0, 3, 1, 0], [1, 2, 1, 0], [1, 3, 0, 1]];
        for (relation, links, words) in [
            ("shoal::ChildOf", &[[1, 0, 0, 0]][..], "would have a cycle"),
            ("shoal::ChildOf", &[[0, 2, 1, 0]], "would give a source two targets"),
            ("shoal::ChildOf", &[[0, 1, 1, 1]], "has a link that is to be made"),
            ("Owes", &[[0, 125, 0, 0]], "not alive"),
            ("Owes", &[[0, 1, 1, 0]], "has no such place"),
            ("Owes", &crossed, "orders that disagree"),
        ] {
            mirrored.expect_refusal(&linking(&first, 120, relation, links), words);
        }
        mirrored
            .replica
            .apply(&linking(&first, 120, "Owes", &[[0, 2, 1, 0], [0, 3, 0, 0]]))
            .unwrap();
        assert!(mirrored.replica.world().relations::<Owes>().targets(all[0]).eq([all[3], all[2]]));
    }
}
