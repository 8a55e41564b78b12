//! The one total order of a schedule: stage, then `before` and `after`, then priority, then
//! registration.

use std::{cmp::Reverse, collections::BinaryHeap};

use rustc_hash::FxHashMap;

use super::{
    fusing::{self, chain_at},
    node::Node,
};
use crate::{
    systems::system::Label,
    types::{error::Misuse, names::short, sorting},
};

pub(super) const DEFAULT_STAGE: &str = "default";

/// A system's place, with other systems named by their position in the total order.
pub(super) struct Place {
    pub stage: usize,
    /// The systems of its stage that `before` or `after` puts directly ahead of it.
    pub follows: Vec<usize>,
}

impl Place {
    /// The same place after every system has moved from position `i` to `new[i]`.
    pub fn with_positions(&self, new: &[usize]) -> Self {
        Self { stage: self.stage, follows: self.follows.iter().map(|&old| new[old]).collect() }
    }
}

/// Sorts `nodes` into the total order.
pub(super) fn sort(nodes: &mut [Node], stages: &[String]) -> Result<Vec<Place>, Misuse> {
    sorting::sort_by_key(nodes, |node| node.registered);
    fusing::agree_on_places(nodes)?;
    let stage_of =
        nodes.iter().map(|node| find_stage(node, stages)).collect::<Result<Vec<_>, _>>()?;
    let follows = constraints(nodes, &stage_of, stages)?;
    let order = topological_order(nodes, &stage_of, &follows)?;
    let mut position = vec![0; nodes.len()];
    for (place, &index) in order.iter().enumerate() {
        position[index] = place;
    }
    sorting::sort_by_key(nodes, |node| position[node.registered]);
    let place = |index: usize| Place {
        stage: stage_of[index],
        follows: follows[index].iter().map(|&earlier| position[earlier]).collect(),
    };
    Ok(order.into_iter().map(place).collect())
}

fn find_stage(node: &Node, stages: &[String]) -> Result<usize, Misuse> {
    let wanted = node.placement.stage.as_deref().unwrap_or(DEFAULT_STAGE);
    stages.iter().position(|stage| stage == wanted).ok_or_else(|| {
        Misuse(format!(
            "system `{}` is in the stage `{wanted}`, which the schedule lacks; add it with \
             `add_stage`, or use one of {stages:?}",
            node.name()
        ))
    })
}

/// For each system, those of its stage that it must follow.
fn constraints(
    nodes: &[Node],
    stage_of: &[usize],
    stages: &[String],
) -> Result<Vec<Vec<usize>>, Misuse> {
    let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    let mut by_function: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, node) in nodes.iter().enumerate() {
        let namesakes = by_name.entry(node.name()).or_default();
        if node.placement.name.is_some()
            && namesakes.iter().any(|&other| nodes[other].placement.name.is_some())
        {
            return Err(Misuse(format!(
                "two systems are named `{}`; give each its own name",
                node.name()
            )));
        }
        namesakes.push(index);
        by_function.entry(node.placement.function.id).or_default().push(index);
    }

    let mut follows = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        follows[index].extend(node.placement.is_fused.then(|| index - 1));
        let before = node.placement.before.iter().map(|label| ("before", label));
        for (relation, label) in
            before.chain(node.placement.after.iter().map(|label| ("after", label)))
        {
            let others = match label {
                Label::Name(name) => by_name.get(name.as_str()),
                Label::Function(function) => by_function.get(&function.id),
            };
            let others = others.ok_or_else(|| unknown_system(node, relation, label))?;
            // A function that was added twice can follow its other instance.
            for &other in others.iter().filter(|&&other| other != index || others.len() == 1) {
                let (first, second) =
                    if relation == "before" { (index, other) } else { (other, index) };
                if stage_of[first] > stage_of[second] {
                    return Err(Misuse(format!(
                        "system `{}` must run before `{}`, but its stage `{}` comes after `{}`; \
                         move one of them, or drop the constraint",
                        nodes[first].name(),
                        nodes[second].name(),
                        stages[stage_of[first]],
                        stages[stage_of[second]]
                    )));
                }
                let (early, late) = (chain_at(nodes, first), chain_at(nodes, second));
                let (first, second) =
                    if early == late { (first, second) } else { (early.end - 1, late.start) };
                follows[second].extend((stage_of[first] == stage_of[second]).then_some(first));
            }
        }
    }
    Ok(follows)
}

fn unknown_system(node: &Node, relation: &str, label: &Label) -> Misuse {
    let other = match label {
        Label::Name(name) => name.clone(),
        Label::Function(function) => short(function.name),
    };
    Misuse(format!(
        "system `{}` runs {relation} `{other}`, which is not in the schedule; add it, or drop the \
         constraint",
        node.name()
    ))
}

fn topological_order(
    nodes: &[Node],
    stage_of: &[usize],
    follows: &[Vec<usize>],
) -> Result<Vec<usize>, Misuse> {
    let mut followers = vec![Vec::new(); nodes.len()];
    for (index, earlier) in follows.iter().enumerate() {
        earlier.iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut waiting: Vec<_> = follows.iter().map(Vec::len).collect();
    // The next member of a chain becomes ready with the one before it, and then outranks all others.
    let rank = |index: usize| {
        let placement = &nodes[index].placement;
        Reverse((stage_of[index], !placement.is_fused, placement.priority, index))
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
        Some(stuck) => Err(cycle_from(stuck, nodes, follows, &waiting)),
    }
}

/// Every stuck system follows another stuck one, so walking back must come round.
fn cycle_from(stuck: usize, nodes: &[Node], follows: &[Vec<usize>], waiting: &[usize]) -> Misuse {
    let mut path = vec![stuck];
    while let Some(&earlier) =
        follows[path[path.len() - 1]].iter().find(|&&other| waiting[other] > 0)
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
        format!("`{}`{}", nodes[index].name(), if is_fused { " (in a chain)" } else { "" })
    };
    let names: Vec<_> = path.iter().rev().map(name).collect();
    Misuse(format!(
        "systems are ordered in a cycle: {}; drop one `before` or `after`",
        names.join(" before ")
    ))
}
