//! Borrows that must end before the next begins: of a set's members, of pairs, and beside the world.

use shoal_ecs::{ParamSet, prelude::*};

struct A(u32);

fn two_members(mut set: ParamSet<(Query<&mut A>, Query<&A>)>) {
    let (mut writer, reader) = (set.p0(), set.p1());
    writer.for_each(|a| a.0 = reader.count() as u32);
}

fn read_only_item_across_another_member(mut set: ParamSet<(Query<&mut A>, Query<&A>)>) -> u32 {
    let kept = set.p1().single().unwrap();
    set.p0().for_each(|a| a.0 += 1);
    kept.0
}

fn event_across_a_send(mut set: ParamSet<(EventReader<A>, EventWriter<A>)>) -> u32 {
    let kept = set.p0().read().next().unwrap();
    set.p1().send(A(0));
    kept.0
}

struct Callback<F>(F);
type General = Callback<fn(&u8)>;
type Special = Callback<fn(&'static u8)>;

fn set_of_a_supertype<'w>(
    set: ParamSet<'w, (Res<'w, General>, Commands<'w>)>,
) -> ParamSet<'w, (Res<'w, Special>, Commands<'w>)> {
    set
}

fn item_of_an_earlier_pair(mut query: Query<&mut A>) {
    let mut kept = Vec::new();
    query.for_each_pair(|a, _| kept.push(a));
}

fn read_only_pair_across_a_write(mut query: Query<&mut A>) -> u32 {
    let (kept, _) = query.pairs().next().unwrap();
    query.for_each_pair(|a, b| a.0 = b.0);
    kept.0
}

fn spawn_beside_several_queries(world: &mut World) -> usize {
    let (_, entities) = world.queries_mut::<(Query<&mut A>, Query<Entity>)>();
    world.spawn((A(0),));
    entities.count()
}

fn system_keeps_its_local(schedule: &mut Schedule) {
    let mut kept: Vec<Local<'static, u32>> = Vec::new();
    schedule.add(move |_: &mut World, local: Local<u32>| kept.push(local));
}

fn observer_keeps_its_event(world: &mut World) {
    let _ = world.observe("keep", 0, |world, _, a: &mut A| _ = world.insert_resource(a));
}

fn main() {}
