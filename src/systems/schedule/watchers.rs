//! Showing the world to higher layers after each turn of any schedule.

use super::{Turn, TurnKind};
use crate::{
    World,
    world::{Attachment, Callbacks},
};

/// Something that reads the world between turns.
pub(crate) trait Watcher: Send + Sync {
    /// `turn` made whatever is new since the last call; it is `None` outside every turn. Returns
    /// whether to be called again. It must not unwind.
    fn look(&mut self, world: &World, turn: Option<&Turn>) -> bool;

    /// A run that is not inside another has ended its step.
    fn count_step(&mut self);
}

/// Attached only while it has a watcher, so that the test before each run is one comparison.
#[derive(Default)]
pub(crate) struct Watchers {
    all: Vec<Box<dyn Watcher>>,
    /// The innermost turn in progress, since a `&mut World` system may run another schedule.
    turn: Option<Turn>,
}

impl Callbacks for Watchers {}

impl Attachment for Watchers {
    const INDEX: usize = 5;
}

impl World {
    pub(crate) fn add_watcher(&mut self, watcher: Box<dyn Watcher>) {
        self.attachments.get_or_default::<Watchers>().all.push(watcher);
    }

    #[inline]
    pub(super) fn has_watchers(&self) -> bool {
        self.attachments.get::<Watchers>().is_some()
    }

    fn watchers(&mut self) -> Option<&mut Watchers> {
        self.has_watchers().then(|| self.attachments.get_or_default())
    }

    /// Puts what is new down to the turn in progress, if there is one.
    pub(super) fn show_watchers(&mut self) {
        let Some(mut watchers) = self.watchers().map(std::mem::take) else { return };
        watchers.all.retain_mut(|watcher| watcher.look(self, watchers.turn.as_ref()));
        match watchers.all.is_empty() {
            true => self.attachments.set::<Watchers>(None),
            false => *self.attachments.get_or_default() = watchers,
        }
    }

    /// Returns the turn that this one is inside, for [`end_turn`](Self::end_turn).
    pub(super) fn begin_turn(&mut self, turn: &Turn) -> Option<Turn> {
        self.watchers()?.turn.replace(turn.clone())
    }

    pub(super) fn end_turn(&mut self, turn: &Turn, outer: Option<Turn>) {
        let Some(watchers) = self.watchers() else { return };
        // The first watcher may have come during the turn.
        watchers.turn.get_or_insert_with(|| turn.clone());
        self.show_watchers();
        let Some(watchers) = self.watchers() else { return };
        if turn.kind == TurnKind::EndOfStep && outer.is_none() {
            watchers.all.iter_mut().for_each(|watcher| watcher.count_step());
        }
        watchers.turn = outer;
    }
}
