//! Borrows that would outlive or alias their value.

use shoal_ecs::prelude::*;

struct A(u32);

fn component_across_despawn(world: &mut World, entity: Entity) -> u32 {
    let kept = world.get::<A>(entity).unwrap();
    world.despawn(entity).unwrap();
    kept.0
}

fn item_across_despawn(world: &mut World, entity: Entity) -> u32 {
    let kept = world.query::<&A>().get(entity).unwrap();
    world.despawn(entity).unwrap();
    kept.0
}

fn spawn_while_iterating(world: &mut World) {
    for a in world.query_mut::<&mut A>() {
        world.spawn((A(a.0),));
    }
}

fn despawn_while_reading_a_batch(world: &mut World) {
    for entity in world.spawn_batch([(A(0),)]) {
        world.despawn(entity).unwrap();
    }
}

fn two_components(world: &mut World, entity: Entity) {
    std::mem::swap(world.get_mut::<A>(entity).unwrap(), world.get_mut::<A>(entity).unwrap());
}

fn two_items(mut query: Query<&mut A>, entity: Entity) {
    std::mem::swap(query.get_mut(entity).unwrap(), query.get_mut(entity).unwrap());
}

fn read_of_a_mutable_term_across_a_write(mut query: Query<&mut A>) -> u32 {
    let kept = query.iter().next().unwrap();
    query.for_each(|a| a.0 += 1);
    kept.0
}

fn items_of_two_loops(mut query: Query<&mut A>) {
    let mut kept = Vec::new();
    query.for_each(|a| kept.push(a));
    query.chunks(|run| kept.extend(run));
}

fn item_of_a_reborrow(mut query: Query<Mut<A>>) {
    let mut kept = query.reborrow().into_iter().next().unwrap();
    query.single_mut().unwrap().0 = 1;
    kept.0 = 2;
}

fn lookup_inside_a_writing_loop(mut query: Query<&mut A>, entity: Entity) {
    query.par_for_each(|a| a.0 = query.get(entity).unwrap().0);
}

fn write_through_a_shared_query(query: &Query<&mut A>) {
    query.iter().for_each(|a| a.0 += 1);
}

fn resource_across_its_removal(world: &mut World) -> u32 {
    let kept = world.resource::<A>().unwrap();
    world.remove_resource::<A>().unwrap();
    kept.0
}

fn main() {}
