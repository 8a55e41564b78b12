//! What holds a system back beside its own conditions: its sets, and the states.
//!
//! A set with conditions has a *gate*: a system that does nothing but try them, just before the set's first
//! member. As a system it has its own access, state, turn and statistics.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use rustc_hash::FxHashMap;

use super::{node::Node, sets::SystemSet};
use crate::{
    IntoSystem, SystemFailure, World,
    systems::system::{Test, param::Backlog},
    types::error::Misuse,
    world::SystemKey,
};

/// What a set's conditions gave in this run. Members wait for the gate, which orders these accesses.
#[derive(Default)]
pub(super) struct Gate {
    pub set: usize,
    is_open: AtomicBool,
    is_out_of_state: AtomicBool,
}

#[derive(Default)]
pub(super) struct Gating {
    /// Every set that the system is in, outermost first.
    pub sets: Vec<Arc<str>>,
    /// The gates of those.
    pub gates: Vec<Arc<Gate>>,
    /// The gate that this system is.
    pub own: Option<Arc<Gate>>,
    /// Whether a state could rule it out. Only then are its `backlogs` listed.
    pub may_be_out_of_state: bool,
    /// Whether the states ruled it out at its latest turn.
    pub is_out_of_state: bool,
    pub backlogs: Vec<Backlog>,
}

impl Gating {
    pub fn has_set_out_of_state(&self) -> bool {
        self.gates.iter().any(|gate| gate.is_out_of_state.load(Relaxed))
    }

    pub fn has_open_gates(&self) -> bool {
        self.gates.iter().all(|gate| gate.is_open.load(Relaxed))
    }

    /// Tells the members, if this is a gate.
    pub fn publish(&self, holds: bool) {
        if let Some(gate) = &self.own {
            gate.is_open.store(holds, Relaxed);
            gate.is_out_of_state.store(self.is_out_of_state, Relaxed);
        }
    }
}

impl SystemSet {
    /// Adds the gate to `nodes` if the set has none yet.
    pub(super) fn hand_conditions_to_gate(
        &mut self,
        number: usize,
        nodes: &mut Vec<Node>,
        schedule: &Arc<str>,
    ) {
        let known = self.gate.as_ref().map(|_| nodes.iter().position(|it| it.is_gate_of(number)));
        let position = known.flatten().unwrap_or_else(|| {
            let name = format!("set {}", self.name);
            let key = SystemKey {
                schedule: schedule.clone(),
                system: name.as_str().into(),
                unnamed: None,
            };
            let system = (|| {}).named(name).placed(|place| place.sets.push(self.name.clone()));
            let mut node = Node::new(system, key, nodes.len());
            self.gate = Some(Arc::new(Gate { set: number, ..Gate::default() }));
            node.detail.gating.own.clone_from(&self.gate);
            nodes.push(node);
            nodes.len() - 1
        });
        let conditions = &mut nodes[position].conditions;
        *conditions =
            std::mem::take(conditions).into_iter().chain(self.conditions.drain(..)).collect();
    }
}

impl Node {
    pub fn is_gate(&self) -> bool {
        self.gating.own.is_some()
    }

    fn is_gate_of(&self, set: usize) -> bool {
        self.gating.own.as_ref().is_some_and(|gate| gate.set == set)
    }

    /// Whether it is a member of the set that has this gate.
    pub fn is_behind(&self, gate: &Self) -> bool {
        !self.is_gate() && self.gating.gates.iter().any(|own| gate.is_gate_of(own.set))
    }

    /// `sets` are all that it is in, outermost first.
    pub fn join<'a>(&mut self, sets: impl Iterator<Item = &'a SystemSet> + Clone) {
        let gates = sets.clone().filter_map(|set| set.gate.clone());
        let gates = gates.filter(|gate| !self.is_gate_of(gate.set)).collect();
        let gating = &mut self.detail.gating;
        (gating.gates, gating.sets) = (gates, sets.map(|set| set.name.clone()).collect());
        gating.may_be_out_of_state |=
            !gating.gates.is_empty() || self.conditions.iter().any(Test::reads_a_state);
        self.is_gated = gating.may_be_out_of_state || !gating.sets.is_empty();
    }
}

/// The index in `nodes` of each set's gate, by the set's number.
pub(super) fn by_set(nodes: &[Node]) -> FxHashMap<usize, usize> {
    let gate = |(index, node): (usize, &Node)| Some((node.gating.own.as_ref()?.set, index));
    nodes.iter().enumerate().filter_map(gate).collect()
}

/// `order`, which has indexes into `nodes`, with each gate just before the chain of its first member.
pub(super) fn seat(nodes: &[Node], mut order: Vec<usize>) -> Vec<usize> {
    let (mut unseated, mut seated) = (by_set(nodes), Vec::with_capacity(nodes.len()));
    order.retain(|&index| !nodes[index].is_gate());
    for chain in order.chunk_by(|_, &next| nodes[next].placement.is_fused) {
        let gates = chain.iter().flat_map(|&member| &nodes[member].gating.gates);
        seated.extend(gates.filter_map(|gate| unseated.remove(&gate.set)));
        seated.extend(chain);
    }
    seated
}

/// The position of the system that the gate at `position` stands before. Any other system's is its own.
pub(super) fn first_member(nodes: &[Node], position: usize) -> usize {
    position + nodes[position..].iter().take_while(|node| node.is_gate()).count()
}

/// A gate comes before the whole of a fused chain, so it must not depend on the members that come before
/// its own. The nodes must be bound.
pub(super) fn check_chains(nodes: &[Node], world: &World) -> Vec<SystemFailure> {
    let (gates, mut failures) = (by_set(nodes), Vec::new());
    for chain in nodes.chunk_by(|_, next| next.placement.is_fused) {
        for (index, member) in chain.iter().enumerate().skip(1) {
            let obstacle = |gate: &Arc<Gate>| {
                let gate = &nodes[gates[&gate.set]];
                let mut outsiders = chain[..index].iter().take_while(|it| !it.is_behind(gate));
                outsiders.find_map(|outsider| {
                    let subject = gate.access.collisions(&outsider.access).next()?.name(world);
                    Some(Misuse(format!(
                        "it cannot be fused: the conditions of its {} and `{}` both use `{subject}`, and \
                         one writes it, but they are tried before the chain; split the chain there",
                        gate.name(),
                        outsider.qualified_name()
                    )))
                })
            };
            failures
                .extend(member.gating.gates.iter().find_map(obstacle).map(|it| member.misuse(it)));
        }
    }
    failures
}
