//! A report as text for the terminal.

use shoal_lab::table::markdown_with_text;

use crate::{
    report::Report,
    tables::{self, Table},
};

/// Longer lines of code are cut, to keep their table narrow.
const CODE_CHARACTERS: usize = 60;

pub fn render(report: &Report) -> String {
    let mut text =
        paragraph(&format!("# {}", report.command())) + &paragraph(&tables::setting(report));
    text += &table(&tables::per_run(report));
    text += &paragraph(&tables::outside_systems(report));
    text.extend(report.notes.iter().map(|note| paragraph(note)));
    text += &table(&tables::per_entity(report));
    let mut lines = tables::lines(report);
    for code in lines.rows.iter_mut().map(|row| &mut row[2]) {
        if let Some((end, _)) = code.char_indices().nth(CODE_CHARACTERS) {
            code.replace_range(end.., "…");
        }
    }
    text += &table(&lines);
    text += &table(&tables::counters(report));
    text += &paragraph(&report.counters.note);
    text += &paragraph("## Advice");
    if report.advice.is_empty() {
        text += &paragraph(tables::NO_ADVICE);
    }
    for advice in &report.advice {
        let (title, systems) = (advice.kind.title(), advice.systems.join(", "));
        text += &paragraph(&format!("### {title}: {systems}"));
        for (label, words) in [
            ("Cause", &advice.cause),
            ("Fix", &advice.fix),
            ("Gain", &tables::gain(report, advice)),
        ] {
            text += &paragraph(&format!("{label}: {words}"));
        }
    }
    text
}

/// Nothing if it has no rows.
pub fn table(table: &Table) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let cells = |row: &Vec<String>| Vec::from_iter(row.iter().map(|cell| printable(cell)));
    let header = cells(&table.header);
    let header = Vec::from_iter(header.iter().map(String::as_str));
    let body = markdown_with_text(&header, table.text_columns, table.rows.iter().map(cells));
    format!("\n## {}\n\n{body}", table.title)
}

pub fn paragraph(words: &str) -> String {
    format!("\n{}\n", printable(words))
}

/// A name could otherwise break a table's lines or send commands to the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
