//! What a check found that is no failure to repeat.

use std::fmt;

use shoal_ecs::{AccessKind, SystemState, SystemStateKind, TypeInUse};

use super::Twin;
use crate::words::quoted;

/// A likely mistake, or a part of the check that could not be made. It prints with its fix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A hash, a snapshot or a save would refuse values of some types.
    #[non_exhaustive]
    Unregistered {
        /// All of them, also those that the world held no value of.
        types: Vec<TypeInUse>,
    },
    /// A save would refuse the state of systems that were given no name.
    #[non_exhaustive]
    UnnamedSystems {
        /// All of them.
        systems: Vec<String>,
    },
    /// The model is not set up for a twin.
    #[non_exhaustive]
    TwinSkipped {
        /// The twin that was not run to its end.
        twin: Twin,
        /// What kept it from that.
        reason: String,
    },
    /// The build function does not pass its `WorldOptions` on.
    OptionsIgnored,
    /// `Random` stayed at one step, so every step made the same draws.
    #[non_exhaustive]
    DrawsRepeat {
        /// The systems that use it.
        systems: Vec<String>,
    },
    /// The world keeps state under the schedule's name that none of its systems takes.
    #[non_exhaustive]
    UnclaimedState {
        /// What is kept, and for whom.
        state: SystemState,
    },
    /// A queue's capacity pushed out what a reader had not seen.
    #[non_exhaustive]
    MissedEvents {
        /// Who missed it.
        reader: SystemState,
        /// How many, in the whole run.
        missed: u64,
    },
    /// A reader from outside the schedule read nothing in the last half of the run, while events waited.
    #[non_exhaustive]
    IdleReader {
        /// Who they wait for.
        reader: SystemState,
    },
    /// Systems send events that have no reader.
    #[non_exhaustive]
    UnreadEvents {
        /// The type's registered name.
        event: String,
        /// How many waited after the last step.
        waiting: usize,
    },
    /// A system sends letters that no later system of the step reads.
    #[non_exhaustive]
    UnreadMail {
        /// The sender.
        system: String,
        /// The letters' type.
        letter: String,
    },
    /// A system makes claims that no later system of the step reads.
    #[non_exhaustive]
    UnreadClaims {
        /// The system.
        system: String,
        /// The prizes' type.
        prize: String,
    },
    /// A `State` was never entered, since the schedule does not have it.
    #[non_exhaustive]
    StateNotAdded {
        /// The resource's registered name.
        state: String,
    },
    /// A system hears of changes and writes a transient value, which a restore would leave out of date.
    #[non_exhaustive]
    BlindToRollback {
        /// The system.
        system: String,
        /// The value's type.
        transient: String,
    },
    /// Several systems have one name, and so one switch.
    #[non_exhaustive]
    SharedName {
        /// That name.
        name: String,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unregistered { types } => {
                f.write_str("these types need a fuller registration, or `register_transient`:")?;
                types.iter().try_for_each(|it| write!(f, "\n  {}", registration_fix(it)))
            }
            Self::UnnamedSystems { systems } => write!(
                f,
                "a save needs a name for each system that keeps state; add `.named(..)` to {}",
                quoted(systems)
            ),
            Self::TwinSkipped { twin, reason } => write!(f, "skipped the twin \"{twin}\": {reason}"),
            Self::OptionsIgnored => f.write_str(
                "the build function ignores its options, so cheap loops stayed on one thread; make the \
                 world with `World::with_options(options)`",
            ),
            Self::DrawsRepeat { systems } => write!(
                f,
                "`Random` never advances, so {} drew the same in every step; add `random::advance` to the \
                 schedule",
                quoted(systems)
            ),
            Self::UnclaimedState { state } => write!(
                f,
                "no system claims {}; if the system was renamed, keep the old name with `.named(\"{}\")`",
                describe(state),
                state.system
            ),
            Self::MissedEvents { reader, missed } => write!(
                f,
                "{} missed {missed}; raise the queue's capacity, or read more often",
                describe(reader)
            ),
            Self::IdleReader { reader } => write!(
                f,
                "{} has stopped reading, and {} wait for it and count in every hash; look with \
                 `peek_events`, or drop it with `{}`",
                describe(reader),
                reader.unread,
                if reader.schedule.is_empty() { "forget_reader" } else { "forget_schedule" }
            ),
            Self::UnreadEvents { event, waiting } => write!(
                f,
                "nothing reads the events `{event}`, and {waiting} have piled up; add a reader, or stop \
                 sending them"
            ),
            Self::UnreadMail { system, letter } => write!(
                f,
                "nothing reads the mail `{letter}` after `{system}` sends it, so it is lost with what it \
                 carries; add a later system with a `MailReader`"
            ),
            Self::UnreadClaims { system, prize } => write!(
                f,
                "nothing reads the claims on `{prize}` after `{system}` makes them; add a later system with \
                 a `ClaimReader`"
            ),
            Self::StateNotAdded { state } => write!(
                f,
                "the state `{state}` is never entered, so `in_state` never holds; call `add_state` on the \
                 schedule"
            ),
            Self::BlindToRollback { system, transient } => write!(
                f,
                "`{system}` updates the transient `{transient}` from changes or removals, which show nothing \
                 of a restore or a load; rebuild `{transient}` after one"
            ),
            Self::SharedName { name } => write!(
                f,
                "several systems are called `{name}`, and share one switch; tell them apart with `.named(..)`"
            ),
        }
    }
}

fn registration_fix(used: &TypeInUse) -> String {
    let TypeInUse { name, kind, .. } = used;
    if *kind == AccessKind::Relation {
        return format!("Relation `{name}`: add `world.register_relation::<{name}>(\"{name}\")`");
    }
    if !used.is_registered {
        return format!(
            "{kind:?} `{name}`: add `world.register::<{name}>(\"{name}\").clone().serde()`"
        );
    }
    let snapshots = (!used.allows_snapshot).then_some("`.clone()` for snapshots");
    let tasks = if used.allows_hash { "saves" } else { "hashes and saves" };
    let saves = (!used.allows_save).then(|| format!("`.serde()` for {tasks}"));
    let lacking = Vec::from_iter(snapshots.into_iter().chain(saves.as_deref()));
    format!("{kind:?} `{name}`: add {}", lacking.join(" and "))
}

fn describe(state: &SystemState) -> String {
    let SystemState { system, subject, .. } = state;
    let what = match state.kind {
        SystemStateKind::Local => format!("the `Local<{subject}>`"),
        SystemStateKind::ChangeFilter => "the change filter".into(),
        SystemStateKind::Removals => format!("the reader of removals of `{subject}`"),
        _ => format!("the reader of `{subject}`"),
    };
    match state.schedule.is_empty() {
        true => format!("{what} that is called `{system}`"),
        false => format!("{what} of system `{system}`"),
    }
}

/// Ends a report or a failure.
pub(super) fn write_all(f: &mut fmt::Formatter<'_>, warnings: &[Warning]) -> fmt::Result {
    warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
}
