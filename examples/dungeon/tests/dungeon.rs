//! The rules, rewinding, rollback and the command line.

use std::process::Command;

use dungeon::{
    game::Game,
    map::{self, START},
    rewind::{FRAMES_KEPT, Timeline},
    rollback::Predictor,
    script,
    spectator::Spectator,
    state::{Buttons, Collision, Flight, Health, Monster, Player, Position, Score, Velocity},
};
use shoal_ecs::{DeltaWriter, TypeFilter, prelude::*};

fn hash(game: &Game) -> u64 {
    game.world().state_hash().unwrap()
}

fn score(game: &Game) -> Score {
    *game.world().resource().unwrap()
}

/// Presses the buttons once and lets `frames` pass.
fn press(game: &mut Game, buttons: Buttons, frames: usize) {
    game.step(buttons).unwrap();
    for _ in 0..frames {
        game.step(Buttons::NONE).unwrap();
        assert!(game.world().query::<&Collision>().is_empty(), "a collision outlived its frame");
    }
}

fn player(game: &Game) -> (Position, i32) {
    let player = game.world().query::<(&Position, &Health)>().filtered::<With<Player>>();
    player.single().map(|(at, health)| (*at, health.0)).unwrap()
}

fn monster_ahead(game: &mut Game, cells: f32) -> Entity {
    let at = Position([START.0[0] + cells, START.0[1]]);
    game.world_mut().spawn((Monster { rest: 0 }, at, Velocity::default(), Health(2)))
}

/// The exit code, and what was printed on each stream.
fn run(arguments: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dungeon"));
    let output = command.args(arguments.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_press_walks_one_cell_and_walls_stop_the_player() {
    let mut game = Game::new(1).unwrap();
    press(&mut game, Buttons::UP, 10);
    assert_eq!(player(&game).0, map::centre_of(19, 9));
    (0..50).for_each(|_| press(&mut game, Buttons::UP, 0));
    assert_eq!(player(&game).0, Position([19.5, 1.0]));
}

#[test]
fn a_shot_that_meets_nothing_falls_and_splashes() {
    let mut game = Game::new(1).unwrap();
    // Westwards the nearest wall is further off than a shot flies.
    press(&mut game, Buttons::LEFT | Buttons::FIRE, 10);
    assert_eq!(game.world().query::<&Flight>().count(), 1);
    press(&mut game, Buttons::NONE, 6);
    assert!(game.world().query::<&Flight>().is_empty());
    assert_eq!(score(&game), Score { shots: 1, splashes: 1, ..Score::default() });
    assert!(game.draw().unwrap().cells[10].iter().any(|glyph| glyph.0 == "()"));
}

#[test]
fn shots_hurt_and_kill_a_monster() {
    let mut game = Game::new(1).unwrap();
    let monster = monster_ahead(&mut game, 4.0);
    press(&mut game, Buttons::FIRE, 8);
    assert_eq!(game.world().get::<Health>(monster).unwrap().0, 1);
    press(&mut game, Buttons::FIRE, 8);
    assert!(!game.world().contains(monster));
    assert_eq!(score(&game), Score { shots: 2, hits: 2, kills: 1, ..Score::default() });
}

#[test]
fn a_monster_bites_once_a_second() {
    let mut game = Game::new(1).unwrap();
    monster_ahead(&mut game, 0.5);
    press(&mut game, Buttons::NONE, 29);
    assert_eq!(player(&game).1, 9);
    press(&mut game, Buttons::NONE, 0);
    assert_eq!(player(&game).1, 8);
}

#[test]
fn late_inputs_end_in_the_same_world_as_timely_ones() {
    for (seed, frames) in [(1, 200), (2, 120), (3, 5)] {
        let inputs = || script::buttons(seed).take(frames);
        let mut plain = Game::new(seed).unwrap();
        inputs().for_each(|buttons| plain.step(buttons).unwrap());
        let before = [Buttons::NONE].into_iter().chain(inputs());
        let changes = inputs().zip(before).filter(|(now, before)| now != before).count();
        for delay in [1, 8, 20] {
            let late = Predictor::play(Game::new(seed).unwrap(), inputs(), delay).unwrap();
            assert_eq!(hash(&late.game), hash(&plain), "seed {seed}, delay {delay}");
            assert_eq!(late.rollbacks, changes as u64);
        }
    }
}

#[test]
fn a_spectator_sees_what_the_player_does_through_every_rollback() {
    let (mut broadcast, mut spectator) =
        (DeltaWriter::new(TypeFilter::ALL), Spectator::new().unwrap());
    let show = |game: &mut Game| {
        spectator.receive(&broadcast.write(game.world_mut())?)?;
        assert_eq!(spectator.world().state_hash()?, hash(game));
        let (own, seen) = (game.draw()?, spectator.draw()?);
        assert!(own.cells == seen.cells && own.status == seen.status);
        Ok(())
    };
    let inputs = script::buttons(7).take(400);
    let played = Predictor::play_and_show(Game::new(7).unwrap(), inputs, 8, show).unwrap();
    assert!(played.rollbacks > 10 && score(&played.game).hits > 0);
}

#[test]
fn rewinding_returns_to_each_earlier_world_and_drawing_changes_none() {
    let mut undrawn = Game::new(4).unwrap();
    let mut timeline = Timeline::new(Game::new(4).unwrap());
    let mut hashes = Vec::new();
    for buttons in script::buttons(4).take(FRAMES_KEPT + 20) {
        undrawn.step(buttons).unwrap();
        hashes.push(hash(&undrawn));
        timeline.step(buttons).unwrap();
        timeline.game.draw().unwrap();
    }
    for (frames, then) in [(0, FRAMES_KEPT + 19), (10, FRAMES_KEPT + 9), (9999, 19), (1, 19)] {
        timeline.rewind(frames).unwrap();
        assert_eq!(hash(&timeline.game), hashes[then]);
    }
    assert!(timeline.game.draw().unwrap().status.starts_with("frame 20 "));
}

#[test]
fn the_headless_game_fights_rolls_back_and_ends_with_its_hash() {
    let play = |flags| run(&format!("--headless --frames 600 {flags}")).1;
    let [timely, late, other] = ["--seed 7", "--seed 7 --rollback 8", "--seed 8"].map(play);
    let figure = |text: &str, name| {
        text.split_whitespace().skip_while(|word| *word != name).nth(1).unwrap().to_owned()
    };
    assert_eq!(late.lines().last().unwrap(), format!("hash {}", figure(&timely, "hash")));
    assert_ne!(figure(&timely, "hash"), figure(&other, "hash"));
    assert_eq!(figure(&timely, "rollbacks"), "0");
    let watched = play("--seed 7 --rollback 8 --spectator");
    assert!(watched.ends_with(&late) && watched.contains("frame 600 "), "{watched}");
    assert_eq!(figure(&watched, "spectator"), figure(&timely, "hash"));
    for name in ["rollbacks", "hits", "splashes", "kills"] {
        assert_ne!(figure(&late, name), "0", "{name}");
    }
}

#[test]
fn bad_flags_and_a_missing_terminal_are_explained() {
    for (arguments, code, message) in [
        ("", 1, "needs a terminal"),
        ("--headless --frames ten", 2, "--frames takes a whole number from 0"),
        ("--headless --rollback -1", 2, "from 0 to 1000, not `-1`"),
        ("--headless --seed", 2, "'--seed' option doesn't have an associated value"),
        ("--headless --seed 1 --seed 2", 2, "more than once"),
        ("--rollback 8", 2, "need --headless"),
        ("--spectator", 2, "need --headless"),
        ("--hedless", 2, "unknown argument `--hedless`"),
    ] {
        let (exit, printed, complaint) = run(arguments);
        assert_eq!((exit, &*printed), (code, ""), "{arguments}");
        assert!(complaint.contains(message), "{arguments}: {complaint}");
    }
}
