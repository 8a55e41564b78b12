//! Refusing a model whose result would depend on the ranks. These checks fail on one rank too, so that a
//! fault shows on a laptop and not first on a cluster.

use rustc_hash::FxHashMap;
use shoal_ecs::{
    AccessKind, Entity, PlannedSystem, SchedulePlan, SystemStateKind, TypeInUse, Uid, With,
    Without, World,
};

use crate::{
    Rank,
    agreement::replicated,
    births::FIRST_NEWBORN,
    error::{Result, refuse},
    post::AgentDirectory,
    ties::{Handles, Ties},
};

const KEEP_HISTORY: &str = "keep what has happened to an agent in a component of its own";

/// Every letter and claim must have been to the other ranks before it is read. A letter must go while the
/// same agents live as when it was sent, since that is when one within a rank finds its recipient.
pub(crate) fn check_post(plan: &SchedulePlan) -> Result<()> {
    let mut local_writers = FxHashMap::<_, &PlannedSystem>::default();
    // The engine takes a carrier for a writer, and so does not miss the real one.
    let mut has_real_writer = FxHashMap::default();
    for system in plan.systems() {
        let spans_ranks = system
            .access
            .iter()
            .any(|it| it.kind == AccessKind::Resource && it.name == AgentDirectory::NAME);
        for access in &system.access {
            let (what, carrier, parameter) = match access.kind {
                AccessKind::Mail => ("letters", "forward_mail", "MailWriter"),
                AccessKind::Claims => ("claims", "settle_claims", "ClaimWriter"),
                _ => continue,
            };
            let (name, key) = (&access.name, (access.kind, &access.name));
            if access.writes {
                *has_real_writer.entry(key).or_default() |= !spans_ranks;
            } else if has_real_writer.get(&key) == Some(&false) {
                refuse!(
                    "system `{}` would never get any {what}, because `{carrier}::<{name}>` only carries \
                     them; put a system with a `{parameter}<{name}>` before that, in the same schedule",
                    system.qualified_name
                );
            }
            if spans_ranks {
                if let Some(writer) = local_writers.remove(&key)
                    && access.kind == AccessKind::Mail
                    && writer.syncs_before != system.syncs_before
                {
                    refuse!(
                        "the letters from `{}` wait over a sync point, at which their recipients may be \
                         born or die; add the system `{carrier}::<{name}>` before it",
                        writer.qualified_name
                    );
                }
            } else if access.writes {
                local_writers.entry(key).or_insert(system);
            } else if let Some(writer) = local_writers.get(&key) {
                refuse!(
                    "system `{}` would get only this rank's {what} from `{}`; add the system \
                     `{carrier}::<{name}>` between them",
                    system.qualified_name,
                    writer.qualified_name
                );
            }
        }
    }
    Ok(())
}

/// For each of the `declared` groups, whether a system reads them after a sync point.
pub(crate) fn check_groups(
    plan: &SchedulePlan,
    world: &World,
    declared: &[String],
) -> Result<Vec<bool>> {
    let (uid, mut is_read_late) = (world.erased_type::<Uid>()?, vec![false; declared.len()]);
    for system in plan.systems() {
        for name in
            system.access.iter().filter(|it| it.kind == AccessKind::Index).map(|it| &it.name)
        {
            match declared.iter().position(|it| it == name) {
                Some(index) => is_read_late[index] |= system.syncs_before > 0,
                None if name == uid.name() => {}
                None => refuse!(
                    "system `{}` reads groups, which must each lie on one rank; add `.local_groups::<{name}>()` \
                     to the partition, which checks that",
                    system.qualified_name
                ),
            }
        }
    }
    Ok(is_read_late)
}

/// A second rank would start the counters of births again.
pub(crate) fn check_has_no_rank(world: &World) -> Result<()> {
    if world.resource::<Rank>().is_ok() {
        refuse!(
            "the world has a `Rank` already; keep `plain_world` out of the function that builds the \
             model, and call it only where there is no cluster"
        );
    }
    Ok(())
}

pub(crate) fn check_founders(world: &World) -> Result<()> {
    match world.query::<&Uid>().iter().find(|&&uid| uid >= FIRST_NEWBORN) {
        Some(uid) => refuse!("a founder has {uid}, and those from 2^63 on are kept for newborns"),
        None => Ok(()),
    }
}

fn check_resources_hold_no_handles(
    world: &World,
    in_use: &[TypeInUse],
    ties: &mut Ties,
) -> Result<()> {
    match replicated(world, in_use)
        .iter()
        .find(|it| ties.handles_in(it.erased_type()) == Handles::Surely)
    {
        Some(resource) => refuse!(
            "the resource `{}` holds an `Entity`, which means nothing on another rank; keep a `Uid` there",
            resource.erased_type().name()
        ),
        None => Ok(()),
    }
}

/// What can come into use at any step. O(types, systems and archetypes).
pub(crate) fn check_world(world: &World, ties: &mut Ties) -> Result<()> {
    let in_use = world.types_in_use();
    if let Some(TypeInUse { name, .. }) = in_use.iter().find(|it| it.is_tracked) {
        refuse!(
            "a `Changed<{name}>` or `Added<{name}>` filter would take an agent that arrives from another rank \
             for a new one; {KEEP_HISTORY}"
        );
    }
    for it in in_use.iter().filter(|it| !it.allows_save) {
        let name = &it.name;
        match it.kind {
            AccessKind::Component => refuse!(
                "the component `{name}` cannot move between ranks; register it with `.pod()`, `.described()` or `.serde()`"
            ),
            AccessKind::Relation => refuse!(
                "the relation `{name}` cannot move between ranks; name it with `register_relation`"
            ),
            AccessKind::Resource => refuse!(
                "the resource `{name}` is neither replicated nor local; if every rank has the same, register it \
                 with `.pod()`, `.described()` or `.serde()`, and if each has its own, with `register_transient`"
            ),
            _ => {}
        }
    }
    check_resources_hold_no_handles(world, &in_use, ties)?;
    let is_unreadable = |events: &str| {
        in_use.iter().any(|it| it.kind == AccessKind::Event && it.name == events && !it.allows_save)
    };
    for state in world.system_states() {
        let sees = match state.kind {
            SystemStateKind::Events if state.unread > 0 && is_unreadable(&state.subject) => {
                refuse!(
                    "system `{}` has yet to read events of `{}`, which may name agents that are about to move; \
                 put it after the systems that send them, or register them with `.pod()`, `.described()` \
                 or `.serde()` so that this can be checked",
                    state.system,
                    state.subject
                )
            }
            SystemStateKind::Removals => {
                "a `Removed` reader, which would take an agent that leaves for another rank for a dead one"
            }
            SystemStateKind::LinkChanges => {
                "a `LinkChanges` reader, which would see links move between ranks"
            }
            _ => continue,
        };
        refuse!("system `{}` has {sees}; {KEEP_HISTORY}", state.system);
    }
    if world.query::<Entity>().filtered::<With<Uid>>().count() < world.len() {
        let nameless = world.query::<Entity>().filtered::<Without<Uid>>().iter().next();
        refuse!(
            "every entity needs a `Uid`, and this one has none: {}",
            nameless.map(|it| world.describe(it)).unwrap_or_default().trim_end()
        );
    }
    Ok(())
}
