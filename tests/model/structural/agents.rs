//! `Uid`s and groups. Every other operation may move, despawn, transfer or roll back their holders.

use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use shoal_ecs::{Batch, ComponentConfig, Error, Groups, Uid, prelude::*};

use super::{
    components::{Kind, Numbered, Word},
    driver::Driver,
    intervals::Intervals,
    ops::{Count, Targets},
    reference::Reference,
    side::{Side, refusal},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Team(pub u32);

/// Different numbers give different `Uid`s, in another order. Some are too large for a list.
pub fn uid(number: u32) -> Uid {
    Uid(u64::from(number ^ 0b10_1101) << if number.is_multiple_of(5) { 32 } else { 0 })
}

/// A few large teams, and some of one.
fn team(number: u32) -> u32 {
    if number.is_multiple_of(7) { number } else { number % 3 }
}

pub fn configure(world: &mut World) {
    world.configure(ComponentConfig::<Team>::new().grouped()).unwrap();
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Way {
    Direct,
    Deferred,
    Bulk,
    Columns,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum AgentOp {
    /// Each gets a `Uid`, a `Team` and a `Word`.
    Spawn(Way, Count),
    Rename(bool, Targets),
    Join(bool, Targets),
    Unname(bool, Targets),
    Leave(bool, Targets),
    /// All that have a `Word` join one team.
    JoinWhere,
    /// Gives them all one `Uid`, and then takes it away from each.
    Duplicate(Targets),
    /// Changes pile up until this merges them.
    ReadGroups {
        in_system: bool,
    },
}

impl Reference {
    fn number_of(&self, entity: Entity, kind: Kind) -> Option<u32> {
        self.entities.get(entity)?.number(kind)
    }

    pub fn uid_of(&self, entity: Entity) -> Option<Uid> {
        self.number_of(entity, Kind::Uid).map(uid)
    }

    /// Sorted, so that the holders of a duplicate are neighbours.
    fn uids(&self) -> Vec<(Uid, Entity)> {
        let holders = self.holders(Kind::Uid).into_iter();
        let mut uids = Vec::from_iter(holders.map(|it| (self.uid_of(it).unwrap(), it)));
        uids.sort_unstable();
        uids
    }

    /// In the order of their first members.
    fn groups(&self) -> Vec<(Team, Vec<Entity>)> {
        let mut members = self.holders(Kind::Team);
        members.sort_by_cached_key(|&it| (self.uid_of(it).is_none(), self.uid_of(it), it));
        let (mut groups, mut places) = (Vec::new(), BTreeMap::new());
        for member in members {
            let team = self.number_of(member, Kind::Team).unwrap();
            let place = *places.entry(team).or_insert(groups.len());
            if place == groups.len() {
                groups.push((Team(team), Vec::new()));
            }
            groups[place].1.push(member);
        }
        groups
    }
}

fn listed(groups: Groups<Team>) -> Vec<(Team, Vec<Entity>)> {
    groups.iter().map(|(team, _)| (team, groups.members(team).to_vec())).collect()
}

impl Side {
    /// `validate` has seen that the index holds nothing more.
    pub fn compare_uids(&self) {
        for record in self.model.entities.records() {
            let (entity, expected) = (record.entity, record.number(Kind::Uid).map(uid));
            assert_eq!(
                self.world.get::<Uid>(entity).ok().copied(),
                expected,
                "the Uid of {entity}"
            );
        }
        let expected = self.model.uids();
        match (self.world.uids(), expected.windows(2).find(|pair| pair[0].0 == pair[1].0)) {
            (Ok(uids), None) => {
                assert!(expected.iter().all(|&(uid, holder)| uids.get(uid) == Some(holder)))
            }
            (Err(Error::DuplicateUid { uid, holders, .. }), Some(pair)) => {
                assert_eq!(holders.map(|holder| (uid, holder)), pair);
            }
            (found, duplicate) => panic!("{found:?} with the duplicate {duplicate:?}"),
        }
    }

    /// Entities from a scene or from the other world may bring `Uid`s that are in use. Every
    /// schedule would fail while they are.
    pub fn remove_duplicate_uids(&mut self) {
        let uids = self.model.uids();
        let mut duplicates = uids.windows(2).filter(|pair| pair[0].0 == pair[1].0).peekable();
        if duplicates.peek().is_some() {
            self.compare_uids();
        }
        duplicates.for_each(|pair| self.remove_uid(pair[1].1));
    }

    fn remove_uid(&mut self, entity: Entity) {
        let result = self.model.exchange(entity, &[Kind::Uid], &[]).map(drop);
        self.expect(result, |world| world.remove_one::<Uid>(entity).map(drop).map_err(refusal));
    }

    fn read_groups(&mut self, in_system: bool) {
        let expected = self.model.groups();
        if in_system {
            let read = move |groups: Groups<Team>| assert_eq!(listed(groups), expected, "groups");
            let mut schedule = Schedule::named("groups");
            self.expect((), |world| schedule.set_ends_step(false).add(read).run(world).unwrap());
        } else {
            self.expect(expected, |world| listed(world.groups().unwrap()));
        }
    }
}

impl Driver {
    pub fn use_agents(&mut self, op: AgentOp) {
        if !self.here.model.setup.agents {
            return;
        }
        match op {
            AgentOp::Spawn(way, count) => self.spawn_agents(way, self.here.scale(count)),
            AgentOp::Rename(deferred, targets) => {
                self.give(Kind::Uid, deferred, targets, |it| (it, uid(it)))
            }
            AgentOp::Join(deferred, targets) => {
                self.give(Kind::Team, deferred, targets, |it| (team(it), Team(team(it))));
            }
            AgentOp::Unname(deferred, targets) => {
                self.take_away::<Uid>(Kind::Uid, deferred, targets)
            }
            AgentOp::Leave(deferred, targets) => {
                self.take_away::<Team>(Kind::Team, deferred, targets)
            }
            AgentOp::JoinWhere => {
                let team = team(self.number());
                let joiners = self.here.model.holders(Kind::Word);
                joiners
                    .iter()
                    .for_each(|&it| _ = self.here.model.edit(it, &[], &[(Kind::Team, team)]));
                self.here
                    .expect(joiners.len(), |world| world.insert_where::<With<Word>>((Team(team),)));
            }
            AgentOp::Duplicate(targets) => {
                let (number, entities) = (self.number(), self.here.handles(targets));
                self.give(Kind::Uid, false, targets, |_| (number, uid(number)));
                for (nth, &entity) in entities.iter().enumerate() {
                    // What the index holds changes most at the start and at the end.
                    if self.intervals == Intervals::EVERY_OP
                        || nth == 0
                        || nth + 2 >= entities.len()
                    {
                        self.here.compare_uids();
                    }
                    self.here.remove_uid(entity);
                }
            }
            AgentOp::ReadGroups { in_system } => self.here.read_groups(in_system),
        }
    }

    fn spawn_agents(&mut self, way: Way, count: usize) {
        let numbers = Vec::from_iter((0..count.max(1)).map(|_| self.number()));
        for &number in &numbers {
            let parts = [(Kind::Uid, number), (Kind::Team, team(number)), (Kind::Word, number)];
            self.here.model.spawn(&parts);
            self.here.model.settle();
            if let Way::Direct = way {
                self.here.expect((), |world| _ = world.spawn(agent(number)));
            }
        }
        let agents = numbers.into_iter().map(agent);
        self.here.expect((), |world| match way {
            Way::Direct => {}
            Way::Bulk => _ = world.spawn_batch(agents),
            Way::Deferred => {
                agents.for_each(|agent| _ = self.buffer.spawn(agent));
                self.buffer.apply(world);
            }
            Way::Columns => {
                let (uids, teams, words): (Vec<_>, Vec<_>, Vec<_>) = agents.collect();
                let mut batch = Batch::new(uids.len());
                batch.push(uids).and(batch.push(teams)).and(batch.push(words)).unwrap();
                world.spawn_columns(&mut batch).unwrap();
            }
        });
    }

    fn give<T: shoal_ecs::Component>(
        &mut self,
        kind: Kind,
        deferred: bool,
        targets: Targets,
        value: impl Fn(u32) -> (u32, T),
    ) {
        for entity in self.here.handles(targets) {
            let (number, value) = value(self.number());
            let is_alive = self.here.model.edit_and_drop(entity, &[], &[(kind, number)]);
            match deferred {
                true => self.buffer.insert_one(entity, value),
                false => {
                    self.here.expect(is_alive, |world| world.insert_one(entity, value).is_ok())
                }
            }
        }
        self.here.expect((), |world| _ = self.buffer.apply(world));
    }

    fn take_away<T: shoal_ecs::Component>(&mut self, kind: Kind, deferred: bool, targets: Targets) {
        for entity in self.here.handles(targets) {
            if deferred {
                self.here.model.edit_and_drop(entity, &[kind], &[]);
                self.buffer.remove_one::<T>(entity);
            } else {
                let result = self.here.model.exchange(entity, &[kind], &[]).map(drop);
                self.here
                    .expect(result, |it| it.remove_one::<T>(entity).map(drop).map_err(refusal));
            }
        }
        self.here.expect((), |world| _ = self.buffer.apply(world));
    }
}

fn agent(number: u32) -> (Uid, Team, Word) {
    (uid(number), Team(team(number)), Word::new(number))
}
