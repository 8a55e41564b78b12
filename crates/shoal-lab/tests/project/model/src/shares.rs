//! Systems of every form, each of which does a known number of units of work for each of its rows.

use std::{cell::Cell, hint::black_box, sync::Barrier, time::Duration};

use shoal_ecs::{Row, WorldOptions, prelude::*};

use crate::{Score, total_score};

const ROWS: u64 = 512;

#[inline(never)]
fn work(units: u64) -> u64 {
    (0..100 * black_box(units)).fold(0, |sum, round| black_box(sum ^ round))
}

fn one_unit(mut all: Query<&mut Score>) {
    all.for_each(|score| score.0 += work(1));
}

/// Each closure that this makes has the same type and the same code.
fn closure_of(units: u64) -> impl FnMut(Query<&mut Score>) {
    move |mut all| all.for_each(|score| score.0 += work(units))
}

fn parallel(mut all: Query<&mut Score>, every_thread: Res<Barrier>) {
    thread_local!(static HAS_WORKED: Cell<bool> = const { Cell::new(false) });
    all.par_for_each(|score| {
        if !HAS_WORKED.replace(true) {
            every_thread.wait();
        }
        score.0 += work(8);
    });
}

fn calls_rayon(mut all: Query<&mut Score>) {
    let (left, right) = rayon_core::join(|| work(2 * ROWS), || work(2 * ROWS));
    all.for_each(|score| score.0 += left + right);
}

fn light_member(Row(score, _): Row<&mut Score>) {
    score.0 += work(2);
}

fn heavy_member(Row(score, _): Row<&mut Score>) {
    score.0 += work(6);
}

fn exclusive(world: &mut World) {
    world.query_mut::<&mut Score>().for_each(|score| score.0 += work(7));
}

fn defers(mut commands: Commands) {
    commands.run(|world| world.query_mut::<&mut Score>().for_each(|score| score.0 += work(9)));
}

/// Each row causes a page fault, since so large a block always comes fresh from the kernel.
fn faults(Row(_, _): Row<&Score>) {
    black_box(Vec::<u8>::with_capacity(64 << 20));
}

pub fn run() -> u64 {
    let mut world = World::with_options(WorldOptions::new().inline_below(Duration::ZERO));
    world.spawn_batch((0..ROWS).map(|_| (Score(0),)));
    world.insert_resource(Barrier::new(rayon_core::current_num_threads()));
    let mut schedule = Schedule::new();
    schedule.add(one_unit).add(closure_of(3)).add(closure_of(5)).add(parallel).add(calls_rayon);
    schedule.add_fused((light_member, faults, heavy_member)).add(exclusive).add(defers);
    schedule.add(one_unit.named("<b>never</b> \"runs\"").run_if(|| false));
    total_score(&mut world, &mut schedule)
}
