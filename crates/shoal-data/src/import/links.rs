//! The links that a file asks for, held until none of them can be refused.

use std::collections::HashMap;

use shoal_ecs::{Entity, Link, Tree, World};

use super::{
    Fault,
    ids::{Holder, Targets},
    source::Places,
};
use crate::{
    columns::{Content, Plan, RelationCalls},
    error::Result,
};

/// The ends are stand-ins.
struct Wanted {
    row: u32,
    /// `None` for the row's own entity.
    source: Option<Entity>,
    target: Entity,
    weight: f32,
}

/// The links of one relation.
struct Network {
    relation: RelationCalls,
    is_edge_list: bool,
    target_field: usize,
    wanted: Vec<Wanted>,
}

pub(super) struct Links(Vec<Network>);

impl Wanted {
    fn ends(&self, targets: &Targets) -> [Holder; 2] {
        let holder = |stand_in| targets.holder(stand_in).expect("an empty end was refused");
        [self.source.map_or(Holder::Row(self.row), holder), holder(self.target)]
    }
}

impl Network {
    fn blame(&self, row: u32, cause: String, places: &Places) -> crate::Error {
        places.blame(row, Fault { field: self.target_field, cause })
    }

    /// The engine would let the later link replace the earlier, and a row would be lost.
    fn check_repeats(&self, targets: &Targets, places: &Places) -> Result<()> {
        let many = self.relation.has_many_targets;
        let mut sorted = Vec::from_iter(self.wanted.iter().map(|link| {
            let [source, target] = link.ends(targets);
            ((source, many.then_some(target)), link.row)
        }));
        sorted.sort_unstable();
        let repeats = sorted.array_windows().filter(|[a, b]| a.0 == b.0).map(|[a, b]| (b.1, a.1));
        repeats.min().map_or(Ok(()), |(row, earlier)| {
            let what =
                if many { "the same link" } else { "this source too, which can have one target" };
            Err(self.blame(row, format!("row {} has {what}", places.row(earlier)), places))
        })
    }

    /// Makes the links in a world of its own, beside the old ones that they can reach.
    fn check_cycles(&self, world: &World, targets: &Targets, places: &Places) -> Result<()> {
        let (mut trial, mut twins) = (World::new(), HashMap::<Holder, Entity>::new());
        let mut unvisited = Vec::new();
        let mut twin = |holder: Holder, trial: &mut World, unvisited: &mut Vec<_>| {
            *twins.entry(holder).or_insert_with(|| {
                let twin = trial.spawn(());
                if let Holder::InWorld(entity) = holder {
                    unvisited.push((entity, twin));
                }
                twin
            })
        };
        let mut new = Vec::new();
        for link in &self.wanted {
            let [source, target] =
                link.ends(targets).map(|end| twin(end, &mut trial, &mut unvisited));
            new.push(Link::from((source, target)));
        }
        while let Some((entity, source)) = unvisited.pop() {
            for target in (self.relation.targets)(world, entity) {
                let target = twin(Holder::InWorld(target), &mut trial, &mut unvisited);
                (self.relation.link_all)(&mut trial, &[(source, target).into()])?;
            }
        }
        new.into_iter().zip(&self.wanted).try_for_each(|(link, wanted)| {
            let cause = "the link would close a cycle, which the relation forbids";
            (self.relation.link_all)(&mut trial, &[link])
                .map_err(|_| self.blame(wanted.row, cause.into(), places))
        })
    }
}

impl Links {
    pub fn new(plan: &Plan) -> Self {
        let networks = plan.parts.iter().filter_map(|part| {
            let (relation, is_edge_list) = match part.content {
                Content::Target(relation) => (relation, false),
                Content::Links(relation) => (relation, true),
                _ => return None,
            };
            let target_field = part.fields.start + usize::from(is_edge_list);
            Some(Network { relation, is_edge_list, target_field, wanted: Vec::new() })
        });
        Self(networks.collect())
    }

    pub fn note_row(&mut self, row: u32, values: &[Option<Tree>]) -> Result<(), Fault> {
        let end = |field: usize| match values[field] {
            Some(Tree::Entity(stand_in)) => Ok(stand_in),
            _ => Err(Fault::empty(field)),
        };
        for &mut Network { is_edge_list, target_field, ref mut wanted, .. } in &mut self.0 {
            if !is_edge_list {
                wanted.extend(end(target_field).map(|target| Wanted {
                    row,
                    source: None,
                    target,
                    weight: 1.0,
                }));
                continue;
            }
            let (source, target, field) =
                (end(target_field - 1)?, end(target_field)?, target_field + 1);
            match values[field] {
                Some(Tree::F32(weight)) if !weight.is_nan() => {
                    wanted.push(Wanted { row, source: Some(source), target, weight });
                }
                Some(_) => return Err(Fault { field, cause: "a weight cannot be NaN".into() }),
                None => return Err(Fault::empty(field)),
            }
        }
        Ok(())
    }

    pub fn check(&self, world: &World, targets: &Targets, places: &Places) -> Result<()> {
        for network in &self.0 {
            if network.is_edge_list {
                network.check_repeats(targets, places)?;
            }
            if network.relation.is_acyclic {
                network.check_cycles(world, targets, places)?;
            }
        }
        Ok(())
    }

    /// Gives the source of each link.
    pub fn make(
        self,
        world: &mut World,
        targets: &Targets,
        spawned: &[Entity],
    ) -> Result<Vec<Entity>> {
        let mut sources = Vec::new();
        for Network { relation, wanted, .. } in self.0 {
            let links = Vec::from_iter(wanted.into_iter().map(|link| {
                let [source, target] = link.ends(targets).map(|end| end.entity(spawned));
                Link::from((source, target, link.weight))
            }));
            (relation.link_all)(world, &links)?;
            sources.extend(links.iter().map(|link| link.source));
        }
        Ok(sources)
    }
}
