//! Weights and the feed of link changes, as state.

use shoal_ecs::{LinkChange, prelude::*};

use crate::{game::*, memory::with_cost, support::*};

fn weighted() -> (World, [Entity; 3]) {
    let mut world = blank();
    let [a, b, c] = [(); 3].map(|()| world.spawn(()));
    world.link_changes::<Likes>("diary");
    world
        .link_batch::<Likes>([(c, b, -0.0), (a, c, f32::INFINITY), (a, b, 0.1), (c, a, 1.0)])
        .unwrap();
    (world, [a, b, c])
}

#[test]
fn weights_and_unread_changes_are_in_hashes_and_diffs() {
    let ((mut world, [a, b, _]), (other, _)) = (weighted(), weighted());
    let differences = |world: &World| format!("{:?}", world.diff(&other, 9).unwrap());
    world.link_changes::<Likes>("diary").read().next();
    assert_ne!(hash(&world), hash(&other));
    assert!(differences(&world).contains("changes of relation Likes"));
    assert!(!differences(&world).contains("weights"));
    world.set_link_weight::<Likes>(a, b, 0.2).unwrap();
    assert!(differences(&world).contains("weights of relation Likes"));
}

#[test]
fn a_weight_that_is_1_again_leaves_no_trace() {
    let mut world = blank();
    let [child, parent] = [(); 2].map(|()| world.spawn(()));
    world.link::<ChildOf>(child, parent).unwrap();
    let plain = (hash(&world), as_ron(&world));
    world.set_link_weight::<ChildOf>(child, parent, 2.0).unwrap();
    assert_ne!(hash(&world), plain.0);
    world.set_link_weight::<ChildOf>(child, parent, 1.0).unwrap();
    assert_eq!((hash(&world), as_ron(&world)), plain);
}

#[test]
fn a_save_holds_weights_and_unread_changes() {
    let (world, [_, b, c]) = weighted();
    for format in FORMATS {
        let mut loaded = blank();
        loaded.load(&saved(&world, format)).unwrap();
        assert_eq!(hash(&loaded), hash(&world));
        assert_eq!(
            loaded.link_changes::<Likes>("diary").read().next(),
            Some(LinkChange::Linked(c, b))
        );
    }
}

#[test]
fn a_scene_holds_weights_and_its_merge_is_reported() {
    for format in FORMATS {
        let (mut world, _) = weighted();
        world.link_changes::<Likes>("diary").clear();
        let merged = world.merge_scene(&scene(&weighted().0, format)).unwrap();
        let [a, b, c] = [0, 1, 2].map(|nth| merged[nth].1);
        let found = world.relations::<Likes>().incoming(b).map(|it| (it.entity(), it.weight()));
        assert!(found.eq([(c, -0.0), (a, 0.1)]));
        let changes = Vec::from_iter(world.link_changes::<Likes>("diary").read());
        assert!(changes.len() == 4 && changes.contains(&LinkChange::Linked(c, a)));
        world.validate().unwrap();
    }
}

const FILE: &str = r#"(shoal: 1,
archetypes: [(entities: ["0v1", "1v1"])],
relations: [(name: "Likes", sources: ["0v1"], targets: ["1v1"], weights: [0.5])],
state: (tick: 1, free: [], held: [
  (name: "Likes", role: LinkChanges(capacity: 5, readers: []), values: [0, 4294967296, 4294967297]),
]))"#;

#[test]
fn each_inconsistency_is_named() {
    let mut world = sample();
    blank().load(FILE.as_bytes()).unwrap();
    let second =
        r#"held: [(name: "Likes", role: LinkChanges(capacity: 5, readers: []), values: []),"#;
    for (old, new, expected) in [
        ("[0.5]", "[NaN]", "a weight of `Likes` is NaN"),
        ("[0.5]", "[0.5, 2.0]", "1 sources for 2 weights"),
        ("[0, ", "[3, ", "change 0 of `Likes` is not"),
        ("4294967296", "0", "change 0 of `Likes` is not"),
        ("4294967297", "4294967297, 1", "change 1 of `Likes` is not"),
        (r#""Likes", role"#, r#""Loves", role"#, "register_relation"),
        ("held: [", second, "changes of relation Likes twice"),
    ] {
        assert_refused(&mut world, replaced(FILE, old, new), expected);
    }
}

#[test]
fn a_huge_index_at_the_end_of_a_link_takes_no_memory() {
    let (mut world, file) = (blank(), FILE.replace("1v1", "4000000000v1"));
    let ((), bytes) =
        with_cost(|| assert_says(world.load(file.as_bytes()), "4000000000 is in use"));
    assert!(bytes < 100_000, "{bytes}");
}

#[test]
fn a_change_after_a_snapshot_copies_little_of_a_network_or_a_hub() {
    let mut world = blank();
    let all = Vec::from_iter(world.spawn_batch((0..100_000).map(|_| ())));
    world.link_batch::<Likes>(all.iter().map(|&fan| (fan, all[0]))).unwrap();
    world.link_batch::<Likes>(all.windows(2).map(|pair| (pair[0], pair[1]))).unwrap();
    let _kept = world.snapshot().unwrap();
    let ((), bytes) = with_cost(|| {
        assert!(world.unlink::<Likes>(all[50_000], all[0]));
        world.link::<Likes>(all[7], all[90_000]).unwrap();
    });
    // The links take megabytes.
    assert!(bytes < 64 << 10, "{bytes}");
}
