//! Odd layouts, and row counts at the edges of chunks and slabs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use shoal_ecs::{Component, ComponentConfig, WorldOptions, prelude::*};

use crate::support::*;

struct Marker<const BIT: usize>;

/// Puts `entity` in an archetype of its own for each value of `bits` below 16.
pub fn add_markers(world: &mut World, entity: Entity, bits: usize) {
    macro_rules! add {
        ($($bit:literal)*) => {$(
            if bits >> $bit & 1 == 1 {
                world.insert_one(entity, Marker::<$bit>).unwrap();
            }
        )*};
    }
    add!(0 1 2 3);
}

/// Takes ten values of `T` through spawns, commands, row moves, hooks and another world.
fn exercise<T: Component>(make: fn(u32) -> T, is_right: fn(&T, u32) -> bool) {
    let check = move |value: &T, number| {
        // The compiler would otherwise take the alignment of a reference on trust.
        assert!(std::hint::black_box(std::ptr::from_ref(value)).is_aligned());
        assert!(is_right(value, number));
    };
    let mut world = small_world();
    world.spawn_batch((0..3).map(|i| (A(i), make(i))));
    let mut commands = CommandBuffer::new();
    for i in 3..6 {
        commands.spawn((1u8,));
        commands.spawn((make(i), A(i)));
    }
    for entity in world.spawn_batch((6..9).map(|i| (A(i),))) {
        commands.insert_one(entity, make(entity.index() + 3));
    }
    commands.apply(&mut world);
    let last = world.spawn((A(9), make(9)));
    world.insert_where::<With<A>>((Tag,));
    check(&world.remove_one(last).unwrap(), 9);
    world.query::<(&A, &T)>().for_each(|(a, value)| check(value, a.0));
    world.validate().unwrap();

    let mut other = small_world();
    other.configure(ComponentConfig::<T>::new().sparse()).unwrap();
    assert_eq!(world.transfer_where::<With<T>>(&mut other).len(), 9);
    other.query::<(&A, &T)>().for_each(|(a, value)| check(value, a.0));
    other.validate().unwrap();
}

#[test]
fn a_zero_sized_component_keeps_its_alignment_and_drops_once() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    #[repr(align(64))]
    struct Nothing;

    impl Drop for Nothing {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }

    exercise(|_| Nothing, |_, _| true);
    assert_eq!(DROPS.load(Relaxed), 10);
    CommandBuffer::new().spawn((Nothing,));
    assert_eq!(DROPS.load(Relaxed), 11);
}

#[test]
fn a_page_aligned_component_is_aligned_everywhere() {
    #[repr(align(4096))]
    struct Page(u32);

    exercise(Page, |page, number| page.0 == number);
}

#[test]
fn a_component_of_a_mebibyte_works() {
    struct Huge([u8; 1 << 20]);

    let is_right =
        |huge: &Huge, number| [0, 1 << 19, (1 << 20) - 1].map(|at| huge.0[at]) == [number as u8; 3];
    // An unoptimised build copies the value into every frame that it passes through.
    let roomy = std::thread::Builder::new().stack_size(256 << 20);
    let thread = roomy.spawn(move || exercise(|number| Huge([number as u8; 1 << 20]), is_right));
    thread.unwrap().join().unwrap();
}

#[test]
fn every_entity_finds_its_row_around_chunk_and_slab_edges() -> Outcome {
    for (chunk_rows, edges) in [(1, &[2, 4][..]), (4, &[4, 8, 12, 16, 64]), (1024, &[1024, 2048])] {
        for count in edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1]) {
            for in_one_batch in [true, false] {
                let mut world = World::with_options(WorldOptions::new().chunk_rows(chunk_rows));
                let entities = match in_one_batch {
                    true => spawn_numbered(&mut world, count),
                    false => (0..count).map(|i| world.spawn((A(i),))).collect(),
                };
                world.insert_one(entities[count as usize - 1], Tag)?;
                world.despawn(entities[0])?;
                assert_eq!(world.query::<&A>().iter().count(), count as usize - 1);
                for (i, &entity) in (0..).zip(&entities) {
                    assert_eq!(copy_of(&world, entity), (i > 0).then_some(A(i)));
                }
                world.validate()?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_thousand_component_types_fit_in_a_world_and_on_one_entity() {
    struct Numbered<const H: u16, const T: u16, const U: u16>(u16);

    macro_rules! ten_units {
        ($h:ident, $t:ident, $($u:literal)*) => { ($(Numbered::<$h, $t, $u>($h * 100 + $t * 10 + $u),)*) };
    }
    fn insert<const H: u16, const T: u16>(world: &mut World, entity: Entity) {
        world.insert(entity, ten_units!(H, T, 0 1 2 3 4 5 6 7 8 9)).unwrap();
    }
    fn verify<const H: u16, const T: u16>(world: &mut World, entity: Entity) {
        assert_eq!(world.get::<Numbered<H, T, 7>>(entity).unwrap().0, H * 100 + T * 10 + 7);
    }
    macro_rules! hundred {
        ($call:ident) => { hundred!($call; 0 1 2 3 4 5 6 7 8 9) };
        ($call:ident; $($h:literal)*) => { [$(hundred!($call, $h; 0 1 2 3 4 5 6 7 8 9)),*] };
        ($call:ident, $h:literal; $($t:literal)*) => { [$($call::<$h, $t> as fn(&mut World, Entity)),*] };
    }

    let mut world = World::new();
    let entity = world.spawn(());
    for step in [hundred!(insert), hundred!(verify)].as_flattened().as_flattened() {
        step(&mut world, entity);
    }
    let ends = world.query::<(&Numbered<0, 0, 0>, &Numbered<9, 9, 9>)>().single().unwrap();
    assert_eq!((ends.0.0, ends.1.0), (0, 999));
    assert_eq!(world.stats().archetypes.last().unwrap().components.len(), 1000);
}

#[test]
fn every_ordering_of_a_mixed_bundle_makes_the_same_row() -> Outcome {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let (a, b, c, d) = (1u8, 2u128, [3u16; 3], Tag);
    macro_rules! orderings {
        ([$($done:ident)*] [] []) => {
            world.spawn(($($done,)*));
            commands.spawn(($($done,)*));
        };
        ([$($done:ident)*] [$($passed:ident)+] []) => {};
        ([$($done:ident)*] [$($passed:ident)*] [$next:ident $($rest:ident)*]) => {
            orderings!([$($done)* $next] [] [$($passed)* $($rest)*]);
            orderings!([$($done)*] [$($passed)* $next] [$($rest)*]);
        };
    }
    orderings!([] [] [a b c d]);
    commands.apply(&mut world);
    let joined = world.spawn((c,).and((a, d)).and((b,)));
    let rows: Vec<_> = world.query::<(&u8, &u128, &[u16; 3], &Tag)>().iter().collect();
    assert_eq!(rows, [(&a, &b, &c, &d); 49]);
    assert_eq!(world.stats().archetypes.len(), 2);
    assert_eq!(world.remove::<([u16; 3], u8, u128)>(joined)?, (c, a, b));
    Ok(())
}
