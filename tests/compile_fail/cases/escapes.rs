//! Values that would outlive the call that lent them, or change type by subtyping.

use shoal_ecs::{ComponentConfig, prelude::*};

struct A(u32);

fn system_keeps_an_item(schedule: &mut Schedule) {
    let mut kept: Vec<&'static A> = Vec::new();
    schedule.add(move |query: Query<&A>| kept.extend(query.iter()));
}

fn system_keeps_an_item_in_a_local(query: Query<&'static A>, mut kept: Local<Vec<&'static A>>) {
    kept.extend(query.iter());
}

fn command_keeps_an_item(query: Query<&A>, mut commands: Commands) {
    let a = query.single().unwrap();
    commands.run(move |_| println!("{}", a.0));
}

fn hook_keeps_its_value() -> ComponentConfig<A> {
    ComponentConfig::<A>::new().on_add(|_, a, commands| commands.run(move |_| println!("{}", a.0)))
}

fn scope_keeps_its_resource(world: &mut World) -> &mut A {
    world.resource_scope(|_, a: &mut A| a).unwrap()
}

struct Callback<F>(F);
type General = Callback<fn(&u8)>;
type Special = Callback<fn(&'static u8)>;

fn query_of_a_supertype<'w>(query: Query<'w, &'w General>) -> Query<'w, &'w Special> {
    query
}

fn hooks_of_a_supertype(config: ComponentConfig<General>) -> ComponentConfig<Special> {
    config
}

fn main() {}
