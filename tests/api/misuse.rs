//! Each slip gets a message with the system, the type and the fix, and loses no data.

use shoal_ecs::{ComponentConfig, WorldOptions, prelude::*};

use crate::support::*;

fn eat() {}
fn sleep() {}
fn wake() {}

/// The error of a schedule that must not run at all.
fn refusal(schedule: &mut Schedule) -> String {
    let mut world = World::new();
    schedule.add((|world: &mut World| _ = world.spawn(())).priority(-1));
    let message = schedule.run(&mut world).unwrap_err().to_string();
    assert_eq!(schedule.plan(&mut world).unwrap_err().to_string(), message);
    assert!(world.is_empty());
    message
}

#[test]
fn an_ordering_cycle_names_its_systems_and_no_others() {
    let mut schedule = Schedule::new();
    schedule.add((|| ()).named("bystander").after(eat));
    schedule.add(eat.after(wake)).add(sleep.after(eat)).add(wake.after(sleep));
    let cycle = "cycle: `eat` before `sleep` before `wake` before `eat`; drop one";
    assert_mentions(refusal(&mut schedule), &[cycle]);
    assert_mentions(refusal(Schedule::new().add(eat.after(eat))), &["`eat` before `eat`"]);
}

#[test]
fn a_constraint_on_an_absent_system_is_refused_until_it_is_added() -> Outcome {
    let mut schedule = Schedule::new();
    assert_mentions(refusal(schedule.add(eat.after(wake))), &["`eat` runs after `wake`", "add it"]);
    assert_mentions(refusal(Schedule::new().add(eat.before("nap"))), &["`eat` runs before `nap`"]);
    schedule.add(wake).run(&mut World::new())
}

#[test]
fn impossible_stages_and_repeated_names_are_refused() {
    assert_mentions(
        refusal(Schedule::new().add(eat.in_stage("noon"))),
        &["`eat`", "`noon`", "add_stage"],
    );
    let mut backwards = Schedule::new();
    backwards.add_stage("night").add(wake).add(sleep.in_stage("night").before(wake));
    assert_mentions(refusal(&mut backwards), &["`sleep` must run before `wake`", "`night`"]);
    assert_mentions(
        refusal(Schedule::new().add(eat.named("x")).add(wake.named("x"))),
        &["named `x`"],
    );
}

#[test]
fn parameters_that_alias_name_the_system_the_type_and_the_fix() {
    fn chase(_: Query<&mut A>, _: Query<(&A, &B)>) {}
    fn tally(_: Res<B>, _: Option<ResMut<B>>) {}
    fn nested(_: Query<&A, With<(B, C)>>) {}

    let message = refusal(Schedule::new().add(chase).add(tally).add(nested));
    let lines: Vec<_> = message.lines().collect();
    assert_mentions(lines[0], &["`chase`", "`Query<&mut A>`", "use `A`", "`Without<X>`"]);
    assert_mentions(lines[1], &["`tally`", "`Res<B>`", "`ResMut<B>`", "keep only"]);
    assert_mentions(lines[2], &["`nested`", "`(B, C)` is a tuple", "(With<A>, With<B>)"]);
}

#[test]
fn a_missing_resource_or_a_dead_entity_names_the_system_and_the_fix() {
    fn tally(_: ResMut<B>) {}
    fn look(query: Query<&A>) -> Outcome {
        query.get(Entity::from_bits(3 << 32 | 7).unwrap()).map(drop)
    }

    let error = Schedule::new().add(tally).add(look).run(&mut World::new()).unwrap_err();
    let parts = ["`tally`", "resource `B`", "insert_resource", "`look`", "7v3 is not alive"];
    assert_mentions(format!("{error:?}"), &parts);
    assert_mentions(error, &parts);
}

#[test]
fn things_that_are_no_components_are_refused_with_the_right_spelling() {
    let mut world = World::new();
    let entity = world.spawn((A(1),));
    let before = contents(&world);
    let slips: [(&dyn Fn(&mut World), &[&str]); 10] = [
        (&|w| _ = w.spawn(((A(0), B(0)), Tag)), &["`(A, B)` is a tuple", "a.and(b)"]),
        (&|w| _ = w.spawn(((A(0),).and((B(0),)), Tag)), &["is a bundle", ".and("]),
        (&|w| _ = w.insert_one(entity, (Tag,)), &["`(Tag,)` is a tuple", "insert_one(e, A)"]),
        (&|w| _ = w.insert_one(entity, "name"), &["`&str` is a reference", "wrap it"]),
        (&|w| _ = w.insert_one(entity, entity), &["`Entity` is a handle", "Target(Entity)"]),
        (&|w| _ = w.spawn((CommandBuffer::new().spawn(()),)), &["`Pending`", "resolve"]),
        (&|w| _ = w.has::<&A>(entity), &["`&A` is a reference"]),
        (&|w| _ = w.query::<&Entity>(), &["without `&`"]),
        (&|w| _ = w.despawn_where::<Without<&A>>(), &["`&A` is a reference", "With<A>"]),
        (&|w| _ = w.remove_where::<((A,),), ()>(), &["`(A,)` is a tuple"]),
    ];
    for (slip, parts) in slips {
        assert_mentions(panic_message(|| slip(&mut world)), parts);
        assert_eq!(contents(&world), before);
    }
}

#[test]
fn one_type_twice_in_a_bundle_is_refused() {
    let (mut world, drops) = (World::new(), Log::new());
    let entity = world.spawn((A(1),));
    let twice = || (drops.dropper(1), B(0), drops.dropper(2));
    let slips: [&dyn Fn(&mut World); 4] = [
        &|world| _ = world.spawn(twice()),
        &|world| _ = world.spawn_batch([twice()]),
        &|world| _ = world.insert(entity, twice()),
        &|world| _ = world.spawn((drops.dropper(1),).and((drops.dropper(2),))),
    ];
    for slip in slips {
        assert_mentions(panic_message(|| slip(&mut world)), &["`Dropper` twice"]);
        assert_eq!(drops.take(), [1, 2]);
    }
    assert_mentions(panic_message(|| world.remove::<(A, A)>(entity)), &["`A` twice"]);
    assert_eq!(contents(&world), [(entity, Some(A(1)), None, None, false)]);
}

#[test]
fn a_refused_command_names_its_system_and_spares_the_others() {
    fn breed(mut commands: Commands) {
        let refused = commands.spawn((A(0), A(0)));
        let sound = commands.spawn((A(1),));
        commands.insert_one(refused, B(0));
        commands.insert_one(sound, Tag);
    }

    let mut world = World::new();
    let error = Schedule::new().add(breed).run(&mut world).unwrap_err();
    assert_mentions(error, &["`breed`", "`A` twice"]);
    assert_eq!((numbers::<(With<Tag>, Without<B>)>(&world), world.len()), (vec![1], 1));
}

#[test]
fn a_system_cannot_add_a_filter_that_reads() {
    fn peek(query: Query<&A>) {
        _ = query.filtered::<Or<(With<C>, Changed<B>)>>();
    }

    let message = panic_message(|| Schedule::new().add(peek).run(&mut World::new()));
    assert_mentions(message, &["`peek`", "Changed<B>", "`Query` parameter"]);
}

#[test]
fn what_a_component_is_not_configured_for_is_refused() -> Outcome {
    let mut world = World::new();
    world.configure(ComponentConfig::<A>::new().immutable())?;
    let entity = world.spawn((A(1), B(1)));
    let slips: [(&dyn Fn(&mut World), &[&str]); 5] = [
        (&|w| _ = w.get_mut::<A>(entity), &["`A`", "immutable", "`insert`"]),
        (&|w| _ = w.query_mut::<Option<Mut<A>>>(), &["`A`", "immutable"]),
        (&|w| _ = w.set_enabled::<B>(entity, false), &["`B`", "switchable"]),
        (&|w| _ = w.query_mut::<Switch<B>>(), &["`B`", "switchable"]),
        (&|w| _ = numbers::<Changed<B>>(w), &["`B`", "track_changes"]),
    ];
    for (slip, parts) in slips.iter().chain(&slips) {
        assert_mentions(panic_message(|| slip(&mut world)), parts);
    }
    let writer = Schedule::new().add((|_: Query<&mut A>| ()).named("writer")).run(&mut world);
    assert_mentions(writer.unwrap_err(), &["`writer`", "`A`", "immutable"]);
    assert_mentions(world.configure(ComponentConfig::<B>::new()).unwrap_err(), &["`B`", "already"]);
    world.insert_one(entity, A(2))
}

#[test]
fn impossible_sizes_are_refused() {
    for rows in [0, 3, 1 << 17] {
        assert_mentions(panic_message(|| WorldOptions::new().chunk_rows(rows)), &["power of two"]);
    }
    assert_mentions(
        panic_message(|| _ = World::new().query::<&A>().set_batch_size(0)),
        &["at least 1"],
    );
}

#[test]
fn a_filter_in_the_place_of_a_component_is_refused() {
    let world = World::new();
    assert_mentions(panic_message(|| world.query::<&With<B>>().count()), &["`With<B>`"]);
    assert_mentions(panic_message(|| numbers::<Without<Changed<A>>>(&world)), &["`Changed<A>`"]);
}

#[test]
fn the_hierarchy_is_not_taken_for_a_component() -> Outcome {
    let mut world = World::new();
    let [parent, child] = [(); 2].map(|()| world.spawn(()));
    world.link::<ChildOf>(child, parent)?;
    for message in [
        panic_message(|| world.despawn_where::<Without<ChildOf>>()),
        panic_message(|| world.has::<ChildOf>(child)),
        panic_message(|| world.spawn((ChildOf,))),
    ] {
        assert_mentions(message, &["`ChildOf` is a relation", "`Relations<ChildOf>`"]);
    }
    assert_eq!(world.len(), 2);
    Ok(())
}

#[test]
fn a_bulk_call_refuses_a_change_filter_that_would_match_everything() {
    let mut world = World::new();
    world.track_changes::<A>();
    spawn_numbered(&mut world, 3);
    let before = contents(&world);
    for message in [
        panic_message(|| world.despawn_where::<Changed<A>>()),
        panic_message(|| world.insert_where::<Or<(With<B>, Added<A>)>>((Tag,))),
        panic_message(|| world.remove_where::<(A,), Added<A>>()),
        panic_message(|| world.transfer_where::<Changed<A>>(&mut World::new())),
    ] {
        assert_mentions(message, &["has no tick", "since"]);
    }
    assert_eq!(contents(&world), before);
}

#[test]
fn names_that_saves_hold_cannot_be_empty_or_take_the_engines_prefix() {
    struct Likes;
    impl shoal_ecs::Relation for Likes {}

    for (name, cause) in [("", "cannot be empty"), ("shoal::Name", "kept for built-in types")] {
        let mut world = World::new();
        let run_time = ComponentConfig::run_time(name, std::alloc::Layout::new::<u8>());
        for message in [
            panic_message(|| _ = world.register::<A>(name)),
            panic_message(|| _ = world.register::<B>("B").alias(name)),
            panic_message(|| world.register_relation::<Likes>(name)),
            panic_message(|| Schedule::named(name)),
            world.configure(run_time).unwrap_err().to_string(),
        ] {
            assert_mentions(message, &[cause]);
        }
    }
}
