//! Snapshots and saves of a million bodies, in Shoal and in the baselines that it is held to.
//!
//! Each step first adds 1 to every `stride`th body, and what it wrote must be what comes back.

mod columns;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{Entity, SaveFormat, World, WorldOptions};
use workloads::{Contender, MATRIX, MILLION, Trial, VELOCITY, start, weight};

pub type Contenders = Vec<(&'static str, Box<dyn Contender>)>;

macro_rules! plain_components {
    ($($name:ident $len:literal),*) => {$(
        #[derive(Clone, Copy, Pod, Zeroable, Serialize, Deserialize)]
        #[repr(C)]
        struct $name([f32; $len]);
    )*};
}
plain_components!(Transform 16, Position 3, Rotation 3, Velocity 3);

fn bodies() -> impl ExactSizeIterator<Item = (Transform, Position, Rotation, Velocity)> {
    let rotation = Rotation([1.0, 0.0, 0.0]);
    (0..MILLION).map(move |i| (Transform(MATRIX), Position(start(i)), rotation, Velocity(VELOCITY)))
}

fn add(amount: f32, (t, p, r, v): (&mut Transform, &mut Position, &mut Rotation, &mut Velocity)) {
    [&mut t.0[0], &mut p.0[0], &mut r.0[0], &mut v.0[0]].into_iter().for_each(|x| *x += amount);
}

fn empty_world(options: WorldOptions) -> World {
    let mut world = World::with_options(options);
    world.register::<Transform>("Transform").pod();
    world.register::<Position>("Position").pod();
    world.register::<Rotation>("Rotation").pod();
    world.register::<Velocity>("Velocity").pod();
    world
}

fn positions(world: &World) -> f64 {
    world.query::<&Position>().iter().map(|position| weight(&position.0)).sum()
}

fn write(world: &mut World, ids: &[Entity], amount: f32) {
    let mut query =
        world.query_mut::<(&mut Transform, &mut Position, &mut Rotation, &mut Velocity)>();
    ids.iter().for_each(|&id| add(amount, query.get_mut(id).unwrap()));
}

/// Writes, takes a snapshot, writes again and restores.
pub fn snapshot(stride: usize, options: WorldOptions) -> Contenders {
    let mut world = empty_world(options);
    let ids: Vec<_> = world.spawn_batch(bodies()).step_by(stride).collect();
    let latest = world.snapshot().unwrap();
    let shoal = Trial::new((world, ids, latest), |(world, ..)| positions(world)).way(
        "snapshot",
        |(world, ids, latest)| {
            write(world, ids, 1.0);
            *latest = world.snapshot().unwrap();
            write(world, ids, 7.0);
            world.restore(latest).unwrap();
        },
    );
    vec![("shoal", shoal.boxed()), ("memcpy", copy_everything(stride))]
}

#[derive(Clone)]
struct Columns(Vec<Transform>, Vec<Position>, Vec<Rotation>, Vec<Velocity>);

impl Columns {
    fn write(&mut self, stride: usize, amount: f32) {
        for row in (0..MILLION).step_by(stride) {
            add(amount, (&mut self.0[row], &mut self.1[row], &mut self.2[row], &mut self.3[row]));
        }
    }

    fn copy_from(&mut self, other: &Self) {
        self.0.copy_from_slice(&other.0);
        self.1.copy_from_slice(&other.1);
        self.2.copy_from_slice(&other.2);
        self.3.copy_from_slice(&other.3);
    }
}

fn copy_everything(stride: usize) -> Box<dyn Contender> {
    let (t, p, r, v) = bodies().collect();
    let live = Columns(t, p, r, v);
    Trial::new((live.clone(), live, stride), |(live, ..)| live.1.iter().map(|p| weight(&p.0)).sum())
        .way("copy_from_slice", |(live, copy, stride)| {
            live.write(*stride, 1.0);
            copy.copy_from(live);
            live.write(*stride, 7.0);
            live.copy_from(copy);
        })
        .boxed()
}

/// Writes one body, saves into a reused buffer, and replaces the world by a new one loaded from it.
pub fn save_load(options: WorldOptions) -> Contenders {
    let mut world = empty_world(options);
    let first = world.spawn_batch(bodies()).next().unwrap();
    let shoal = Trial::new((world, first, Vec::new(), options), |(world, ..)| positions(world))
        .way("Binary", |(world, first, bytes, options)| {
            world.get_mut::<Position>(*first).unwrap().0[0] += 1.0;
            bytes.clear();
            world.save(SaveFormat::Binary, &mut *bytes).unwrap();
            *world = empty_world(*options);
            world.load(bytes).unwrap();
        });
    vec![("shoal", shoal.boxed()), ("hecs", columns::contender())]
}
