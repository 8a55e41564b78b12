//! A system's access, under the names that tools know.

use std::any::TypeId;

use super::{Access, Settled, Subject, param::LastRun};
use crate::{
    World,
    types::{names::short, sorting},
    world::Owner,
};

/// One thing that a system or one of its conditions uses, from
/// [`PlannedSystem::access`](crate::PlannedSystem::access).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SystemAccess {
    /// What sort of thing it is.
    pub kind: AccessKind,
    /// Its registered name, or else that of its type.
    pub name: String,
    /// Whether the system may change it, and not only read it.
    pub writes: bool,
}

/// The sort of thing in a [`SystemAccess`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum AccessKind {
    /// A component's values, change ticks or enable bits.
    Component,
    /// Only whether entities have a component, as for `With`, `Without` and `Has`.
    Presence,
    /// The [removals](crate::Removed) of a component.
    Removals,
    /// A resource.
    Resource,
    /// The events of a type. Sending writes.
    Event,
    /// The links of a relation. They are written only through commands.
    Relation,
    /// The [letters](crate::MailWriter) of a type.
    Mail,
    /// The [claims](crate::ClaimWriter) on prizes of a type.
    Claims,
    /// The [`Groups`](crate::Groups) of a component, or the [`Uids`](crate::Uids).
    Index,
    /// A [`Local`](crate::Local), which no other system sees.
    Local,
    /// The allocator behind [`EntityIds`](crate::EntityIds).
    EntityIds,
    /// A [`Pinned`](crate::Pinned) value, which keeps the system on the calling thread.
    Pinned,
    /// [`Commands`](crate::Commands), which may change anything at the next sync point.
    Commands,
    /// `&mut World`, which may change anything at once.
    World,
}

impl SystemAccess {
    /// For a kind that has only one member, which is named after it.
    pub(crate) fn writing(kind: AccessKind) -> Self {
        Self { kind, name: format!("{kind:?}"), writes: true }
    }

    /// Sorts by kind and name, and leaves out a read of what is also written.
    pub(crate) fn tidy(list: &mut Vec<Self>) {
        sorting::sort_by(list, |a, b| {
            (a.kind, &a.name, b.writes).cmp(&(b.kind, &b.name, a.writes))
        });
        list.dedup_by(|a, b| a.kind == b.kind && a.name == b.name);
    }
}

impl Access {
    /// `world` is the one that the system is bound to.
    pub fn list(&self, world: &World) -> Vec<SystemAccess> {
        let declared = |(subject, writes)| {
            let (kind, name) = match subject {
                Subject::Component(id) => (AccessKind::Component, world.component_label(id)),
                Subject::EntityIds => return Some(SystemAccess::writing(AccessKind::EntityIds)),
                Subject::Pinned(_, name) => (AccessKind::Pinned, short(name)),
                Subject::CallingThread => return None,
                Subject::Resource(id) => {
                    let place = world.resources.place_at(id);
                    let kind = match place.owner {
                        Owner::World => AccessKind::Resource,
                        Owner::Events => AccessKind::Event,
                        Owner::Mail => AccessKind::Mail,
                        Owner::Claims => AccessKind::Claims,
                        // The tick that a change filter keeps is the engine's own business.
                        _ if place.id == TypeId::of::<LastRun>() => return None,
                        Owner::System(_) => AccessKind::Local,
                    };
                    let entry = world.registry.find(place.id);
                    (kind, entry.map_or_else(|| short(place.name), |entry| entry.name.clone()))
                }
            };
            Some(SystemAccess { kind, name, writes })
        };
        let settled = |settled: &Settled| {
            let (kind, name) = match *settled {
                Settled::Presence(id) => (AccessKind::Presence, world.component_label(id)),
                Settled::Removals(id) => (AccessKind::Removals, world.component_label(id)),
                Settled::Index(id) => (AccessKind::Index, world.component_label(id)),
                Settled::Relation(name) => (AccessKind::Relation, name(world)),
            };
            SystemAccess { kind, name, writes: false }
        };
        self.uses().filter_map(declared).chain(self.settled.iter().map(settled)).collect()
    }
}
