//! Spare slabs.

use std::{alloc::Layout, collections::VecDeque};

use super::block::Block;

/// Smaller blocks are left to the global allocator, which recycles them well.
const SMALLEST_KEPT: usize = 64 << 10;
const MOST_BLOCKS: usize = 64;
const ALWAYS_ALLOWED: usize = 4 << 20;
pub(crate) const MOST_SPARE_BYTES: usize = 64 << 20;

/// Empty slabs kept for reuse, since fresh pages cost far more than the rows put in them.
///
/// It holds at most 1.5 times the bytes of the slabs in use, within fixed bounds. So entities that
/// move between archetypes reuse memory, while a world that shrinks returns it to the system.
pub(in crate::storage) struct Stock {
    /// Oldest first.
    spare: VecDeque<Block>,
    spare_bytes: usize,
    lent_bytes: usize,
    huge_pages: bool,
}

impl Stock {
    pub fn new(huge_pages: bool) -> Self {
        Self { spare: VecDeque::new(), spare_bytes: 0, lent_bytes: 0, huge_pages }
    }

    /// A block that fits `layout`. Under AddressSanitizer, all of it starts out as vacant.
    pub(in crate::storage) fn lend(&mut self, layout: Layout, wants_huge_pages: bool) -> Block {
        let fits = |block: &Block| {
            block.layout().align() >= layout.align()
                && (layout.size()..=layout.size() + layout.size() / 2).contains(&block.size())
        };
        let found = self.spare.iter().rposition(fits);
        let block = match found.and_then(|index| self.spare.remove(index)) {
            Some(block) => {
                self.spare_bytes -= block.size();
                block
            }
            None => Block::new(layout),
        };
        if wants_huge_pages && self.huge_pages {
            block.advise_huge_pages();
        }
        block.poison();
        self.lent_bytes += block.size();
        block
    }

    pub(in crate::storage) fn take_back(&mut self, block: Block) {
        self.lent_bytes -= block.size();
        let limit = (self.lent_bytes + self.lent_bytes / 2).clamp(ALWAYS_ALLOWED, MOST_SPARE_BYTES);
        if (SMALLEST_KEPT..=limit).contains(&block.size()) {
            block.poison();
            self.spare_bytes += block.size();
            self.spare.push_back(block);
        }
        self.release_down_to(limit);
    }

    pub fn release_down_to(&mut self, bytes: usize) {
        while (self.spare_bytes > bytes || self.spare.len() > MOST_BLOCKS)
            && let Some(oldest) = self.spare.pop_front()
        {
            self.spare_bytes -= oldest.size();
        }
    }

    pub fn spare_bytes(&self) -> usize {
        self.spare_bytes
    }

    pub fn lent_bytes(&self) -> usize {
        self.lent_bytes
    }
}
