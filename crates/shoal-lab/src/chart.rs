//! SVG bar charts with one panel for each figure of a cost.

use crate::{Cost, table::figure};

const MARGIN: f64 = 16.0;
const LABEL_WIDTH: f64 = 220.0;
/// As many as fit in that width.
const LABEL_CHARACTERS: usize = 34;
const PANEL_WIDTH: f64 = 220.0;
const BAR_LENGTH: f64 = 150.0;
const ROW_HEIGHT: f64 = 24.0;
const TOP: f64 = 64.0;
const FLOOR_COLOUR: &str = "#b3261e";

/// One row of a chart.
#[derive(Debug)]
pub struct Bar {
    /// Plain text, which the chart escapes.
    pub name: String,
    /// The lengths of its bars.
    pub cost: Cost,
    /// The compulsory misses, where they are known.
    pub floor: Option<f64>,
    /// It is there for comparison, and is drawn in grey.
    pub is_baseline: bool,
}

/// Both miss panels share a scale, and show the floors as dashed lines.
pub fn svg(title: &str, bars: &[Bar]) -> String {
    let (width, height) = (MARGIN + LABEL_WIDTH + 3.0 * PANEL_WIDTH, row_top(bars.len()) + 30.0);
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">"##
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(MARGIN, 26.0, r#"font-size="15" font-weight="bold""#, title),
    ];
    for (row, bar) in bars.iter().enumerate() {
        let name = shortened(&bar.name);
        parts.push(text(LABEL_WIDTH + 6.0, row_top(row) + 16.0, r#"text-anchor="end""#, &name));
    }
    let reach = |bar: &Bar, panel: usize| {
        bar.cost.figures()[panel].max(bar.floor.filter(|_| panel > 0).unwrap_or(0.0))
    };
    let most = |panel| bars.iter().map(|bar| reach(bar, panel)).fold(f64::EPSILON, f64::max);
    for (panel, name) in Cost::NAMES.into_iter().enumerate() {
        let left = MARGIN + LABEL_WIDTH + PANEL_WIDTH * panel as f64;
        let scale = BAR_LENGTH / if panel == 0 { most(0) } else { most(1).max(most(2)) };
        parts.push(text(left, TOP - 8.0, r#"font-weight="bold""#, name));
        for (row, bar) in bars.iter().enumerate() {
            let (value, top) = (bar.cost.figures()[panel], row_top(row) + 4.0);
            let (length, fill) =
                (value * scale, if bar.is_baseline { "#b4b9bf" } else { "#3d8fd1" });
            parts.push(format!(
                r#"<rect x="{left}" y="{top}" width="{length:.1}" height="16" fill="{fill}"/>"#
            ));
            let label_at = left + reach(bar, panel) * scale + 5.0;
            parts.push(text(label_at, top + 12.0, r#"font-size="11""#, &figure(value)));
        }
        if panel > 0 {
            parts.extend(floors(bars, left, scale));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}

/// One line through all the bars if they share a floor, and otherwise a mark on each.
fn floors(bars: &[Bar], left: f64, scale: f64) -> Vec<String> {
    let line = |floor: f64, top: f64, bottom: f64| {
        let x = left + floor * scale;
        format!(
            r#"<path d="M{x:.1} {top}V{bottom}" stroke="{FLOOR_COLOUR}" stroke-dasharray="4 3"/>"#
        )
    };
    let label = |x: f64, anchor: &str, words: &str| {
        let style = format!(r#"text-anchor="{anchor}" font-size="11" fill="{FLOOR_COLOUR}""#);
        text(x, row_top(bars.len()) + 17.0, &style, words)
    };
    match bars.iter().find_map(|bar| bar.floor) {
        None => Vec::new(),
        Some(floor) if bars.iter().all(|bar| bar.floor == Some(floor)) => vec![
            line(floor, TOP, row_top(bars.len()) + 4.0),
            label(left + floor * scale, "middle", &format!("floor {}", figure(floor))),
        ],
        Some(_) => {
            let mark = |(row, bar): (usize, &Bar)| {
                Some(line(bar.floor?, row_top(row), row_top(row + 1) - 1.0))
            };
            let marks = bars.iter().enumerate().filter_map(mark);
            marks.chain([label(left, "start", "dashed: the floor")]).collect()
        }
    }
}

fn row_top(row: usize) -> f64 {
    TOP + ROW_HEIGHT * row as f64
}

/// Names often differ only at one end, so the middle goes.
fn shortened(name: &str) -> String {
    let characters = Vec::from_iter(name.chars());
    if characters.len() <= LABEL_CHARACTERS {
        return name.into();
    }
    let kept = LABEL_CHARACTERS / 2 - 2;
    characters[..kept].iter().chain(&['…']).chain(&characters[characters.len() - kept..]).collect()
}

fn text(x: f64, y: f64, style: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" {style}>{}</text>"#, html_escape::encode_text(content))
}
