//! One direction of a network as two plain arrays.

#[derive(Default)]
pub struct Adjacency {
    offsets: Vec<u32>,
    neighbours: Vec<u32>,
}

impl Adjacency {
    /// A counting sort of the links by their end at index `OWNER`.
    pub fn of<const OWNER: usize>(links: &[[u32; 2]], nodes: usize) -> Self {
        // Entry `node + 1` is the node's next free position, and so ends as the next one's start.
        let mut offsets = vec![0; nodes + 2];
        links.iter().for_each(|link| offsets[link[OWNER] as usize + 2] += 1);
        (1..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let mut neighbours = vec![0; links.len()];
        for link in links {
            let free = &mut offsets[link[OWNER] as usize + 1];
            neighbours[*free as usize] = link[1 - OWNER];
            *free += 1;
        }
        Self { offsets, neighbours }
    }

    #[inline]
    pub fn neighbours(&self, node: usize) -> &[u32] {
        &self.neighbours[self.offsets[node] as usize..self.offsets[node + 1] as usize]
    }
}
