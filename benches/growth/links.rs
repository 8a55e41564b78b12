//! More links: in a chain, and all to one entity.

use shoal_ecs::{Relation, prelude::*};

use crate::{
    check::{Check, per, repeated},
    scene::*,
};

const SIZE: usize = 2000;

struct Knows;

impl Relation for Knows {
    const MANY_TARGETS: bool = true;
}

/// Each entity but the first is linked to the one that `target_of` its number gives.
fn linked<R: Relation>(
    name: &'static str,
    target_of: fn(usize) -> usize,
    measure: fn(&mut World, &[Entity]) -> f64,
) -> Check {
    let measure = move |setting: Setting| {
        let mut scene = setting.scene(|world| {
            world.register_relation::<Knows>("Knows");
            let all = spawn_bodies(world, setting.size);
            world.link_batch::<R>((1..all.len()).map(|it| (all[it], all[target_of(it)]))).unwrap();
            all
        });
        measure(&mut scene.world, &scene.entities)
    };
    Check::flat(name, SIZE, measure).with(&[Feature::Sparse, Feature::Hook, Feature::Snapshot])
}

fn relink(world: &mut World, all: &[Entity]) -> f64 {
    per(all.len(), || all[1..].iter().for_each(|&it| world.link::<Knows>(it, all[0]).unwrap()))
}

fn despawn_backwards(world: &mut World, all: &[Entity]) -> f64 {
    per(all.len(), || all.iter().rev().for_each(|&entity| world.despawn(entity).unwrap()))
}

fn change_one_and_snapshot(world: &mut World, all: &[Entity]) -> f64 {
    let mut held = world.snapshot().unwrap();
    repeated(20, 1, || {
        world.link::<Knows>(all[1], all[0]).unwrap();
        held = world.snapshot().unwrap();
    })
}

pub fn checks() -> Vec<Check> {
    let (chain, hub): (fn(usize) -> usize, fn(usize) -> usize) = (|number| number - 1, |_| 0);
    vec![
        linked::<Knows>("links/change_one_and_snapshot", chain, change_one_and_snapshot),
        linked::<Knows>("links/change_one_of_a_hub_and_snapshot", hub, change_one_and_snapshot),
        linked::<Knows>("links/link_to_a_hub", chain, relink),
        linked::<Knows>("links/link_again_to_a_hub", hub, relink),
        linked::<Knows>("links/despawn_in_a_chain", chain, despawn_backwards),
        linked::<Knows>("links/despawn_around_a_hub", hub, despawn_backwards),
        linked::<ChildOf>("links/cascade", chain, |world, all| {
            per(all.len(), || world.despawn(all[0]))
        }),
        linked::<ChildOf>("links/parents_first", chain, |world, all| {
            per(all.len(), || world.relations::<ChildOf>().parents_first())
        }),
        linked::<Knows>("links/despawn_where_unlinked", chain, |world, _| {
            world.spawn_batch([(Charge::default(),); SIZE]);
            per(SIZE, || world.despawn_where::<With<Charge>>())
        }),
    ]
}
