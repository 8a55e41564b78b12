//! Takes over the terminal, and hands it back however the program ends.

use std::{
    error::Error,
    io::{self, IsTerminal, Write},
    panic,
    sync::Once,
};

use crossterm::{
    cursor::{Hide, MoveTo, Show},
    execute, queue,
    style::{Color, Print, ResetColor, SetForegroundColor},
    terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen},
};
use dungeon::{map, render::Screen};

const COLUMNS: usize = 2 * map::WIDTH;
const ROWS: usize = map::HEIGHT + 2;

pub struct Terminal {
    /// The bytes of the last picture, so that a still one is not sent again.
    shown: Vec<u8>,
}

impl Terminal {
    pub fn open() -> Result<Self, Box<dyn Error>> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err("playing needs a terminal for input and output; \
                        --headless plays a scripted game without one"
                .into());
        }
        if let Some(complaint) = too_small()? {
            return Err(complaint.into());
        }
        // The message of a panic is printed before anything is dropped, and would vanish with
        // the alternate screen.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            hand_back();
            report(panic);
        }));
        terminal::enable_raw_mode()?;
        let opened = Self { shown: Vec::new() };
        execute!(io::stdout(), EnterAlternateScreen, Hide)?;
        Ok(opened)
    }

    pub fn show(&mut self, screen: &Screen, hint: &str) -> io::Result<()> {
        let mut out = Vec::with_capacity(self.shown.len());
        let mut pen = Color::Reset;
        for (row, cells) in (0..).zip(&screen.cells) {
            queue!(out, MoveTo(0, row))?;
            for &(text, colour) in cells {
                if std::mem::replace(&mut pen, colour) != colour {
                    queue!(out, SetForegroundColor(colour))?;
                }
                queue!(out, Print(text))?;
            }
        }
        for (row, line) in (map::HEIGHT as u16..).zip([&screen.status, hint]) {
            queue!(
                out,
                MoveTo(0, row),
                ResetColor,
                Print(format_args!("{line:COLUMNS$.COLUMNS$}"))
            )?;
        }
        self.send(out)
    }

    pub fn show_message(&mut self, message: &str) -> io::Result<()> {
        let mut out = Vec::new();
        queue!(out, Clear(ClearType::All), MoveTo(0, 0), Print(message))?;
        self.send(out)
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.show_message("")
    }

    fn send(&mut self, picture: Vec<u8>) -> io::Result<()> {
        if picture != self.shown {
            self.shown = picture;
            io::stdout().write_all(&self.shown)?;
        }
        io::stdout().flush()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        hand_back();
    }
}

/// Says so if the map does not fit.
pub fn too_small() -> io::Result<Option<String>> {
    let (columns, rows) = terminal::size()?;
    Ok((usize::from(columns) < COLUMNS || usize::from(rows) < ROWS).then(|| {
        format!("the terminal is {columns}x{rows}; enlarge it to at least {COLUMNS}x{ROWS}")
    }))
}

/// Only once: leaving the alternate screen again would move the cursor over a panic's message.
fn hand_back() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        // A terminal that refuses is gone, and there is nowhere to report that.
        _ = execute!(io::stdout(), ResetColor, Show, LeaveAlternateScreen);
        _ = terminal::disable_raw_mode();
    });
}
