//! Draws the world into a grid of glyphs, with no knowledge of terminals.

use crossterm::style::Color;
use shoal_ecs::{Error, Time, prelude::*};

use crate::{
    map::{self, HEIGHT, WIDTH},
    state::{Effect, EffectKind, Flight, Health, Monster, Player, Position, Score},
};

/// Two characters, which makes a cell about square, and their colour.
pub type Glyph = (&'static str, Color);

const FLOOR: Glyph = ("  ", Color::Reset);
const WALL: Glyph = ("##", Color::DarkGrey);

/// The last picture. It is transient, so neither snapshots nor hashes see it.
pub struct Screen {
    pub cells: [[Glyph; WIDTH]; HEIGHT],
    pub status: String,
}

impl Default for Screen {
    fn default() -> Self {
        Self { cells: [[FLOOR; WIDTH]; HEIGHT], status: String::new() }
    }
}

impl Screen {
    fn put(&mut self, at: Position, glyph: Glyph) {
        if !map::is_wall(at) {
            self.cells[at.0[1] as usize][at.0[0] as usize] = glyph;
        }
    }
}

pub(crate) fn render(
    player: Query<(&Position, &Player, &Health)>,
    monsters: Query<(&Position, &Health), With<Monster>>,
    shots: Query<(&Position, &Flight)>,
    effects: Query<(&Position, &Effect)>,
    (score, time): (Res<Score>, Res<Time>),
    mut screen: ResMut<Screen>,
) -> Result<(), Error> {
    for (row, cells) in screen.cells.iter_mut().enumerate() {
        for (column, cell) in cells.iter_mut().enumerate() {
            *cell = if map::is_wall(map::centre_of(column, row)) { WALL } else { FLOOR };
        }
    }
    for (&at, effect) in &effects {
        let (glyph, reach) = match (effect.kind, effect.age) {
            (EffectKind::Splash, ..3) => (("()", Color::Cyan), 0.0),
            (EffectKind::Splash, _) => (("~~", Color::Blue), 1.0),
            (EffectKind::Blood, _) => (("**", Color::Red), 1.0),
        };
        for [x, y] in [[reach, 0.0], [-reach, 0.0], [0.0, reach], [0.0, -reach]] {
            screen.put(Position([at.0[0] + x, at.0[1] + y]), glyph);
        }
    }
    for (&at, health) in &monsters {
        let glyph = match health.0 {
            3.. => ("M3", Color::Green),
            2 => ("M2", Color::Yellow),
            _ => ("M1", Color::Red),
        };
        screen.put(at, glyph);
    }
    for (&at, flight) in &shots {
        screen.put(at, (if flight.height > 1.0 { "o " } else { ". " }, Color::Cyan));
    }
    let (&at, player, health) = player.single()?;
    let figure = match player.facing {
        [-1, _] => "<@",
        [1, _] => "@>",
        [_, -1] => "@^",
        _ => "@v",
    };
    screen.put(at, (figure, Color::White));
    let Score { hits, splashes, kills, deaths, .. } = *score;
    screen.status = format!(
        "frame {}  health {}  hits {hits}  splashes {splashes}  kills {kills}  deaths {deaths}",
        time.step(),
        health.0
    );
    Ok(())
}
