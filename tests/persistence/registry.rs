//! Names, abilities and transient types.

use shoal_ecs::{Relation, prelude::*};

use crate::{game::*, support::*};

struct Socket(u16);

#[test]
fn a_type_without_the_needed_line_is_named_with_the_fix() {
    let uses: [fn(&mut World); 3] = [
        |world| _ = world.spawn((Socket(1),)),
        |world| _ = world.insert_resource(Socket(1)),
        |world| {
            world.events::<Socket>("reader");
            world.send(Socket(1));
        },
    ];
    for use_it in uses {
        let mut world = World::new();
        use_it(&mut world);
        assert_says(world.snapshot(), "`Socket` is not registered");
        assert_says(world.fork(), "`Socket` is not registered");
        assert_says(world.state_hash(), "register_transient::<Socket>()");
        world.register::<Socket>("Plug");
        assert_says(world.snapshot(), "`Plug` cannot be snapshotted; add `.pod()`");
        assert_says(world.state_hash(), "`Plug` cannot be hashed");
        for format in FORMATS {
            assert_says(world.save(format, Vec::new()), "`Plug` cannot be saved");
        }
    }
}

#[test]
fn a_relation_needs_a_name_and_may_have_several() {
    struct Admires;
    impl Relation for Admires {
        const MANY_TARGETS: bool = true;
    }
    let mut world = World::new();
    let [fan, star] = [(); 2].map(|()| world.spawn(()));
    world.link::<Admires>(fan, star).unwrap();
    assert_says(world.state_hash(), "register_relation::<Admires>");
    world.register_relation::<Admires>("Admires");
    let (file, mut renamed) = (as_ron(&world), blank());
    assert_refused(&mut renamed, &file, "unknown relation `Admires`");
    renamed.register_relation::<Likes>("Admires");
    renamed.load(file.as_bytes()).unwrap();
    assert!(renamed.relations::<Likes>().contains(fan, star));
    assert!(as_ron(&renamed).contains("\"Likes\""));
}

#[test]
#[should_panic = "two types are registered as `Size`: `[u8; 2]` and `[u8; 3]`; rename one"]
fn both_types_that_want_a_name_are_named() {
    let mut world = blank();
    world.register::<[u8; 2]>("Size");
    world.register::<[u8; 3]>("Size");
}

#[test]
#[should_panic = "two relations are registered as `Tie`: `persistence::registry::Lends` and `persistence::registry::Owes`"]
fn both_relations_that_want_a_name_are_named() {
    let mut world = blank();
    world.register_relation::<Lends>("Tie");
    world.register_relation::<Owes>("Tie");
}

struct Lends;
impl shoal_ecs::Relation for Lends {}
struct Owes;
impl shoal_ecs::Relation for Owes {}

#[test]
#[should_panic = "two types are registered as `Name`"]
fn two_types_cannot_share_a_name() {
    blank().register::<Socket>("Socket").alias("Name");
}

#[test]
#[should_panic = "already registered as `Name`"]
fn a_type_has_one_name() {
    blank().register::<Name>("Title");
}

#[test]
#[should_panic = "`u32` is the name of a built-in type"]
fn an_alias_cannot_take_the_name_of_a_built_in_type() {
    blank().register::<Socket>("Socket").alias("u32");
}

#[test]
fn a_renamed_built_in_type_cannot_enter_a_table_under_both_names() {
    let mut world = World::new();
    world.register::<String>("Text").serde();
    let file = replaced(
        &ron_scene("Text", r#""a""#),
        "columns: [",
        r#"columns: [(name: "String", values: ["b"]),"#,
    );
    assert_says(world.merge_scene(file.as_bytes()), "a table has `Text` twice");
}

#[test]
fn transient_values_leave_no_mark_on_a_hash_or_a_save() {
    let mut world = blank();
    world.register_transient::<Socket>();
    let mut world = begun(world, 0);
    let first = world.query::<Entity>().iter().next().unwrap();
    world.insert_one(first, Socket(1)).unwrap();
    world.insert_resource(Socket(2));
    assert_eq!(hash(&world), hash(&sample()));
    assert!(!as_ron(&world).contains("Socket"));
    assert!(!world.fork().unwrap().has::<Socket>(first));

    world.load(&saved(&world, FORMATS[0])).unwrap();
    assert!(!world.has::<Socket>(first));
    assert_eq!(world.resource::<Socket>().unwrap().0, 2);
}

#[test]
fn a_restore_keeps_transient_values_of_the_entities_that_it_keeps() {
    let mut world = World::new();
    world.register_transient::<Socket>();
    let old = world.spawn((Socket(1),));
    let snapshot = world.snapshot().unwrap();
    world.get_mut::<Socket>(old).unwrap().0 = 2;
    let new = world.spawn((Socket(3),));
    world.insert_resource(Socket(4));
    world.restore(&snapshot).unwrap();
    world.validate().unwrap();
    assert_eq!(world.get::<Socket>(old).unwrap().0, 2);
    assert_eq!(world.resource::<Socket>().unwrap().0, 4);
    assert_eq!(world.spawn(()), new);
    assert!(!world.has::<Socket>(new));
}
