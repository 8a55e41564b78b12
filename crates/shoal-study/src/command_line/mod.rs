//! A model as a program.

mod flags;

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use arrow_array::RecordBatch;
use clap::ArgMatches;
use rayon_core::ThreadPoolBuilder;
use shoal_cluster::Rank;
use shoal_data::{DataFile, RowType, to_batch};

use crate::{Model, Outcome, Points, Run, Study, plot_series, values};

impl<P: RowType + Clone + Default, M: RowType> Model<P, M> {
    /// The whole of a `main`: one run or a study, as the command line asks. Each field of `P` is a
    /// flag, with the default that `P` has. `about` opens the help.
    pub fn main(self, about: &str) -> ExitCode {
        let Err(error) = self.command_line(about, std::env::args_os(), &mut io::stdout()) else {
            return ExitCode::SUCCESS;
        };
        // Whoever reads the output, such as `head`, has had enough.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error}");
        ExitCode::FAILURE
    }

    /// [`main`](Self::main) for a test, or for a program that has flags of its own too. The first
    /// argument is the program's name.
    pub fn command_line(
        self,
        about: &str,
        arguments: impl IntoIterator<Item: Into<OsString> + Clone>,
        out: &mut dyn Write,
    ) -> Outcome {
        self.obey(about, arguments, None, out)
    }

    /// [`main`](Self::main) for each rank of a cluster, which [shares](Study::run_on_ranks) the runs of the
    /// study that the command line asks for: `shoal_mpi::run(|rank| model.main_on_ranks(rank, about))`.
    pub fn main_on_ranks(self, mut rank: Rank, about: &str) -> Outcome {
        let out: &mut dyn Write =
            if rank.number() == 0 { &mut io::stdout() } else { &mut io::sink() };
        self.obey(about, std::env::args_os(), Some(&mut rank), out)
    }

    fn obey(
        self,
        about: &str,
        arguments: impl IntoIterator<Item: Into<OsString> + Clone>,
        rank: Option<&mut Rank>,
        out: &mut dyn Write,
    ) -> Outcome {
        let defaults = to_batch([P::default()])?;
        let command = flags::command(about, &defaults, self.steps, self.draw.is_some())?;
        let flags = match command.try_get_matches_from(arguments) {
            Ok(flags) => flags,
            Err(help) if !help.use_stderr() => return Ok(write!(out, "{help}")?),
            Err(error) => Err(error.to_string().trim_start_matches("error: ").trim_end())?,
        };
        let (mut points, mut set) = (Points::list([P::default()]), HashSet::new());
        for (name, _) in values::columns(&defaults) {
            if let Some(value) = flags.get_one::<String>(&flags::id_of(&name)) {
                points = points.grid(&name, [value])?;
                set.insert(name);
            }
        }
        let steps = whole(&flags, "steps").unwrap_or(self.steps);
        let (model, seed) = (self.steps(steps), whole(&flags, "seed").unwrap_or(1));
        match flags.get_one::<PathBuf>("out") {
            Some(folder) => {
                model.study(varied(points, set, seed, &flags)?, seed, (folder, rank), &flags, out)
            }
            None if rank.is_some_and(|rank| rank.count() > 1) => {
                Err("ranks share the runs of a study, so give --out DIR, or start one process")?
            }
            None => model.one_run(&points.as_slice()[0], seed, &flags, out),
        }
    }

    fn study(
        &self,
        points: Points<P>,
        seed: u64,
        (folder, rank): (&Path, Option<&mut Rank>),
        flags: &ArgMatches,
        out: &mut dyn Write,
    ) -> Outcome {
        let seeds = (0..whole(flags, "seeds").unwrap_or(1)).map(|it| seed.wrapping_add(it));
        let mut study = Study::new(points).seeds(seeds);
        if let Some(threads) = whole(flags, "threads") {
            study = study.threads(threads as usize);
        }
        if let Some(runs) = whole(flags, "at-once") {
            study = study.runs_at_once(runs as usize);
        }
        let Some(results) = study.run_share(rank, self, folder)? else { return Ok(()) };
        writeln!(
            out,
            "{results}\nsee runs.parquet, series.parquet and series.svg in {}",
            folder.display()
        )?;
        if results.failures.is_empty() { Ok(()) } else { Err("some runs failed".into()) }
    }

    fn one_run(
        &self,
        parameters: &P,
        seed: u64,
        flags: &ArgMatches,
        out: &mut dyn Write,
    ) -> Outcome {
        let path = |name| flags.try_get_one::<PathBuf>(name).ok().flatten();
        let [series_file, plot, png] = ["series", "plot", "png"].map(path);
        // Before the run, so that a bad path does not cost one.
        for path in [plot, png].into_iter().flatten() {
            File::options()
                .append(true)
                .create(true)
                .open(path)
                .map_err(|it| cannot_write(path, &it))?;
        }
        series_file.map(|path| DataFile::new(path).check_writable()).transpose()?;

        let pool =
            ThreadPoolBuilder::new().num_threads(whole(flags, "threads").unwrap_or(0) as usize);
        let Run { world, series } =
            pool.stack_size(8 << 20).build()?.install(|| self.run(parameters, seed))?;
        let series = values::series_table(series)?;
        match series_file {
            Some(path) => DataFile::new(path).write([Ok(series.clone())])?,
            None => print_numbers(&series, out)?,
        }
        plot.map(|path| plot_series(&series, path)).transpose()?;
        png.zip(self.draw.as_ref())
            .map_or(Ok(()), |(path, draw)| write_file(path, |file| draw(&world, file)))
    }
}

fn whole(flags: &ArgMatches, name: &str) -> Option<u64> {
    flags.get_one(name).copied()
}

/// `set` has the parameters that have a value already.
fn varied<P: RowType + Clone>(
    mut points: Points<P>,
    mut set: HashSet<String>,
    seed: u64,
    flags: &ArgMatches,
) -> Outcome<Points<P>> {
    let mut split = |flag: &str, example: &str| {
        let pair = |text: &String| -> Outcome<(String, String)> {
            let malformed = || format!("--{flag} takes a form such as `{example}`, not `{text}`");
            let (name, values) =
                text.split_once('=').filter(|it| !it.1.is_empty()).ok_or_else(malformed)?;
            let name = name.trim().replace('-', "_");
            match set.insert(name.clone()) {
                true => Ok((name, values.into())),
                false => Err(format!("the parameter `{name}` is given more than once"))?,
            }
        };
        flags.get_many(flag).into_iter().flatten().map(pair).collect::<Outcome<Vec<_>>>()
    };
    let (grids, ranges) = (split("sweep", "rate=1,2,3")?, split("sample", "rate=1..3")?);
    for (name, values) in grids {
        let hint = if values.contains("..") { "; a range goes with --sample" } else { "" };
        points = points
            .grid(&name, values.split(',').map(str::trim))
            .map_err(|error| format!("{error}{hint}"))?;
    }
    let Some(samples) = whole(flags, "samples") else { return Ok(points) };
    let ranges = ranges.iter().map(|(name, range)| {
        let ends = range.split_once("..").and_then(|(low, high)| {
            Some(low.trim().parse().ok()?..=high.trim_start_matches('=').trim().parse().ok()?)
        });
        Ok((
            name.as_str(),
            ends.ok_or_else(|| format!("--sample takes a range such as `1..3`, not `{range}`"))?,
        ))
    });
    points.latin_hypercube(ranges.collect::<Outcome<Vec<_>>>()?, samples as usize, seed)
}

fn cannot_write(path: &Path, cause: &dyn std::fmt::Display) -> String {
    format!("cannot write `{}`: {cause}", path.display())
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
    let attempt = || -> Outcome {
        let mut file = BufWriter::new(File::create(path)?);
        write(&mut file)?;
        Ok(file.flush()?)
    };
    Ok(attempt().map_err(|error| cannot_write(path, &error))?)
}

/// Numbers alone, so nothing needs quotes, and each is as short as it can be.
fn print_numbers(series: &RecordBatch, out: &mut dyn Write) -> io::Result<()> {
    let columns =
        Vec::from_iter(values::columns(series).filter(|it| values::can_be_drawn(it.1.data_type())));
    let mut out = BufWriter::new(out);
    writeln!(
        out,
        "{}",
        Vec::from_iter(columns.iter().map(|it| it.0.replace([',', '"'], "_"))).join(",")
    )?;
    for row in 0..series.num_rows() {
        writeln!(
            out,
            "{}",
            Vec::from_iter(columns.iter().map(|it| values::text(&it.1, row))).join(",")
        )?;
    }
    out.flush()
}
