//! Seeing that the ranks agree on what they all hold a copy of.

use rustc_hash::FxHashSet;
use shoal_ecs::{AccessKind, ColumnView, SchedulePlan, TypeInUse, World};
use twox_hash::XxHash3_64;

use crate::{
    Partition,
    error::{Result, refuse},
    peers::Peers,
    wire::{decode, encode},
};

/// The name of something, and a hash of it.
type Item = (String, u64);

fn item(name: impl Into<String>, text: &str) -> Item {
    (name.into(), XxHash3_64::oneshot(text.as_bytes()))
}

/// Compares the registrations, the schedules and the partitions. It is collective.
pub(crate) fn compare_models(
    world: &World,
    plan: &SchedulePlan,
    partition: &Partition,
    groups: &[String],
    peers: &Peers,
) -> Result<()> {
    let systems = Vec::from_iter(plan.systems().iter().map(|it| {
        let name = &it.qualified_name;
        (name, it.syncs_before, &it.access, world.is_system_enabled(name))
    }));
    let types = world.registered_types().into_iter().map(|it| {
        let form = format!("{:?}", (it.layout(), it.description(), it.shape().ok()));
        item(format!("the registration of `{}`", it.name()), &form)
    });
    let others = [
        item("the byte order", &format!("{:?}", 1u16.to_ne_bytes())),
        item(
            "the partition",
            &format!("{:?}", (&partition.description, partition.rebalance_every, groups)),
        ),
        item("the schedule", &format!("{systems:?}")),
    ];
    compare(
        &Vec::from_iter(types.chain(others)),
        peers,
        "comparing models in `Cluster::start`",
        "give every rank the same program and parameters",
    )
}

/// The resources that are registered, and not transient.
pub(crate) fn replicated<'w>(world: &'w World, in_use: &[TypeInUse]) -> Vec<ColumnView<'w>> {
    let local = FxHashSet::from_iter(
        in_use
            .iter()
            .filter(|it| it.kind == AccessKind::Resource && it.is_transient)
            .map(|it| &*it.name),
    );
    let mut resources = world.resource_views();
    resources.retain(|it| !local.contains(it.erased_type().name()));
    resources
}

/// It is collective. `fix` ends the error.
pub(crate) fn compare_resources(world: &World, peers: &Peers, fix: &str) -> Result<()> {
    if peers.count == 1 {
        return Ok(());
    }
    let hashed = |it: ColumnView<'_>| {
        Ok((format!("the resource `{}`", it.erased_type().name()), it.state_hash()?))
    };
    compare(
        &replicated(world, &world.types_in_use())
            .into_iter()
            .map(hashed)
            .collect::<Result<Vec<_>>>()?,
        peers,
        "comparing resources",
        fix,
    )
}

/// Each rank compares with the one before it, so the cost does not grow with their number.
fn compare(own: &[Item], peers: &Peers, purpose: &str, fix: &str) -> Result<()> {
    let mut outgoing = peers.for_each_rank();
    if let Some(next) = outgoing.get_mut(peers.number + 1) {
        *next = encode(own)?;
    }
    let incoming = peers.exchange(purpose, outgoing)?;
    let Some(before) = peers.number.checked_sub(1) else { return Ok(()) };
    let (theirs, here) = (decode::<Vec<Item>>(&incoming[before])?, peers.number);
    if theirs == own {
        return Ok(());
    }
    let unmatched = own
        .iter()
        .filter(|it| !theirs.contains(it))
        .chain(theirs.iter().filter(|it| !own.contains(it)));
    match unmatched.min() {
        Some((name, _)) => refuse!("ranks {before} and {here} differ in {name}; {fix}"),
        None => Ok(()),
    }
}
