//! Finding the separator and the header: the pair that names the most fields.

use std::{
    cmp::Reverse,
    fs::File,
    io::{BufRead, BufReader, Cursor, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::records::Records;
use crate::{Error, columns::Field, error::Result, import::count_matches};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must lie within both.
const SEARCHED_BYTES: u64 = 1 << 20;
const SEARCHED_RECORDS: usize = 100;
const LARGEST_FILE: u64 = 64 << 30;

pub(super) struct Header {
    pub separator: u8,
    pub names: Vec<String>,
    /// Whether a space follows each separator, and so is no part of a text.
    pub is_padded: bool,
}

fn cells_of(records: &Records<impl BufRead>) -> Vec<String> {
    (0..records.len()).map(|column| String::from_utf8_lossy(records.cell(column)).into()).collect()
}

/// The records are left at the header.
pub(super) fn open(
    path: &Path,
    fields: &[Field],
    usual_separator: u8,
) -> Result<(Header, Records<impl BufRead + use<>>)> {
    let file = File::open(path)?;
    if file.metadata()?.len() > LARGEST_FILE {
        return Err(Error::new("it is larger than 64 GiB, the limit for a CSV; use Parquet"));
    }
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut start = Vec::new();
    text.by_ref().take(SEARCHED_BYTES).read_to_end(&mut start)?;
    if start.trim_ascii().is_empty() {
        return Err(Error::new("it is empty; it needs a header with the names of the columns"));
    }
    if start.iter().take(4).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        return Err(Error::new("it is not text; save it as \"CSV UTF-8\""));
    }
    let (separator, skipped) = search(&start, fields, usual_separator);
    let input = BufReader::with_capacity(1 << 16, Cursor::new(start).chain(text));
    let mut records = Records::new(input, separator);
    for _ in 0..=skipped {
        records.advance()?;
    }
    let mut names = cells_of(&records);
    let is_padded = names.len() > 1 && names[1..].iter().all(|name| name.starts_with(' '));
    names.iter_mut().for_each(|name| *name = name.trim().into());
    Ok((Header { separator, names, is_padded }, records))
}

/// The separator, and the number of records before the header. If nothing names a field, the widest
/// record is taken, so that the error can list its cells.
fn search(start: &[u8], fields: &[Field], usual_separator: u8) -> (u8, usize) {
    let count = count_matches(fields);
    let best_with = |separator| {
        let mut records = Records::new(start, separator);
        let scores = (0..SEARCHED_RECORDS).map_while(|index| {
            records.advance().ok()?.then_some(())?;
            let matches = count(&cells_of(&records));
            let width = if records.is_blank_from(0) { 0 } else { records.len() };
            Some((matches, if matches == 0 { width } else { 0 }, Reverse(index), width))
        });
        // Under the wrong separator the whole line is one cell, which may match as well.
        let (matches, _, Reverse(index), width) = scores.max().unwrap_or_default();
        ((matches, width, separator == usual_separator), separator, index)
    };
    let (_, separator, index) =
        SEPARATORS.map(best_with).into_iter().max().expect("there are some");
    (separator, index)
}
