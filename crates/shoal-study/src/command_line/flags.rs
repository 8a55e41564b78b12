//! The flags of a model: one for each parameter, and those that every model has.

use std::{ops::RangeInclusive, path::PathBuf};

use arrow_array::{RecordBatch, cast::AsArray};
use arrow_schema::DataType;
use clap::{
    Arg, ArgAction, ArgGroup, Command,
    builder::{PathBufValueParser, TypedValueParser},
    value_parser,
};

use crate::{Outcome, study::MOST_RUNS, values};

/// A parameter's flag goes by this among the others.
pub(super) fn id_of(parameter: &str) -> String {
    format!("parameter {parameter}")
}

fn whole(name: &'static str, range: RangeInclusive<u64>, help: String) -> Arg {
    let parse = move |text: &str| {
        let number = text.replace('_', "").parse::<u64>().ok().filter(|it| range.contains(it));
        number.ok_or_else(|| {
            format!("--{name} takes a whole number from {} to {}", range.start(), range.end())
        })
    };
    Arg::new(name)
        .long(name)
        .value_name("N")
        .allow_negative_numbers(true)
        .value_parser(parse)
        .help(help)
}

fn path(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf)).help(help)
}

fn picture(name: &'static str, format: &'static str, help: &'static str) -> Arg {
    let check = move |file: PathBuf| match file.extension() {
        Some(other) if !other.eq_ignore_ascii_case(format) => {
            Err(format!("--{name} writes {}, so end the name in .{format}", format.to_uppercase()))
        }
        _ => Ok(file),
    };
    path(name, help).value_parser(PathBufValueParser::new().try_map(check))
}

fn of_parameter((name, default): values::Named) -> Arg {
    let kind = match default.data_type() {
        DataType::Dictionary(..) => {
            let names = default.as_any_dictionary().values();
            Vec::from_iter((0..names.len()).map(|it| values::text(names, it))).join("|")
        }
        DataType::Boolean => "true|false".into(),
        DataType::List(_) => "[A,B]".into(),
        number if number.is_integer() => "N".into(),
        number if number.is_floating() => "X".into(),
        _ => "TEXT".into(),
    };
    let shown = if default.is_null(0) { "none".into() } else { values::text(&default, 0) };
    let flag = Arg::new(id_of(&name)).long(name.replace('_', "-")).value_name(kind);
    let flag =
        flag.allow_negative_numbers(true).help(format!("[{shown}]")).help_heading("Parameters");
    let flag = if name.contains('_') { flag.alias(name) } else { flag };
    match default.data_type() {
        DataType::Boolean => flag.num_args(0..=1).default_missing_value("true"),
        _ => flag,
    }
}

/// `defaults` has one row.
pub(super) fn command(
    about: &str,
    defaults: &RecordBatch,
    steps: u64,
    has_picture: bool,
) -> Outcome<Command> {
    let most_runs = 1..=MOST_RUNS as u64;
    let many = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).action(ArgAction::Append).help(help)
    };
    let any = [
        whole(
            "seed",
            0..=u64::MAX,
            "Chooses the start and every draw; a study's first seed [1]".into(),
        ),
        whole("steps", 0..=u64::MAX, format!("The most steps to run [{steps}]")),
        whole("threads", 1..=1024, "Worker threads [one for each core]".into()),
    ];
    let single = [
        path(
            "series",
            "Write the time series there, as .parquet, .arrow or .csv, and print nothing",
        ),
        picture("plot", "svg", "Draw the time series as an SVG"),
    ];
    let single = single
        .into_iter()
        .chain(has_picture.then(|| picture("png", "png", "Draw the final state")));
    let study = [
        many("sweep", "NAME=A,B,C", "Try each value; several make a grid"),
        many("sample", "NAME=LOW..HIGH", "Draw from a range; several make a Latin hypercube")
            .requires("samples"),
        whole("samples", most_runs.clone(), "How many points to draw".into()).requires("sample"),
        whole("seeds", most_runs, "How many seeds each point gets [1]".into()),
        whole(
            "at-once",
            1..=1024,
            "The most runs in memory at a time [one for each thread]".into(),
        ),
    ];
    let out = path("out", "Write the results there, or carry on from there").value_name("DIR");
    let common = Vec::from_iter(
        any.into_iter()
            .chain(single.map(|it| it.help_heading("One run").conflicts_with_all(["out", "study"])))
            .chain(
                study
                    .map(|it| it.group("study"))
                    .into_iter()
                    .chain([out])
                    .map(|it| it.help_heading("A study")),
            ),
    );
    let own = Vec::from_iter(values::columns(defaults).map(of_parameter));
    let mut taken = Vec::from_iter(common.iter().filter_map(Arg::get_long).chain(["help"]));
    for flag in own.iter().filter_map(Arg::get_long) {
        if taken.contains(&flag) || flag.starts_with('-') {
            Err(format!("a parameter cannot have the flag --{flag}; rename it"))?;
        }
        taken.push(flag);
    }
    let study = ArgGroup::new("study").multiple(true).requires("out");
    Ok(Command::new("model").about(about.to_owned()).args(own).args(common).group(study))
}
