//! Applying a buffer, a run of like commands at a time.
//!
//! Invariant: the payloads of the commands before `Applier::next` are gone, and the rest are not.

use std::{ops::Range, sync::Arc};

use super::{Action, Call, Command, CommandBuffer, PendingTable, shared::PlanScratch};
use crate::{
    Entity, World,
    storage::{ArchetypeId, Bundles, Location, StreakScratch},
    types::{bundle::EditType, error::Misuse, panic::HeldPanic},
    world::edits::edges::Edge,
};

/// What became of a buffer's commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// Commands that took effect.
    pub applied: usize,
    /// Commands whose entity was dead, or was a [`Pending`](crate::Pending) from elsewhere, or lacked
    /// a component that the command needs.
    pub skipped: usize,
}

impl CommandBuffer {
    /// Applies the commands in order, and leaves the buffer empty.
    ///
    /// # Panics
    /// If a [`run`](Self::run) closure panics, the commands after it are dropped. If a destructor
    /// or hook panics, or a bundle is one that [`World::spawn`] refuses, the other commands still
    /// apply and the panic comes at the end.
    #[track_caller]
    pub fn apply(&mut self, world: &mut World) -> Applied {
        match self.try_apply(world) {
            (applied, None) => applied,
            (_, Some(misuse)) => misuse.raise(),
        }
    }

    /// Returns the first refused bundle instead of panicking at it.
    pub(crate) fn try_apply(&mut self, world: &mut World) -> (Applied, Option<Misuse>) {
        self.pending.recordings.sort_unstable();
        let (scratch, plan) = &mut **self.scratch.get_or_insert_default();
        let mut applier = Applier {
            world,
            commands: &self.commands,
            pending: &mut self.pending,
            lent: &mut self.lent_pending,
            scratch,
            plan,
            next: 0,
            indexed: 0,
            planned: 0..0,
            skipped: 0,
            misuse: None,
            panic: HeldPanic::default(),
        };
        let mut stopped = HeldPanic::default();
        stopped.catch(|| applier.apply_all());
        let Applier { world, next, skipped, misuse, mut panic, .. } = applier;
        panic.absorb(world.storage.held_panic());
        panic.absorb(&mut stopped);
        self.finish(next, &mut panic);
        panic.resume();
        (Applied { applied: next - skipped, skipped }, misuse)
    }
}

pub(super) struct Applier<'a> {
    pub world: &'a mut World,
    pub commands: &'a [Command],
    pub pending: &'a mut PendingTable,
    lent: &'a mut Option<Arc<PendingTable>>,
    pub scratch: &'a mut StreakScratch,
    pub plan: &'a mut PlanScratch,
    pub next: usize,
    /// No command before its end is to be planned for the pool again. For those inside it, `plan`
    /// says where their entities were.
    pub planned: Range<usize>,
    /// The despawns before this command are plain, and the indexes know of them.
    indexed: usize,
    skipped: usize,
    misuse: Option<Misuse>,
    /// From destructors and hooks, which do not stop the buffer.
    panic: HeldPanic,
}

/// The leading commands that have the op of the first. Two equal ops at different addresses
/// merely end a run early.
#[inline]
pub(super) fn like_commands(commands: &[Command]) -> impl Iterator<Item = &Command> {
    commands.iter().take_while(|command| std::ptr::eq(command.op, commands[0].op))
}

impl Applier<'_> {
    fn apply_all(&mut self) {
        while let Some(command) = self.commands.get(self.next) {
            match command.op.action {
                Action::Spawn(edit) => self.spawn(edit),
                Action::Edit(edit) => self.edit(edit, command),
                Action::EditIfPresent(edit) => self.edit_if_present(edit, command),
                Action::Despawn => self.despawn(command),
                Action::Call { call, spawns } => {
                    let entity = self.call(call, command);
                    self.pending.spawned.extend(spawns.then_some(entity.unwrap_or(Entity::DEAD)));
                }
            }
            self.world.flush_hook_commands();
        }
    }

    pub(super) fn skip(&mut self, misuse: Option<Misuse>) {
        self.next += 1;
        self.skipped += 1;
        self.misuse = self.misuse.take().or(misuse);
        // SAFETY: the command was not applied, and is now behind `next`.
        unsafe { self.commands[self.next - 1].discard(self.world.storage.held_panic()) };
    }

    /// Whether the next command is followed by one like it.
    fn starts_a_run(&self) -> bool {
        like_commands(&self.commands[self.next..]).nth(1).is_some()
    }

    fn spawn(&mut self, edit: &EditType) {
        if self.share(self.commands.len()) {
            return;
        }
        let edge = match self.world.edge(edit, ArchetypeId::EMPTY) {
            Ok(edge) => edge,
            Err(misuse) => {
                self.pending.spawned.push(Entity::DEAD);
                return self.skip(Some(misuse));
            }
        };
        let commands = &self.commands[self.next..];
        // What a hook queues applies before the next command.
        let has_hooks = self.world.edges[edge].audience().listeners;
        let count = if has_hooks { 1 } else { like_commands(commands).count() };
        for (command, expected) in commands.iter().zip((1..=count).rev()) {
            self.next += 1;
            // SAFETY: the edge is that of this op's bundle, which is now behind `next`.
            let entity = unsafe { self.world.spawn_unsettled(edge, command.payload, expected) };
            self.pending.spawned.push(entity);
        }
    }

    fn edit(&mut self, edit: &EditType, command: &Command) {
        let entity = self.pending.entity(command.target);
        let Some(at) = self.world.storage.locate(entity) else {
            return self.skip(None);
        };
        match self.world.edge(edit, at.archetype) {
            // SAFETY: the entity was just located, and the edge is that of the command's edit.
            Ok(edge) => unsafe { self.edit_along(edge, entity, at, command) },
            Err(misuse) => self.skip(Some(misuse)),
        }
    }

    /// Only the first command of a streak is tested. The others are for entities of the same
    /// archetype, and an edit of a sparse component makes no streak.
    fn edit_if_present(&mut self, edit: &EditType, command: &Command) {
        let entity = self.pending.entity(command.target);
        let Some(at) = self.world.storage.locate(entity) else {
            return self.skip(None);
        };
        match self.world.edge_if_present(edit, entity, at) {
            // SAFETY: the entity was just located, and the edge is that of the command's edit.
            Ok(Some(edge)) => unsafe { self.edit_along(edge, entity, at, command) },
            Ok(None) => self.skip(None),
            Err(misuse) => self.skip(Some(misuse)),
        }
    }

    /// Applies `command`, and the streak that it starts, if any.
    ///
    /// # Safety
    /// `command` is the next, its `entity` is live at `at`, and `edge` is that of its edit from there.
    #[inline(always)]
    unsafe fn edit_along(&mut self, edge: Edge, entity: Entity, at: Location, command: &Command) {
        if self.world.edges[edge].moves_in_bulk() && self.starts_a_run() {
            if self.share(self.commands.len()) {
                return;
            }
            self.prefetch_scattered();
            let run = like_commands(&self.commands[self.next..]);
            let run = run.map(|command| (self.pending.entity(command.target), command.payload));
            let plan = &self.world.edges[edge];
            // SAFETY: the commands share this op, and those that applied end up behind `next`.
            self.next += unsafe { self.world.storage.edit_streak(plan, run, self.scratch) };
        } else {
            if self.world.edges[edge].audience().indexes {
                self.prefetch_for_indexes();
            }
            self.next += 1;
            let values = Bundles::inserting(command.payload);
            // SAFETY: the edge is that of this op from the entity's archetype.
            unsafe { self.world.edit_unsettled(entity, at, edge, values) };
        }
    }

    /// Each edit of an indexed component waits for memory, and is too long to overlap with the next.
    #[inline(never)]
    fn prefetch_for_indexes(&self) {
        let target =
            |ahead: usize| Some(self.pending.entity(self.commands.get(self.next + ahead)?.target));
        self.world.prefetch_for_indexes([8, 16].map(|ahead| target(ahead).unwrap_or(Entity::DEAD)));
    }

    fn despawn(&mut self, command: &Command) {
        let entity = self.pending.entity(command.target);
        let Some(at) = self.world.storage.locate(entity) else {
            return self.skip(None);
        };
        let end = if self.starts_a_run() { self.end_of_plain_despawns() } else { self.next };
        if self.next < end {
            if self.share(end) {
                return;
            }
            self.prefetch_scattered();
            let run = like_commands(&self.commands[self.next..end]);
            let run = run.map(|command| self.pending.entity(command.target));
            // SAFETY: looking up targets does not panic.
            self.next +=
                unsafe { self.world.storage.despawn_streak(at.archetype, run, self.scratch) };
        } else {
            self.next += 1;
            self.world.despawn_unsettled(entity);
        }
    }

    /// A streak of despawns from the next command has to stop before this one. It may stop earlier, but
    /// nothing can keep the rest of them from applying.
    fn end_of_plain_despawns(&mut self) -> usize {
        if self.world.despawns_plainly() && !self.world.catalog.has_indexed() {
            return self.commands.len();
        }
        if self.next >= self.indexed {
            let despawns = like_commands(&self.commands[self.next..]);
            let entities = despawns.map(|command| self.pending.entity(command.target));
            self.indexed = self.next + self.world.start_plain_despawns(entities);
        }
        self.indexed
    }

    fn call(&mut self, call: Call, command: &Command) -> Option<Entity> {
        // Otherwise the closure's first call on the world would resume an earlier panic.
        self.panic.absorb(self.world.storage.held_panic());
        let entity = self.pending.entity(command.target);
        self.next += 1;
        let mut stopped = HeldPanic::default();
        // Shared rather than moved, since the closure may replace the whole world.
        let lent = self.lent.get_or_insert_default();
        std::mem::swap(Arc::make_mut(lent), self.pending);
        let outer = self.world.pending.replace(lent.clone());
        // SAFETY: the op was made for this payload, which is now behind `next`.
        let outcome = stopped.catch(|| unsafe { call(command.payload, entity, self.world) });
        self.world.pending = outer;
        std::mem::swap(Arc::make_mut(lent), self.pending);
        self.skipped += usize::from(outcome == Some(None));
        stopped.resume();
        outcome.flatten()
    }
}
