//! A large linked world that changes a little in each frame, and is rolled back at random. The
//! benchmark `deltas` includes this file.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use shoal_ecs::{
    ComponentConfig, DeltaWriter, Relation, Replica, Snapshot, TypeFilter, prelude::*,
};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Position(pub [f32; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Health(pub u32);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Burning(u32);

/// Sparse.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Marked(u32);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Frame(u64);

pub struct Knows;

impl Relation for Knows {
    const MANY_TARGETS: bool = true;
}

/// SplitMix64.
pub struct Draws(pub u64);

impl Draws {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}

pub fn blank() -> World {
    let mut world = World::new();
    world.configure(ComponentConfig::<Marked>::new().sparse()).unwrap();
    world.register::<Position>("Position").pod();
    world.register::<Health>("Health").pod();
    world.register::<Burning>("Burning").pod();
    world.register::<Marked>("Marked").pod();
    world.register::<Frame>("Frame").pod();
    world.register_relation::<Knows>("Knows");
    world
}

/// Families of eight, in which everyone also knows someone far away.
pub fn populated(size: usize) -> (World, Vec<Entity>) {
    let (mut world, mut draws) = (blank(), Draws(1));
    let animals = (0..size).map(|n| (Position([n as f32; 3]), Health(100)));
    let all = Vec::from_iter(world.spawn_batch(animals));
    let children = (0..size).filter(|n| n % 8 > 0);
    world.link_batch::<ChildOf>(children.map(|n| (all[n], all[n - n % 8]))).unwrap();
    world.link_batch::<Knows>(all.iter().map(|&one| (one, all[draws.below(size)]))).unwrap();
    world.insert_resource(Frame(0));
    (world, all)
}

/// Thirteen changes: eight values in rows that are spread out, a new component, a despawn, a spawn,
/// a link and a resource. Each `round` below 100 touches other entities.
pub fn make_13_changes(world: &mut World, all: &[Entity], round: usize) {
    // The last of a family, who has no children.
    let nth = |n: usize| all[(all.len() / 8 / 13 * n + round) * 8 + 7];
    (0..8).for_each(|n| world.get_mut::<Position>(nth(n)).unwrap().0[1] += 1.0);
    world.insert_one(nth(8), Burning(1)).unwrap();
    world.despawn(nth(9)).unwrap();
    world.spawn((Position([0.0; 3]), Health(1)));
    world.link::<Knows>(nth(10), nth(11)).unwrap();
    world.resource_mut::<Frame>().unwrap().0 += 1;
}

/// One frame, which depends only on the world and the input. It adds those it edits to `touched`.
fn step(world: &mut World, input: u64, touched: &mut Vec<Entity>) {
    let frame = &mut world.resource_mut::<Frame>().unwrap().0;
    *frame += 1;
    let mut draws = Draws(*frame << 32 | input);
    for _ in 0..6 {
        let [Some(one), Some(other)] = [(); 2].map(|()| pick(world, &mut draws)) else { continue };
        let number = draws.below(1000) as u32;
        touched.extend([one, other]);
        // An edit may be refused, such as a link that closes a cycle, and the frame goes on.
        match draws.below(10) {
            0 => world.get_mut::<Health>(one).unwrap().0 = number,
            1 => _ = world.despawn(one),
            2 => {
                let young = world.spawn((Position([number as f32; 3]), Health(1)));
                world.link::<ChildOf>(young, one).unwrap();
                touched.push(young);
            }
            3 => _ = world.insert_one(one, Burning(number)),
            4 => _ = world.insert_one(one, Marked(number)),
            5 => _ = world.link::<ChildOf>(one, other),
            6 => _ = world.link_batch::<Knows>([(one, other, number as f32)]),
            7 => world.unlink_targets::<Knows>(one),
            8 => {
                let first = world.query::<Entity>().filtered::<With<Burning>>().iter().next();
                first.inspect(|&first| _ = world.remove_one::<Burning>(first));
            }
            _ => world.get_mut::<Position>(one).unwrap().0[0] += 0.5,
        }
    }
}

fn pick(world: &World, draws: &mut Draws) -> Option<Entity> {
    let slot = draws.below(world.len()) as u64;
    let handles = (1..=4).filter_map(|generation: u64| Entity::from_bits(generation << 32 | slot));
    handles.into_iter().find(|&entity| world.contains(entity))
}

/// What [`replicate_with_rollbacks`] did.
#[derive(Debug, Default)]
pub struct Totals {
    pub rollbacks: usize,
    pub replayed: usize,
    /// Of all deltas but the first.
    pub bytes: usize,
}

/// Sends a delta after each frame. Before one frame in four, it goes back up to eight frames and
/// replays them with other inputs. `check` gets the frame's number, the world, the replica, and the
/// entities that the latest frames edited, discarded ones included.
pub fn replicate_with_rollbacks(
    size: usize,
    frames: usize,
    check: impl Fn(usize, &World, &World, &[Entity]),
) -> Totals {
    const MOST_BACK: usize = 8;
    let ((mut world, _), mut replica) = (populated(size), Replica::new(blank()));
    let (mut writer, mut draws) = (DeltaWriter::new(TypeFilter::ALL), Draws(2));
    replica.apply(&writer.write(&mut world).unwrap()).unwrap();
    let (mut past, mut totals) = (VecDeque::<(Snapshot, Vec<Entity>)>::new(), Totals::default());
    for frame in 1..=frames {
        let back = if draws.below(4) == 0 { past.len().min(1 + draws.below(MOST_BACK)) } else { 0 };
        let undone = past.split_off(past.len() - back);
        if let Some((earliest, _)) = undone.front() {
            world.restore(earliest).unwrap();
            (totals.rollbacks, totals.replayed) = (totals.rollbacks + 1, totals.replayed + back);
        }
        let mut touched = Vec::from_iter(undone.into_iter().flat_map(|(_, edited)| edited));
        for _ in 0..=back {
            let (_, edited) = past.push_back_mut((world.snapshot().unwrap(), Vec::new()));
            step(&mut world, draws.below(1 << 32) as u64, edited);
            touched.extend(&*edited);
        }
        past.drain(..past.len().saturating_sub(MOST_BACK));
        let delta = writer.write(&mut world).unwrap();
        replica.apply(&delta).unwrap();
        totals.bytes += delta.len();
        check(frame, &world, replica.world(), &touched);
    }
    totals
}
