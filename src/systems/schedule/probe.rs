//! Telling `shoal-lab` about a schedule's systems, and charging each one's work to its account.
//!
//! Invariant: a [`Charged`] member passes each call on unchanged.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{graph::Segment, node::Node};
use crate::{
    systems::system::{Outcome, rows::chain::Member},
    types::{
        meter,
        probe::{Account, bookkeeping, list, quoted, record},
    },
    world::query::threads::lanes::{Lane, Stretch},
};

#[derive(Clone, Copy, Default)]
pub(super) struct Accounts {
    pub system: Account,
    /// For applying its commands.
    pub commands: Account,
    /// For what the chain that it leads does apart from its members: conditions, and cutting up the rows.
    pub chain: Account,
}

pub(super) fn open_accounts(nodes: &mut [Node], segments: &[Segment]) {
    if record::is_kept() {
        bookkeeping(|| segments.iter().for_each(|it| describe(&mut nodes[it.nodes.clone()], it)));
    }
}

fn describe(nodes: &mut [Node], segment: &Segment) {
    static SEGMENTS: AtomicUsize = AtomicUsize::new(0);
    let number = SEGMENTS.fetch_add(1, Relaxed);
    for position in 0..nodes.len() {
        let leads_chain = !nodes[position].placement.is_fused
            && nodes.get(position + 1).is_some_and(|next| next.placement.is_fused);
        let node = &mut *nodes[position].detail;
        let system = record::account(format!("{:?}", node.key));
        let open_if = |is_needed: bool, role: &str| {
            let open = || {
                let owner = format!(r#"{{"{role}":{}}}"#, system.number());
                let account = record::account(owner.clone());
                record::update(account, |totals| totals.owner = Some(owner));
                account
            };
            is_needed.then(open).unwrap_or_default()
        };
        let commands = open_if(node.records_commands, "commands");
        node.accounts = Accounts { system, commands, chain: open_if(leads_chain, "chain") };
    }
    let accounts = Vec::from_iter(nodes.iter().map(|node| node.accounts.system));
    for (position, node) in nodes.iter_mut().enumerate() {
        let is_row_system = node.row_system().is_some();
        let owner = format!(
            r#"{{"system":{{"name":{},"schedule":{},"parameters":{},"is_row_system":{is_row_system},"is_fused":{},"segment":{number},"position":{position},"followers":{}}}}}"#,
            quoted(node.name()),
            quoted(&node.key.schedule),
            quoted(node.parameters()),
            node.placement.is_fused,
            list(segment.followers[position].iter().map(|&later| accounts[later].number())),
        );
        record::update(accounts[position], |totals| totals.owner = Some(owner));
    }
}

/// Calls `run`, which tries the node's conditions and may run its system.
#[inline]
pub(super) fn charge(node: &mut Node, run: impl FnOnce(&mut Node) -> Outcome) -> Outcome {
    let (account, runs_before) = (node.accounts.system, node.runs);
    let outcome = account.charge(|| run(node));
    if node.runs > runs_before {
        account.count_run();
    }
    outcome
}

/// Whether to run systems on the pool's only thread. What they hand to rayon themselves then stays on
/// that thread, and so on their account.
pub(super) fn wants_pool_thread() -> bool {
    record::is_kept()
        && rayon_core::current_thread_index().is_none()
        && rayon_core::current_num_threads() == 1
        && !meter::is_on()
}

/// A member of a chain, whose share of each chunk goes to its own account.
struct Charged<'w> {
    member: Box<dyn Member<'w> + 'w>,
    account: Account,
}

/// For a member that has just been opened for a run.
pub(super) fn charged<'w>(
    member: Box<dyn Member<'w> + 'w>,
    account: Account,
) -> Box<dyn Member<'w> + 'w> {
    if !record::is_kept() {
        return member;
    }
    account.count_run();
    bookkeeping(|| Box::new(Charged { member, account }))
}

impl<'w> Member<'w> for Charged<'w> {
    fn lane(&self) -> Lane<'w> {
        self.member.lane()
    }

    fn has_sinks(&self) -> bool {
        self.member.has_sinks()
    }

    fn fork(&mut self, pieces: usize) {
        self.account.charge(|| self.member.fork(pieces));
    }

    unsafe fn visit(&self, piece: usize, stretch: &Stretch) {
        // SAFETY: passed on to the caller.
        self.account.charge(|| unsafe { self.member.visit(piece, stretch) });
    }

    fn seal(&self, piece: usize) {
        self.account.charge(|| self.member.seal(piece));
    }

    fn join(&mut self) {
        self.account.charge(|| self.member.join());
    }
}
