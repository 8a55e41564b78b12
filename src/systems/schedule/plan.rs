//! A schedule's plan, for people to read.

use std::fmt::{self, Write};

use super::{Schedule, graph::Ancestry, node::Node};
use crate::{Error, World, types::sorting};

/// The order and the dependencies of a schedule, from [`Schedule::plan`].
///
/// It prints as text, and converts to a Mermaid or DOT graph.
#[derive(Clone, Debug)]
pub struct SchedulePlan {
    systems: Vec<PlannedSystem>,
    /// The stage and the systems of each stretch between sync points.
    segments: Vec<(String, std::ops::Range<usize>)>,
    ambiguities: Vec<Ambiguity>,
}

#[derive(Clone, Debug)]
struct PlannedSystem {
    name: String,
    exclusive: bool,
    /// Each system that it waits for, and why.
    waits_for: Vec<(usize, String)>,
}

/// Two systems that conflict, and whose order is not settled by stages, by `before` and `after`, or
/// by their own priorities.
///
/// The result is still reproducible, but moving an `add` call may change it. That can be the call of a
/// third system: one that must run before another holds it back, whatever that one's priority.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ambiguity {
    /// The system that runs first.
    pub first: String,
    /// The system that runs second.
    pub second: String,
    /// The components and resources that they conflict on.
    pub conflicts: Vec<String>,
}

fn conflicts(a: &Node, b: &Node, world: &World) -> Vec<String> {
    if a.is_exclusive() || b.is_exclusive() {
        return vec!["World".into()];
    }
    let mut names: Vec<_> =
        a.access.collisions(&b.access).map(|subject| subject.name(world)).collect();
    sorting::sort(&mut names);
    names.dedup();
    names
}

impl Schedule {
    /// Works out the plan without running anything. It fails as [`run`](Self::run) would.
    ///
    /// It needs the world because the way that components are stored decides what may overlap.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Position(f32);
    /// fn walk(_: Query<&mut Position>) {}
    /// fn draw(_: Query<&Position>) {}
    ///
    /// let plan = Schedule::new().add(walk).add(draw).plan(&mut World::new())?;
    /// assert!(plan.to_string().contains("draw, after walk (Position)"));
    /// assert_eq!(plan.ambiguities()[0].conflicts, ["Position"]);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    pub fn plan(&mut self, world: &mut World) -> Result<SchedulePlan, Error> {
        self.prepare(world)?;
        let planned = |node: &Node| PlannedSystem {
            name: node.name().into(),
            exclusive: node.is_exclusive(),
            waits_for: Vec::new(),
        };
        let mut systems: Vec<_> = self.nodes.iter().map(planned).collect();
        let mut segments = Vec::new();
        for segment in &self.segments {
            let first = segment.nodes.start;
            for (earlier, followers) in (first..).zip(&segment.followers) {
                for later in followers.iter().map(|follower| first + follower) {
                    let mut reasons = conflicts(&self.nodes[earlier], &self.nodes[later], world);
                    if self.places[later].follows.contains(&earlier) {
                        reasons.push("ordered".into());
                    }
                    systems[later].waits_for.push((earlier, reasons.join(", ")));
                }
            }
            segments.push((self.stages[self.places[first].stage].clone(), segment.nodes.clone()));
        }
        Ok(SchedulePlan { systems, segments, ambiguities: self.ambiguities(world) })
    }

    fn ambiguities(&self, world: &World) -> Vec<Ambiguity> {
        let mut ordered = Ancestry::new(self.nodes.len());
        // Who is sure to be ahead of whom, in whichever order the systems were added.
        let mut settled = Ancestry::new(self.nodes.len());
        let mut found = Vec::new();
        for (later, (second, place)) in self.nodes.iter().zip(&self.places).enumerate() {
            for &earlier in &place.follows {
                ordered.link(later, earlier);
                settled.link(later, earlier);
            }
            for (earlier, first) in self.nodes[..later].iter().enumerate() {
                // A lower priority wins only if nothing can be holding its system back.
                let holders = &self.places[earlier].follows;
                let by_priority = first.placement.priority < second.placement.priority
                    && holders.iter().all(|&holder| settled.follows(later, holder));
                if by_priority && !settled.follows(later, earlier) {
                    settled.link(later, earlier);
                }
                let separated = self.places[earlier].stage != place.stage
                    || ordered.follows(later, earlier)
                    || by_priority;
                let conflicts = if separated { continue } else { conflicts(first, second, world) };
                if !conflicts.is_empty() {
                    let (first, second) = (first.name().into(), second.name().into());
                    found.push(Ambiguity { first, second, conflicts });
                }
            }
        }
        found
    }
}

/// How one graph language spells each part of a plan.
struct Dialect {
    head: &'static str,
    open_segment: fn(usize, &str) -> String,
    system: fn(usize, &str) -> String,
    close_segment: &'static str,
    edge: fn(usize, usize, &str) -> String,
    /// Takes the earlier segment's number, its last system, and the next segment's first.
    sync: fn(usize, usize, usize) -> String,
    tail: &'static str,
    escape: fn(&str) -> String,
}

const MERMAID: Dialect = Dialect {
    head: "flowchart TD\n",
    open_segment: |index, stage| format!("  subgraph g{index}[\"{stage}\"]\n"),
    system: |index, name| format!("    s{index}[\"{name}\"]\n"),
    close_segment: "  end\n",
    edge: |from, to, reason| format!("  s{from} -->|\"{reason}\"| s{to}\n"),
    sync: |index, _, _| format!("  g{index} -.->|sync| g{}\n", index + 1),
    tail: "",
    escape: |text| {
        let entity =
            |c: char| if "#\"<>&\n".contains(c) { format!("#{};", c as u32) } else { c.into() };
        text.chars().map(entity).collect()
    },
};

const DOT: Dialect = Dialect {
    head: "digraph schedule {\n  compound=true;\n  node [shape=box];\n",
    open_segment: |index, stage| format!("  subgraph cluster_{index} {{\n    label=\"{stage}\";\n"),
    system: |index, name| format!("    s{index} [label=\"{name}\"];\n"),
    close_segment: "  }\n",
    edge: |from, to, reason| format!("  s{from} -> s{to} [label=\"{reason}\"];\n"),
    sync: |index, from, to| {
        let ends = format!("ltail=cluster_{index}, lhead=cluster_{}", index + 1);
        format!("  s{from} -> s{to} [label=\"sync\", style=dashed, {ends}];\n")
    },
    tail: "}\n",
    escape: |text| text.replace('\\', "\\\\").replace('"', "\\\""),
};

impl SchedulePlan {
    /// The systems' names in the total order.
    pub fn order(&self) -> impl Iterator<Item = &str> {
        self.systems.iter().map(|system| system.name.as_str())
    }

    /// The conflicting pairs that no stage, constraint or priority of their own puts in order.
    pub fn ambiguities(&self) -> &[Ambiguity] {
        &self.ambiguities
    }

    /// A Mermaid flowchart, with the cause on each edge.
    pub fn to_mermaid(&self) -> String {
        self.draw(&MERMAID)
    }

    /// A Graphviz graph, with the cause on each edge.
    pub fn to_dot(&self) -> String {
        self.draw(&DOT)
    }

    fn draw(&self, dialect: &Dialect) -> String {
        let escape = dialect.escape;
        let mut text = String::from(dialect.head);
        for (number, (stage, range)) in self.segments.iter().enumerate() {
            text += &(dialect.open_segment)(number, &escape(stage));
            for index in range.clone() {
                text += &(dialect.system)(index, &escape(&self.systems[index].name));
            }
            text += dialect.close_segment;
        }
        for (index, system) in self.systems.iter().enumerate() {
            for (earlier, reason) in &system.waits_for {
                text += &(dialect.edge)(*earlier, index, &escape(reason));
            }
        }
        for (number, (_, next)) in self.segments.iter().skip(1).enumerate() {
            text += &(dialect.sync)(number, next.start - 1, next.start);
        }
        text + dialect.tail
    }
}

impl fmt::Display for SchedulePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut last_stage = None;
        for (stage, range) in &self.segments {
            if last_stage.replace(stage) != Some(stage) {
                writeln!(f, "stage {stage}")?;
            }
            for system in &self.systems[range.clone()] {
                write!(
                    f,
                    "  {}{}",
                    system.name,
                    if system.exclusive { " (&mut World)" } else { "" }
                )?;
                for (earlier, reason) in &system.waits_for {
                    write!(f, ", after {} ({reason})", self.systems[*earlier].name)?;
                }
                f.write_char('\n')?;
            }
            writeln!(f, "  -- sync --")?;
        }
        if !self.ambiguities.is_empty() {
            writeln!(f, "ordered only by registration")?;
        }
        for Ambiguity { first, second, conflicts } in &self.ambiguities {
            writeln!(f, "  {first}, then {second} ({})", conflicts.join(", "))?;
        }
        Ok(())
    }
}
