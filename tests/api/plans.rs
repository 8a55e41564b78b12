//! A schedule's plan as text and as graphs.

use shoal_ecs::{SchedulePlan, prelude::*};

use crate::support::*;

fn walk(_: Query<&mut A>, _: ResMut<C>) {}
fn look(_: Query<&A>, _: Res<C>) {}
fn rest(_: Query<&B>) {}
fn save(_: &mut World) {}

fn plan() -> SchedulePlan {
    let mut schedule = Schedule::new();
    schedule.add_stage("end").add(save.in_stage("end")).add(walk).add(look).add(rest.after(look));
    schedule.plan(&mut World::new()).unwrap()
}

#[test]
fn the_text_gives_the_cause_of_each_wait() {
    assert!(plan().order().eq(["walk", "look", "rest", "save"]));
    let expected = "\
stage default
  walk
  look, after walk (A, C)
  rest, after look (ordered)
  -- sync --
stage end
  save (&mut World)
  -- sync --
ordered only by registration
  walk, then look (A, C)
";
    assert_eq!(plan().to_string(), expected);
}

#[test]
fn the_graphs_label_each_edge() {
    let mermaid = ["flowchart", "s1[\"look\"]", "s0 -->|\"A, C\"| s1", "g0 -.->|sync| g1"];
    assert_mentions(plan().to_mermaid(), &mermaid);
    let dot = ["digraph", "s1 [label=\"look\"]", "s0 -> s1 [label=\"A, C\"]", "label=\"end\""];
    assert_mentions(plan().to_dot(), &dot);
}

#[test]
fn the_graphs_escape_names() {
    let plan = Schedule::new().add(rest.named("a\"<b>\\")).plan(&mut World::new()).unwrap();
    assert_mentions(plan.to_mermaid(), &[r#"["a#34;#60;b#62;\"]"#]);
    assert_mentions(plan.to_dot(), &[r#"[label="a\"<b>\\"]"#]);
}

#[test]
fn only_registration_order_makes_a_conflict_ambiguous() {
    let ambiguities = |schedule: &mut Schedule| {
        let plan = schedule.plan(&mut World::new()).unwrap();
        let listed = plan.ambiguities().iter();
        Vec::from_iter(
            listed.map(|pair| format!("{} {} {:?}", pair.first, pair.second, pair.conflicts)),
        )
    };
    assert_eq!(ambiguities(Schedule::new().add(look).add(walk)), [r#"look walk ["A", "C"]"#]);
    assert_eq!(ambiguities(Schedule::new().add(rest).add(save)), [r#"rest save ["World"]"#]);
    assert!(ambiguities(Schedule::new().add(look).add(walk.priority(1))).is_empty());
    assert!(
        ambiguities(Schedule::new().add(look).add(walk).add(rest.after(walk).before(look)))
            .is_empty()
    );
}

#[test]
fn a_pair_is_reported_if_a_third_system_can_overrule_its_priorities() {
    let report = |schedule: &mut Schedule| {
        let plan = schedule.plan(&mut World::new()).unwrap();
        let pairs = plan.ambiguities().iter().map(|pair| format!("{}-{}", pair.first, pair.second));
        (Vec::from_iter(plan.order()).join(" "), Vec::from_iter(pairs).join(" "))
    };
    let (early, holder) = (|| walk.priority(-5), || rest.before(walk));
    let held_back = report(Schedule::new().add(early()).add(look).add(holder()));
    assert_eq!(held_back, ("look rest walk".into(), "look-walk".into()));
    let in_time = report(Schedule::new().add(early()).add(holder()).add(look));
    assert_eq!(in_time, ("rest walk look".into(), "walk-look".into()));
    let both_held = report(Schedule::new().add(look.after(rest)).add(early()).add(holder()));
    assert_eq!(both_held, ("rest walk look".into(), String::new()));
    let early_holder = report(Schedule::new().add(look).add(early()).add(holder().priority(-1)));
    assert_eq!(early_holder, ("rest walk look".into(), String::new()));
}

proptest::proptest! {
    #[test]
    fn a_pair_that_is_not_reported_keeps_its_order_however_the_systems_are_added(
        systems in proptest::collection::vec((-1..2_i32, 0..12_usize), 6),
        additions in proptest::strategy::Strategy::prop_shuffle(
            proptest::strategy::Just(Vec::from_iter(0..6_usize))
        ),
    ) {
        let plan = |additions: &[usize]| {
            let mut schedule = Schedule::new();
            for &number in additions {
                let (priority, follows) = systems[number];
                let system = walk.named(number.to_string()).priority(priority);
                schedule.add(if follows < number { system.after(follows.to_string()) } else { system });
            }
            schedule.plan(&mut World::new()).unwrap()
        };
        let (one, other) = (plan(&[0, 1, 2, 3, 4, 5]), plan(&additions));
        let place = |name: &str| other.order().position(|known| known == name);
        for (index, first) in one.order().enumerate() {
            for second in one.order().skip(index + 1).filter(|second| place(second) < place(first)) {
                let mut reported = one.ambiguities().iter();
                assert!(reported.any(|pair| pair.first == first && pair.second == second));
            }
        }
    }
}
