//! Component sets that are chosen at run time, and reserved room.

use std::sync::Arc;

use shoal_ecs::{EntityBuilder, prelude::*};

#[repr(align(128))]
#[derive(Clone, Debug, PartialEq)]
struct Aligned(u8);

/// It is not `Clone`.
struct Unique(#[expect(dead_code)] Arc<()>);

#[test]
fn a_builder_keeps_the_last_value_of_each_type_and_can_be_used_again() {
    let (mut world, mut builder, held) = (World::new(), EntityBuilder::new(), Arc::new(()));
    builder.add(Unique(held.clone())).add(1_u8).add_bundle((
        Aligned(2),
        Unique(held.clone()),
        3_u8,
    ));
    assert_eq!(Arc::strong_count(&held), 2);
    assert_eq!((builder.get::<u8>(), builder.get::<u16>()), (Some(&3), None));
    builder.get_mut::<Aligned>().unwrap().0 = 4;
    let first = world.spawn_built(&mut builder);
    assert_eq!(world.get::<Aligned>(first).unwrap(), &Aligned(4));

    let second = world.spawn_built(builder.add(true));
    assert_eq!(world.components(second).unwrap().len(), 1);
    world.insert_built(first, builder.add(9_u8).add(false)).unwrap();
    assert_eq!(world.get::<u8>(first).unwrap(), &9);
    assert_eq!(world.components(first).unwrap().len(), 4);

    assert!(world.insert_built(Entity::DEAD, builder.add(Unique(held.clone()))).is_err());
    assert_eq!(Arc::strong_count(&held), 3);
    builder.clear();
    drop(world);
    assert_eq!(Arc::strong_count(&held), 1);
}

#[test]
fn a_cloneable_builder_makes_independent_copies_directly_and_through_commands() {
    let (mut world, mut commands, held) = (World::new(), CommandBuffer::new(), Arc::new(()));
    let mut template = EntityBuilder::cloneable();
    template.add(String::from("old")).add(held.clone()).add(String::from("bat"));
    let direct = world.spawn_built(template.clone().add(1_u8));
    let pending = commands.spawn_built(&mut template.clone());
    commands.insert_built(pending, EntityBuilder::new().add(2_u8));
    commands.insert_built(Entity::DEAD, &mut template.clone());
    let outcome = commands.apply(&mut world);
    assert_eq!((outcome.applied, outcome.skipped), (2, 1));
    commands.spawn_built(&mut template);
    drop(commands);

    world.get_mut::<String>(direct).unwrap().push('!');
    let query = world.query::<(&String, &u8)>();
    assert!(query.iter().map(|(name, &n)| (&**name, n)).eq([("bat!", 1), ("bat", 2)]));
    assert_eq!(Arc::strong_count(&held), 3);
}

#[test]
#[should_panic(expected = "is a tuple, not a component")]
fn a_builder_refuses_a_tuple_as_it_is_added() {
    EntityBuilder::new().add((1_u8, 2_u8));
}

#[test]
fn reserved_room_is_used_and_kept_until_it_is_given_back() {
    let mut world = World::new();
    let row_bytes = |world: &World| world.stats().bytes - world.stats().pooled_bytes;
    let empty = row_bytes(&world);
    world.reserve::<(u64, u32)>(100_000);
    let reserved = row_bytes(&world);
    assert!(reserved - empty >= 100_000 * 20);
    let first = world.spawn((0_u64, 0_u32));
    world.despawn(first).unwrap();
    world.validate().unwrap();
    for number in 0..100_000_u32 {
        world.spawn((u64::from(number), number));
    }
    assert!(row_bytes(&world) < reserved + 1000);

    world.clear();
    assert!(row_bytes(&world) >= reserved);
    world.shrink_to_fit();
    assert!(row_bytes(&world) < reserved);
    world.validate().unwrap();
}
