//! The rules of the field repeat. Sessions are left out, since they follow sockets and the database.

use login::{Intent, Profile};
use mio::Token;
use shoal_check::{Check, Twin};
use shoal_ecs::{
    Error, Runner, SaveFormat, WorldOptions, prefab::Source, prelude::*, random::Random,
};

use super::{
    game::{Blow, Health, PLAYER_HEALTH, Player, Position, Velocity, Whereabouts},
    monsters,
    session::{Client, LoggedIn},
};
use crate::process::STEP;

/// So quick and keen that a fight starts within a few steps.
const MONSTERS: &str = r#"{"Wolf": (components: [Herd(12), Health(10), Monster(speed: 9000, sight: 900, damage: 60)])}"#;

const SESSION_SYSTEMS: [&str; 8] =
    ["greet", "claim", "enter", "welcome", "input", "queue", "autosave", "logout"];

fn field(options: WorldOptions) -> Result<Runner, Error> {
    let mut world = World::with_options(options);
    monsters::register(&mut world);
    world.register::<Position>("Position").clone().serde();
    world.register::<Velocity>("Velocity").clone().serde();
    world.register::<Player>("Player").clone().serde();
    world.register::<Profile>("Profile").clone().serde();
    world.register::<Blow>("Blow").clone().serde();
    world.register_transient::<Client>();
    world.register_transient::<LoggedIn>();
    world.register_transient::<Whereabouts>();
    world.insert_resource(Whereabouts::default());
    world.insert_resource(Random::new(1));
    world.load_prefabs(&Source::ron(MONSTERS))?;
    world.spawn_batch([200.0, 500.0, 800.0].map(|at| {
        (Player::default(), Profile::default(), Position([at; 2]), Health(PLAYER_HEALTH))
    }));

    let mut runner = Runner::new(world, STEP);
    super::add_systems(&mut runner);
    runner.prepare()?;
    for name in SESSION_SYSTEMS {
        runner.world_mut().set_system_enabled(name, false)?;
    }
    Ok(runner)
}

/// Every player is connected, also after a fork, and fights on.
fn play(world: &mut World, _step: u64) {
    let players = Vec::from_iter(world.query::<Entity>().filtered::<With<Player>>());
    for player in players {
        let intent = Intent { walk: [1, 0], attack: true };
        let orders = Player { intent, looks: 0, wants_respawn: true };
        world.insert(player, (orders, Client::new(Token(0)))).expect("players stay");
    }
}

#[test]
fn the_field_repeats() {
    const STEPS: u64 = 40;
    let mut runner = field(WorldOptions::new()).unwrap();
    for step in 0..STEPS {
        play(runner.world_mut(), step);
        runner.step().unwrap();
    }
    assert!(runner.world().query::<&Profile>().iter().any(|profile| profile.kills > 0));

    // The server saves players to its database, and never the world.
    let [binary, ron] = [SaveFormat::Binary, SaveFormat::Ron].map(Twin::Reloaded);
    let check = Check::new(field).inputs(play).steps(STEPS).without(binary).without(ron);
    let report = check.run().unwrap();
    assert_eq!(report.twins.len(), 6, "{report}");
}
