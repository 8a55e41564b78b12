//! Running a published model from the command line.

use std::io::Write;

use pico_args::Arguments;
use shoal_ecs::{Schedule, World};

use super::{
    flags::{self, Outcome, Output},
    picture::Picture,
    plot,
};

#[derive(Clone, Copy)]
pub enum Size {
    Small,
    Large,
}

pub struct Model {
    pub name: &'static str,
    pub about: &'static str,
    pub steps: u32,
    pub build: fn(Size, u64) -> Outcome<(World, Schedule)>,
    pub columns: &'static [&'static str],
    /// Gives a value for each column.
    pub measure: fn(&World) -> Outcome<Vec<f64>>,
    pub draw: fn(&World) -> Outcome<Picture>,
}

impl Model {
    fn help(&self) -> String {
        let Self { name, about, steps, .. } = self;
        format!(
            "\
{about}

Usage: cargo run --release --example {name} -- [FLAGS]

  --size small|large  which published size to run [small]
  --seed N            chooses the start and every draw [1]
  --steps N           steps to run [{steps}]
  --csv FILE          write the time series there, not to standard output
  --plot FILE         draw the time series as an SVG
  --png FILE          draw the final state
  -h, --help          print this text"
        )
    }

    pub fn run(&self, mut arguments: Arguments, out: &mut impl Write) -> Outcome {
        if arguments.contains(["-h", "--help"]) {
            return Ok(writeln!(out, "{}", self.help())?);
        }
        let size = match flags::value(&mut arguments, "--size")?.as_deref() {
            None | Some("small") => Size::Small,
            Some("large") => Size::Large,
            Some(other) => Err(format!("--size takes `small` or `large`, not `{other}`"))?,
        };
        let seed = flags::number(&mut arguments, "--seed", 0..=u64::MAX)?.unwrap_or(1);
        let steps = flags::number(&mut arguments, "--steps", 0..=10_000_000)?.unwrap_or(self.steps);
        let [csv, plot, png] =
            ["--csv", "--plot", "--png"].map(|flag| flags::value(&mut arguments, flag));
        let (csv, plot, png) = (csv?, plot?, png?);
        flags::finish(arguments)?;
        let (csv, plot, png) = (Output::create(csv)?, Output::create(plot)?, Output::create(png)?);

        let (mut world, mut schedule) = (self.build)(size, seed)?;
        let rows = self.series(&mut world, &mut schedule, steps)?;
        match csv {
            Some(csv) => csv.write(|file| Ok(file.write_all(self.csv(&rows).as_bytes())?))?,
            None => out.write_all(self.csv(&rows).as_bytes())?,
        }
        if let Some(plot) = plot {
            plot.write(|file| Ok(file.write_all(plot::svg(self.columns, &rows)?.as_bytes())?))?;
        }
        png.map_or(Ok(()), |png| png.write(|file| (self.draw)(&world)?.write(file)))
    }

    /// The measures at the start and after each step.
    pub fn series(
        &self,
        world: &mut World,
        schedule: &mut Schedule,
        steps: u32,
    ) -> Outcome<Vec<Vec<f64>>> {
        let mut rows = vec![(self.measure)(world)?];
        for _ in 0..steps {
            schedule.run(world)?;
            rows.push((self.measure)(world)?);
        }
        Ok(rows)
    }

    fn csv(&self, rows: &[Vec<f64>]) -> String {
        let lines = rows.iter().enumerate().map(|(step, row)| {
            format!("{step}{}\n", String::from_iter(row.iter().map(|value| format!(",{value}"))))
        });
        format!("step,{}\n{}", self.columns.join(","), String::from_iter(lines))
    }
}
