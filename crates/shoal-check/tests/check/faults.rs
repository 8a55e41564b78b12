//! Each planted fault is put down to the right twin, system and field.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread::{self, ThreadId},
};

use serde::{Deserialize, Serialize};
use shoal_check::{Failure, Twin};
use shoal_ecs::{SaveFormat, prelude::*};

use crate::support::*;

const BINARY: Twin = Twin::Reloaded(SaveFormat::Binary);

#[track_caller]
fn assert_blames(failure: &Failure, twin: Twin, system: &str, path: &str) {
    assert_eq!((failure.twin(), failure.system()), (Some(twin), Some(system)), "{failure}");
    assert_eq!(field(failure), path, "{failure}");
}

/// Makes a race certain. Each thread waits in `arrive` until all the threads of the pool have come.
#[derive(Default)]
struct Meeting(Mutex<Vec<ThreadId>>, Condvar);

impl Meeting {
    fn arrive(&self) {
        let (mut arrived, me) = (self.0.lock().unwrap(), thread::current().id());
        if !arrived.contains(&me) {
            arrived.push(me);
            self.1.notify_all();
        }
        drop(self.1.wait_while(arrived, |it| it.len() < rayon_core::current_num_threads()));
    }
}

#[test]
fn a_sound_model_passes_every_twin() {
    let report = check(|_, _| ()).run().unwrap();
    assert_eq!(
        report.to_string(),
        "the model repeats (steps: 6, entities at the end: 200)
  built and run again
  on 3 threads
  with chunks of 2 rows
  without AVX2
  restored, with a rebuilt schedule
  forked
  reloaded from a Binary save
  reloaded from a Ron save"
    );
}

#[test]
fn the_order_of_a_hash_map() {
    fn rank(mut bodies: Query<&mut Body>) {
        let by_number = HashMap::<_, _>::from_iter(bodies.iter_mut().map(|it| (it.number, it)));
        by_number.into_values().zip(0..).for_each(|(body, rank)| body.rank = rank);
    }
    let failure = failure(|_, schedule| _ = schedule.add(rank));
    assert_blames(&failure, Twin::Repeated, "rank", "Body.rank");
    assert_eq!(failure.step(), Some(0));
}

#[test]
fn a_captured_counter() {
    let failure = failure(|_, schedule| {
        let mut runs = 0;
        let count = move |mut bodies: Query<&mut Body>| {
            runs += 1;
            bodies.iter_mut().filter(|body| body.number == 7).for_each(|body| body.rank = runs);
        };
        schedule.add(count.named("count"));
    });
    assert_blames(&failure, Twin::Restored, "count", "Body.rank");
    let text = failure.to_string();
    let start = "the model does not repeat
  twin           restored, with a rebuilt schedule
  step           1
  system         `count`
  entity         7v1
  field          Body.rank
  reference has  2
  twin has       1
Look for state that a snapshot does not hold: what a closure captures";
    assert!(text.starts_with(start), "{text}");
    assert_eq!(format!("{failure:?}"), text);
}

#[derive(Default, Serialize, Deserialize)]
struct Tickets {
    next: AtomicU32,
}

impl Clone for Tickets {
    fn clone(&self) -> Self {
        Self { next: self.next.load(Relaxed).into() }
    }
}

#[test]
fn an_atomic_in_a_component_that_threads_race_for() {
    fn queue(mut bodies: Query<&mut Body>, desk: Query<&Tickets>) {
        let (tickets, meeting) = (desk.single().unwrap(), Meeting::default());
        bodies.set_batch_size(10).par_for_each(|body| {
            body.rank = tickets.next.fetch_add(1, Relaxed);
            meeting.arrive();
        });
    }
    let failure = failure(|world, schedule| {
        world.register::<Tickets>("Tickets").clone().serde();
        world.spawn((Tickets::default(),));
        schedule.add(queue);
    });
    assert_blames(&failure, Twin::Threads, "queue", "Body.rank");
}

#[test]
fn an_atomic_in_a_component_that_snapshots_share() {
    fn glance(desks: Query<&Tickets>) {
        assert_eq!(desks.count(), 1);
    }
    fn take(desks: Query<&Tickets>) {
        desks.single().unwrap().next.fetch_add(1, Relaxed);
    }
    let failure = failure(|world, schedule| {
        world.register::<Tickets>("Tickets").clone().frozen().serde();
        world.spawn((Tickets::default(),));
        schedule.add(take).add(glance);
    });
    assert_blames(&failure, Twin::Restored, "take", "Tickets.next");
    assert_eq!(values(&failure), ["0", "1"]);
    assert!(failure.to_string().contains("0, before any system ran"), "{failure}");
}

#[derive(Clone, Default, Hash, Serialize, Deserialize)]
struct Memory {
    #[serde(skip)]
    meals: u32,
}

fn remember(mut all: Query<&mut Memory>) {
    all.for_each(|memory| memory.meals += 1);
}

#[test]
fn a_skipped_field_that_matters() {
    fn recall(mut all: Query<(&Memory, &mut Body)>) {
        all.for_each(|(memory, body)| body.rank = memory.meals / 3);
    }
    let failure = failure(|world, schedule| {
        world.register::<Memory>("Memory").clone().serde();
        world.insert_one(nth_entity(world, 5), Memory::default()).unwrap();
        schedule.add(remember).add(recall);
    });
    assert_blames(&failure, BINARY, "recall", "Body.rank");
    assert_eq!((failure.step(), values(&failure)), (Some(2), ["1".into(), "0".into()]));
    assert_eq!(failure.mismatch().unwrap().entity.unwrap().index(), 5);
}

#[test]
fn a_skipped_field_that_the_hash_covers() {
    let failure = failure(|world, schedule| {
        world.register::<Memory>("Memory").clone().hash().serde();
        world.spawn((Memory::default(),));
        schedule.add(remember);
    });
    assert_blames(&failure, BINARY, "remember", "Memory");
    assert_eq!(failure.step(), Some(1));
}

#[test]
fn a_skipped_field_that_does_not_matter_passes() {
    let check = check(|world, schedule| {
        world.register::<Memory>("Memory").clone().serde();
        world.spawn((Memory::default(),));
        schedule.add(remember);
    });
    assert!(check.steps(3).run().unwrap().twins.contains(&BINARY));
}

#[test]
fn a_float_sum_by_thread() {
    fn weigh(mut bodies: Query<&Body>, mut total: ResMut<Total>) {
        let sums = Mutex::new(vec![0.0_f32; rayon_core::current_num_threads()]);
        let meeting = Meeting::default();
        bodies.set_batch_size(10).par_for_each(|body| {
            meeting.arrive();
            // The first mass is so large that rounding swallows all that its thread adds after it.
            let mass = if body.number == 0 { 2e9 } else { 50.0 };
            sums.lock().unwrap()[rayon_core::current_thread_index().unwrap()] += mass;
        });
        total.mass = sums.into_inner().unwrap().into_iter().sum();
    }
    let failure = failure(|_, schedule| _ = schedule.add(weigh));
    assert_blames(&failure, Twin::Threads, "weigh", "resource Total.mass");
}

#[test]
fn a_float_sum_in_one_batch_for_each_thread() {
    fn weigh(mut bodies: Query<&Body>, mut total: ResMut<Total>) {
        bodies.set_batch_size(BODIES as usize / rayon_core::current_num_threads());
        total.mass = bodies.par_fold(|| 0.0, |sum, body| sum + body.mass, |a, b| a + b);
    }
    let failure = failure(|_, schedule| _ = schedule.add(weigh));
    assert_blames(&failure, Twin::Threads, "weigh", "resource Total.mass");
}

#[test]
fn a_float_sum_by_chunk() {
    fn weigh(mut bodies: Query<&Body>, mut total: ResMut<Total>) {
        bodies.chunks(|slice| total.mass += slice.iter().map(|body| body.mass).sum::<f32>());
    }
    let failure = failure(|_, schedule| _ = schedule.add(weigh));
    assert_blames(&failure, Twin::TinyChunks, "weigh", "resource Total.mass");
}

#[test]
fn a_value_that_is_left_in_scratch() {
    fn smooth(mut total: ResMut<Total>, mut history: Scratch<Vec<f32>>) {
        history.push(1.0);
        total.mass = history.iter().sum();
    }
    let failure = failure(|_, schedule| _ = schedule.add(smooth));
    assert_blames(&failure, Twin::Restored, "smooth", "resource Total.mass");
    assert_eq!(values(&failure), ["2.0", "1.0"]);
}

#[test]
fn a_static_that_decides_a_command() {
    static VICTIM: AtomicU32 = AtomicU32::new(0);
    fn cull(bodies: Query<Entity>, mut commands: Commands) {
        let victim = VICTIM.fetch_add(1, Relaxed) as usize % bodies.count();
        commands.despawn(bodies.iter().nth(victim).unwrap());
    }
    let failure = failure(|_, schedule| _ = schedule.add(cull));
    assert_blames(&failure, Twin::Repeated, "cull", "entity");
    assert!(failure.to_string().contains("`cull`, through its commands"), "{failure}");
}

#[test]
fn a_transient_cache_that_is_read_before_it_is_filled() {
    struct Cache(BTreeSet<u32>);
    fn consult(mut bodies: Query<&mut Body>, cache: Res<Cache>) {
        bodies.for_each(|body| body.rank = cache.0.contains(&body.number).into());
    }
    fn fill(mut cache: ResMut<Cache>) {
        cache.0.insert(3);
    }
    let plant = |world: &mut World, schedule: &mut Schedule| {
        world.register_transient::<Cache>();
        world.insert_resource(Cache(BTreeSet::new()));
        schedule.add(consult).add(fill);
    };
    let mut left_out = Vec::new();
    for twin in [Twin::Restored, Twin::Forked, BINARY, Twin::Reloaded(SaveFormat::Ron)] {
        let check = left_out.iter().fold(check(plant), |check, &twin| check.without(twin));
        let failure = check.steps(2).run().unwrap_err();
        assert_blames(&failure, twin, "consult", "Body.rank");
        assert_eq!(failure.suspects(), ["fill"]);
        left_out.push(twin);
    }
}

#[test]
fn a_value_that_a_fork_shares_with_its_parent() {
    #[derive(Clone, Default)]
    struct Shared(Arc<AtomicU32>);
    impl std::hash::Hash for Shared {
        fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
            self.0.load(Relaxed).hash(hasher);
        }
    }
    fn bump(shared: Query<&Shared>) {
        shared.single().unwrap().0.fetch_add(1, Relaxed);
    }
    let check = check(|world, schedule| {
        world.register::<Shared>("Shared").clone().hash();
        world.spawn((Shared::default(),));
        schedule.add(bump);
    });
    let failure = check.without(Twin::Restored).run().unwrap_err();
    assert_blames(&failure, Twin::Forked, "bump", "Shared");
    assert!(failure.to_string().contains("To see its fields"), "{failure}");
}

#[test]
fn a_fault_that_shows_only_in_the_portable_twin() {
    fn probe(world: &mut World) {
        let is_portable = world.options() == world.options().portable(true);
        world.resource_mut::<Total>().unwrap().mass = f32::from(u8::from(is_portable));
    }
    let failure = failure(|_, schedule| _ = schedule.add(probe));
    assert_blames(&failure, Twin::Portable, "probe", "resource Total.mass");
}
