//! A report as one HTML page, which has no script and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use shoal_lab::{
    Cost,
    chart::{self, Bar},
};

use crate::{
    report::{Report, System},
    tables::{self, Table},
};

/// The tables have all the systems, and the charts those that miss most.
const MOST_BARS: usize = 16;

pub fn render(report: &Report) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (report.program) " in shoal-lab" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (report.command()) }
                p.aside { (tables::setting(report)) }
                @for note in &report.notes { p { (note) } }
                (advice(report))
                (section(&tables::per_run(report), run_chart(report)))
                p.aside { (tables::outside_systems(report)) }
                (section(&tables::per_entity(report), entity_chart(report)))
                p.aside {
                    "The floor is the misses of reading once all that a system's queries borrow. "
                    "Bytes used is the share of the bytes that it loaded into L1 which were then read or written."
                }
                (section(&tables::lines(report), html! {}))
                (section(&tables::counters(report), html! {}))
                p.aside { (report.counters.note) }
            }
        }
    };
    page.into_string()
}

fn advice(report: &Report) -> Markup {
    html! {
        h2 { "Advice" }
        @if report.advice.is_empty() { p { (tables::NO_ADVICE) } }
        @for advice in &report.advice {
            article {
                h3 { (advice.kind.title()) ": " (advice.systems.join(", ")) }
                dl {
                    dt { "Cause" } dd { (with_code(&advice.cause)) }
                    dt { "Fix" } dd { (with_code(&advice.fix)) }
                    dt { "Gain" } dd { (tables::gain(report, advice)) }
                }
            }
        }
    }
}

/// Shows as code what is between backticks.
fn with_code(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn run_chart(report: &Report) -> Markup {
    let bars = report.systems.iter().map(|system| bar(system, system.per_run(), None));
    bar_chart("The systems that miss most", bars)
}

/// A system with few entities spreads its fixed costs over those, and its bars would dwarf the others.
fn entity_chart(report: &Report) -> Markup {
    let most = report.systems.iter().map(|system| system.entities).max().unwrap_or(0);
    let busy = report.systems.iter().filter(|system| system.entities >= most / 20);
    let bars = busy.filter_map(|it| Some(bar(it, it.per_entity()?, it.floor(report.caches))));
    bar_chart("The systems that visit many entities", bars)
}

fn bar(system: &System, cost: Cost, floor: Option<f64>) -> Bar {
    Bar { name: system.name.clone(), cost, floor, is_baseline: false }
}

fn bar_chart(title: &str, bars: impl Iterator<Item = Bar>) -> Markup {
    let bars = Vec::from_iter(bars.take(MOST_BARS));
    // The chart escapes its own text.
    html! { figure { (PreEscaped(chart::svg(title, &bars))) } }
}

fn section(table: &Table, chart: Markup) -> Markup {
    let class = |column: usize| if column < table.text_columns { "text" } else { "number" };
    html! {
        @if !table.rows.is_empty() {
            h2 { (table.title) }
            (chart)
            div.scrolls {
                table {
                    thead { tr { @for (column, name) in table.header.iter().enumerate() {
                        th class=(class(column)) { (name) }
                    } } }
                    tbody { @for row in &table.rows {
                        tr { @for (column, cell) in row.iter().enumerate() {
                            td class=(class(column)) { (cell) }
                        } }
                    } }
                }
            }
        }
    }
}
