//! Writing a RON save without holding its text.
//!
//! The form of an array depends on all its values, and a save that is refused writes nothing. So
//! each array is first proved and measured, a batch at a time, and leaves only a marker in the
//! manifest. Its text is made again when the output reaches that marker.

use std::io::{self, BufWriter, Write};

use ron::{extensions::Extensions, value::RawValue};
use twox_hash::XxHash3_64;

use super::{
    SaveError,
    array::{Bytes, Written},
    encode::Outgoing,
    layout::SavedLayout,
    manifest::Manifest,
    text::{self, Hex, NESTED, Special, Style, TOO_DEEP_TO_WRITE},
};

/// A list of up to this many bytes stays on one line.
const SHORT_LIST: usize = 72;
/// No list with more items is short.
const SHORT_COUNT: usize = SHORT_LIST / 3;
const NUMBERS_A_LINE: usize = 8;
/// Opens a string that holds an array's number. RON escapes the second character in names.
const MARKER: &str = "\"\0";

type Done = Result<(), SaveError>;
type Sink<'s> = &'s mut dyn FnMut(&str) -> Done;

/// The size of some text, before its nested lines are indented.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    nested_lines: usize,
}

impl Size {
    fn add(&mut self, text: &str) {
        let nested = text.bytes().filter(|&byte| char::from(byte) == NESTED).count();
        (self.bytes, self.nested_lines) =
            (self.bytes + text.len() - nested, self.nested_lines + nested);
    }
}

struct Array<'w> {
    size: Size,
    write: Box<dyn FnOnce(Sink<'_>) -> Done + 'w>,
}

impl<'w> Array<'w> {
    fn of(text: String) -> Self {
        let mut size = Size::default();
        size.add(&text);
        Self { size, write: Box::new(move |sink| sink(&text)) }
    }

    fn between(mut self, opening: String, closing: String) -> Self {
        [&opening, &closing].into_iter().for_each(|text| self.size.add(text));
        let write = move |sink: Sink<'_>| {
            sink(&opening)?;
            (self.write)(sink)?;
            sink(&closing)
        };
        Self { size: self.size, write: Box::new(write) }
    }

    /// Puts it inside the empty string that is the last field of `record`.
    fn inside(self, record: &impl serde::Serialize) -> Result<Self, SaveError> {
        let mut opening = text::write_list(record, Style::ONE_LINE)?;
        require_shallow(&opening)?;
        let closing = opening.split_off(opening.len() - "\")".len());
        Ok(self.between(opening, closing))
    }
}

#[derive(Default)]
pub(super) struct TextWriter<'w>(Vec<Array<'w>>);

impl<'w> TextWriter<'w> {
    fn add(&mut self, array: Array<'w>) -> Result<Written, SaveError> {
        let marker = format!("{MARKER}{}\"", self.0.len());
        self.0.push(array);
        RawValue::from_boxed_ron(marker.into()).map_err(SaveError::new)
    }

    /// Raw values: `count` of `size` bytes each.
    pub fn bytes(
        &mut self,
        mut pieces: Bytes<'w>,
        count: usize,
        size: usize,
        layout: Option<SavedLayout>,
    ) -> Result<Written, SaveError> {
        let digits = Array {
            size: Size { bytes: 2 * count * size, nested_lines: 0 },
            write: Box::new(move |sink| pieces.try_for_each(|piece| sink(&hex::encode(piece)))),
        };
        let big_endian = cfg!(target_endian = "big");
        self.add(digits.inside(&Hex { count, size, big_endian, layout, hex: "".into() })?)
    }

    /// The engine's own numbers or handles. `line_of` gives each of `pieces` as a list on one line.
    pub fn numbers(
        &mut self,
        count: usize,
        pieces: usize,
        line_of: Box<dyn Fn(usize) -> Result<String, SaveError> + 'w>,
    ) -> Result<Written, SaveError> {
        let each_number = move |visit: Sink<'_>| {
            (0..pieces).try_for_each(|piece| {
                let line = line_of(piece)?;
                // Numbers and handles hold no comma.
                line[1..line.len() - 1].split_terminator(", ").try_for_each(&mut *visit)
            })
        };
        if count <= SHORT_COUNT {
            let mut numbers = Vec::new();
            each_number(&mut |number| {
                numbers.push(number.to_owned());
                Ok(())
            })?;
            let line = format!("[{}]", numbers.join(", "));
            if line.len() <= SHORT_LIST {
                return self.add(Array::of(line));
            }
        }
        let lines = move |sink: Sink<'_>| {
            let (new_line, mut done) = (format!("\n{NESTED}  "), 0);
            each_number(&mut |number| {
                let gap = if done % NUMBERS_A_LINE == 0 { &new_line } else { " " };
                done += 1;
                [gap, number, ","].into_iter().try_for_each(&mut *sink)
            })
        };
        let mut size = Size::default();
        lines(&mut |text| {
            size.add(text);
            Ok(())
        })?;
        self.add(Array { size, write: Box::new(lines) }.between("[".into(), list_end()))
    }

    /// A registered type's values, in the first form from which they all come back.
    pub fn serde(&mut self, values: &mut Outgoing<'w>) -> Result<Written, SaveError> {
        let array = list(values, Extensions::empty()).or_else(|refusal| {
            let unwrapped = list(values, Extensions::UNWRAP_NEWTYPES);
            unwrapped.or_else(|_| tagged(values).map_err(|_| refusal))
        })?;
        self.add(array)
    }

    /// `check_size` may refuse the size of the whole file, and nothing is then written.
    pub fn finish(
        self,
        manifest: &Manifest<Written>,
        output: &mut dyn Write,
        check_size: impl Fn(usize) -> Done,
    ) -> Done {
        let outline = text::write_manifest(manifest, true)?;
        // Each stretch of the outline, and the array that comes before it.
        let mut stretches = outline.split(MARKER);
        let opening = stretches.next().unwrap_or_default();
        let stretches = Vec::from_iter(stretches.map(|stretch| {
            let (number, rest) = stretch.split_once('"').expect("a marker is a string");
            (number.parse::<usize>().expect("a marker holds a number"), rest)
        }));

        let mut trial = Indenter::new(io::sink());
        trial.write(opening)?;
        for &(number, rest) in &stretches {
            let Size { bytes, nested_lines } = self.0[number].size;
            trial.written += bytes + nested_lines * trial.indentation;
            trial.place = Place::Text;
            trial.write(rest)?;
        }
        check_size(trial.written)?;

        let mut arrays = Vec::from_iter(self.0.into_iter().map(Some));
        let mut file = Indenter::new(BufWriter::with_capacity(trial.written.min(64 << 10), output));
        file.write(opening)?;
        for (number, rest) in stretches {
            let array = arrays[number].take().expect("an array has one marker");
            (array.write)(&mut |text| file.write(text))?;
            file.write(rest)?;
        }
        file.output.into_inner().map_err(io::IntoInnerError::into_error)?;
        // A value may have written more than when it was measured.
        check_size(file.written)
    }
}

fn list_end() -> String {
    format!("\n{NESTED}]")
}

/// A load passes over each array as a raw value, which has a limit on depth of its own.
fn require_shallow(array: &str) -> Done {
    RawValue::from_ron(array).map(drop).map_err(|error| match error.code {
        ron::Error::ExceededRecursionLimit => SaveError::new(TOO_DEEP_TO_WRITE),
        code => SaveError::new(code),
    })
}

fn list<'w>(values: &mut Outgoing<'w>, extensions: Extensions) -> Result<Array<'w>, SaveError> {
    let (opening, closing) = if extensions.is_empty() { ("", "") } else { ("Unwrapped(", ")") };
    let proved = move |values: &mut Outgoing<'_>, a_value_a_line| {
        let text = values.text(Style { a_value_a_line, extensions })?;
        match opening {
            "" => require_shallow(&text)?,
            _ => require_shallow(&[opening, &text, closing].concat())?,
        }
        Ok::<_, SaveError>(text)
    };
    if values.count() <= SHORT_COUNT {
        let one_line = Some(proved(values, false)?).filter(|line| line.len() <= SHORT_LIST);
        let text = one_line.map_or_else(|| proved(values, true), Ok)?;
        return Ok(Array::of(text).between(opening.into(), closing.into()));
    }
    fn lines_of(list: &str) -> &str {
        &list["[".len()..list.len() - list_end().len()]
    }
    // Reading a list counts its end as an item, and the whole array has only one end.
    let (mut size, mut items, mut hashes) = (Size::default(), 1, Vec::new());
    for mut batch in values.batches() {
        let text = proved(&mut batch, true)?;
        size.add(lines_of(&text));
        items += batch.items - 1;
        hashes.push(XxHash3_64::oneshot(text.as_bytes()));
    }
    values.items = items;
    let values = values.clone();
    let write = move |sink: Sink<'_>| {
        values.batches().zip(hashes).try_for_each(|(mut batch, hash)| {
            let mut text = batch.unproved_text(Style { a_value_a_line: true, extensions })?;
            // A value may write something new each time.
            if XxHash3_64::oneshot(text.as_bytes()) != hash {
                text = proved(&mut batch, true)?;
            }
            sink(lines_of(&text))
        })
    };
    Ok(Array { size, write: Box::new(write) }.between(format!("{opening}["), list_end() + closing))
}

fn tagged<'w>(values: &mut Outgoing<'w>) -> Result<Array<'w>, SaveError> {
    let (mut size, mut items) = (Size::default(), 0);
    for mut batch in values.batches() {
        size.bytes += 2 * batch.tagged()?.len();
        items += batch.items;
    }
    values.items = items;
    let (count, values) = (values.count(), values.clone());
    let write = move |sink: Sink<'_>| {
        values.batches().try_for_each(|mut batch| sink(&hex::encode(batch.tagged()?)))
    };
    Array { size, write: Box::new(write) }.inside(&Special::Tagged { count, hex: "" })
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    LineStart,
    Indentation,
    Text,
}

/// Gives each line that starts with [`NESTED`] the indentation of the line that its list opens on.
struct Indenter<W> {
    output: W,
    written: usize,
    /// That of the last line which was not nested.
    indentation: usize,
    place: Place,
}

impl<W: Write> Indenter<W> {
    fn new(output: W) -> Self {
        Self { output, written: 0, indentation: 0, place: Place::LineStart }
    }

    fn write(&mut self, text: &str) -> Done {
        for mut line in text.split_inclusive('\n') {
            if self.place == Place::LineStart {
                if let Some(nested) = line.strip_prefix(NESTED) {
                    (0..self.indentation).try_for_each(|_| self.output.write_all(b" "))?;
                    self.written += self.indentation;
                    (line, self.place) = (nested, Place::Text);
                } else {
                    (self.indentation, self.place) = (0, Place::Indentation);
                }
            }
            if self.place == Place::Indentation {
                let rest = line.trim_start_matches(' ');
                self.indentation += line.len() - rest.len();
                self.place = if rest.is_empty() { Place::Indentation } else { Place::Text };
            }
            self.output.write_all(line.as_bytes())?;
            self.written += line.len();
            if line.ends_with('\n') {
                self.place = Place::LineStart;
            }
        }
        Ok(())
    }
}
