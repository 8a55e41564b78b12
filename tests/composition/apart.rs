//! The executor overlaps whatever the plan does not order, so a missing edge would be a data race.

use proptest::prelude::*;
use shoal_ecs::{Row, SchedulePlan, System, compose::*, prelude::*};

struct Cell<const N: usize>;

/// Which of three components is used, and whether it is written.
type Use = (usize, bool);

fn read<const N: usize>(_: Row<&Cell<N>>) {}

fn write<const N: usize>(_: Row<&mut Cell<N>>) {}

fn peek<const N: usize>(_: Query<&Cell<N>>) -> bool {
    true
}

fn row_system(used: Use) -> System {
    match used {
        (0, false) => read::<0>.into_system(),
        (1, false) => read::<1>.into_system(),
        (_, false) => read::<2>.into_system(),
        (0, true) => write::<0>.into_system(),
        (1, true) => write::<1>.into_system(),
        (_, true) => write::<2>.into_system(),
    }
}

#[derive(Clone, Debug)]
enum Edit {
    /// A chain. Each member may be in a set, and may follow an earlier system, with or without a sync point.
    Add(Vec<(Use, Option<usize>, Option<(usize, bool)>)>),
    Condition {
        set: usize,
        reads: usize,
    },
    Nest {
        set: usize,
        parent: usize,
    },
    Order {
        set: usize,
        after: usize,
        is_synced: bool,
    },
    Swap(usize, usize),
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let (set, position) = (0..4_usize, 0..12_usize);
    let after = prop::option::weighted(0.2, (position.clone(), any::<bool>()));
    let member = ((0..3_usize, any::<bool>()), prop::option::of(set.clone()), after);
    let edit = prop_oneof![
        6 => prop::collection::vec(member, 1..4).prop_map(Edit::Add),
        3 => (set.clone(), 0..3_usize).prop_map(|(set, reads)| Edit::Condition { set, reads }),
        1 => (set.clone(), 1..3_usize).prop_map(|(set, up)| Edit::Nest { set, parent: set + up }),
        1 => (set, position.clone(), any::<bool>())
            .prop_map(|(set, after, is_synced)| Edit::Order { set, after, is_synced }),
        4 => (position.clone(), position).prop_map(|(a, b)| Edit::Swap(a, b)),
    ];
    prop::collection::vec(edit, 1..16)
}

/// Returns what the new systems and conditions use, under their names in the plan.
fn apply(edit: Edit, schedule: &mut Schedule, world: &mut World) -> Vec<(String, Use)> {
    let set_named = |number: usize| SystemSet::new(format!("set{number}"));
    let added = schedule.stats().filter(|stats| !stats.name.starts_with("set")).count();
    let mut uses = Vec::new();
    match edit {
        Edit::Add(members) => {
            let system = |(number, (used, set, after)): (usize, (Use, Option<usize>, _))| {
                uses.push((format!("system{number}"), used));
                let mut system = row_system(used).named(format!("system{number}"));
                if let Some(set) = set {
                    system = system.in_set(format!("set{set}"));
                }
                match after {
                    Some((other, _)) if other >= number => system,
                    Some((other, true)) => system.after(synced(format!("system{other}"))),
                    Some((other, false)) => system.after(format!("system{other}")),
                    None => system,
                }
            };
            schedule.add_fused(Vec::from_iter((added..).zip(members).map(system)));
        }
        Edit::Condition { set, reads } => {
            uses.push((format!("set set{set}"), (reads, false)));
            schedule.add_set(match reads {
                0 => set_named(set).run_if(peek::<0>),
                1 => set_named(set).run_if(peek::<1>),
                _ => set_named(set).run_if(peek::<2>),
            });
        }
        Edit::Nest { set, parent } => {
            schedule.add_set(set_named(set).in_set(format!("set{parent}")));
        }
        Edit::Order { set, after, is_synced } => {
            let other = optional(format!("system{after}"));
            schedule.add_set(match is_synced {
                true => set_named(set).after(synced(other)),
                false => set_named(set).after(other),
            });
        }
        Edit::Swap(a, b) => _ = schedule.swap(world, a, b),
    }
    uses
}

fn assert_kept_apart(plan: &SchedulePlan, uses: &[(String, Use)]) {
    let systems = plan.systems();
    // A chain's first member runs all of it, so the others are done when that one is.
    let start_of = |at: usize| (0..=at).rfind(|&at| !systems[at].is_fused).unwrap();
    let uses_at = |at: usize| uses.iter().filter(move |it| it.0 == systems[at].name).map(|it| it.1);
    let mut ancestors: Vec<Vec<usize>> = Vec::new();
    for (later, system) in systems.iter().enumerate() {
        let direct = system.waits_for.iter().map(|dependency| dependency.position);
        let all = direct.flat_map(|at| ancestors[at].iter().copied().chain([at]));
        let all = std::collections::BTreeSet::from_iter(all);
        ancestors.push(all.into_iter().collect());
        let start = start_of(later);
        assert_eq!(systems[start].syncs_before, system.syncs_before, "a chain is cut:\n{plan}");
        for earlier in (0..start).filter(|&at| systems[at].syncs_before == system.syncs_before) {
            let collides = |a: Use| uses_at(later).any(|b| a.0 == b.0 && (a.1 || b.1));
            let waits = ancestors[start].contains(&start_of(earlier));
            assert!(waits || !uses_at(earlier).any(collides), "{earlier} and {later}:\n{plan}");
        }
    }
}

proptest! {
    #[test]
    fn sets_chains_and_swaps_never_let_colliding_systems_overlap(edits in edits()) {
        let (mut world, mut schedule, mut uses) = (World::new(), Schedule::new(), Vec::new());
        for edit in edits {
            uses.extend(apply(edit, &mut schedule, &mut world));
            if let Ok(plan) = schedule.plan(&mut world) {
                assert_kept_apart(&plan, &uses);
            }
        }
    }
}
