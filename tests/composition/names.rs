use shoal_ecs::{Error, SaveFormat, prelude::*};

use crate::support::*;

macro_rules! plugin {
    ($module:ident, $word:literal) => {
        pub mod $module {
            pub fn update(mut log: shoal_ecs::ResMut<crate::support::Log>) {
                log.0.push($word.into());
            }
            pub fn load(_: shoal_ecs::Res<u8>) {}
        }
    };
}
plugin!(audio, "audio");
plugin!(physics, "physics");
mod editor {
    plugin!(audio, "editor");
}

fn both() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add(audio::update).add(physics::update);
    schedule
}

#[test]
fn a_module_tells_namesakes_apart_in_orders_and_plans() {
    let (mut world, mut schedule) = (new_world(), both());
    schedule.add(say("mix").after("audio::update").before("physics::update"));
    assert_eq!(step(&mut schedule, &mut world), "audio mix physics");
    let plan = schedule.plan(&mut world).unwrap();
    assert!(plan.order().eq(["update", "mix", "update"]));
    assert!(plan.to_string().contains("mix, after audio::update (Log, ordered)"), "{plan}");

    schedule.add(editor::audio::update);
    assert_eq!(
        layout(&mut schedule, &mut world),
        "names::audio::update, editor::audio::update, mix, physics::update"
    );
    assert_eq!(schedule.stats().last().unwrap().qualified_name, "physics::update");
    assert_refused(both().add(say("a").after("dio::update")), "not in the schedule");
}

#[test]
fn a_failure_keeps_its_name_and_shows_its_module() {
    let outcome = Schedule::new().add(audio::load).add(physics::load).run(&mut new_world());
    let Err(Error::Systems(failures)) = outcome else { panic!("{outcome:?}") };
    assert_eq!(failures[1].system, "load");
    assert!(failures[1].to_string().starts_with("system `physics::load`"));
    let loads = (editor::audio::load, physics::load);
    assert_refused(Schedule::new().add_sequence(loads), "system `audio::load`");
}

#[test]
fn a_module_tells_switches_apart_across_forks_and_saves() {
    let (mut world, mut schedule) = (new_world(), both());
    schedule.prepare(&mut world).unwrap();
    let mut world = world.fork().unwrap();
    world.set_system_enabled("audio::update", false).unwrap();
    assert_eq!(step(&mut schedule, &mut world), "physics");
    assert_fails(world.set_system_enabled("video::update", false), "no system named");

    let mut loaded = new_world();
    loaded.load(&save(&world, SaveFormat::Ron)).unwrap();
    assert_eq!(step(&mut both(), &mut loaded), "physics");
    loaded.set_system_enabled("audio::update", true).unwrap();
    assert_eq!(step(&mut both(), &mut loaded), "audio physics");
    loaded.set_system_enabled("update", false).unwrap();
    assert_eq!(step(&mut both(), &mut loaded), "");
}
