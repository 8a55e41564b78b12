//! Telling the fuzzer what it may do between steps.

use std::fmt::Debug;

use arbitrary::Arbitrary;
use shoal_ecs::{Bundle, Component, Entity, Error, QueryFilter, Relation, SaveFormat, With, World};

use super::{
    Fuzz, Verdict,
    action::{Action, Effect, matching},
};
use crate::words::name_of;

impl<'a> Fuzz<'a> {
    /// Lets it spawn bundles of type `B`.
    pub fn spawn<B: Bundle + for<'b> Arbitrary<'b> + Debug>(self) -> Self {
        let name = format!("spawn {}", name_of::<B>());
        self.allow(Action::edit(name, |world, _, bundle: B| Ok(Some(world.spawn(bundle)))))
    }

    /// Lets it despawn the entities that match `F`.
    pub fn despawn<F: QueryFilter>(self) -> Self {
        let despawn = Action::edit("despawn", |world, entities, ()| {
            world.despawn(entities[0])?;
            Ok(None)
        });
        self.allow(despawn.aimed_at(matching::<F>))
    }

    /// Lets it insert or overwrite a `T` on the entities that match `F`.
    pub fn insert<T: Component + for<'b> Arbitrary<'b> + Debug, F: QueryFilter>(self) -> Self {
        let name = format!("insert {}", name_of::<T>());
        self.input_to::<F, T, _>(&name, |world, entity, value| world.insert_one(entity, value))
    }

    /// Lets it remove a `T` from any entity that has one.
    pub fn remove<T: Component>(self) -> Self {
        let name = format!("remove {}", name_of::<T>());
        self.input_to::<With<T>, (), _>(&name, |world, entity, ()| world.remove_one::<T>(entity))
    }

    /// Lets it link entities that match `Source` to those that match `Target`, and undo any link of `R`. A
    /// link that `R` refuses as a cycle is no failure.
    pub fn link<R: Relation, Source: QueryFilter, Target: QueryFilter>(self) -> Self {
        let relation = name_of::<R>();
        let link = Action::edit(format!("link {relation}"), |world, ends, ()| {
            match world.link::<R>(ends[0], ends[1]) {
                Ok(()) | Err(Error::RelationCycle { .. }) => Ok(None),
                Err(error) => Err(error.into()),
            }
        });
        let unlink = Action::edit(format!("unlink {relation}"), |world, source, nth: u8| {
            let targets = Vec::from_iter(world.relations::<R>().targets(source[0]));
            world.unlink::<R>(source[0], targets[usize::from(nth) % targets.len()]);
            Ok(None)
        });
        let sources = |world: &World| {
            let (mut all, links) = (matching::<()>(world), world.relations::<R>());
            all.retain(|&entity| links.target_count(entity) > 0);
            all
        };
        self.allow(link.aimed_at(matching::<Source>).aimed_at(matching::<Target>))
            .allow(unlink.aimed_at(sources))
    }

    /// Lets it call `give` with values of type `I`: for events, resources and whatever else the outside does
    /// to the world. `name` stands for it in scripts.
    ///
    /// # Panics
    /// If `name` is blank, or has a colon, a `#` or a line break.
    #[track_caller]
    pub fn input<I: for<'b> Arbitrary<'b> + Debug, V: Verdict>(
        self,
        name: &str,
        give: impl Fn(&mut World, I) -> V + 'a,
    ) -> Self {
        self.allow(Action::edit(name, move |world, _, input| {
            give(world, input).into_result()?;
            Ok(None)
        }))
    }

    /// [`input`](Self::input) that also gets a live entity that matches `F`, as a value that holds a handle
    /// needs.
    #[track_caller]
    pub fn input_to<F: QueryFilter, I: for<'b> Arbitrary<'b> + Debug, V: Verdict>(
        self,
        name: &str,
        give: impl Fn(&mut World, Entity, I) -> V + 'a,
    ) -> Self {
        let action = Action::edit(name, move |world, entities, input| {
            give(world, entities[0], input).into_result()?;
            Ok(None)
        });
        self.allow(action.aimed_at(matching::<F>))
    }

    /// Lets it take snapshots, and restore them in any order. A restore must bring back the snapshot's hash,
    /// if the world has one.
    pub fn rollbacks(self) -> Self {
        self.allow(Action::new("snapshot", Effect::Snapshot))
            .allow(Action::new("roll back", Effect::Rollback).taking::<u8>())
    }

    /// Lets it save in either format and carry on in a newly built model, which must have the same hash.
    pub fn reloads(self) -> Self {
        [SaveFormat::Binary, SaveFormat::Ron].into_iter().fold(self, |fuzz, format| {
            fuzz.allow(Action::new(format!("reload {format:?}"), Effect::Reload(format)))
        })
    }

    /// Numbers a name that is taken, since a script knows actions only by name.
    #[track_caller]
    fn allow(mut self, mut action: Action<'a>) -> Self {
        let name = action.name.trim().to_owned();
        assert!(
            !name.is_empty() && !name.contains([':', '#', '\n', '\r']),
            "{name:?} cannot start a line of a script; use a name without `:`, `#` or a line break"
        );
        action.name.clone_from(&name);
        for number in 2.. {
            if self.actions.iter().all(|other| other.name != action.name) {
                break;
            }
            action.name = format!("{name} ({number})");
        }
        self.actions.push(action);
        self
    }
}
