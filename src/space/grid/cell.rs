//! The occupants of one cell, in order of arrival.

use std::{collections::VecDeque, slice};

use rustc_hash::FxHashMap;

use super::Occupant;
use crate::Entity;

/// Up to this many occupants are searched one by one.
const FEW: usize = 64;

#[derive(Clone)]
pub(super) enum Cell<T> {
    /// With its place in the list of empty cells.
    Empty(u32),
    One(Occupant<T>),
    /// At least one.
    Many(Box<Crowd<T>>),
}

impl<T> Cell<T> {
    #[inline(always)]
    pub fn occupants(&self) -> &[Occupant<T>] {
        match self {
            Self::Empty(_) => &[],
            Self::One(only) => slice::from_ref(only),
            Self::Many(crowd) => crowd.occupants(),
        }
    }
}

/// They stay one slice, so a leaver's gap must be closed. A large crowd does that from the nearer end.
#[derive(Clone)]
pub(super) struct Crowd<T> {
    /// Those before `first` have left.
    list: Vec<Occupant<T>>,
    first: usize,
    /// Made when a large crowd is first searched.
    tickets: Option<Box<Tickets>>,
}

/// Numbers in order of arrival, by which an entity's place is found by bisection.
#[derive(Clone, Default)]
struct Tickets {
    of_entity: FxHashMap<Entity, u32>,
    /// That of each occupant.
    in_order: VecDeque<u32>,
    issued: u32,
}

impl Tickets {
    #[inline(never)]
    fn issue(&mut self, entity: Entity) {
        self.of_entity.insert(entity, self.issued);
        self.in_order.push_back(self.issued);
        self.issued += 1;
    }
}

impl<T> Crowd<T> {
    pub fn new() -> Self {
        Self { list: Vec::new(), first: 0, tickets: None }
    }

    #[inline(always)]
    pub fn occupants(&self) -> &[Occupant<T>] {
        &self.list[self.first..]
    }

    /// Whether it is empty, and small enough to keep for another cell.
    pub fn is_reusable(&self) -> bool {
        self.list.is_empty() && self.list.capacity() <= 8 && self.tickets.is_none()
    }
}

impl<T: Copy> Crowd<T> {
    #[inline(always)]
    pub fn push(&mut self, occupant: Occupant<T>) {
        if let Some(tickets) = &mut self.tickets {
            tickets.issue(occupant.entity);
        }
        self.list.push(occupant);
    }

    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut Occupant<T>> {
        let at = self.place_of(entity)?;
        Some(&mut self.list[self.first + at])
    }

    #[inline(always)]
    pub fn remove(&mut self, entity: Entity) -> Option<Occupant<T>> {
        if self.list.len() > FEW || self.tickets.is_some() {
            return self.remove_from_many(entity);
        }
        // From the back, each takes the place of the one before it until the leaver is reached.
        let mut carried = self.list.pop()?;
        let mut earlier = self.list.iter_mut().rev();
        while carried.entity != entity {
            std::mem::swap(&mut carried, earlier.next().expect("an entity is in its home"));
        }
        Some(carried)
    }

    /// If `keep` panics, those that it has not judged stay.
    pub fn retain(&mut self, keep: impl FnMut(&Occupant<T>) -> bool) {
        self.compact();
        self.list.retain(keep);
    }

    fn place_of(&mut self, entity: Entity) -> Option<usize> {
        let occupants = &self.list[self.first..];
        if occupants.len() <= FEW && self.tickets.is_none() {
            return occupants.iter().position(|it| it.entity == entity);
        }
        let tickets = self.tickets.get_or_insert_with(|| {
            let mut tickets = Box::<Tickets>::default();
            tickets.of_entity.reserve(occupants.len());
            occupants.iter().for_each(|it| tickets.issue(it.entity));
            tickets
        });
        tickets.in_order.binary_search(tickets.of_entity.get(&entity)?).ok()
    }

    #[inline(never)]
    fn remove_from_many(&mut self, entity: Entity) -> Option<Occupant<T>> {
        let (at, tickets) = (self.place_of(entity)?, self.tickets.as_mut()?);
        tickets.of_entity.remove(&entity);
        tickets.in_order.remove(at);
        let (left, issued) = (tickets.in_order.len(), tickets.issued as usize);
        let leaver = self.list[self.first + at];
        if at < left / 2 {
            self.list.copy_within(self.first..self.first + at, self.first + 1);
            self.first += 1;
        } else {
            self.list.remove(self.first + at);
        }
        // By now enough have left to pay for new tickets.
        if issued > 4 * left {
            self.compact();
        }
        Some(leaver)
    }

    /// Only a crowd with tickets has room before `first`.
    fn compact(&mut self) {
        self.list.drain(..std::mem::take(&mut self.first));
        self.tickets = None;
    }
}
