//! The interactive loop: keys in, a frame forwards or some backwards, a picture out.

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use dungeon::{
    game::{FRAME, Game},
    rewind::Timeline,
    state::Buttons,
};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::terminal::{Terminal, too_small};

const FRAMES_PER_REWIND: usize = 10;
const KEYS: &str = "arrows or WASD walk   space fires   R rewinds   P pauses   Q quits";

enum Action {
    Press(Buttons),
    Rewind,
    Pause,
    Quit,
}

fn action(key: KeyEvent) -> Option<Action> {
    let letter = key.code.as_char().map(|letter| letter.to_ascii_lowercase());
    Some(match (key.code, letter) {
        _ if key.is_release() => return None,
        (_, Some('c')) if key.modifiers.contains(KeyModifiers::CONTROL) => Action::Quit,
        (KeyCode::Esc, _) | (_, Some('q')) => Action::Quit,
        (KeyCode::Left, _) | (_, Some('a')) => Action::Press(Buttons::LEFT),
        (KeyCode::Right, _) | (_, Some('d')) => Action::Press(Buttons::RIGHT),
        (KeyCode::Up, _) | (_, Some('w')) => Action::Press(Buttons::UP),
        (KeyCode::Down, _) | (_, Some('s')) => Action::Press(Buttons::DOWN),
        (_, Some(' ')) => Action::Press(Buttons::FIRE),
        (_, Some('r')) => Action::Rewind,
        (_, Some('p')) => Action::Pause,
        _ => return None,
    })
}

pub fn play(game: Game) -> Result<(), Box<dyn Error>> {
    let killed = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, killed.clone())?;
    }
    let mut terminal = Terminal::open()?;
    let mut timeline = Timeline::new(game);
    let mut paused = false;
    let mut due = Instant::now();
    while !killed.load(Ordering::Relaxed) {
        due = (due + FRAME).max(Instant::now());
        let mut buttons = Buttons::NONE;
        while event::poll(due.saturating_duration_since(Instant::now()))? {
            match event::read()? {
                Event::Resize(..) => terminal.clear()?,
                Event::Key(key) => match action(key) {
                    Some(Action::Press(button)) => (buttons, paused) = (buttons | button, false),
                    Some(Action::Rewind) => {
                        timeline.rewind(FRAMES_PER_REWIND)?;
                        paused = true;
                    }
                    Some(Action::Pause) => paused = !paused,
                    Some(Action::Quit) => return Ok(()),
                    None => {}
                },
                _ => {}
            }
        }
        if let Some(complaint) = too_small()? {
            terminal.show_message(&complaint)?;
            continue;
        }
        let hint = if paused {
            let past = timeline.past().as_secs_f32();
            &format!("PAUSED   R rewinds ({past:.1} s left)   walk, fire or P to go on   Q quits")
        } else {
            timeline.step(buttons)?;
            KEYS
        };
        terminal.show(timeline.game.draw()?, hint)?;
    }
    Ok(())
}
