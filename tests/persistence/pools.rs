//! A merge on a pool's thread redirects the handles of its scene, and no others.

use std::sync::Mutex;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shoal_ecs::prelude::*;

use crate::support::*;

fn parsed(text: &str) -> Entity {
    ron::from_str(text).unwrap()
}

/// Merges, on a pool of one thread, a scene whose second entity holds `hold(the first)`. `jobs` is
/// called first, to queue others. Returns the new first entity, and the value.
fn merged_on_a_pool<T>(
    format: shoal_ecs::SaveFormat,
    hold: fn(Entity) -> T,
    jobs: impl FnOnce(&rayon::Scope<'_>) + Send,
) -> (Entity, T)
where
    T: Serialize + serde::de::DeserializeOwned + Send + Sync + 'static,
{
    let mut world = World::new();
    world.register::<T>("Held").serde();
    let first = world.spawn(());
    world.spawn((hold(first),));
    let file = scene(&world, format);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let pairs = pool.scope(|scope| {
        jobs(scope);
        world.merge_scene(&file).unwrap()
    });
    (pairs[0].1, world.remove_one(pairs[1].1).unwrap())
}

#[test]
fn jobs_that_run_while_a_value_waits_for_the_pool_keep_their_handles() {
    static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());
    #[derive(Serialize, Deserialize)]
    struct Patient(#[serde(deserialize_with = "after_other_jobs")] Entity);
    fn after_other_jobs<'de, D: Deserializer<'de>>(input: D) -> Result<Entity, D::Error> {
        while rayon::yield_now() == Some(rayon::Yield::Executed) {}
        Entity::deserialize(input)
    }
    for format in FORMATS {
        let (first, held) = merged_on_a_pool(format, Patient, |scope| {
            for text in [r#""5v1""#, r#""0v1""#] {
                scope.spawn(|_| SEEN.lock().unwrap().push(parsed(text).to_string()));
            }
        });
        assert_eq!(held.0, first);
        assert_eq!(std::mem::take(&mut *SEEN.lock().unwrap()), ["0v1", "5v1"]);
    }
}

#[test]
fn a_handle_that_a_type_parses_by_itself_is_redirected_on_a_pool_too() {
    struct Nested(Entity);
    impl Serialize for Nested {
        fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
            output.serialize_str(&ron::to_string(&self.0).unwrap())
        }
    }
    impl<'de> Deserialize<'de> for Nested {
        fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
            String::deserialize(input).map(|text| Self(parsed(&text)))
        }
    }
    for format in FORMATS {
        let (first, held) = merged_on_a_pool(format, Nested, |_| {});
        assert_eq!(held.0, first);
    }
}

#[test]
#[cfg(feature = "space")]
fn jobs_beside_the_merge_of_a_large_space_keep_their_handles() {
    use rayon::prelude::*;
    use shoal_ecs::space::Space;

    let blank = || {
        let mut world = World::new();
        world.register::<Space<f32, 2>>("Space").serde();
        world
    };
    let (mut source, mut space) = (blank(), Space::bounded([1000.0_f32; 2], 1.0));
    let point = source.spawn(());
    space
        .rebuild((0..100_000).map(|at| (point, [(at % 997) as f32, (at % 991) as f32], ())))
        .unwrap();
    source.spawn((space,));
    let file = scene(&source, FORMATS[0]);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| {
        (0..20_000).into_par_iter().with_max_len(1).for_each(|job| match job {
            0 => assert_eq!(blank().merge_scene(&file).unwrap().len(), 2),
            _ => (0..10).for_each(|_| assert_eq!(parsed(r#""5v1""#).to_string(), "5v1")),
        });
    });
}
