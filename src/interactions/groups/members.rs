//! The members of every group of one index, in two long lists.

use std::{cmp::Ordering, ops::Range};

use crate::{Entity, Uid, types::prefetch::prefetch, world::Keys};

/// It orders as members do: by `Uid`, and then those without one by handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Member {
    pub uid: Option<Uid>,
    pub entity: Entity,
}

impl Ord for Member {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |member: &Self| (member.uid.is_none(), member.uid, member.entity);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Member {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Where one group lies in the lists. It is small because there may be millions.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub start: u32,
    pub capacity: u32,
    pub len: u32,
    /// How many members have a `Uid`. They come first.
    pub named: u32,
}

impl Extent {
    #[inline]
    pub fn members(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A `Vec` for each group would cost more than its members, where groups are as small as households.
#[derive(Default)]
pub(super) struct MemberLists {
    pub entities: Vec<Entity>,
    /// Beside each member that has one. Keeping them here lets a search stay in one list, and find a
    /// member that has since been despawned.
    pub uids: Vec<u64>,
}

/// The whole capacity of one group.
pub(super) struct Room<'a> {
    pub entities: &'a mut [Entity],
    pub uids: &'a mut [u64],
}

pub(super) fn narrow(places: usize) -> u32 {
    u32::try_from(places).expect("the groups of one component have room for 2^32 places")
}

impl MemberLists {
    pub fn with_places(places: usize, keys: Keys<'_>) -> Self {
        let mut entities = keys.list_for_lookups(places);
        entities.resize(places, Entity::DEAD);
        // Zeroed memory costs nothing until it is written, which it never is if nobody has a `Uid`.
        Self { entities, uids: vec![0; places] }
    }

    #[inline]
    pub fn member(&self, group: Extent, index: usize) -> Member {
        let place = group.start as usize + index;
        let uid = (index < group.named as usize).then(|| Uid(self.uids[place]));
        Member { uid, entity: self.entities[place] }
    }

    #[inline]
    pub fn has_at(&self, group: Extent, member: Member, index: usize) -> bool {
        index < group.len as usize && self.member(group, index) == member
    }

    /// The group has room. Those with a `Uid` must all come first.
    #[inline]
    pub fn push(&mut self, group: &mut Extent, entity: Entity, uid: Option<Uid>) {
        let place = group.members().end;
        self.entities[place] = entity;
        group.len += 1;
        if let Some(Uid(uid)) = uid {
            self.uids[place] = uid;
            group.named += 1;
        }
    }

    /// How many members come before `member`, given that the first `from` do. It costs the
    /// logarithm of the distance from there.
    #[inline]
    pub fn rank(&self, group: Extent, member: Member, from: usize) -> usize {
        let (start, named) = (group.start as usize, group.named as usize);
        let entities = &self.entities[group.members()];
        let Some(Uid(uid)) = member.uid else {
            return gallop(entities, from.max(named), |&other| order(other) < order(member.entity));
        };
        let uids = &self.uids[start..start + named];
        let first = gallop(uids, from, |&other| other < uid);
        if uids.get(first) != Some(&uid) {
            return first;
        }
        // Only a duplicate `Uid` has more than one holder.
        let holders = gallop(uids, first, |&other| other == uid);
        gallop(&entities[..holders], first, |&other| other < member.entity)
    }

    /// Moves a group to the end, with room for more than `needed` members.
    pub fn enlarge(&mut self, group: &mut Extent, needed: usize) {
        let (start, capacity) = (self.entities.len(), needed + needed / 4);
        self.entities.extend_from_within(group.members());
        self.entities.resize(start + capacity, Entity::DEAD);
        self.uids.extend_from_within(group.members());
        self.uids.resize(start + capacity, 0);
        narrow(start + capacity);
        (group.start, group.capacity) = (start as u32, capacity as u32);
    }

    /// The room of each group. They come in the order of their starts.
    pub fn rooms(
        &mut self,
        groups: impl Iterator<Item = Extent>,
    ) -> impl Iterator<Item = Room<'_>> {
        fn cut<'a, T>(rest: &mut &'a mut [T], skipped: usize, len: usize) -> &'a mut [T] {
            &mut rest.split_off_mut(..skipped + len).expect("groups do not overlap")[skipped..]
        }
        let (mut entities, mut uids, mut reached) = (&mut self.entities[..], &mut self.uids[..], 0);
        groups.map(move |Extent { start, capacity, .. }| {
            let (skipped, len) = ((start - reached) as usize, capacity as usize);
            reached = start + capacity;
            Room { entities: cut(&mut entities, skipped, len), uids: cut(&mut uids, skipped, len) }
        })
    }

    /// Puts a group's members in order. Those with a `Uid` are first already.
    pub fn sort(&mut self, group: Extent, scratch: &mut Vec<(u64, Entity)>) {
        let (named, others) = self.entities[group.members()].split_at_mut(group.named as usize);
        others.sort_unstable();
        let uids = &mut self.uids[group.start as usize..][..named.len()];
        if !uids.is_sorted_by(|a, b| a < b) {
            scratch.clear();
            scratch.extend(uids.iter().copied().zip(named.iter().copied()));
            scratch.sort_unstable();
            for ((uid, entity), &sorted) in uids.iter_mut().zip(named).zip(&*scratch) {
                (*uid, *entity) = sorted;
            }
        }
    }
}

/// It orders as handles do, in one comparison.
#[inline(always)]
fn order(entity: Entity) -> u64 {
    entity.to_bits().rotate_left(32)
}

/// `partition_point`, for a point that is likely to be soon after `from`.
#[inline]
fn gallop<T>(items: &[T], mut from: usize, is_before: impl Fn(&T) -> bool) -> usize {
    // A cache line at a time at first: the processor reads ahead, and mispredicts only the last test.
    const LINE: usize = 8;
    for line in items[from..].chunks_exact(LINE).take(32) {
        // It does not read ahead past the end of a page by itself.
        prefetch(line.as_ptr().wrapping_add(32 * LINE));
        if !is_before(&line[LINE - 1]) {
            return from + line.iter().filter(|&item| is_before(item)).count();
        }
        from += LINE;
    }
    let mut step = 1;
    while items.get(from + step - 1).is_some_and(&is_before) {
        from += step;
        step *= 2;
    }
    from + items[from..items.len().min(from + step - 1)].partition_point(is_before)
}
