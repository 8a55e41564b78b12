//! Markdown tables that also read well in a terminal.

/// The first column is text and the others are numbers.
pub fn markdown(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.insert(0, header.iter().map(|&cell| cell.into()).collect());
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(2, usize::max);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let mut rule: Vec<_> = widths.iter().map(|width| format!("{:->width$}", ':')).collect();
    rule[0] = "-".repeat(widths[0]);
    rows.insert(1, rule);

    let mut text = String::new();
    for row in rows {
        text += &format!("| {:<1$} |", row[0], widths[0]);
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            text += &format!(" {cell:>width$} |");
        }
        text.push('\n');
    }
    text
}

/// About three significant digits, and every digit of a larger number.
pub fn figure(value: f64) -> String {
    match value {
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => grouped(value.round() as usize),
    }
}

pub fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
