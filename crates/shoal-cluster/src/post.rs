//! Mail and claims across ranks.

use std::{any::type_name, collections::hash_map::Entry, fmt, hash::Hash};

use rustc_hash::FxHashMap;
use shoal_ecs::{ClaimWriter, Entity, MailWriter, Res, ResMut, Uid, Uids};

use crate::{
    Error, Plain, Rank,
    error::{Result, refuse, short_name},
    ledger::{Clash, Ledger},
    peers::Peers,
    wire::{put, take},
};

/// Which rank has each agent. Only this module's systems take it, which is how a plan shows them.
/// A plain world has none.
pub struct AgentDirectory(
    /// One rank needs none.
    pub(crate) Option<Ledger<Uid>>,
);

impl AgentDirectory {
    /// As a plan names it.
    pub(crate) const NAME: &str = "AgentDirectory";

    /// It is collective.
    pub(crate) fn update(&mut self, peers: &Peers, purpose: &str, uids: Uids<'_>) -> Result<()> {
        let Some(ledger) = &mut self.0 else { return Ok(()) };
        match ledger.report(peers, purpose, |uid| uids.get(uid).is_some())? {
            Some(Clash { key, ranks: [one, other] }) => refuse!(
                "ranks {one} and {other} both have an agent with {key}; spawn each founder on one rank, \
                 and number newborns with `Rank::newborn_uids`"
            ),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for AgentDirectory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(Self::NAME).finish_non_exhaustive()
    }
}

/// It comes before each prize that a rank has lost, since a prize may take no bytes.
const LOST: u8 = 1;

/// A sender, a recipient and the contents.
type Letter<T> = (Uid, Uid, T);

/// The systems take their rank as an option, since the usual advice, to insert it, cannot be followed.
fn peers_of(rank: Option<&Rank>) -> Result<&Peers> {
    let Some(rank) = rank else {
        refuse!(
            "the world has no `Rank`; build the model inside `shoal_cluster::plain_world`, or step it \
             with a `Cluster`"
        )
    };
    Ok(&rank.peers)
}

/// A system that carries the letters of type `T` to their recipients on other ranks. Add it between the
/// systems that write them and those that read them, with no sync point after the writers.
///
/// Every letter must come from [`send_from`](MailWriter::send_from), with the sender's own `Uid`, so each
/// agent gets its letters by sender and then in the order of sending, wherever the senders are. It costs the
/// letters to other ranks, each of which makes two hops.
pub fn forward_mail<T: Plain>(
    mut mail: MailWriter<T>,
    rank: Option<ResMut<Rank>>,
    directory: Option<ResMut<AgentDirectory>>,
    uids: Uids,
) -> Result<(), Error> {
    let peers = peers_of(rank.as_deref())?;
    peers.guard(|| {
        let mut letters = mail.take_strays()?;
        if let Some(mut directory) = directory {
            let purpose = format!("forwarding letters of `{}`", type_name::<T>());
            directory.update(peers, &purpose, uids)?;
            if let Some(ledger) = &directory.0 {
                letters = pass_on(letters, peers, &purpose, |to| peers.home_of(to))?;
                // A letter to nobody stays here, to be counted as one.
                let holder = |to| ledger.holder_of(to).unwrap_or(peers.number);
                letters = pass_on(letters, peers, &purpose, holder)?;
            }
        }
        // By handle, or a later call would forward a letter to nobody again, and it might find a newborn.
        for (sender, to, contents) in letters {
            mail.send_from(sender, uids.get(to).unwrap_or(Entity::DEAD), contents);
        }
        Ok(())
    })
}

/// All the letters from one sender to one recipient take the same way, and so keep their order.
fn pass_on<T: Plain>(
    letters: Vec<Letter<T>>,
    peers: &Peers,
    purpose: &str,
    next: impl Fn(Uid) -> usize,
) -> Result<Vec<Letter<T>>> {
    let mut outgoing: Vec<Vec<u8>> = peers.for_each_rank();
    for (sender, to, contents) in letters {
        let message = &mut outgoing[next(to)];
        put(message, [sender, to]);
        put(message, contents);
    }
    let mut letters = Vec::new();
    for message in peers.exchange(purpose, outgoing)? {
        let mut rest = &message[..];
        while !rest.is_empty() {
            letters.push((take(&mut rest)?, take(&mut rest)?, take(&mut rest)?));
        }
    }
    Ok(letters)
}

/// A system that settles the claims on prizes of type `P` among all ranks, so that each prize has one winner
/// in the whole world. Add it between the systems that claim and those that read the outcomes.
///
/// [`ClaimReader::winner`](shoal_ecs::ClaimReader::winner) then panics, since the winner may have no handle
/// here. Each rank sends one message for each prize that its agents claim.
pub fn settle_claims<P: Plain + Eq + Hash>(
    mut claims: ClaimWriter<P>,
    rank: Option<ResMut<Rank>>,
    _: Option<Res<AgentDirectory>>,
) -> Result<(), Error> {
    let peers = peers_of(rank.as_deref())?;
    let purpose = format!("settling claims on `{}`", type_name::<P>());
    let find_lost = |leading: Vec<(P, u64, Option<Uid>)>| {
        let mut outgoing: Vec<Vec<u8>> = peers.for_each_rank();
        for (prize, ticket, claimant) in leading {
            let Some(Uid(claimant)) = claimant else {
                let name = short_name::<P>();
                refuse!("a `{name}` is claimed for an entity that is dead or has no `Uid`");
            };
            let message = &mut outgoing[peers.home_of(prize)];
            put(message, [ticket, claimant]);
            put(message, prize);
        }
        let losses = judge::<P>(&peers.exchange(&purpose, outgoing)?)?;
        let mut lost = Vec::new();
        for message in peers.exchange(&purpose, losses)? {
            let mut rest = &message[..];
            while !rest.is_empty() {
                take::<u8>(&mut rest)?;
                lost.push(take(&mut rest)?);
            }
        }
        Ok(lost)
    };
    peers.guard(|| claims.concede(find_lost))
}

/// Given the best claim of each rank on each prize, tells each rank the prizes that it has lost.
fn judge<P: Plain + Eq + Hash>(bids: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let (mut leaders, mut losses) = (FxHashMap::default(), vec![Vec::new(); bids.len()]);
    for (rank, message) in bids.iter().enumerate() {
        let mut rest = &message[..];
        while !rest.is_empty() {
            let (bid, prize) = ((take::<[u64; 2]>(&mut rest)?, rank), take::<P>(&mut rest)?);
            match leaders.entry(prize) {
                Entry::Vacant(place) => _ = place.insert(bid),
                Entry::Occupied(mut leader) => {
                    let (_, loser) = if bid < *leader.get() { leader.insert(bid) } else { bid };
                    put(&mut losses[loser], LOST);
                    put(&mut losses[loser], prize);
                }
            }
        }
    }
    Ok(losses)
}
