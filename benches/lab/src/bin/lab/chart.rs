//! SVG bar charts with one panel for each figure of a cost.

use shoal_lab::Cost;

use crate::table::figure;

const MARGIN: f64 = 16.0;
const LABEL_WIDTH: f64 = 220.0;
const PANEL_WIDTH: f64 = 220.0;
const BAR_LENGTH: f64 = 150.0;
const ROW_HEIGHT: f64 = 24.0;
const TOP: f64 = 64.0;

pub struct Bar {
    pub name: String,
    pub cost: Cost,
    pub is_shoal: bool,
}

/// Both miss panels share a scale, and show `floor` as a dashed line.
pub fn svg(title: &str, bars: &[Bar], floor: f64) -> String {
    let bottom = TOP + ROW_HEIGHT * bars.len() as f64;
    let (width, height) = (MARGIN + LABEL_WIDTH + 3.0 * PANEL_WIDTH, bottom + 30.0);
    let row_top = |row: usize| TOP + ROW_HEIGHT * row as f64;
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">"##
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(MARGIN, 26.0, r#"font-size="15" font-weight="bold""#, &format!("{title}, per entity")),
    ];
    for (row, bar) in bars.iter().enumerate() {
        parts.push(text(LABEL_WIDTH + 6.0, row_top(row) + 16.0, r#"text-anchor="end""#, &bar.name));
    }
    let most =
        |panel: usize| bars.iter().map(|bar| bar.cost.figures()[panel]).fold(floor, f64::max);
    for (panel, name) in Cost::NAMES.into_iter().enumerate() {
        let left = MARGIN + LABEL_WIDTH + PANEL_WIDTH * panel as f64;
        let scale = BAR_LENGTH / if panel == 0 { most(0) } else { most(1).max(most(2)) };
        parts.push(text(left, TOP - 8.0, r#"font-weight="bold""#, name));
        for (row, bar) in bars.iter().enumerate() {
            let (value, top) = (bar.cost.figures()[panel], row_top(row) + 4.0);
            let (length, fill) = (value * scale, if bar.is_shoal { "#3d8fd1" } else { "#b4b9bf" });
            parts.push(format!(
                r#"<rect x="{left}" y="{top}" width="{length:.1}" height="16" fill="{fill}"/>"#
            ));
            let label_at = left + value.max(floor) * scale + 5.0;
            parts.push(text(label_at, top + 12.0, r#"font-size="11""#, &figure(value)));
        }
        if panel > 0 {
            let x = left + floor * scale;
            parts.push(format!(
                r##"<path d="M{x:.1} {TOP}V{}" stroke="#b3261e" stroke-dasharray="4 3"/>"##,
                bottom + 4.0
            ));
            let style = r##"text-anchor="middle" font-size="11" fill="#b3261e""##;
            parts.push(text(x, bottom + 17.0, style, &format!("floor {}", figure(floor))));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}

fn text(x: f64, y: f64, style: &str, content: &str) -> String {
    let content = content.replace('`', "").replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y}" {style}>{content}</text>"#)
}
