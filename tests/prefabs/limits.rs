//! Size, nesting and expansion.

use shoal_ecs::{LoadLimits, WorldOptions, prefab::Source};

use crate::{bestiary::Health, support::*, types::Tree};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

#[test]
fn a_long_chain_of_inheritance_needs_no_stack() {
    let chain = lines(10_000, |n| format!("P{n}: (extends: P{}),", n + 1));
    let mut world =
        world_of(Source::ron(format!("{{{chain} P10001: (components: [Health(max: 3)])}}")));
    assert_eq!(spawned::<Health>(&mut world, "P1").max, 3);
    let error =
        refused(Source::ron(format!("{{{chain} P10001: (extends: P1)}}")), "P10 -> ... -> ");
    assert!(error.cause.len() < 300);
}

#[test]
fn children_that_multiply_or_nest_without_end_are_refused_with_the_chain() {
    let doubling = lines(40, |n| {
        format!("P{n}: {{children: {{a: {{extends: P{0}}}, b: {{extends: P{0}}}}}}}", n - 1)
    });
    refused(
        Source::yaml(format!("P0:\n{doubling}")),
        "prefab `P16`: it makes more than 100000 entities, through the children b -> b",
    );
    let nesting = |count| {
        Source::yaml(
            lines(count, |n| format!("P{n}: {{children: {{a: {{extends: P{}}}}}}}", n - 1)) + "P0:",
        )
    };
    refused(
        nesting(129),
        "prefab `P129`: it nests deeper than 128 levels, through the children a -> a",
    );
    let mut world = world_of(nesting(128));
    follower(&mut world, "P128");
    assert_eq!(world.len(), 129);
}

#[test]
fn aliases_that_multiply_are_refused() {
    let laughs = lines(40, |n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]", n - 1));
    refused(
        Source::yaml(format!("a0: &a0 ha\n{laughs}")),
        "with this alias of the anchor on line 9, it expands beyond the limit",
    );
    let tower = lines(200, |n| format!("a{n}: &a{n} [*a{}]", n - 1));
    refused(Source::yaml(format!("a0: &a0 ha\n{tower}")), "it nests deeper than 128 levels");
    refused(Source::yaml("A: &a [*a]"), "this alias is inside its own anchor");
}

#[test]
fn inheritance_that_multiplies_a_large_value_is_refused() {
    let heirs = lines(200, |n| format!("P{n}: (extends: A, components: [Scalars(tiny: 1)]),"));
    let large = one(&format!(r#"Scalars(text: "{}")"#, "a".repeat(100_000)));
    let source = large.and(Source::ron(format!("{{{heirs}}}")));
    let mut world = blank_with(WorldOptions::new().load_limits(LoadLimits::new().expansion(2)));
    assert_says(&error_of(world.load_prefabs(&source)), "raise `LoadLimits::expansion`");
    assert_eq!(load(&mut blank(), source).added.len(), 201);
}

#[test]
fn deep_nesting_is_refused_and_never_overflows_the_stack() {
    for open in ["[", "(", "{", "Some(", "(a:"] {
        refused(Source::ron(open.repeat(100_000)), "it nests deeper than 128 levels");
    }
    for open in ["[", "{a: ", "- ", "? "] {
        refused(Source::yaml(open.repeat(100_000)), "line 1, column ");
    }
    refused(one("Endless(1)"), "it nests too deeply");
    let deepest = format!("Tree{}{}", "(branches: [".repeat(63), "])".repeat(63));
    assert_eq!(spawned::<Tree>(&mut world_of(one(&deepest)), "A").branches.len(), 1);
}

#[test]
fn the_worlds_limits_on_size_and_depth_apply() {
    let refusal = |limits| {
        error_of(
            blank_with(WorldOptions::new().load_limits(limits)).load_prefabs(&Source::ron(RON)),
        )
    };
    assert_says(&refusal(LoadLimits::new().file_bytes(100)), "larger than 100 bytes");
    assert_says(&refusal(LoadLimits::new().depth(4)), "deeper than 4 levels");
}
