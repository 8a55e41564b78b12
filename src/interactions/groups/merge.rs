//! Merging the changes to one group into its members, where they lie.

use super::members::{Extent, Member, MemberLists, Room};
use crate::{Entity, Uid};

/// Says whether a member is in the group from now on. It may say what is so already.
#[derive(Clone, Copy)]
pub(super) struct Note {
    // Not a `Member`, whose padding would make it a third larger.
    uid: Uid,
    has_uid: bool,
    entity: Entity,
    is_in: bool,
    /// Once it is planned: how many of the present members come before its own.
    at: u32,
}

impl Note {
    pub const FILLER: Self =
        Self { uid: Uid(0), has_uid: false, entity: Entity::DEAD, is_in: false, at: 0 };

    #[inline]
    pub fn new(Member { uid, entity }: Member, is_in: bool) -> Self {
        Self { uid: uid.unwrap_or_default(), has_uid: uid.is_some(), entity, is_in, at: 0 }
    }

    #[inline]
    fn member(&self) -> Member {
        Member { uid: self.has_uid.then_some(self.uid), entity: self.entity }
    }

    fn growth(&self) -> isize {
        if self.is_in { 1 } else { -1 }
    }
}

/// The changes to one group.
pub(super) struct Merge<'a> {
    pub group: Extent,
    /// In the order that they were made, until they are planned.
    pub notes: &'a mut [Note],
}

impl Merge<'_> {
    /// Keeps each member's last note if it changes something, and finds its place.
    pub fn plan(&mut self, lists: &MemberLists) {
        let (notes, group) = (std::mem::take(&mut self.notes), self.group);
        notes.sort_by_key(Note::member);
        let (mut kept, mut at) = (0, 0);
        for index in 0..notes.len() {
            let (note, member) = (notes[index], notes[index].member());
            if notes.get(index + 1).is_none_or(|next| next.member() != member) {
                at = lists.rank(group, member, at);
                notes[kept] = Note { at: at as u32, ..note };
                kept += usize::from(lists.has_at(group, member, at) != note.is_in);
            }
        }
        self.notes = &mut notes[..kept];
    }

    /// How many members the group will have.
    pub fn new_len(&self) -> usize {
        (self.group.len as usize).wrapping_add_signed(growth(self.notes))
    }

    /// The room holds the new length.
    pub fn apply(&mut self, room: &mut Room<'_>) {
        let Extent { len, named, .. } = self.group;
        let of_named = &self.notes[..self.notes.partition_point(|note| note.has_uid)];
        splice(room.entities, len as usize, self.notes, |note| note.entity);
        splice(room.uids, named as usize, of_named, |note| note.uid.0);
        self.group.len = self.new_len() as u32;
        self.group.named = (named as usize).wrapping_add_signed(growth(of_named)) as u32;
    }
}

fn growth(notes: &[Note]) -> isize {
    notes.iter().map(Note::growth).sum()
}

/// Moves each stretch between two notes once. Those that go down move first to last, and those that go
/// up last to first, so none overwrites one that has yet to move. A new member goes in with the stretch
/// after it, while its place is in the cache.
fn splice<T: Copy>(items: &mut [T], len: usize, notes: &[Note], item: impl Fn(&Note) -> T) {
    // `shift` is that of the stretch after the note.
    let move_stretch_after = |items: &mut [T], index: usize, shift: isize| {
        let start = notes[index].at as usize + usize::from(!notes[index].is_in);
        let end = notes.get(index + 1).map_or(len, |next| next.at as usize);
        items.copy_within(start..end, start.wrapping_add_signed(shift));
    };
    let admit = |items: &mut [T], note: &Note, shift: isize| {
        if note.is_in {
            items[(note.at as usize).wrapping_add_signed(shift - 1)] = item(note);
        }
    };
    let mut shift = 0;
    for (index, note) in notes.iter().enumerate() {
        shift += note.growth();
        if shift < 0 {
            move_stretch_after(items, index, shift);
        }
        if shift <= 0 {
            admit(items, note, shift);
        }
    }
    for (index, note) in notes.iter().enumerate().rev() {
        if shift > 0 {
            move_stretch_after(items, index, shift);
            admit(items, note, shift);
        }
        shift -= note.growth();
    }
}
