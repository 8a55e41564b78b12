//! How each measure is spread over the seeds, step by step.

use arrow_array::RecordBatch;

use super::{
    folder::{Ending, Folder},
    tables::Tables,
};
use crate::{
    Outcome,
    plot::{Curve, MOST_CURVES, Plot, Spread},
    values,
};

/// About one for each pixel.
const MOST_STEPS_DRAWN: u64 = 600;

/// Between the two nearest values, as NumPy and R do by default.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

/// Only the parameters that differ among the points.
pub(super) fn labeller(points: &RecordBatch) -> impl Fn(usize) -> Option<String> {
    let varies = |(_, column): &values::Named| {
        let first = values::text(column, 0);
        (1..column.len()).any(|point| values::text(column, point) != first)
    };
    let varying = Vec::from_iter(values::columns(points).filter(varies));
    move |point| {
        let pairs = varying.iter().map(|(name, column)| match values::text(column, point) {
            _ if column.data_type().is_floating()
                && let Some(number) = values::number(column, point) =>
            {
                format!("{name} = {}", format!("{number:.3e}").parse().unwrap_or(number))
            }
            text => format!("{name} = {text}"),
        });
        (!varying.is_empty()).then(|| Vec::from_iter(pairs).join(", "))
    }
}

pub(super) fn plot(tables: &Tables<'_>, folder: &Folder, longest: u64) -> Outcome<Plot> {
    let columns = values::columns(&tables.no_series).enumerate().skip(1);
    let (drawn, measures): (Vec<_>, Vec<_>) = columns
        .filter(|(_, it)| values::can_be_drawn(it.1.data_type()))
        .map(|(at, it)| (at, it.0))
        .unzip();
    let (points, seeds, label) =
        (tables.points.num_rows(), tables.seeds.len(), labeller(&tables.points));
    let mut curves = Vec::new();
    for curve in 0..points.min(MOST_CURVES) {
        // Evenly from the first point to the last, if there are too many.
        let point = curve * (points - 1) / (points.min(MOST_CURVES) - 1).max(1);
        let mut runs = Vec::new();
        for run in point * seeds..(point + 1) * seeds {
            let record = folder.read(run)?;
            if !matches!(record.ending, Ending::Failed(_)) {
                runs.push(thinned(&record.series, longest)?);
            }
        }
        let spreads = drawn.iter().map(|&measure| spreads(&runs, measure, longest)).collect();
        let note = if runs.is_empty() { " (every run failed)" } else { "" };
        curves.push(Curve {
            label: label(point).unwrap_or_else(|| "all runs".into()) + note,
            spreads,
        });
    }
    let mut caption =
        format!("Median of {seeds} seeds, in a band from the 10th to the 90th percentile");
    if points > MOST_CURVES {
        caption += &format!("; {MOST_CURVES} of {points} points");
    }
    Ok(Plot { step_name: "step".into(), measures, curves, caption: Some(caption) })
}

fn steps_drawn(longest: u64) -> impl Iterator<Item = f64> {
    let count = longest.clamp(1, MOST_STEPS_DRAWN);
    (0..=count).map(move |index| (longest as f64 * index as f64 / count as f64).round())
}

/// A row for each step that is drawn. A run that ended early keeps its last values, since leaving it
/// out would show only the runs that last.
fn thinned(series: &RecordBatch, longest: u64) -> Outcome<RecordBatch> {
    let (steps, mut row) = (series.column(0), 0);
    let rows = steps_drawn(longest).map(|step| {
        while row + 1 < steps.len() && values::number(steps, row + 1) <= Some(step) {
            row += 1;
        }
        row
    });
    values::table(values::taken(series, rows)?)
}

fn spreads(runs: &[RecordBatch], measure: usize, longest: u64) -> Vec<Spread> {
    let spread = |(row, step)| {
        let all = runs.iter().filter_map(|run| values::number(run.column(measure), row));
        let mut sorted = Vec::from_iter(all.filter(|value| value.is_finite()));
        sorted.sort_by(f64::total_cmp);
        sorted.first()?;
        let [low, middle, high] = [0.1, 0.5, 0.9].map(|share| quantile(&sorted, share));
        Some(Spread { step, low, middle, high })
    };
    steps_drawn(longest).enumerate().filter_map(spread).collect()
}
