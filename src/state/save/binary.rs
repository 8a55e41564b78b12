//! The binary format: a magic number, the version, sections that each start with their length, and
//! a checksum. Each array is a section, and the manifest is the last one.

use std::{borrow::Cow, cell::Cell, collections::BTreeMap, hash::Hasher, io::Write};

use ron::{extensions::Extensions, value::RawValue};
use serde::{Deserialize, Serialize};

use super::{
    SaveError,
    array::{self, ArrayReader, Bytes, Written},
    decode::{Encoded, Encoding},
    encode::{BinaryForm, Outgoing},
    fault::require,
    layout::SavedLayout,
    manifest::{Manifest, VERSION},
    text,
};
use crate::types::{
    bulk, memory,
    registry::StableHasher,
    serial::{OutermostNames, Shape},
};

/// As in PNG, the odd bytes show a file that was taken for text on its way.
pub(super) const MAGIC: &[u8; 8] = b"\x89SHOAL\r\n";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Array {
    Bytes {
        section: usize,
        count: usize,
        size: usize,
        big_endian: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        layout: Option<SavedLayout>,
    },
    Shaped {
        section: usize,
        count: usize,
        shape: Shape,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_position: bool,
    },
    Tagged {
        section: usize,
        count: usize,
    },
    /// Only read.
    #[serde(skip_serializing)]
    Postcard {
        section: usize,
        count: usize,
        fields: Vec<String>,
        #[serde(default)]
        variants: BTreeMap<u32, String>,
    },
    Ron {
        section: usize,
    },
}

impl Array {
    fn written(self) -> Result<Written, SaveError> {
        RawValue::from_rust(&self).map_err(SaveError::new)
    }
}

fn malformed(cause: impl std::fmt::Display) -> SaveError {
    SaveError::new(format_args!("the manifest is malformed: {cause}"))
}

/// Enough to hash on the pool, and little enough to be in the cache still when it is written out.
const MOST_WAITING_BYTES: usize = bulk::LEAST_FOR_THE_POOL;

pub(super) struct BinaryWriter<'a> {
    output: &'a mut dyn Write,
    /// What is yet to be hashed and written out.
    waiting: Vec<Cow<'a, [u8]>>,
    checksum: StableHasher,
    sections: usize,
    size: usize,
}

impl<'a> BinaryWriter<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        let header = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let (size, waiting) = (header.len(), vec![header.into()]);
        Self { output, waiting, checksum: StableHasher::default(), sections: 0, size }
    }

    /// `check_size` may refuse the size of the whole file, which is then left without its end.
    pub fn finish(
        mut self,
        manifest: &Manifest<Written>,
        check_size: impl FnOnce(usize) -> Result<(), SaveError>,
    ) -> Result<(), SaveError> {
        self.section(text::write_manifest(manifest, false)?.into())?;
        self.flush()?;
        check_size(self.size + size_of::<u64>())?;
        Ok(self.output.write_all(&self.checksum.finish().to_le_bytes())?)
    }

    fn write(&mut self, bytes: Cow<'a, [u8]>) -> Result<(), SaveError> {
        self.size += bytes.len();
        self.waiting.push(bytes);
        let waiting = self.size as u64 - self.checksum.written();
        if waiting >= MOST_WAITING_BYTES as u64 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), SaveError> {
        self.checksum.write_all(&self.waiting);
        Ok(self.waiting.drain(..).try_for_each(|bytes| self.output.write_all(&bytes))?)
    }

    /// Returns its number. The caller goes on to write `len` bytes.
    fn open_section(&mut self, len: usize) -> Result<usize, SaveError> {
        self.write((len as u64).to_le_bytes().to_vec().into())?;
        self.sections += 1;
        Ok(self.sections - 1)
    }

    fn section(&mut self, bytes: Vec<u8>) -> Result<usize, SaveError> {
        let section = self.open_section(bytes.len())?;
        self.write(bytes.into()).map(|()| section)
    }

    /// Raw values: `count` of `size` bytes each.
    pub fn bytes(
        &mut self,
        mut pieces: Bytes<'a>,
        count: usize,
        size: usize,
        layout: Option<SavedLayout>,
    ) -> Result<Written, SaveError> {
        let section = self.open_section(count * size)?;
        pieces.try_for_each(|piece| self.write(piece))?;
        Array::written(Array::Bytes {
            section,
            count,
            size,
            big_endian: cfg!(target_endian = "big"),
            layout,
        })
    }

    pub fn serde(&mut self, values: &mut Outgoing<'_>) -> Result<Written, SaveError> {
        let count = values.count();
        let (bytes, form) = values.binary()?;
        let section = self.section(bytes)?;
        Array::written(match form {
            BinaryForm::Shaped(shape) => {
                Array::Shaped { section, count, shape, by_position: false }
            }
            BinaryForm::ByPosition(shape) => {
                Array::Shaped { section, count, shape, by_position: true }
            }
            BinaryForm::Tagged => Array::Tagged { section, count },
            BinaryForm::Ron => Array::Ron { section },
        })
    }
}

#[derive(Default)]
pub(super) struct BinaryReader<'a> {
    /// Each is taken when it is read, or a small file could name one any number of times.
    sections: Vec<Cell<Option<&'a [u8]>>>,
}

impl<'a> BinaryReader<'a> {
    pub fn open(file: &'a [u8], depth: usize) -> Result<(Self, Manifest<&'a RawValue>), SaveError> {
        let cut_short = || SaveError::new("the save is cut short");
        let (covered, checksum) = file.split_last_chunk().ok_or_else(cut_short)?;
        let (version, mut rest) =
            covered.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(cut_short)?;
        super::check_version(u32::from_le_bytes(*version))?;
        let mut sections = Vec::new();
        while !rest.is_empty() {
            let (len, after) = rest.split_first_chunk().ok_or_else(cut_short)?;
            let len = usize::try_from(u64::from_le_bytes(*len)).unwrap_or(usize::MAX);
            let (section, after) = after.split_at_checked(len).ok_or_else(cut_short)?;
            memory::reserve(&mut sections, 1)?;
            sections.push(section);
            rest = after;
        }
        let mut hasher = StableHasher::default();
        hasher.write_all(&[covered.into()]);
        let intact = hasher.finish() == u64::from_le_bytes(*checksum);
        require!(intact, "the checksum does not match: the save is damaged or cut short");
        let manifest = text::decode(sections.pop().ok_or_else(cut_short)?, "it is not text")
            .and_then(|text| text::read_manifest(text, depth));
        let manifest = manifest.map_err(malformed)?;
        let sections = sections.into_iter().map(Some).map(Cell::new).collect();
        Ok((Self { sections }, manifest))
    }

    fn section(&self, index: usize) -> Result<&'a [u8], SaveError> {
        self.sections.get(index).and_then(Cell::take).ok_or_else(|| {
            SaveError::new(format_args!("section {index} is missing, or is used twice"))
        })
    }
}

impl ArrayReader for BinaryReader<'_> {
    fn encoded<'s>(&'s self, array: &'s RawValue) -> Result<Encoded<'s>, SaveError> {
        let binary = |section, count, encoding| {
            Ok(Encoded::Binary { bytes: self.section(section)?.into(), count, encoding })
        };
        match array.into_rust().map_err(|error| malformed(error.code))? {
            Array::Bytes { section, count, size, big_endian, layout } => {
                array::raw(self.section(section)?, count, size, big_endian, layout)
            }
            Array::Shaped { section, count, shape, by_position: false } => {
                binary(section, count, Encoding::Shaped(shape))
            }
            Array::Shaped { section, count, shape, by_position: true } => {
                binary(section, count, Encoding::ByPosition(shape))
            }
            Array::Tagged { section, count } => binary(section, count, Encoding::Tagged),
            Array::Postcard { section, count, fields, variants } => {
                binary(section, count, Encoding::Unshaped(OutermostNames::new(fields, variants)))
            }
            Array::Ron { section } => Ok(Encoded::Text(
                std::str::from_utf8(self.section(section)?).map_err(SaveError::new)?,
                Extensions::empty(),
            )),
        }
    }

    fn locate(&self, _: &RawValue, _: Option<(usize, usize)>) -> Option<(usize, usize)> {
        None
    }
}
