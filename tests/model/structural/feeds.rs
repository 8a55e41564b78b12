//! Events, removals and changes of links: a model that keeps everything ever sent, and the operations on it.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use arbitrary::Arbitrary;
use shoal_ecs::{LinkChange, prelude::*};

use super::{
    components::{Kind, with_type},
    driver::Driver,
    links::{Link, with_relation},
    ops::Count,
    side::Side,
};

/// It owns memory, so that a sanitizer sees a double drop or a leak.
#[derive(Clone, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct Event(pub Box<u64>);

#[derive(Arbitrary, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Events,
    Removals(Kind),
    LinkChanges(Link),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum FeedOp {
    Send(Count),
    Read { topic: Topic, second_reader: bool, most: Count },
    SetCapacity(Topic, Count),
}

impl FeedOp {
    pub fn topic(self) -> Topic {
        match self {
            Self::Read { topic, .. } | Self::SetCapacity(topic, _) => topic,
            Self::Send(_) => Topic::Events,
        }
    }
}

fn number_of(change: LinkChange) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(change)
}

const UNSPECIFIED: u64 = u64::MAX;

#[derive(Clone, Default)]
pub struct Feed {
    /// An entry is `UNSPECIFIED` if only its presence is promised.
    sent: Vec<u64>,
    capacity: Option<usize>,
    pushed_out: usize,
    cursors: BTreeMap<&'static str, usize>,
}

/// How many were missed, how many were unread, and those that were read.
type Reading = (u64, usize, Vec<u64>);

impl Feed {
    pub fn send(&mut self, event: u64) {
        self.sent.push(event);
        self.push_out();
    }

    fn push_out(&mut self) {
        // The optimiser would work with the unset bytes of a `None` and drop the result, which Valgrind reports.
        let capacity = std::hint::black_box(self.capacity.unwrap_or(usize::MAX));
        let excess = self.sent.len().saturating_sub(capacity);
        self.pushed_out = self.pushed_out.max(excess);
    }

    fn waiting(&self) -> &[u64] {
        let slowest = self.cursors.values().min().copied().unwrap_or(0);
        &self.sent[slowest.max(self.pushed_out)..]
    }

    fn read(&mut self, reader: &'static str, most: usize) -> Reading {
        let oldest_waiting =
            self.cursors.values().min().map(|&slowest| slowest.max(self.pushed_out));
        // The first reader has missed all that was pushed out before it came.
        let cursor = self.cursors.entry(reader).or_insert(oldest_waiting.unwrap_or(0));
        let missed = self.pushed_out.saturating_sub(*cursor);
        let unread = &self.sent[*cursor + missed..];
        let read = &unread[..most.min(unread.len())];
        *cursor += missed + read.len();
        (missed as u64, unread.len(), read.to_vec())
    }
}

/// A macro, since the readers of the feeds share no trait.
macro_rules! read {
    ($reader:expr, $most:expr, $number:expr) => {{
        let mut reader = $reader;
        (reader.missed(), reader.len(), reader.read().take($most).map($number).collect())
    }};
}

impl Side {
    pub fn compare_waiting_events(&self) {
        let found = Vec::from_iter(self.world.peek_events::<Event>().iter().map(|event| *event.0));
        let expected = self.model.feeds.get(&Topic::Events).map_or(&[][..], Feed::waiting);
        assert_eq!(found, expected, "waiting events");
    }
}

impl Driver {
    pub fn use_feed(&mut self, op: FeedOp) {
        let model = &mut self.here.model;
        let size = model.setup.size;
        // Only this function starts a feed, so the feeds are still those of when each happened.
        for (link, change) in model.links.changes.drain(..) {
            if let Some(feed) = model.feeds.get_mut(&Topic::LinkChanges(link)) {
                feed.send(change.map_or(UNSPECIFIED, number_of));
            }
        }
        let topic = match op.topic() {
            topic @ Topic::Removals(_) if model.setup.removal_feeds => topic,
            topic @ Topic::LinkChanges(_) if model.setup.links => topic,
            _ => Topic::Events,
        };
        let feed = self.here.model.feeds.entry(topic).or_default();
        let world = &mut self.here.world;
        self.here.calls += 1;
        match op {
            FeedOp::Send(count) => {
                for _ in 0..size.scale(count) {
                    let number = feed.sent.len() as u64;
                    feed.send(number);
                    world.send(Event(Box::new(number)));
                }
            }
            FeedOp::Read { second_reader, most: Count(most), .. } => {
                let name = if second_reader { "second" } else { "first" };
                let found: Reading = match topic {
                    Topic::Events => read!(world.events::<Event>(name), most, |event| *event.0),
                    Topic::Removals(kind) => {
                        with_type!(kind, T => read!(world.removals::<T>(name), most, Entity::to_bits))
                    }
                    Topic::LinkChanges(link) => {
                        with_relation!(link, R => read!(world.link_changes::<R>(name), most, number_of))
                    }
                };
                let mut expected = feed.read(name, most);
                for (expected, &found) in expected.2.iter_mut().zip(&found.2) {
                    if *expected == UNSPECIFIED {
                        *expected = found;
                    }
                }
                assert_eq!(found, expected, "missed, unread and read {topic:?}");
            }
            FeedOp::SetCapacity(_, Count(capacity)) => {
                feed.capacity = Some(capacity);
                feed.push_out();
                match topic {
                    Topic::Events => world.set_event_capacity::<Event>(capacity),
                    Topic::Removals(kind) => {
                        with_type!(kind, T => world.set_removal_capacity::<T>(capacity));
                    }
                    Topic::LinkChanges(link) => {
                        with_relation!(link, R => world.set_link_change_capacity::<R>(capacity));
                    }
                }
            }
        }
    }

    /// Reads every feed to its end, so that no wrong entry goes unseen.
    pub fn drain_feeds(&mut self) {
        for topic in Vec::from_iter(self.here.model.feeds.keys().copied()) {
            for second_reader in [false, true] {
                self.use_feed(FeedOp::Read { topic, second_reader, most: Count(usize::MAX) });
            }
        }
    }
}
