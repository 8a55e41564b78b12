//! Large cases reach what they are for: tables of several slabs, and the engine's use of the pool.

use std::sync::{Arc, Barrier, RwLock};

use arbitrary::Unstructured;

use super::{
    components::{Kind, Word},
    driver::Driver,
    intervals::Intervals,
    menu::Spawn,
    ops::{Among, Command, Count, Fate, Op, Targets},
    rollback::RollbackOp,
    size::{POOL_THREADS, Size, in_own_pool},
};

/// A case with the plainest settings, before its first operation.
fn plain_driver(size: Size) -> Driver {
    Driver::new(size, &Unstructured::new(&[]).arbitrary().unwrap(), Intervals::EVERY_OP)
}

fn run_a_queued_job() -> bool {
    rayon::yield_local() == Some(rayon::Yield::Executed)
}

/// Does `op`, and says whether the engine asked other threads for help. They are held meanwhile, so
/// its requests are still queued afterwards, whatever the timing.
fn asks_for_help(driver: &mut Driver, op: &Op) -> bool {
    let gate = Arc::new((Barrier::new(POOL_THREADS), RwLock::new(())));
    let (closed, own_index) = (gate.1.write().unwrap(), rayon::current_thread_index());
    let their_gate = gate.clone();
    rayon::spawn_broadcast(move |thread| {
        if Some(thread.index()) != own_index {
            their_gate.0.wait();
            drop(their_gate.1.read());
        }
    });
    gate.0.wait();
    while run_a_queued_job() {}
    driver.perform(op);
    let asked = run_a_queued_job();
    drop(closed);
    driver.check();
    asked
}

#[test]
fn a_large_case_starts_with_a_table_in_several_slabs() {
    in_own_pool(|| {
        let mut driver = plain_driver(Size::Large);
        let mut arrays = Vec::new();
        driver.here.world.query_mut::<&Word>().chunks(|words| {
            arrays.push(words.as_ptr().addr()..words.as_ptr_range().end.addr());
        });
        let stats = driver.here.world.stats();
        assert_eq!(stats.archetypes.iter().filter(|it| it.entities > 0).count(), 1);
        // The arrays of neighbouring chunks touch, unless a new slab starts between them.
        let slabs = 1 + arrays.windows(2).filter(|pair| pair[0].end != pair[1].start).count();
        assert!(1 < slabs && slabs < arrays.len(), "{slabs} slabs for {} chunks", arrays.len());
        driver.finish();
    });
}

#[test]
fn the_engine_uses_the_pool_in_a_large_case_and_not_in_a_medium_one() {
    let targets =
        Targets { among: Among::Rows, first: 3, step: 2, count: Count(9), whole_list: false };
    let wide = Spawn::with_kinds(&[Kind::Wide, Kind::Word]);
    let ops = [
        Op::ParSort(Kind::Word, 6),
        Op::Buffer(vec![(Command::Despawn, targets)], Fate::Apply),
        Op::Buffer(vec![(Command::Spawn(Spawn::with_kinds(&[Kind::Word])), targets)], Fate::Apply),
        Op::ParSpawnBatch { bundle: wide, count: Count(20), panics: false },
        Op::Rollback(RollbackOp::Snapshot),
    ];
    for size in [Size::Medium, Size::Large] {
        in_own_pool(|| {
            let mut driver = plain_driver(size);
            for op in &ops {
                assert_eq!(asks_for_help(&mut driver, op), size == Size::Large, "{size:?} {op:?}");
            }
            driver.finish();
        });
    }
}
