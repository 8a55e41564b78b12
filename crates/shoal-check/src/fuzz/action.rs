//! One kind of operation, with the user's types erased.

use std::fmt::Debug;

use arbitrary::{Arbitrary, Unstructured};
use shoal_ecs::{Entity, QueryFilter, SaveFormat, World};

use crate::fault::Fault;

/// Lists the entities that an operation may be aimed at.
pub(super) type Candidates = fn(&World) -> Vec<Entity>;

/// Gets the chosen entities and the bytes of a value. It returns the entity that it spawned, if it knows of one.
pub(super) type Edit<'a> =
    Box<dyn Fn(&mut World, &[Entity], &[u8]) -> Result<Option<Entity>, Fault> + 'a>;

pub(super) enum Effect<'a> {
    Step,
    Snapshot,
    /// Its value says how many snapshots back.
    Rollback,
    Reload(SaveFormat),
    Edit(Edit<'a>),
}

pub(super) struct Action<'a> {
    /// How its line in a script starts.
    pub name: String,
    /// One for each entity that it takes.
    pub targets: Vec<Candidates>,
    /// The fewest bytes that its value takes, and the most if there is a limit.
    pub value_size: (usize, Option<usize>),
    /// The value that some bytes spell, as text. It is `None` if they spell none.
    pub show_value: fn(&[u8]) -> Option<String>,
    pub effect: Effect<'a>,
}

impl<'a> Action<'a> {
    /// One that takes no entity and no value.
    pub fn new(name: impl Into<String>, effect: Effect<'a>) -> Self {
        let (targets, value_size) = (Vec::new(), (0, Some(0)));
        Self { name: name.into(), targets, value_size, show_value: |_| Some(String::new()), effect }
    }

    /// An edit that takes a `T`.
    pub fn edit<T: for<'b> Arbitrary<'b> + Debug>(
        name: impl Into<String>,
        edit: impl Fn(&mut World, &[Entity], T) -> Result<Option<Entity>, Fault> + 'a,
    ) -> Self {
        let edit: Edit<'a> = Box::new(move |world, entities, bytes| match value_of(bytes) {
            Some(value) => edit(world, entities, value),
            None => Ok(None),
        });
        Self::new(name, Effect::Edit(edit)).taking::<T>()
    }

    pub fn taking<T: for<'b> Arbitrary<'b> + Debug>(self) -> Self {
        let show_value = |bytes: &[u8]| {
            let value = value_of::<T>(bytes)?;
            Some(if size_of::<T>() == 0 { String::new() } else { format!("{value:?}") })
        };
        Self { value_size: T::size_hint(0), show_value, ..self }
    }

    pub fn aimed_at(mut self, candidates: Candidates) -> Self {
        self.targets.push(candidates);
        self
    }
}

pub(super) fn value_of<T: for<'b> Arbitrary<'b>>(bytes: &[u8]) -> Option<T> {
    T::arbitrary_take_rest(Unstructured::new(bytes)).ok()
}

pub(super) fn matching<F: QueryFilter>(world: &World) -> Vec<Entity> {
    world.query::<Entity>().filtered::<F>().into_iter().collect()
}
