//! A time series as an SVG, with one panel for each column.

use plotters::prelude::*;

use super::flags::Outcome;

const PANEL: (u32, u32) = (720, 220);
const INK: RGBColor = RGBColor(18, 88, 140);

/// `rows` has one entry for each step, from step 0.
pub fn svg(columns: &[&str], rows: &[Vec<f64>]) -> Outcome<String> {
    let mut text = String::new();
    let size = (PANEL.0, PANEL.1 * columns.len() as u32);
    let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (column, panel) in page.split_evenly((columns.len(), 1)).into_iter().enumerate() {
        let values = rows.iter().map(|row| row[column]);
        let top = values.clone().fold(1.0, f64::max) * 1.05;
        let mut chart = ChartBuilder::on(&panel)
            .caption(columns[column].replace('_', " "), ("sans-serif", 18))
            .margin(12)
            .x_label_area_size(36)
            .y_label_area_size(56)
            .build_cartesian_2d(0..rows.len().max(2) - 1, 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .x_desc("step")
            .y_labels(6)
            .y_label_formatter(&|value| format!("{}", *value as f32))
            .draw()?;
        chart.draw_series(LineSeries::new(values.enumerate(), INK.stroke_width(2)))?;
    }
    page.present()?;
    drop(page);
    Ok(text)
}
