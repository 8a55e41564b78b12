//! The binary format: a magic number, the version, sections that each start with their length, and
//! a checksum. Each array is a section, and the manifest is the last one.

use std::{cell::Cell, collections::BTreeMap, hash::Hasher, io::Write};

use ron::{extensions::Extensions, value::RawValue};
use serde::{Deserialize, Serialize};

use super::{
    SaveError,
    array::{self, ArrayReader, ArrayWriter, Written},
    decode::{Encoded, Encoding},
    encode::Outgoing,
    fault::require,
    layout::SavedLayout,
    manifest::{Manifest, VERSION},
    text::{self, Style},
};
use crate::types::{
    memory,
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

pub(super) struct BinaryWriter<'a> {
    output: &'a mut dyn Write,
    checksum: StableHasher,
    sections: usize,
    size: usize,
}

impl<'a> BinaryWriter<'a> {
    pub fn new(output: &'a mut dyn Write) -> Result<Self, SaveError> {
        let mut writer = Self { output, checksum: StableHasher::default(), sections: 0, size: 0 };
        writer.write(MAGIC)?;
        writer.write(&VERSION.to_le_bytes())?;
        Ok(writer)
    }

    /// `check_size` may refuse the size of the whole file, which is then left without its end.
    pub fn finish(
        mut self,
        manifest: &Manifest<Written>,
        check_size: impl FnOnce(usize) -> Result<(), SaveError>,
    ) -> Result<(), SaveError> {
        self.section(&[text::write_manifest(manifest, false)?.as_bytes()])?;
        check_size(self.size + size_of::<u64>())?;
        Ok(self.output.write_all(&self.checksum.finish().to_le_bytes())?)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), SaveError> {
        self.size += bytes.len();
        self.checksum.write(bytes);
        Ok(self.output.write_all(bytes)?)
    }

    fn section(&mut self, pieces: &[&[u8]]) -> Result<usize, SaveError> {
        let len: usize = pieces.iter().map(|piece| piece.len()).sum();
        self.write(&(len as u64).to_le_bytes())?;
        pieces.iter().try_for_each(|piece| self.write(piece))?;
        self.sections += 1;
        Ok(self.sections - 1)
    }
}

impl ArrayWriter for BinaryWriter<'_> {
    fn prefers_bytes(&self) -> bool {
        true
    }

    fn bytes(
        &mut self,
        pieces: &[&[u8]],
        count: usize,
        size: usize,
        layout: Option<SavedLayout>,
    ) -> Result<Written, SaveError> {
        Array::written(Array::Bytes {
            section: self.section(pieces)?,
            count,
            size,
            big_endian: cfg!(target_endian = "big"),
            layout,
        })
    }

    fn serde(&mut self, values: &mut Outgoing<'_>) -> Result<Written, SaveError> {
        let count = values.count();
        if let Some((bytes, shape)) = values.packed(false) {
            let section = self.section(&[&bytes])?;
            return Array::written(Array::Shaped { section, count, shape, by_position: false });
        }
        let refusal = match values.tagged() {
            Ok(bytes) => {
                return Array::written(Array::Tagged { section: self.section(&[&bytes])?, count });
            }
            Err(refusal) => refusal,
        };
        Array::written(if let Some((bytes, shape)) = values.packed(true) {
            Array::Shaped { section: self.section(&[&bytes])?, count, shape, by_position: true }
        } else {
            let text = values.text(Style::ONE_LINE).map_err(|_| refusal)?;
            Array::Ron { section: self.section(&[text.as_bytes()])? }
        })
    }
}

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
        let intact = twox_hash::XxHash3_64::oneshot(covered) == u64::from_le_bytes(*checksum);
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
