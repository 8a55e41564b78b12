//! A described type records its layout in a save, and its handles are redirected in a merge.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, Describe, Error, SaveFormat, Tree, prelude::*};

use crate::zoo::*;

const FORMATS: [SaveFormat; 2] = [SaveFormat::Binary, SaveFormat::Ron];

fn saved(world: &World, format: SaveFormat) -> Vec<u8> {
    let mut file = Vec::new();
    world.save(format, &mut file).unwrap();
    file
}

#[test]
fn described_types_need_nothing_more_to_be_saved_and_rolled_back() {
    let (mut source, all) = zoo();
    for format in FORMATS {
        let mut world = blank();
        world.load(&saved(&source, format)).unwrap();
        assert_eq!(world.diff(&source, 5).unwrap(), []);
        assert_eq!(world.get::<Mind>(all[1]).unwrap(), &mind(all[0]));
    }
    let before = source.snapshot().unwrap();
    source.get_mut::<Mind>(all[1]).unwrap().awake = false;
    source.restore(&before).unwrap();
    assert!(source.get::<Mind>(all[1]).unwrap().awake);
}

#[test]
fn a_resource_whose_name_is_a_run_time_component_here_is_refused() {
    let mut source = World::new();
    source.register::<Fixed>("Fixed").described();
    source.insert_resource(FIXED);
    for format in FORMATS {
        let mut world = World::new();
        world.configure(ComponentConfig::described("Fixed", Fixed::description())).unwrap();
        let message = world.load(&saved(&source, format)).unwrap_err().to_string();
        assert!(message.contains("`Fixed` is a run-time component here"), "{message}");
    }
}

#[test]
fn the_committed_files_with_layouts_open() {
    let files: [&[u8]; 2] = [
        include_bytes!("../persistence/fixtures/version-1-layouts.shoal"),
        include_bytes!("../persistence/fixtures/version-1-layouts.ron"),
    ];
    for file in files {
        let mut world = World::new();
        world.register::<Fixed>("Fixed").described();
        world.load(file).unwrap();
        assert_eq!(world.query::<&Fixed>().single().unwrap(), &FIXED);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
#[repr(C)]
struct Fixed(bool, [Mood; 1], Entity, Position);

const FIXED: Fixed = Fixed(true, [Mood::Angry], Entity::DEAD, Position { x: 1.0, y: 2.0 });

/// Both formats must give the same.
fn reopened<Old: Describe, New: Describe + PartialEq + std::fmt::Debug>(
    old: Old,
) -> Result<New, Error> {
    let [binary, text] = FORMATS.map(|format| {
        let (mut before, mut after) = (World::new(), World::new());
        before.register::<Old>("Stats").described();
        after.register::<New>("Stats").described();
        before.insert_resource(old);
        after.load(&saved(&before, format)).and_then(|()| after.remove_resource::<New>())
    });
    assert_eq!(binary.as_ref().ok(), text.as_ref().ok());
    binary
}

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Describe)]
        #[repr(C)]
        struct $name { $($field: $type),* }
    )*};
}

structs! {
    Stats { health: u32, armour: u32 }
    Swapped { armour: u32, health: u32 }
    Retyped { health: u32, armour: i32 }
    Renamed { health: u32, shield: u32 }
    Wider { health: u32, armour: u32, mana: u32 }
}

const STATS: Stats = Stats { health: 1, armour: 2 };

#[test]
fn a_changed_field_is_an_error_that_names_it() {
    assert_says(reopened::<_, Swapped>(STATS), "`health` is at byte 0 in the save and 4 here");
    assert_says(
        reopened::<_, [Retyped; 1]>([STATS]),
        "`0.armour` is a u32 in the save and a i32 here",
    );
    assert_says(reopened::<_, Renamed>(STATS), "a field `armour`, which the type lacks");
    assert_says(reopened::<_, Wider>(STATS), "a field `mana`, which the save lacks");
    assert_says(reopened::<_, [u16; 4]>([1_u32, 2]), "register `.migrate_pod(0, ..)`");
}

#[test]
fn a_pod_component_is_checked_and_migrates() {
    for format in FORMATS {
        let (mut before, mut after) = (World::new(), World::new());
        before.register::<Stats>("Stats").pod().described();
        after.register::<Swapped>("Stats").pod().described();
        before.spawn((STATS,));
        let file = saved(&before, format);
        assert_says(after.load(&file), "`Stats`: the field `health` is at byte 0");
        let swap = |Stats { health, armour }| Swapped { armour, health };
        after.register::<Swapped>("Stats").version(1).migrate_pod(0, swap);
        after.load(&file).unwrap();
        assert_eq!(after.query::<&Swapped>().single().unwrap(), &swap(STATS));
    }
}

#[test]
fn an_enum_may_gain_variants_but_not_renumber_them() {
    #[derive(Clone, Copy, Debug, PartialEq, Describe)]
    enum More {
        Calm = 3,
        Sad,
        Angry = 300,
    }
    #[derive(Clone, Copy, Debug, PartialEq, Describe)]
    enum Moved {
        Angry = 3,
        Calm = 300,
    }
    assert_eq!(reopened::<_, More>(Mood::Angry).unwrap(), More::Angry);
    assert_says(reopened::<_, Mood>(More::Sad), "the variant `Sad` of the value is gone");
    assert_says(reopened::<_, Moved>(Mood::Calm), "the variant `Calm`");
}

#[test]
fn bytes_that_are_no_value_and_impossible_layouts_are_refused() {
    let merged = |hex: &str, layout: &str| {
        let values = format!(r#"(count: 1, size: 2, big_endian: false, {layout} hex: "{hex}")"#);
        let column = format!(r#"(name: "Flags", values: {values})"#);
        let mut world = World::new();
        world.register::<[bool; 2]>("Flags").described();
        world.merge_scene(
            format!(r#"(shoal: 1, archetypes: [(entities: ["0v1"], columns: [{column}])])"#)
                .as_bytes(),
        )
    };
    merged("0100", "layout: Some(Array(2, Bool)),").unwrap();
    assert_says(merged("0102", ""), "value 0 has an invalid 2 in the field `1`");
    assert_says(merged("0100", "layout: Some(Entity),"), "its layout is not one of 2 bytes");
    assert_says(
        merged("0100", r#"layout: Some(Struct(2, [("a", 0, Entity)])),"#),
        "`a` ends beyond",
    );
}

#[test]
fn a_merge_redirects_the_handles_in_bytes() {
    #[derive(Clone, Copy, Pod, Zeroable, Describe, Serialize, Deserialize)]
    #[repr(C)]
    struct Aim {
        #[describe(with = Entity::description)]
        at: [u32; 2],
    }
    let with_aim = |mut world: World| {
        world.register::<Aim>("Aim").pod().serde().described();
        world
    };
    let (source, all) = zoo();
    let mut source = with_aim(source);
    for (holder, at) in [(2, [1, 1]), (3, [99, 1]), (4, [0, 0])] {
        source.insert_one(all[holder], Aim { at }).unwrap();
    }
    for format in FORMATS {
        let mut world = with_aim(zoo().0);
        let new = std::collections::BTreeMap::from_iter(
            world.merge_scene(&saved(&source, format)).unwrap(),
        );
        let new = |index: usize| new[&all[index]];
        assert_eq!(world.get::<Mind>(new(1)).unwrap(), &mind(new(0)));
        let field = |holder, name, path| {
            world.tree(new(holder), id(&world, name)).unwrap().field_mut(path).cloned()
        };
        assert_eq!(field(0, "rune", "owner"), Some(Tree::Entity(new(1))));
        let aims = [Tree::Entity(new(1)), Tree::Entity(Entity::DEAD), Tree::Int(0)].map(Some);
        assert_eq!([2, 3, 4].map(|holder| field(holder, "Aim", "at")), aims);
    }
}
