//! Printing a row as a line of a table, or of JSON.

use workloads::Work;

use crate::{
    Result,
    measure::{BY_HAND, Figure, SHOAL, is_peer},
    rows::{Row, Task},
};

/// What a row's hand-written version is, and how much of its time Shoal may take.
fn by_hand_terms(task: Task) -> (&'static str, Option<f64>) {
    match task {
        Task::Shared(Work::Mail) => ("bucketing plain arrays by hand", None),
        Task::Epidemic => ("the version in plain arrays", Some(1.4)),
        _ => ("a hand-written AVX2 loop", Some(1.1)),
    }
}

pub struct Report<'a> {
    row: &'a Row,
    figures: &'a [Figure],
    shoal: f64,
    best: &'a Figure,
}

impl<'a> Report<'a> {
    /// `figures` come least first.
    pub fn new(row: &'a Row, figures: &'a [Figure]) -> Result<Self> {
        let shoal = figures.iter().find(|figure| figure.library == SHOAL);
        let best = figures.iter().find(|figure| is_peer(&figure.library));
        let (shoal, best) = shoal.zip(best).ok_or(format!("`{}` lacks a figure", row.name))?;
        Ok(Self { row, figures, shoal: shoal.value, best })
    }

    pub fn print_json(&self) {
        let (name, shoal, peer, best) =
            (self.row.name, self.shoal, &self.best.library, self.best.value);
        let ratio = best / shoal;
        println!(
            r#"{{"name": "{name}", "shoal": {shoal:.4}, "peer": "{peer}", "best": {best:.4}, "ratio": {ratio:.4}}}"#
        );
    }

    pub fn print_heading() {
        println!("workload            unit          shoal  best peer               ratio  target");
    }

    pub fn print_line(&self) {
        let Row { name, unit, target, .. } = self.row;
        let (shoal, peer, best) = (self.shoal, &self.best.library, self.best.value);
        let ratio = best / shoal;
        let verdict = verdict(ratio >= *target);
        println!(
            "{name:<20}{unit:<10}{shoal:>9.2}  {peer:<11}{best:>9.2}{ratio:>9.2}{target:>8}  {verdict}"
        );
        if let Some(by_hand) = self.figures.iter().find(|figure| figure.library == BY_HAND) {
            let (by_hand, share) = (by_hand.value, shoal / by_hand.value);
            let (what, limit) = by_hand_terms(self.row.task);
            let judged = |limit| format!(", at most {limit}: {}", self::verdict(share <= limit));
            let verdict = limit.map(judged).unwrap_or_default();
            println!("  {what} takes {by_hand:.2}; Shoal takes {share:.2} of that{verdict}");
        }
    }

    pub fn print_every_way(&self) {
        for Figure { library, way, value } in self.figures {
            println!("    {library:<11}{way:<24}{value:>10.2}");
        }
    }
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}
