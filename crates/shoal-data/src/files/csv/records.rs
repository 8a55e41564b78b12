//! Cutting text into records, with the line of each and a limit on its size.

use std::io::BufRead;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::{Error, error::Result, files::MOST_COLUMNS};

const LONGEST_RECORD: usize = 16 << 20;

pub(super) struct Records<R> {
    input: R,
    parser: Reader,
    /// The cells of the record, back to back, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    len: usize,
    /// The line on which the record starts.
    pub line: u64,
    lines: LineCount,
}

/// A line ends at `\n`, `\r` or both. The parser counts only the first.
#[derive(Default)]
struct LineCount {
    ended: u64,
    is_after_return: bool,
}

impl LineCount {
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ended += u64::from(byte == b'\r' || byte == b'\n' && !self.is_after_return);
            self.is_after_return = byte == b'\r';
        }
    }
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R, separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        let (bytes, ends) = (vec![0; 1024], vec![0; MOST_COLUMNS + 1]);
        Self { input, parser, bytes, ends, len: 0, line: 0, lines: LineCount::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Empty past the end of the record.
    pub fn cell(&self, column: usize) -> &[u8] {
        if column >= self.len {
            return &[];
        }
        &self.bytes[column.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[column]]
    }

    pub fn is_blank_from(&self, column: usize) -> bool {
        (column..self.len).all(|column| self.cell(column).trim_ascii().is_empty())
    }

    fn skip_line_ends(&mut self) -> Result<()> {
        loop {
            let input = self.input.fill_buf()?;
            let ends = input.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            if ends == 0 {
                return Ok(());
            }
            self.lines.pass(&input[..ends]);
            self.input.consume(ends);
        }
    }

    /// Moves on to the next record, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        self.skip_line_ends()?;
        (self.line, self.len) = (self.lines.ended + 1, 0);
        let (mut written, mut has_begun) = (0, false);
        let refuse = |cause: String, line| Err(Error::new(cause).in_row(line));
        loop {
            let input = self.input.fill_buf()?;
            let is_over = input.is_empty();
            if is_over && !has_begun {
                return Ok(false);
            }
            has_begun = true;
            // At the end the parser would close an open quote itself, and the rows in it would be
            // lost. A line end finishes the record only if no quote is open.
            let fed: &[u8] = if is_over { b"\n" } else { input };
            let (outcome, read, wrote, ended) = self.parser.read_record(
                fed,
                &mut self.bytes[written..],
                &mut self.ends[self.len..],
            );
            if !is_over {
                self.lines.pass(&input[..read]);
                self.input.consume(read);
            }
            (written, self.len) = (written + wrote, self.len + ended);
            match outcome {
                ReadRecordResult::Record => return Ok(true),
                ReadRecordResult::OutputFull if written >= LONGEST_RECORD => {
                    return refuse(
                        "it is longer than 16 MiB; is a quote left open?".into(),
                        self.line,
                    );
                }
                ReadRecordResult::OutputFull => self.bytes.resize(written * 2, 0),
                ReadRecordResult::OutputEndsFull => {
                    return refuse(format!("it has more than {MOST_COLUMNS} cells"), self.line);
                }
                _ if is_over => {
                    return refuse("a quote opens here and never closes".into(), self.line);
                }
                _ => {}
            }
        }
    }
}
