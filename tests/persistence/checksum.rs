//! Lets an altered binary save past its checksum. The fuzz target `load_save` includes this file.

pub fn mend(save: &mut [u8]) {
    if let Some((covered, checksum)) = save.split_last_chunk_mut() {
        *checksum = xxhash_rust::xxh3::xxh3_64(covered).to_le_bytes();
    }
}
