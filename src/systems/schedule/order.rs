//! The one total order of a schedule: stage, then `before` and `after`, then priority, then
//! registration.

use std::{cmp::Reverse, collections::BinaryHeap};

use rustc_hash::FxHashSet;

use super::{
    constraints::Constraints,
    fusing::{self, chain_at},
    gates,
    node::Node,
    sets::Sets,
    stages::DEFAULT_STAGE,
};
use crate::types::{error::Misuse, sorting};

/// A system's place, with other systems named by their position in the total order.
#[derive(Default)]
pub(super) struct Place {
    pub stage: usize,
    /// The systems of its stage that an order or a set's conditions put directly ahead of it.
    pub follows: Vec<usize>,
    /// Those of them whose commands must apply before it.
    pub synced: Vec<usize>,
}

/// Moves the nodes and their places into `order`, which has the old position of each.
pub(super) fn rearrange(nodes: &mut [Node], places: &mut [Place], order: &[usize]) -> Vec<Place> {
    let (mut new_position, mut by_registration) = (vec![0; order.len()], vec![0; order.len()]);
    for (new, &old) in order.iter().enumerate() {
        new_position[old] = new;
        by_registration[nodes[old].registered] = new;
    }
    sorting::sort_by_key(nodes, |node| by_registration[node.registered]);
    let moved = |&old: &usize| {
        let mut place = std::mem::take(&mut places[old]);
        place.follows.iter_mut().chain(&mut place.synced).for_each(|it| *it = new_position[*it]);
        place
    };
    order.iter().map(moved).collect()
}

/// Sorts `nodes` into the total order.
pub(super) fn sort(
    nodes: &mut [Node],
    stages: &[String],
    sets: &Sets,
) -> Result<Vec<Place>, Misuse> {
    // Gates have no say in the order of the others, and are seated among them afterwards.
    sorting::sort_by_key(nodes, |node| (node.is_gate(), node.registered));
    let count = nodes.partition_point(|node| !node.is_gate());
    fusing::agree_on_places(&mut nodes[..count])?;
    let systems = &nodes[..count];
    let place = |node| Ok(Place { stage: find_stage(node, stages)?, ..Place::default() });
    let mut places = systems.iter().map(place).collect::<Result<Vec<_>, Misuse>>()?;
    check_names(nodes)?;
    let constraints = Constraints::new(systems, sets)?;
    for second in 0..count {
        for (first, is_synced) in constraints.ahead_of_system(second) {
            put_in_order((first, second), is_synced, systems, &mut places, stages)?;
        }
    }
    let order = gates::seat(nodes, topological_order(systems, &places)?);
    places.resize_with(nodes.len(), Place::default);
    if count < nodes.len() {
        place_gates(nodes, &mut places, &order, &constraints);
    }
    Ok(rearrange(nodes, &mut places, &order))
}

fn check_names(nodes: &[Node]) -> Result<(), Misuse> {
    let mut names = FxHashSet::default();
    match nodes.iter().find(|node| node.placement.name.is_some() && !names.insert(node.name())) {
        None => Ok(()),
        Some(node) => {
            Err(Misuse(format!("two systems are named `{}`; give each its own name", node.name())))
        }
    }
}

fn find_stage(node: &Node, stages: &[String]) -> Result<usize, Misuse> {
    let wanted = node.placement.stage.as_deref().unwrap_or(DEFAULT_STAGE);
    stages.iter().position(|stage| stage == wanted).ok_or_else(|| {
        Misuse(format!(
            "system `{}` is in the stage `{wanted}`, which the schedule lacks; add it with \
             `add_stage`, or use one of {stages:?}",
            node.qualified_name()
        ))
    })
}

/// Notes that `second` follows `first`, and so does the whole of its chain.
fn put_in_order(
    (first, second): (usize, usize),
    is_synced: bool,
    nodes: &[Node],
    places: &mut [Place],
    stages: &[String],
) -> Result<(), Misuse> {
    let names = || [first, second].map(|index| nodes[index].qualified_name());
    let (early_stage, late_stage) = (places[first].stage, places[second].stage);
    if early_stage > late_stage {
        let [first, second] = names();
        return Err(Misuse(format!(
            "system `{first}` must run before `{second}`, but its stage `{}` comes after `{}`; \
             move one of them, or drop the constraint",
            stages[early_stage], stages[late_stage]
        )));
    }
    let (early, late) = (chain_at(nodes, first), chain_at(nodes, second));
    if is_synced && early == late && first < second {
        let [first, second] = names();
        return Err(Misuse(format!(
            "`{first}` and `{second}` are fused, so no commands can apply between them; split the \
             chain there, or drop `synced`"
        )));
    }
    if early_stage == late_stage {
        let (first, second) =
            if early == late { (first, second) } else { (early.end - 1, late.start) };
        places[second].follows.push(first);
        places[second].synced.extend(is_synced.then_some(first));
    }
    Ok(())
}

/// A gate is in the stage of its first member. It follows what its set follows, and the members follow it.
fn place_gates(nodes: &[Node], places: &mut [Place], order: &[usize], constraints: &Constraints) {
    for pair in order.windows(2).rev().filter(|pair| nodes[pair[0]].is_gate()) {
        places[pair[0]].stage = places[pair[1]].stage;
    }
    let (gates, mut is_ahead) = (gates::by_set(nodes), vec![false; nodes.len()]);
    for &index in order {
        let gating = &nodes[index].gating;
        let of_set = gating.own.iter().flat_map(|gate| constraints.ahead_of_set(gate.set));
        let of_set = of_set.map(|(earlier, _)| chain_at(nodes, earlier).end - 1);
        let earlier = of_set.chain(gating.gates.iter().map(|gate| gates[&gate.set]));
        // What the set follows is behind the gate only if it is fused with the first member.
        let earlier = earlier.filter(|&it| is_ahead[it] && places[it].stage == places[index].stage);
        let earlier = Vec::from_iter(earlier);
        places[chain_at(nodes, index).start].follows.extend(earlier);
        is_ahead[index] = true;
    }
}

fn topological_order(nodes: &[Node], places: &[Place]) -> Result<Vec<usize>, Misuse> {
    let mut followers = vec![Vec::new(); nodes.len()];
    for (index, place) in places.iter().enumerate() {
        place.follows.iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut waiting: Vec<_> = places.iter().map(|place| place.follows.len()).collect();
    // The next member of a chain becomes ready with the one before it, and then outranks all others.
    let rank = |index: usize| {
        let placement = &nodes[index].placement;
        Reverse((places[index].stage, !placement.is_fused, placement.priority, index))
    };
    let mut ready: BinaryHeap<_> =
        (0..nodes.len()).filter(|&index| waiting[index] == 0).map(rank).collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(Reverse((.., index))) = ready.pop() {
        order.push(index);
        for &follower in &followers[index] {
            waiting[follower] -= 1;
            ready.extend((waiting[follower] == 0).then(|| rank(follower)));
        }
    }
    match waiting.iter().position(|&count| count > 0) {
        None => Ok(order),
        Some(stuck) => Err(cycle_from(stuck, nodes, places, &waiting)),
    }
}

/// Every stuck system follows another stuck one, so walking back must come round.
fn cycle_from(stuck: usize, nodes: &[Node], places: &[Place], waiting: &[usize]) -> Misuse {
    let mut path = vec![stuck];
    while let Some(&earlier) =
        places[path[path.len() - 1]].follows.iter().find(|&&other| waiting[other] > 0)
    {
        let repeated = path.iter().position(|&seen| seen == earlier);
        path.push(earlier);
        if let Some(start) = repeated {
            path.drain(..start);
            break;
        }
    }
    let name = |&index: &usize| {
        let is_fused = chain_at(nodes, index).len() > 1;
        let chain = if is_fused { " (in a chain)" } else { "" };
        let sets = nodes[index].gating.sets.iter().map(|set| format!(" (in the set `{set}`)"));
        format!("`{}`{chain}{}", nodes[index].qualified_name(), String::from_iter(sets))
    };
    let names: Vec<_> = path.iter().rev().map(name).collect();
    Misuse(format!(
        "systems are ordered in a cycle: {}; drop one `before` or `after`",
        names.join(" before ")
    ))
}
