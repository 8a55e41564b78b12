//! `extends`, `without` and children.

use shoal_ecs::{prefab::Source, prelude::*};

use crate::{bestiary::*, support::*, types::*};

/// The `T` of a prefab with the components `derived`, which extends one with `base`.
fn derived<T: shoal_ecs::Component + Clone>(base: &str, derived: &str) -> T {
    let text = format!(r#"{{"B": (extends: "A", components: [{derived}])}}"#);
    spawned(&mut world_of(Source::ron(text).and(one(base))), "B")
}

#[test]
fn an_override_changes_one_field_at_any_depth() {
    let base = r#"Brain(senses: (sight: 1, smell: 2), attack: Spell(power: 3, school: "ash"),
        ears: Some((sight: 4, smell: 5)), grudges: {"elf": 1, "orc": 2}, home: (6, 7), furious: true)"#;
    let change = r#"Brain(senses: (smell: 9), attack: Spell(power: 9), ears: (sight: 9),
        grudges: {"orc": 9, "imp": 9}, home: {1: 9}, angry: false)"#;
    let expected = Brain {
        senses: Senses { sight: 1.0, smell: 9.0 },
        attack: Attack::Spell { power: 9, school: "ash".into() },
        ears: Some(Senses { sight: 9.0, smell: 5.0 }),
        grudges: [("elf".into(), 1), ("imp".into(), 9), ("orc".into(), 9)].into(),
        home: [6.0, 9.0],
        ..Brain::default()
    };
    assert_eq!(derived::<Brain>(base, change), expected);
}

#[test]
fn another_variant_or_a_list_replaces_the_whole() {
    assert_eq!(derived::<Attack>("Attack(Volley(1, 2))", "Attack({Bite: 3})"), Attack::Bite(3));
    assert_eq!(
        derived::<Brain>("Brain(fallback: Bite(1))", "Brain(fallback: None)").fallback,
        None
    );
    assert_eq!(derived::<Scalars>("Scalars(bytes: [1, 2])", "Scalars(bytes: [3])").bytes, [3]);
    let go = "Buffered(order: (kind: Go, with: (x: 1)), shape: (kind: Ball, radius: 1))";
    let waiting = derived::<Buffered>(go, "Buffered(order: (kind: Wait), shape: (kind: Point))");
    assert_eq!(waiting, Buffered::default());
    let further = derived::<Buffered>(go, "Buffered(order: (with: (x: 2)), shape: (radius: 2))");
    assert_eq!(further.order, Order::Go { x: 2 });
    assert_eq!(further.shape, Shape::Ball { radius: 2.0, hollow: false });
}

const FAMILY: &str = "
Veteran:
  extends: Knight
  without: [Boss, shield, Brain]
  components: {Brain: {grudges: {imp: 1}}}
  children:
    sword: {components: {Health: {current: 1}}}
    horse: {components: {Name: horse}}
Knight:
  components: {Name: knight, Boss: , Brain: {grudges: {elf: 1}}}
  children:
    sword: {extends: Sword, components: {Health: {max: 7}}}
    shield: {components: {Name: shield}}
Sword:
  components: {Name: sword, Health: }
  children: {gem: {components: {Name: gem}}}
";

fn names_below(world: &World, root: Entity) -> Vec<&str> {
    let below = world.relations::<ChildOf>().descendants(root);
    below.map(|child| &*world.get::<Name>(child).unwrap().0).collect()
}

#[test]
fn children_are_spawned_in_order_and_die_with_their_parent() {
    let mut world = world_of(Source::yaml(FAMILY));
    let knight = world.spawn_prefab("Knight", ()).unwrap();
    assert_eq!(names_below(&world, knight), ["sword", "gem", "shield"]);
    assert_eq!(world.relations::<ChildOf>().sources(knight).count(), 2);
    world.despawn(knight).unwrap();
    assert!(world.is_empty());
}

#[test]
fn inherited_children_and_components_can_be_changed_or_left_out() {
    let mut world = world_of(Source::yaml(FAMILY));
    let veteran = world.spawn_prefab("Veteran", ()).unwrap();
    assert_eq!(names_below(&world, veteran), ["sword", "gem", "horse"]);
    assert!(!world.has::<Boss>(veteran));
    assert!(world.get::<Brain>(veteran).unwrap().grudges.keys().eq(["imp"]));
    assert_eq!(spawned::<Health>(&mut world, "Veteran/sword"), Health { current: 1, max: 7 });
    assert_eq!(spawned::<Health>(&mut world, "Knight/sword"), Health { current: 10, max: 7 });
    let slip = error_of(world.spawn_prefab("Knight/swrod", ()));
    assert_says(&slip, "prefab `Knight`: unknown child `swrod`; did you mean `sword`?");
}

#[test]
fn a_fault_in_a_child_names_the_child() {
    refused(Source::yaml(replaced(FAMILY, "max: 7", "mx: 7")), "prefab `Knight/sword`, `Health`");
    refused(Source::yaml(replaced(FAMILY, "shield,", "sheild,")), "did you mean `shield`?");
}

#[test]
fn a_prefab_that_inherits_or_contains_itself_is_refused_with_the_chain() {
    refused(Source::yaml("A: {extends: A}"), "itself: A -> A");
    let ring =
        "Z: {extends: A}\nA: {extends: B}\nB: {children: {x: {children: {y: {extends: A}}}}}";
    refused(
        Source::yaml(ring),
        "line 3, column 44: prefab `B`: it inherits or contains itself: A -> B -> A",
    );
}
