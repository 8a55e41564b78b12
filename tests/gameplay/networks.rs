//! Batches, weights, and entities with very many links.

use std::collections::BTreeMap;

use shoal_ecs::{Error, Relation, prelude::*};

use crate::support::*;

/// Enough that quadratic work would not end.
const MANY: usize = if cfg!(debug_assertions) { 40_000 } else { 1_000_000 };

struct Knows;
impl Relation for Knows {
    const MANY_TARGETS: bool = true;
}

struct Cites;
impl Relation for Cites {
    const MANY_TARGETS: bool = true;
    const ACYCLIC: bool = true;
}

fn crowd(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::new();
    world.register_relation::<Knows>("Knows");
    world.register_relation::<Cites>("Cites");
    let all = world.spawn_batch((0..count).map(|_| ())).collect();
    (world, all)
}

/// Gives a scrambled number below its argument.
fn dice() -> impl FnMut(usize) -> usize {
    let mut state = 1_u64;
    move |sides| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % sides
    }
}

#[test]
fn a_weight_is_seen_from_both_ends_and_changes_in_place() {
    let (mut world, all) = crowd(3);
    let [a, b, c] = all[..] else { unreachable!() };
    world.link_batch::<Knows>([(a, b, 0.25), (a, c, 1.0), (c, b, -3.0)]).unwrap();
    let mut commands = CommandBuffer::new();
    commands.set_link_weight::<Knows>(a, b, 8.0);
    commands.set_link_weight::<Knows>(b, a, 8.0);
    assert_eq!(commands.apply(&mut world).skipped, 1);

    let knows = world.relations::<Knows>();
    assert!(knows.outgoing(a).map(|it| (it.entity(), it.weight())).eq([(b, 8.0), (c, 1.0)]));
    assert!(knows.incoming(b).map(|it| (it.index(), it.weight())).eq([(0, 8.0), (2, -3.0)]));
    assert_eq!((knows.weight(c, b), knows.weight(b, c)), (Some(-3.0), None));
    assert_eq!(world.describe(a), "0v1\n  Knows -> 1v1 (weight 8), 2v1\n");

    world.link::<Knows>(a, b).unwrap();
    assert_eq!(world.relations::<Knows>().weight(a, b), Some(1.0));
}

#[test]
fn a_weight_needs_a_link_and_a_number() {
    let (mut world, all) = crowd(2);
    let [a, b] = all[..] else { unreachable!() };
    assert_refused(world.set_link_weight::<Knows>(a, b, 2.0), &["0v1 has no `Knows` link to 1v1"]);
    assert_refused(
        world.link_batch::<Knows>([(a, b, 2.0), (b, a, f32::NAN)]),
        &["1v1 to 0v1 is NaN"],
    );
    assert_refused(world.set_link_weight::<Knows>(a, b, f32::NAN), &["NaN"]);
    assert_eq!(world.links_by_name("Knows").unwrap(), [(a, b, 2.0).into()]);
}

#[test]
fn a_batch_stops_at_its_first_refused_link() {
    let (mut world, all) = crowd(3);
    let [a, b, c] = all[..] else { unreachable!() };
    let result = world.link_batch::<Cites>([(a, b), (b, a), (a, Entity::DEAD), (b, c)]);
    assert!(matches!(result, Err(Error::RelationCycle { source, .. }) if source == b));
    let result = world.link_batch::<Cites>([(a, c), (a, Entity::DEAD), (b, c)]);
    assert!(matches!(result, Err(Error::DeadEntity(Entity::DEAD))));
    assert_eq!(world.links_by_name("Cites").unwrap(), [(a, b).into(), (a, c).into()]);
}

#[test]
fn large_batches_with_repeats_and_hubs_equal_a_loop() {
    let ((mut batched, all), (mut looped, _), mut roll) = (crowd(20_000), crowd(20_000), dice());
    for count in [1000, 70_000, 50] {
        let mut pick = || all[if roll(4) == 0 { roll(3) * 9000 } else { roll(all.len()) }];
        let links = Vec::from_iter((0..count).map(|nth| (pick(), pick(), (nth % 3) as f32)));
        batched.link_batch::<Knows>(links.iter().copied()).unwrap();
        for (source, target, weight) in links {
            looped.link::<Knows>(source, target).unwrap();
            looped.set_link_weight::<Knows>(source, target, weight).unwrap();
        }
        assert_eq!(batched.state_hash().unwrap(), looped.state_hash().unwrap());
    }
    batched.validate().unwrap();
}

#[test]
fn hubs_match_plain_lists_while_they_grow_churn_shrink_and_roll_back() {
    let ((mut world, all), mut roll) = (crowd(3000), dice());
    let mut lists = BTreeMap::<Entity, Vec<(Entity, f32)>>::new();
    let mut history = Vec::new();
    let compare = |world: &World, lists: &BTreeMap<Entity, Vec<(Entity, f32)>>| {
        world.validate().unwrap();
        let knows = world.relations::<Knows>();
        for (&hub, list) in lists {
            let fans = || list.iter().map(|&(fan, _)| fan);
            assert!(knows.incoming(hub).map(|it| (it.entity(), it.weight())).eq(list.clone()));
            assert!(knows.sources(hub).rev().eq(fans().rev()));
            assert!((0..).map_while(|nth| knows.nth_source(hub, nth)).eq(fans()));
            assert_eq!(knows.source_count(hub), list.len());
            let (mut found, mut expected) = (knows.sources(hub), fans());
            for _ in 0..list.len() / 3 + 1 {
                assert_eq!(
                    [found.next(), found.next_back()],
                    [expected.next(), expected.next_back()]
                );
            }
            assert_eq!(found.count(), expected.count());
        }
    };
    // Of ten changes, so many make a link.
    for linking in [9, 9, 5, 5, 5, 1, 0, 0, 7, 2, 9] {
        for nth in 0..3000 {
            let (hub, mut fan) = (all[roll(3)], all[roll(all.len())]);
            let list = lists.entry(hub).or_default();
            if roll(10) < linking {
                world.link::<Knows>(fan, hub).unwrap();
                list.retain(|&(other, _)| other != fan);
                list.push((fan, 1.0));
            } else if !list.is_empty() {
                let at = roll(list.len());
                fan = list[at].0;
                if nth % 8 == 0 {
                    list[at].1 = nth as f32;
                    world.set_link_weight::<Knows>(fan, hub, nth as f32).unwrap();
                } else {
                    list.remove(at);
                    assert!(world.unlink::<Knows>(fan, hub));
                }
            }
        }
        compare(&world, &lists);
        history.push((world.snapshot().unwrap(), lists.clone()));
    }
    for (snapshot, lists) in &history {
        world.restore(snapshot).unwrap();
        compare(&world, lists);
    }
}

#[test]
fn a_hub_is_relinked_and_indexed_without_walking_it() {
    let (mut world, all) = crowd(MANY);
    let hub = world.spawn(());
    world.link_batch::<Knows>(all.iter().map(|&other| (hub, other))).unwrap();
    for &other in &all {
        world.link::<Knows>(hub, other).unwrap();
        assert_eq!(world.relations::<Knows>().nth_target(hub, MANY - 1), Some(other));
    }
    world.despawn(hub).unwrap();
    assert!(world.relations::<Knows>().is_empty());
}

#[test]
fn a_batch_finds_its_first_cycle_without_a_long_search_for_each_link() {
    let (mut world, all) = crowd(MANY);
    // A link from the tip of one chain to the foot of the other has a long search in each direction.
    let (upper, lower) = all.split_at(MANY / 2);
    let chains =
        [upper, lower].into_iter().flat_map(|half| half.windows(2).map(|it| (it[1], it[0])));
    let bridges = (0..MANY / 4).map(|nth| (lower[nth], upper[upper.len() - 1 - nth]));
    let mut links = Vec::from_iter(chains.chain(bridges));
    let lawful = links.len() - 100;
    links.insert(lawful, (upper[0], lower[5]));
    let result = world.link_batch::<Cites>(links);
    assert!(matches!(result, Err(Error::RelationCycle { target, .. }) if target == lower[5]));
    assert_eq!(world.relations::<Cites>().len(), lawful);
    world.validate().unwrap();
}

#[test]
fn a_stale_handle_does_not_see_the_links_of_its_slot() {
    let (mut world, all) = crowd(1);
    let mut stale = Vec::new();
    // Past the generations that fit in a slot.
    for _ in 0..300 {
        let holder = world.spawn(());
        world.link_batch::<Knows>([(holder, all[0]), (all[0], holder)]).unwrap();
        for &stale in &stale {
            world.unlink_targets::<Knows>(stale);
            assert!(!world.unlink::<Knows>(all[0], stale));
            assert_eq!(world.relations::<Knows>().ancestors(stale).count(), 0);
        }
        assert!(world.relations::<Knows>().ancestors(holder).eq([all[0]]));
        assert!(world.relations::<Knows>().targets(all[0]).eq([holder]));
        world.despawn(holder).unwrap();
        stale.push(holder);
    }
}

#[test]
fn roots_have_sources_and_no_target() {
    let (mut world, all) = crowd(6);
    world.link_batch::<ChildOf>([(0, 4), (4, 3), (2, 1)].map(|(a, b)| (all[a], all[b]))).unwrap();
    assert!(world.relations::<ChildOf>().roots().eq([all[1], all[3]]));
}

/// `rand` draws differently from an iterator that knows its length.
#[test]
fn lists_of_links_give_no_size_hint_as_released() {
    let (mut world, all) = crowd(2);
    world.link::<Knows>(all[0], all[1]).unwrap();
    let knows = world.relations::<Knows>();
    let hints = std::panic::catch_unwind(|| {
        [knows.targets(all[0]).size_hint(), knows.sources(all[1]).size_hint()]
    });
    assert_eq!(hints.unwrap(), [(0, None); 2]);
}
