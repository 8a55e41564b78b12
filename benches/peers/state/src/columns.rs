//! hecs's column serialiser with postcard, for worlds in which every entity is a body.

use hecs::{
    Archetype, ColumnBatchBuilder, ColumnBatchType, World,
    serialize::column::{self, DeserializeContext, SerializeContext},
};
use serde::{Serialize, Serializer, de::SeqAccess, ser::SerializeTuple};
use workloads::{Contender, Trial, weight};

use crate::{Position, Rotation, Transform, Velocity, bodies};

const COMPONENTS: u8 = 4;

struct Bodies;

impl SerializeContext for Bodies {
    fn component_count(&self, _: &Archetype) -> usize {
        COMPONENTS.into()
    }

    fn serialize_component_ids<S: SerializeTuple>(
        &mut self,
        _: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        (0..COMPONENTS).try_for_each(|id| out.serialize_element(&id))?;
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        column::try_serialize::<Transform, _>(archetype, &mut out)?;
        column::try_serialize::<Position, _>(archetype, &mut out)?;
        column::try_serialize::<Rotation, _>(archetype, &mut out)?;
        column::try_serialize::<Velocity, _>(archetype, &mut out)?;
        out.end()
    }
}

impl DeserializeContext for Bodies {
    fn deserialize_component_ids<'de, A: SeqAccess<'de>>(
        &mut self,
        mut ids: A,
    ) -> Result<ColumnBatchType, A::Error> {
        while ids.next_element::<u8>()?.is_some() {}
        let mut batch = ColumnBatchType::new();
        batch.add_bundle::<(Transform, Position, Rotation, Velocity)>();
        Ok(batch)
    }

    fn deserialize_components<'de, A: SeqAccess<'de>>(
        &mut self,
        count: u32,
        mut columns: A,
        batch: &mut ColumnBatchBuilder,
    ) -> Result<(), A::Error> {
        column::deserialize_column::<Transform, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Position, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Rotation, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Velocity, _>(count, &mut columns, batch)
    }
}

struct Saved<'a>(&'a World);

impl Serialize for Saved<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        column::serialize(self.0, &mut Bodies, serializer)
    }
}

pub fn contender() -> Box<dyn Contender> {
    let mut world = World::new();
    let first = world.spawn_batch(bodies()).next().unwrap();
    Trial::new((world, first, Vec::new()), |(world, ..)| {
        world.query_mut::<&Position>().into_iter().map(|position| weight(&position.0)).sum()
    })
    .way("postcard", |(world, first, bytes)| {
        world.get::<&mut Position>(*first).unwrap().0[0] += 1.0;
        bytes.clear();
        *bytes = postcard::to_extend(&Saved(world), std::mem::take(bytes)).unwrap();
        *world = World::new();
        let mut input = postcard::Deserializer::from_bytes(bytes);
        *world = column::deserialize(&mut Bodies, &mut input).unwrap();
    })
    .boxed()
}
