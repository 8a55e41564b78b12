//! Lets an altered binary save past its checksum. The fuzz target `load_save` includes this file.

pub fn mend(save: &mut [u8]) {
    if let Some((covered, checksum)) = save.split_last_chunk_mut() {
        *checksum = twox_hash::XxHash3_64::oneshot(covered).to_le_bytes();
    }
}
