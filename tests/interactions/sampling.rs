use std::collections::{BTreeMap, BTreeSet};

use shoal_ecs::{ComponentConfig, QueryFilter, WorldOptions, prelude::*, random::Random};

use crate::support::roll;

struct Rare;

fn assert_draws_evenly<F: QueryFilter>(world: &World) {
    let query = world.query::<&u32>().filtered::<F>();
    let (matches, sampler) = (BTreeSet::from_iter(query.iter()), query.sampler());
    let mut counts = BTreeMap::<_, usize>::new();
    for chosen in (0..300 * matches.len().max(1) as u64).filter_map(|key| sampler.choose(roll(key)))
    {
        *counts.entry(chosen).or_default() += 1;
    }
    assert!(
        counts.keys().eq(&matches) && counts.values().all(|it| it.abs_diff(300) < 80),
        "{counts:?}"
    );
    for amount in [0, 3, usize::MAX] {
        let sample = sampler.sample(&mut Random::new(1).stream("sample", ()), amount);
        let distinct = BTreeSet::from_iter(sample.iter().copied());
        assert_eq!([sample.len(), distinct.len()], [amount.min(matches.len()); 2]);
        assert!(distinct.is_subset(&matches));
    }
}

#[test]
fn every_match_is_as_likely_whatever_its_archetype_or_filter() {
    let mut world = World::with_options(WorldOptions::new().chunk_rows(4));
    world.configure(ComponentConfig::<u32>::new().switchable()).unwrap();
    world.configure(ComponentConfig::<Rare>::new().sparse()).unwrap();
    for number in 0..50u32 {
        let entity =
            if number % 10 == 0 { world.spawn((number, true)) } else { world.spawn((number,)) };
        world.set_enabled::<u32>(entity, number % 7 < 5).unwrap();
        (number % 9 < 2).then(|| world.insert_one(entity, Rare).unwrap());
    }
    assert_draws_evenly::<()>(&world);
    assert_draws_evenly::<Enabled<u32>>(&world);
    assert_draws_evenly::<With<Rare>>(&world);
    assert_draws_evenly::<Without<Rare>>(&world);
    assert_draws_evenly::<With<String>>(&world);
}
