//! Markdown tables that also read well in a terminal.

/// The first column is text and the others are numbers.
pub fn markdown(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    markdown_with_text(header, 1, rows)
}

/// The first `text_columns` are text and the others are numbers.
pub fn markdown_with_text(
    header: &[&str],
    text_columns: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.insert(0, header.iter().map(|&cell| cell.into()).collect());
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(2, usize::max);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let rule = |(column, &width): (usize, &usize)| {
        format!("{:->width$}", if column < text_columns { '-' } else { ':' })
    };
    rows.insert(1, widths.iter().enumerate().map(rule).collect());

    let mut text = String::new();
    for row in rows {
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
            text += &match column < text_columns {
                true => format!("| {cell:<width$} "),
                false => format!("| {cell:>width$} "),
            };
        }
        text += "|\n";
    }
    text
}

/// About three significant digits, and every digit of a larger number.
pub fn figure(value: f64) -> String {
    match value {
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => grouped(value.round() as u64),
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
