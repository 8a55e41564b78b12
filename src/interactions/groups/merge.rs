//! Merging the changes to one group into its members, where they lie.

use super::roster::{Extent, Member, Room, Roster};

/// Says whether a member is in the group from now on. It may say what is so already.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub member: Member,
    pub is_in: bool,
}

/// A note that changes something, with how many of the present members come before its own.
#[derive(Clone, Copy)]
struct Splice {
    note: Note,
    at: usize,
}

/// The changes to one group.
pub(super) struct Merge {
    pub group: Extent,
    /// In the order that they were made, until they are planned.
    pub notes: Vec<Note>,
    splices: Vec<Splice>,
}

impl Merge {
    pub fn new(group: Extent) -> Self {
        Self { group, notes: Vec::new(), splices: Vec::new() }
    }

    /// Finds the place of each member's last note.
    pub fn plan(&mut self, roster: &Roster) {
        let (mut notes, group, mut at) = (std::mem::take(&mut self.notes), self.group, 0);
        notes.sort_by_key(|note| note.member);
        self.splices.reserve(notes.len());
        for of_one_member in notes.chunk_by(|a, b| a.member == b.member) {
            let note = of_one_member[of_one_member.len() - 1];
            at = roster.rank(group, note.member, at);
            let was_in = at < group.len as usize && roster.member(group, at) == note.member;
            if was_in != note.is_in {
                self.splices.push(Splice { note, at });
            }
        }
    }

    /// How many members the group will have.
    pub fn new_len(&self) -> usize {
        (self.group.len as usize).wrapping_add_signed(growth(&self.splices))
    }

    pub fn changes_nothing(&self) -> bool {
        self.splices.is_empty()
    }

    /// The room holds the new length.
    pub fn apply(&mut self, room: &mut Room<'_>) {
        let Extent { len, named, .. } = self.group;
        let of_named = self.splices.partition_point(|splice| splice.note.member.uid.is_some());
        let of_named = &self.splices[..of_named];
        splice(room.entities, len as usize, &self.splices, |member| member.entity);
        splice(room.uids, named as usize, of_named, |member| member.uid.unwrap_or_default().0);
        self.group.len = self.new_len() as u32;
        self.group.named = (named as usize).wrapping_add_signed(growth(of_named)) as u32;
    }
}

impl Splice {
    fn growth(&self) -> isize {
        if self.note.is_in { 1 } else { -1 }
    }
}

fn growth(splices: &[Splice]) -> isize {
    splices.iter().map(Splice::growth).sum()
}

/// Moves each stretch between two splices once. Those that go down move first to last, and those that
/// go up last to first, so none overwrites one that has yet to move.
fn splice<T: Copy>(items: &mut [T], len: usize, splices: &[Splice], item: impl Fn(Member) -> T) {
    let mut move_stretch_after = |index: usize, shift: isize| {
        let Splice { note, at } = splices[index];
        let start = at + usize::from(!note.is_in);
        let end = splices.get(index + 1).map_or(len, |next| next.at);
        items.copy_within(start..end, start.wrapping_add_signed(shift));
    };
    let mut shift = 0;
    for (index, splice) in splices.iter().enumerate() {
        shift += splice.growth();
        if shift < 0 {
            move_stretch_after(index, shift);
        }
    }
    for (index, splice) in splices.iter().enumerate().rev() {
        if shift > 0 {
            move_stretch_after(index, shift);
        }
        shift -= splice.growth();
    }
    for splice in splices {
        if splice.note.is_in {
            items[splice.at.wrapping_add_signed(shift)] = item(splice.note.member);
        }
        shift += splice.growth();
    }
}
