//! A CSV's rows as columns of clean text.

use std::{borrow::Cow, io::BufRead, sync::Arc};

use arrow_array::{ArrayRef, builder::StringBuilder};
use arrow_schema::DataType;
use shoal_ecs::NumberKind;

use super::{
    header::{self, Header},
    looks_like_formula,
    numbers::{Spelling, other_mark, spelling, with_mark},
    records::Records,
};
use crate::{
    DataFile, Error,
    columns::{Field, Kind},
    error::{Result, quoted},
    files::Rules,
    import::{Block, Matched, Source},
};

/// A block ends at either of these.
const BLOCK_ROWS: usize = 8192;
const BLOCK_BYTES: usize = 8 << 20;

/// A column that goes into a field.
struct Used<'a> {
    column: usize,
    field: &'a Field,
    is_text: bool,
}

struct Reading<'a, R> {
    file: &'a DataFile,
    fields: &'a [Field],
    header: Header,
    records: Records<R>,
    /// By field.
    used: Vec<Option<Used<'a>>>,
    marks: Marks,
}

/// What is known of the file's decimal mark.
#[derive(Default)]
struct Marks {
    /// That of the first number that can be read in only one way.
    shown: Option<char>,
    /// Whether the whole file was searched for such a number.
    has_searched: bool,
    /// The mark under which an ambiguous number was read, and the row of that number.
    relied_on: Option<(char, u64)>,
    /// Whether numbers have shown both marks.
    is_mixed: bool,
}

pub(in crate::files) fn open<'a>(
    file: &'a DataFile,
    fields: &'a [Field],
    usual_separator: u8,
) -> Result<Source<'a>> {
    let (header, records) = header::open(&file.path, fields, usual_separator)?;
    let matched =
        Matched::new(fields, header.names.clone()).map_err(|it| it.in_row(records.line))?;
    let used = fields.iter().zip(&matched.columns).map(|(field, column)| {
        let is_text = matches!(field.kind.data_type(), DataType::Utf8 | DataType::Dictionary(..));
        Some(Used { column: (*column)?, field, is_text })
    });
    let mut reading =
        Reading { file, fields, header, records, used: used.collect(), marks: Marks::default() };
    let blocks = Box::new(std::iter::from_fn(move || reading.block().transpose()));
    Ok(Source { matched, blocks, rules: Rules { is_text: true, ..file.rules } })
}

impl<R: BufRead> Reading<'_, R> {
    fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(cause).in_row(self.records.line)
    }

    /// Moves on to the next record that is a row, and says whether there is one.
    fn advance(&mut self) -> Result<bool> {
        while self.records.advance()? {
            let (has, needs) = (self.records.len(), self.header.names.len());
            if self.records.is_blank_from(0) {
                let may_be_empty =
                    |it: &Used<'_>| it.field.is_optional || it.field.kind == Kind::Text;
                if !self.used.iter().flatten().all(may_be_empty) {
                    continue;
                }
                // With one column this is `""`, since a line with nothing on it is no record.
                if needs > 1 {
                    let cause = "it is empty, which could be a row with no values; delete it, or give the table a column that is never empty";
                    return Err(self.refuse(cause));
                }
            }
            let last_named =
                self.header.names.iter().rposition(|name| !name.is_empty()).unwrap_or(0);
            let lacks_a_cell = has <= last_named;
            if lacks_a_cell || !self.records.is_blank_from(needs) {
                let hint = match lacks_a_cell {
                    true if has == 1 => "delete it if it is a note",
                    true => "an empty cell needs its separator too",
                    false => "a cell that holds the separator needs quotes",
                };
                return Err(
                    self.refuse(format!("it has {has} cells, and the header has {needs}; {hint}"))
                );
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn block(&mut self) -> Result<Option<Block>> {
        let new = |used: &Option<_>| used.as_ref().map(|_| StringBuilder::new());
        let mut builders = Vec::from_iter(self.used.iter().map(new));
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while lines.len() < BLOCK_ROWS && bytes < BLOCK_BYTES && self.advance()? {
            let mut marks = std::mem::take(&mut self.marks);
            for (used, builder) in self.used.iter().flatten().zip(builders.iter_mut().flatten()) {
                let text = self.clean(used, &mut marks);
                let text =
                    text.map_err(|error| error.in_column(&self.header.names[used.column]))?;
                bytes += text.len() + size_of::<i32>();
                builder.append_option(Some(&text).filter(|text| !text.is_empty()));
            }
            self.marks = marks;
            lines.push(self.records.line);
        }
        let finish = |it: Option<StringBuilder>| it.map(|mut it| Arc::new(it.finish()) as ArrayRef);
        let arrays = builders.into_iter().map(finish).collect();
        Ok((!lines.is_empty()).then_some(Block { len: lines.len(), arrays, lines }))
    }

    fn clean(&self, used: &Used<'_>, marks: &mut Marks) -> Result<Cow<'_, str>> {
        let text = str::from_utf8(self.records.cell(used.column));
        let mut text =
            text.map_err(|_| self.refuse("it is not UTF-8; save the file as \"CSV UTF-8\""))?;
        if self.header.is_padded {
            text = text.trim_matches(' ');
            if text.starts_with('"') {
                return Err(self.refuse(
                    "a space before its quote makes the quote part of the text; remove it",
                ));
            }
        }
        if used.is_text && self.file.guards_formulas && looks_like_formula(text) {
            text = text.strip_prefix('\'').unwrap_or(text);
        }
        let &Kind::Number(kind) = used.field.kind.stored() else { return Ok(text.into()) };
        let text = text.trim();
        let (plain, mark) = match spelling(text) {
            Spelling::AsItIs => return Ok(text.into()),
            Spelling::Clear(plain, None) => return Ok(plain),
            Spelling::Clear(plain, Some(mark)) => (plain, mark),
            Spelling::Ambiguous(has) => {
                let mark = self.mark_for(text, has, kind, marks)?;
                marks.relied_on.get_or_insert((mark, self.records.line));
                return Ok(with_mark(text, mark).expect("it reads both ways").0.into());
            }
        };
        marks.is_mixed |= *marks.shown.get_or_insert(mark) != mark;
        match (self.stated_mark(), marks.relied_on) {
            (Some(stated), _) if stated != mark => {
                Err(self.refuse(format!("{} does not have the decimal mark `{stated}`", quoted(text))))
            }
            (_, Some((relied_on, row))) if relied_on != mark => Err(self.refuse(format!(
                "{} has the decimal mark `{mark}`, so a number in row {row} is ambiguous; use one mark throughout",
                quoted(text)
            ))),
            _ => Ok(plain),
        }
    }

    fn stated_mark(&self) -> Option<char> {
        self.file.has_decimal_comma.map(|is_comma| if is_comma { ',' } else { '.' })
    }

    /// The decimal mark under which to read a number such as `1.234`, whose one mark is `has`.
    fn mark_for(&self, text: &str, has: char, kind: NumberKind, marks: &mut Marks) -> Result<char> {
        if let Some(stated) = self.stated_mark() {
            return Ok(stated);
        }
        if marks.shown.is_none() && !std::mem::replace(&mut marks.has_searched, true) {
            marks.shown = self.search_for_mark();
        }
        // Where commas separate the cells the mark is nearly always a point. But a quoted `1,234`
        // could still be a fraction, if the field holds one.
        let is_whole = !matches!(kind, NumberKind::F32 | NumberKind::F64);
        let usual = (self.header.separator == b',' && (has == '.' || is_whole)).then_some('.');
        // There one stray `"3,4"` must not turn every `1.234` into a thousand.
        let is_plausible =
            |&mark: &char| !marks.is_mixed && (has == ',' || usual.is_none_or(|it| it == mark));
        marks.shown.or(usual).filter(is_plausible).ok_or_else(|| {
            let [fraction, whole] =
                [has, other_mark(has)].map(|mark| with_mark(text, mark).unwrap_or_default().0);
            self.refuse(format!(
                "{} could be {fraction} or {whole}; save it with no thousands separator or with \
                 another number of decimals, or set `DataFile::decimal_comma`",
                quoted(text)
            ))
        })
    }

    /// Reads the file again, up to its first number that shows the mark.
    fn search_for_mark(&self) -> Option<char> {
        let path = Some(&self.file.path).filter(|path| path.is_file())?;
        let (_, mut records) = header::open(path, self.fields, self.header.separator).ok()?;
        let numbers = self
            .used
            .iter()
            .flatten()
            .filter(|it| matches!(it.field.kind.stored(), Kind::Number(_)));
        while records.advance().ok()? {
            for used in numbers.clone() {
                let text = String::from_utf8_lossy(records.cell(used.column));
                if let Spelling::Clear(_, Some(mark)) = spelling(text.trim()) {
                    return Some(mark);
                }
            }
        }
        None
    }
}
