//! Building descriptions by hand, and trees by themselves.

use std::alloc::Layout;

use shoal_ecs::{Describe, Description, Entity, Tree, World};

use crate::zoo::*;

#[test]
fn an_impossible_description_is_refused() {
    let of = |fields: &[(&str, usize)]| {
        let fields = fields.iter().map(|&(name, offset)| (name, offset, u32::description()));
        Description::of_struct(Layout::new::<[u32; 2]>(), fields)
    };
    of(&[("b", 4), ("a", 0)]).unwrap();
    assert_says(of(&[("a", 0), ("b", 3)]), "`b` overlaps");
    assert_says(of(&[("a", 5)]), "`a` ends beyond the 8 bytes");
    assert_says(of(&[("a", usize::MAX)]), "`a` ends beyond");
    assert_says(of(&[("a", 0), ("a", 4)]), "`a` is empty, repeated");
    assert_says(of(&[("a.b", 0)]), "holds a dot");
    assert_says(Description::of_array(u32::description(), usize::MAX), "too large");
    assert_says(Description::of_enum(3, [("A", 0)]), "0, 1, 2, 4 or 8 bytes");
    assert_says(Description::of_enum(1, [("A", 256)]), "`A` is repeated or does not fit");
    assert_says(Description::of_enum(1, [("A", 1), ("B", 1)]), "`B` is repeated");
}

#[test]
fn a_path_leads_through_structs_and_arrays() {
    let mind = Mind::description();
    assert_eq!(mind.field("home.y").unwrap().0, std::mem::offset_of!(Mind, home) + 4);
    assert_eq!(
        mind.field("moods.1"),
        Some((std::mem::offset_of!(Mind, moods) + 2, &Mood::description()))
    );
    assert_eq!(mind.field(""), Some((0, &mind)));
    assert_eq!(["moods.2", "home.z", "awake.0", "home."].map(|path| mind.field(path)), [None; 4]);
}

#[test]
#[should_panic(expected = "takes 4 bytes, but its description has 8")]
fn a_description_of_another_size_is_refused_for_a_pod_type() {
    World::new().register::<[u8; 4]>("Word").described_as(Entity::description());
}

#[test]
fn a_foreign_pod_type_is_described_by_hand_whatever_its_bytes() {
    let mut world = World::new();
    let fields = [("lit", 0, bool::description()), ("mood", 2, Mood::description())];
    let lamp = Description::of_struct(Layout::new::<u32>(), fields).unwrap();
    world.register::<[u16; 2]>("Lamp").described_as(lamp);
    let [valid, wild] =
        [[u16::from_ne_bytes([1, 9]), 300], [0x0202, 4]].map(|bytes| world.spawn((bytes,)));
    let lamp = id(&world, "Lamp");
    assert_eq!(world.tree(valid, lamp).unwrap().to_string(), "(lit: true, mood: Angry)");
    assert_eq!(world.tree(wild, lamp).unwrap().to_string(), "(lit: 2, mood: 4)");
    // A byte that no field covers is still part of the value.
    world.set_tree(valid, lamp, &world.tree(wild, lamp).unwrap()).unwrap();
    assert_eq!(world.get::<[u16; 2]>(valid).unwrap(), &[u16::from_ne_bytes([2, 9]), 4]);
}

#[test]
fn trees_differ_in_their_smallest_parts_and_by_the_bits_of_floats() {
    let (world, all) = zoo();
    let first = world.tree(all[0], id(&world, "Diary")).unwrap();
    let mut second = first.clone();
    *second.field_mut("errand.Visit.gifts.0").unwrap() = Tree::Text("axe".into());
    *second.field_mut("debts").unwrap() = Tree::Map(Vec::new());
    let shown: Vec<_> =
        first.differences(&second).iter().map(|(at, a, b)| format!("{at} {a} {b}")).collect();
    assert_eq!(
        shown,
        [
            r#"errand.Visit.gifts.0 "club" "axe""#.into(),
            format!("debts {{1v1: {}}} {{}}", u128::MAX)
        ]
    );
    assert_eq!(second.field_mut("errand.Rest"), None);
    assert_eq!(Tree::F32(f32::NAN), Tree::F32(f32::NAN));
    assert_ne!(Tree::F64(0.0), Tree::F64(-0.0));
}
