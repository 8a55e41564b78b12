//! Exchanges with the other ranks, and how a failure reaches them all.
//!
//! Each exchange is labelled with what it is for. A rank that ends, well or badly, goes on exchanging under
//! a label of its own. So the others see at their next exchange that they have been left, and end too.
//! Once all have ended, they tell each other why.

use std::{
    fmt::Display,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use twox_hash::XxHash3_64;

use crate::{
    Error, Transport,
    error::{Result, without_paths},
    wire::{decode, encode},
};

/// The error of every exchange after the first that failed. It is never the cause.
const STOPPED: &str = "the ranks have stopped";
const ENDING_LABEL: u64 = 0;
const MOST_CAUSES_LISTED: usize = 3;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Report {
    /// The first failure that arose on this rank.
    cause: Option<String>,
    /// What it was doing when it found the others doing something else.
    left_in: Option<String>,
}

struct Line {
    /// `None` once the rank has ended.
    transport: Option<Box<dyn Transport>>,
    report: Report,
    bytes_sent: u64,
}

/// A clone is the same rank.
#[derive(Clone)]
pub(crate) struct Peers {
    pub number: usize,
    pub count: usize,
    /// A plain world has none. It has nobody to stop, and may be restored after an error and go on.
    line: Option<Arc<Mutex<Line>>>,
}

/// A schedule runs on after a failure and reports every system, so the cause is mixed with its echoes.
fn without_echoes(error: &Error) -> Option<String> {
    let text = error.to_string();
    let lines = Vec::from_iter(text.lines().filter(|line| !line.contains(STOPPED)));
    (!lines.is_empty() || text.is_empty()).then(|| lines.join("\n"))
}

impl Peers {
    pub fn new(transport: Box<dyn Transport>) -> Self {
        let (number, count) = (transport.number(), transport.count());
        let line = Line { transport: Some(transport), report: Report::default(), bytes_sent: 0 };
        Self { number, count, line: Some(Arc::new(Mutex::new(line))) }
    }

    pub fn plain() -> Self {
        Self { number: 0, count: 1, line: None }
    }

    pub fn is_plain(&self) -> bool {
        self.line.is_none()
    }

    pub fn bytes_sent(&self) -> u64 {
        self.line.as_ref().map_or(0, |line| line.lock().bytes_sent)
    }

    /// The rank that keeps the books on `key`.
    #[inline]
    pub fn home_of(&self, key: impl Hash) -> usize {
        // Mixed again, so that the keys of one home do not crowd its maps, which use the same hash.
        let mixed = FxBuildHasher.hash_one(key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((u128::from(mixed) * self.count as u128) >> 64) as usize
    }

    /// Something empty for each rank.
    pub fn for_each_rank<T: Default>(&self) -> Vec<T> {
        Vec::from_iter((0..self.count).map(|_| T::default()))
    }

    /// `purpose` is the same on all ranks, and reads well after "it is".
    pub fn exchange(&self, purpose: impl Display, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let Some(line) = &self.line else { return Ok(outgoing) };
        let Line { transport, report, bytes_sent } = &mut *line.lock();
        let transport = transport.as_mut().filter(|_| *report == Report::default());
        let transport = transport.ok_or_else(|| Error::new(STOPPED))?;
        let bytes = outgoing.iter().map(Vec::len).sum::<usize>() - outgoing[self.number].len();
        *bytes_sent += bytes as u64;
        let purpose = purpose.to_string();
        let label = XxHash3_64::oneshot(purpose.as_bytes()).max(ENDING_LABEL + 1);
        transport.exchange(label, outgoing).ok_or_else(|| {
            report.left_in = Some(purpose);
            Error::new(STOPPED)
        })
    }

    /// Rank 0 gets everyone's `value`, in order, and everyone gets what it makes of them.
    pub fn decide<T: Serialize + DeserializeOwned, D: Serialize + DeserializeOwned>(
        &self,
        purpose: impl Display,
        value: &T,
        decide: impl FnOnce(Vec<T>) -> Result<D>,
    ) -> Result<D> {
        let mut outgoing = self.for_each_rank();
        outgoing[0] = encode(value)?;
        let values = self.exchange(&purpose, outgoing)?;
        let decision = match self.number {
            0 => encode(&decide(values.iter().map(|it| decode(it)).collect::<Result<_>>()?)?)?,
            _ => Vec::new(),
        };
        decode(&self.exchange(&purpose, vec![decision; self.count])?[0])
    }

    /// Stops this rank for good. The first cause is the one that is reported.
    ///
    /// # Panics
    /// In a plain world, whose step has no other way to fail.
    pub fn fail(&self, error: &Error) {
        let Some(line) = &self.line else { panic!("{error}") };
        let cause = &mut line.lock().report.cause;
        *cause = cause.take().or_else(|| without_echoes(error));
    }

    /// Runs `work`, whose error stops this rank even if the caller ignores it. An earlier cause is
    /// returned in place of what followed from it.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(line) = &self.line else { return work() };
        let outcome = work().inspect_err(|error| self.fail(error));
        line.lock().report.cause.as_ref().map_or(outcome, |cause| Err(Error::new(cause)))
    }

    /// Waits for every rank to end, and fails if any did.
    pub fn finish(&self, error: Option<&Error>) -> Result<()> {
        let (mut transport, mut report) = {
            let line = &mut *self.line.as_ref().expect("a rank that was run has a line").lock();
            (line.transport.take().expect("a rank ends once"), line.report.clone())
        };
        // The caller may have added to the cause, such as what it was trying to do.
        let last = error.and_then(without_echoes);
        if report
            .cause
            .as_ref()
            .is_none_or(|first| last.as_ref().is_some_and(|it| it.contains(first)))
        {
            report.cause = last;
        }
        if let Some(cause) = &report.cause {
            transport.give_up(&format!("rank {} of {}: {cause}", self.number, self.count));
        }
        let message = if report == Report::default() { Vec::new() } else { encode(&report)? };
        let messages = loop {
            if let Some(all) = transport.exchange(ENDING_LABEL, vec![message.clone(); self.count]) {
                break all;
            }
        };
        let read = |message: &Vec<u8>| {
            if message.is_empty() { Ok(Report::default()) } else { decode(message) }
        };
        verdict(&messages.iter().map(read).collect::<Result<Vec<_>>>()?)
    }
}

fn verdict(reports: &[Report]) -> Result<()> {
    // A schedule runs on after an exchange has failed, and what then goes wrong may only follow from that.
    // So a rank that failed of itself explains all the others.
    let is_first_hand = |report: &Report| report.cause.is_some() && report.left_in.is_none();
    let lines = match reports.iter().any(is_first_hand) {
        true => list_causes(reports, is_first_hand),
        false => list_causes(reports, |_| true).into_iter().chain(disagreement(reports)).collect(),
    };
    if lines.is_empty() { Ok(()) } else { Err(Error::new(lines.join("\n"))) }
}

fn list_causes(reports: &[Report], is_wanted: impl Fn(&Report) -> bool) -> Vec<String> {
    let count = reports.len();
    let wanted = reports.iter().enumerate().filter(|(_, report)| is_wanted(report));
    let mut causes =
        Vec::from_iter(wanted.filter_map(|(rank, it)| Some((rank, it.cause.as_ref()?))));
    let is_unanimous = causes.len() == count;
    causes.dedup_by_key(|(_, cause)| *cause);
    if let ([(_, cause)], true) = (&causes[..], is_unanimous) {
        return vec![cause.to_string()];
    }
    let listed = causes.iter().take(MOST_CAUSES_LISTED);
    let mut lines =
        Vec::from_iter(listed.map(|(rank, it)| format!("rank {rank} of {count}: {it}")));
    if causes.len() > MOST_CAUSES_LISTED {
        lines.push(format!("and {} more failures", causes.len() - MOST_CAUSES_LISTED));
    }
    lines
}

fn disagreement(reports: &[Report]) -> Option<String> {
    let doing = |rank: usize| match &reports[rank].left_in {
        Some(purpose) => format!("rank {rank} was {purpose}"),
        None => format!("rank {rank} had ended"),
    };
    let other = reports.iter().position(|report| report.left_in != reports[0].left_in)?;
    let whole = [doing(0), doing(other)];
    let short = whole.each_ref().map(|it| without_paths(it));
    // Two types may differ only in their paths.
    let purposes = [0, other].map(|rank| reports[rank].left_in.as_deref().map(without_paths));
    let [first, second] = if purposes[0] == purposes[1] { whole } else { short };
    Some(format!(
        "the ranks are out of step: {first}, and {second}; every rank must make the same calls in the same order, so \
         let no condition on them depend on the rank or on its own agents"
    ))
}
