//! Giving the agents of a newly built world other handles, and changing nothing else.

use std::collections::{BTreeMap, BTreeSet};

use shoal_ecs::{
    Batch, ColumnView, Entity, Error, SystemStateKind, Tree, Uid, World, random::Random,
};

use super::pair::Problem;

/// Watches a run for what would keep its entities from being matched with a twin's that have other handles.
#[derive(Default)]
pub(super) struct Newborns {
    /// The entities without a `Uid` that the build function made. They keep their handles.
    built: BTreeSet<Entity>,
    first_without_uid: Option<Entity>,
    saw_agent: bool,
}

fn without_uid(world: &World) -> impl Iterator<Item = Entity> {
    world.query::<Entity>().into_iter().filter(|&it| world.get::<Uid>(it).is_err())
}

impl Newborns {
    pub fn after_build(world: &World) -> Self {
        Self { built: without_uid(world).collect(), ..Self::default() }
    }

    pub fn look(&mut self, world: &World) {
        self.saw_agent |= world.query::<&Uid>().into_iter().next().is_some();
        let found = || without_uid(world).find(|it| !self.built.contains(it));
        self.first_without_uid = self.first_without_uid.or_else(found);
    }

    pub fn hindrance(&self) -> Option<String> {
        if !self.saw_agent {
            return Some("no entity has a `Uid`".into());
        }
        let entity = self.first_without_uid?;
        Some(format!(
            "{entity} has no `Uid`; give one to all that is born after the build function"
        ))
    }
}

/// The new handle of each agent, under its old one.
struct Moves(BTreeMap<Entity, Entity>);

impl Moves {
    fn handle(&self, old: Entity) -> Entity {
        self.0.get(&old).copied().unwrap_or(old)
    }

    /// A value with the new handles in it. `None` if it holds no agent's, or cannot be read.
    fn rewritten(&self, view: &ColumnView<'_>, row: usize) -> Option<Tree> {
        let (mut tree, mut holds_agent) = (view.tree(row).ok()?, false);
        tree.map_entities(|old| {
            holds_agent |= self.0.contains_key(&old);
            self.handle(old)
        });
        holds_agent.then_some(tree)
    }
}

/// The next `births` entities get other handles too.
pub(super) fn reassign(world: &mut World, births: usize) -> Result<(), Problem> {
    use SystemStateKind::{ChangeFilter, LinkChanges, Removals};
    let unable = |reason: &str| Err(Problem::Unable(reason.into()));
    let states = world.system_states();
    if states.iter().any(|it| matches!(it.kind, ChangeFilter | LinkChanges | Removals)) {
        return unable(
            "readers of changes would take the move for deaths and births; leave the schedule \
             unprepared in the build function",
        );
    }
    let entities = Vec::from_iter(world.query::<Entity>());
    let ties = ties_of(world, &entities, |it| it);
    let moves = world.without_hooks(|world| move_agents(world, births));
    let moves = moves.map_err(|error| Problem::Unable(error.to_string()))?;

    let holds_agent =
        |it: &ColumnView<'_>| (0..it.len()).any(|at| moves.rewritten(it, at).is_some());
    if world.event_views().iter().any(holds_agent) {
        return unable("events from the build function hold handles; send them from `inputs`");
    }
    let moved = Vec::from_iter(entities.iter().map(|&it| moves.handle(it)));
    let back = Moves(moves.0.iter().map(|(&old, &new)| (new, old)).collect());
    if ties != ties_of(world, &moved, |it| back.handle(it)) {
        return unable("the order of some links would change; give a `Uid` to both their ends");
    }
    Ok(())
}

/// The ends of each entity's links, in their order.
fn ties_of(world: &World, entities: &[Entity], map: impl Fn(Entity) -> Entity) -> Vec<[Entity; 2]> {
    let relations = entities.iter().flat_map(|&entity| world.links_of(entity)).flatten();
    relations.flat_map(|(_, links)| links).map(|it| [map(it.source), map(it.target)]).collect()
}

fn move_agents(world: &mut World, births: usize) -> Result<Moves, Error> {
    let with_links = |name: &str| Ok((name.to_owned(), world.links_by_name(name)?));
    let relations = world.relation_names().into_iter().map(with_links);
    let relations = relations.collect::<Result<Vec<_>, Error>>()?;
    // One at a time, so that they come back in the order of their rows.
    let mut taken = Vec::new();
    for agent in Vec::from_iter(world.query::<(Entity, &Uid)>().into_iter().map(|it| it.0)) {
        taken.extend(world.take_batches(&[agent])?);
    }
    scramble_free_ids(world, taken.len() + births)?;
    let mut moves = Moves(BTreeMap::new());
    for (old, mut batch) in taken {
        moves.0.extend(old.into_iter().zip(world.spawn_columns(&mut batch)?));
    }
    for (relation, mut links) in relations {
        links.retain(|it| moves.0.contains_key(&it.source) || moves.0.contains_key(&it.target));
        for link in &mut links {
            (link.source, link.target) = (moves.handle(link.source), moves.handle(link.target));
        }
        if !links.is_empty() {
            world.link_batch_by_name(&relation, links)?;
        }
    }
    rewrite_values(world, &moves).map(|()| moves)
}

/// The next `count` handles then have later generations, and come in a random order.
fn scramble_free_ids(world: &mut World, count: usize) -> Result<(), Error> {
    let mut placeholders = Vec::from_iter((0..count).map(|_| world.spawn(())));
    let order = Random::new(0).dice("handles");
    placeholders.sort_by_key(|&it| order.roll(it).bits());
    placeholders.into_iter().try_for_each(|it| world.despawn(it))
}

fn rewrite_values(world: &mut World, moves: &Moves) -> Result<(), Error> {
    for entity in Vec::from_iter(world.query::<Entity>()) {
        for id in world.components(entity)? {
            let Ok(view) = world.view(entity, id) else { continue };
            let Some(tree) = moves.rewritten(&view, 0) else { continue };
            let mut column = view.erased_type().column_from_trees(&[tree])?;
            column.set_enabled(0, view.is_enabled(0));
            // Unlike `set_tree`, an insert can replace an immutable component.
            let mut batch = Batch::new(1);
            batch.push(column)?;
            world.insert_columns(&[entity], &mut batch)?;
        }
    }
    let rewritten = |view: ColumnView<'_>| {
        Some((view.erased_type().name().to_owned(), moves.rewritten(&view, 0)?))
    };
    let resources = Vec::from_iter(world.resource_views().into_iter().filter_map(rewritten));
    resources.iter().try_for_each(|(name, tree)| world.set_resource_tree(name, tree))
}
