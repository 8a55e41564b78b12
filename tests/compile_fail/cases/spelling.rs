//! Wrong bundles, query data, filters and sinks.

use shoal_ecs::prelude::*;

struct A(u32);
struct B(u32);

fn component_as_a_bundle(world: &mut World) {
    world.spawn(A(0));
}

fn data_without_a_borrow(_: Query<A>) {}

fn filter_as_data(_: Query<(&A, With<B>)>) {}

fn data_as_a_filter(_: Query<&A, &B>) {}

fn or_without_a_tuple(_: Query<&A, Or<With<B>>>) {}

fn write_through_a_shared_world(world: &World) {
    world.query::<(&A, &mut B)>();
}

fn sink_by_value(mut query: Query<&A>, commands: Commands) {
    query.par_for_each_with(commands, |_, _| ());
}

fn pending_as_an_entity(world: &mut World, commands: &mut CommandBuffer) {
    world.despawn(commands.spawn((A(0),)));
}

fn main() {}
