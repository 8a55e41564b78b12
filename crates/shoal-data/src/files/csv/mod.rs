//! CSV, written cleanly and read as people and spreadsheets save it.

mod header;
mod numbers;
mod read;
mod records;
mod write;

pub(super) use self::{read::open, write::write};

/// Whether a spreadsheet would run the text, or would but for the apostrophes in front. Those gain
/// one too, so that taking one off is always right.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}
