//! What a reload does to entities that follow their prefab.

use shoal_ecs::{
    Component, ComponentConfig,
    prefab::{Changes, Follows, Source},
    prelude::*,
};

use crate::{bestiary::*, support::*, types::*};

/// A follower's `T`, after play has changed it and its prefab has gone from `old` to `new`.
#[track_caller]
fn followed<T: Component + Clone>(old: &str, play: impl FnOnce(&mut T), new: &str) -> T {
    let mut world = world_of(one(old));
    let entity = follower(&mut world, "A");
    play(world.get_mut(entity).unwrap());
    load(&mut world, one(new));
    world.get::<T>(entity).unwrap().clone()
}

#[test]
fn a_wounded_monster_stays_wounded_when_its_aggro_range_is_edited() {
    let mut world = world_of(Source::yaml(YAML));
    let [wounded, stopped, wyvern] =
        ["Kobold", "Kobold", "飞龙"].map(|name| follower(&mut world, name));
    let unasked = world.spawn_prefab("Kobold", ()).unwrap();
    world.remove_one::<Follows>(stopped).unwrap();
    world.get_mut::<Health>(wounded).unwrap().current = 3;
    world.get_mut::<AiController>(wounded).unwrap().behavior_tree = "flee".into();
    world.track_changes::<Health>();
    let before = world.checkpoint();

    let changes = load(&mut world, Source::yaml(replaced(YAML, "8.0", "12")));
    assert_eq!((&changes.changed[..], changes.followers), (&["Kobold".to_owned()][..], 1));
    let range = |entity| world.get::<AiController>(entity).unwrap().aggro_range;
    assert_eq!([wounded, stopped, unasked, wyvern].map(range), [12.0, 8.0, 8.0, 25.0]);
    assert_eq!(world.get::<AiController>(wounded).unwrap().behavior_tree, "flee");
    assert_eq!(world.get::<Health>(wounded).unwrap().current, 3);
    assert_eq!(world.query::<Entity>().filtered::<Changed<Health>>().since(before).count(), 0);
    assert_eq!(spawned::<AiController>(&mut world, "Kobold").aggro_range, 12.0);
}

#[test]
fn another_spelling_of_the_same_values_changes_nothing() {
    let mut world = world_of(Source::yaml(YAML));
    follower(&mut world, "Kobold");
    let respelt = replaced(RON, "Position,", "Position(x: 0.0),");
    assert_eq!(load(&mut world, Source::ron(respelt)), Changes::default());

    let hashed = r#"Hashed(tags: [a, b, c, d, e, f], counts: {a: 1, b: 2, c: 3, d: 4}, size: 1)"#;
    let kept =
        followed(hashed, |it: &mut Hashed| it.tags.clear(), &hashed.replace("size: 1", "size: 2"));
    assert_eq!((kept.tags.len(), kept.counts.len(), kept.size), (0, 4, 2));
    assert_eq!(hash(&world_of(one(hashed))), hash(&world_of(one(hashed))));
}

#[test]
fn only_the_changed_parts_of_a_value_arrive() {
    let old = r#"Brain(senses: (sight: 1), attack: Spell(power: 1, school: "ash"), home: (1, 1),
        ears: (sight: 1, smell: 1), grudges: {kept: 1, edited: 1, gone: 1, forgiven: 1}, furious: true)"#;
    let new = r#"Brain(senses: (sight: 2), attack: Spell(power: 2, school: "ash"), home: (1, 2),
        ears: (sight: 2, smell: 1), grudges: {kept: 1, edited: 2, new: 2, forgiven: 2})"#;
    let play = |brain: &mut Brain| {
        (brain.senses.smell, brain.home[0]) = (9.0, 9.0);
        brain.attack = Attack::Spell { power: 9, school: "ice".into() };
        brain.ears = Some(Senses { sight: 9.0, smell: 9.0 });
        brain.grudges.extend([("kept".into(), 9), ("own".into(), 9)]);
        brain.grudges.remove("forgiven");
    };
    let grudges = [("kept", 9), ("own", 9), ("edited", 2), ("new", 2)];
    let expected = Brain {
        senses: Senses { sight: 2.0, smell: 9.0 },
        attack: Attack::Spell { power: 2, school: "ice".into() },
        ears: Some(Senses { sight: 2.0, smell: 9.0 }),
        grudges: grudges.map(|(name, size)| (name.into(), size)).into(),
        home: [9.0, 2.0],
        ..Brain::default()
    };
    assert_eq!(followed(old, play, new), expected);
}

#[test]
fn a_change_inside_a_variant_that_was_left_is_dropped() {
    let calm = |attack: &mut Attack| *attack = Attack::Harmless;
    assert_eq!(followed("Attack(Bite(1))", calm, "Attack(Bite(2))"), Attack::Harmless);
    assert_eq!(followed("Attack(Bite(1))", calm, "Attack(Volley(1, 1))"), Attack::Volley(1, 1.0));
    let drop_it = |brain: &mut Brain| brain.fallback = None;
    assert_eq!(
        followed("Brain(fallback: Bite(1))", drop_it, "Brain(fallback: Bite(2))").fallback,
        None
    );

    let tagged = |n| {
        format!("Buffered(shape: (kind: Ball, radius: {n}), order: (kind: Go, with: (x: {n})))")
    };
    let rest = |it: &mut Buffered| *it = Buffered::default();
    assert_eq!(followed(&tagged(1), rest, &tagged(2)), Buffered::default());
    let talk = |it: &mut Buffered| it.order = Order::Say("hm".into());
    assert_eq!(followed(&tagged(1), talk, "Buffered"), Buffered::default());
}

#[test]
fn components_come_and_go_but_one_that_play_removed_stays_away() {
    let mut world = blank();
    world.configure(ComponentConfig::<Tint>::new().switchable().immutable()).unwrap();
    load(&mut world, one("Boss, Health, Tint"));
    let entity = follower(&mut world, "A");
    world.remove_one::<Health>(entity).unwrap();
    world.insert_one(entity, Position::default()).unwrap();
    world.set_enabled::<Tint>(entity, false).unwrap();
    load(&mut world, one(r#"Health(max: 1), Tint(0, 0, 1), Name("new")"#));
    assert!(!world.has::<Boss>(entity) && !world.has::<Health>(entity));
    assert!(world.has::<Position>(entity) && world.has::<Name>(entity));
    assert_eq!(world.get::<Tint>(entity).unwrap(), &Tint(0, 0, 1));
    assert!(!world.is_enabled::<Tint>(entity).unwrap());
}

#[test]
fn edits_reach_heirs_and_children_and_children_come_and_go() {
    let text = |max, child| {
        Source::yaml(format!(
            "Base: {{components: {{Health: {{max: {max}}}}}}}
A: {{extends: Base, children: {{pet: {{extends: Base}}, {child}: {{}}}}}}"
        ))
    };
    let mut world = world_of(text(1, "old"));
    let (root, rider) = (follower(&mut world, "A"), world.spawn(()));
    world.link::<ChildOf>(rider, root).unwrap();
    let changes = load(&mut world, text(2, "new"));
    assert_eq!((changes.changed, changes.followers), (vec!["A".into(), "Base".into()], 2));
    assert!(world.query::<&Health>().iter().map(|health| health.max).eq([2, 2]));
    let children = world.relations::<ChildOf>().sources(root);
    let followed = children.map(|child| world.get::<Follows>(child).ok().map(Follows::prefab));
    assert_eq!(Vec::from_iter(followed), [Some("A/pet"), None, Some("A/new")]);
    assert_eq!(world.len(), 4);
}

#[test]
fn the_followers_of_a_removed_prefab_stay_as_they_are() {
    let mut world = world_of(one("Boss"));
    let entity = follower(&mut world, "A");
    let changes = load(&mut world, Source::yaml("B:"));
    assert_eq!((changes.added, changes.removed), (vec!["B".into()], vec!["A".into()]));
    assert!(world.has::<Boss>(entity) && world.spawn_prefab("A", ()).is_err());
}

#[test]
fn a_change_that_one_follower_cannot_take_changes_nothing() {
    let mut world = world_of(one("Health, Span(1, 9)"));
    let [_, last] = [(); 2].map(|()| follower(&mut world, "A"));
    world.get_mut::<Span>(last).unwrap().0 = 8;
    let before = hash(&world);
    let error = error_of(world.load_prefabs(&one("Health(max: 1), Span(1, 5)")));
    assert_says(&error, &format!("`Span`: the change does not fit entity {last}: a span must not"));
    assert_eq!(hash(&world), before);
}
