//! Time series as an SVG, with a panel for each measure.

use std::{fs, ops::Range, path::Path};

use arrow_array::RecordBatch;
use plotters::{coord::Shift, prelude::*};

use crate::{Outcome, values};

const PANEL: (u32, u32) = (720, 220);
const LEGEND_LINE: u32 = 20;
/// They stay apart for readers who confuse red and green.
const INKS: [RGBColor; 10] = [
    RGBColor(18, 88, 140),
    RGBColor(230, 140, 0),
    RGBColor(0, 150, 110),
    RGBColor(200, 70, 30),
    RGBColor(150, 80, 170),
    RGBColor(80, 170, 225),
    RGBColor(120, 90, 40),
    RGBColor(215, 110, 160),
    RGBColor(130, 140, 20),
    RGBColor(70, 70, 70),
];
/// More could not be told apart.
pub(crate) const MOST_CURVES: usize = INKS.len();

/// One measure at one step.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub step: f64,
    pub low: f64,
    pub middle: f64,
    pub high: f64,
}

pub(crate) struct Curve {
    pub label: String,
    /// For each measure.
    pub spreads: Vec<Vec<Spread>>,
}

pub(crate) struct Plot {
    pub step_name: String,
    pub measures: Vec<String>,
    pub curves: Vec<Curve>,
    /// With a caption, the labels are listed too.
    pub caption: Option<String>,
}

/// Draws each numeric column of `series` against the first, as an SVG. O(values).
pub fn plot_series(series: &RecordBatch, path: impl AsRef<Path>) -> Outcome {
    let mut columns = values::columns(series).filter(|it| values::can_be_drawn(it.1.data_type()));
    let (step_name, steps) = columns.next().ok_or("a plot needs a column of steps")?;
    let (measures, spreads) = columns
        .map(|(name, column)| {
            let spread = |row| {
                let (step, value) = (values::number(&steps, row)?, values::number(&column, row)?);
                (step + value).is_finite().then_some(Spread {
                    step,
                    low: value,
                    middle: value,
                    high: value,
                })
            };
            (name, (0..column.len()).filter_map(spread).collect())
        })
        .unzip();
    let curves = vec![Curve { label: String::new(), spreads }];
    Plot { step_name, measures, curves, caption: None }.write(path.as_ref())
}

/// From zero if no value is negative, and never empty.
fn axis(values: impl Iterator<Item = f64>) -> Range<f64> {
    // The axis cannot place its ticks in a range whose length overflows.
    let values = values.map(|value| value.clamp(-1e300, 1e300));
    let (low, high) =
        values.fold((0.0_f64, 0.0_f64), |(low, high), it| (low.min(it), high.max(it)));
    if high - low > 1e-300 { low..high } else { 0.0..1.0 }
}

fn tick(value: &f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        1e-4..1e8 => (*value as f32).to_string(),
        _ => format!("{value:.1e}"),
    }
}

impl Plot {
    pub fn write(&self, path: &Path) -> Outcome {
        let mut text = String::new();
        let legend =
            self.caption.as_ref().map_or(0, |_| LEGEND_LINE * (self.curves.len() as u32 + 2));
        let size = (PANEL.0, legend + PANEL.1 * self.measures.len().max(1) as u32);
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (top, panels) = page.split_vertically(legend);
        self.draw_legend(&top)?;
        for (measure, panel) in
            (0..self.measures.len()).zip(panels.split_evenly((self.measures.len().max(1), 1)))
        {
            self.draw_panel(measure, &panel)?;
        }
        page.present()?;
        drop((page, top, panels));
        Ok(fs::write(path, text)
            .map_err(|error| format!("cannot write `{}`: {error}", path.display()))?)
    }

    fn draw_legend(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Outcome {
        let Some(caption) = &self.caption else { return Ok(()) };
        let font = TextStyle::from(("sans-serif", 15));
        area.draw_text(caption, &font, (68, 12))?;
        for (line, (curve, ink)) in (1..).zip(self.curves.iter().zip(INKS)) {
            let y = 14 + line * LEGEND_LINE as i32;
            area.draw(&PathElement::new([(68, y + 5), (92, y + 5)], ink.stroke_width(3)))?;
            // XML has no way to hold most control codes.
            area.draw_text(&curve.label.replace(char::is_control, " "), &font, (100, y))?;
        }
        Ok(())
    }

    fn draw_panel(&self, measure: usize, panel: &DrawingArea<SVGBackend<'_>, Shift>) -> Outcome {
        let all = || self.curves.iter().flat_map(|curve| &curve.spreads[measure]);
        let values = axis(all().flat_map(|spread| [spread.low, spread.high]));
        let mut chart = ChartBuilder::on(panel)
            .caption(self.measures[measure].replace('_', " "), ("sans-serif", 18))
            .margin(12)
            .margin_right(24)
            .x_label_area_size(36)
            .y_label_area_size(56)
            .build_cartesian_2d(
                axis(all().map(|spread| spread.step)),
                values.start * 1.05..values.end * 1.05,
            )?;
        chart
            .configure_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .x_desc(&self.step_name)
            .y_labels(6)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .draw()?;
        let curves = || self.curves.iter().map(|curve| &curve.spreads[measure]).zip(INKS);
        for (spreads, ink) in
            curves().filter(|it| it.0.iter().any(|spread| spread.low < spread.high))
        {
            let (upper, lower) = (
                spreads.iter().map(|it| (it.step, it.high)),
                spreads.iter().map(|it| (it.step, it.low)),
            );
            chart.draw_series([Polygon::new(
                Vec::from_iter(upper.chain(lower.rev())),
                ink.mix(0.2),
            )])?;
        }
        for (spreads, ink) in curves() {
            chart.draw_series(LineSeries::new(
                spreads.iter().map(|it| (it.step, it.middle)),
                ink.stroke_width(2),
            ))?;
        }
        Ok(())
    }
}
