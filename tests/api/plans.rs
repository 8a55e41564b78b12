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
