//! What each way to store, switch, watch and link a component costs, on 100,000 rows of 100 bytes.

mod common;

use std::{cell::LazyCell, hint::black_box, time::Duration};

use common::{Position, Velocity, body, integrate};
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use shoal_ecs::{ComponentConfig, QueryFilter, prelude::*};

const BODIES: usize = 100_000;
const DT: f32 = 0.016;

#[derive(Clone, Copy)]
struct Boost(f32);

struct Scene {
    world: World,
    bodies: Vec<Entity>,
}

impl Scene {
    fn new(boost: ComponentConfig<Boost>) -> Self {
        let mut world = World::new();
        world.configure(boost).unwrap();
        let bodies = world.spawn_batch((0..BODIES).map(body)).collect();
        Self { world, bodies }
    }

    fn plain() -> Self {
        Self::new(ComponentConfig::new())
    }

    fn each(&mut self, every: usize, mut visit: impl FnMut(&mut World, Entity)) {
        self.bodies.iter().step_by(every).for_each(|&entity| visit(&mut self.world, entity));
    }

    /// Every so many bodies have a `Boost` that counts.
    fn boosted(boost: ComponentConfig<Boost>, every: usize) -> Self {
        let mut scene = Self::new(boost);
        scene.each(every, add_boost);
        scene
    }

    /// All bodies have a `Boost`, and every so many have it switched on.
    fn switched(every: usize) -> Self {
        let mut scene = Self::boosted(ComponentConfig::new().switchable(), 1);
        scene.each(1, switch::<false>);
        scene.each(every, switch::<true>);
        scene
    }

    fn tracked() -> Self {
        let mut scene = Self::plain();
        scene.world.track_changes::<Position>();
        scene
    }

    /// Makes one tree, with eight children to a parent.
    fn link(&mut self) {
        for (index, &child) in self.bodies[1..].iter().enumerate() {
            self.world.link::<ChildOf>(child, self.bodies[index / 8]).unwrap();
        }
    }

    fn tree() -> Self {
        let mut scene = Self::plain();
        scene.link();
        scene
    }
}

fn add_boost(world: &mut World, entity: Entity) {
    world.insert_one(entity, Boost(1.0)).unwrap();
}

fn remove_boost(world: &mut World, entity: Entity) {
    world.remove_one::<Boost>(entity).unwrap();
}

fn switch<const ON: bool>(world: &mut World, entity: Entity) {
    world.set_enabled::<Boost>(entity, ON).unwrap();
}

/// Repeats `run` on one state, which a benchmark that is filtered out never builds.
fn measure<S, R>(
    criterion: &mut Criterion,
    (group, name): (&str, &str),
    elements: usize,
    set_up: impl FnOnce() -> S,
    mut run: impl FnMut(&mut S) -> R,
) {
    let mut state = LazyCell::new(set_up);
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(elements as u64)).bench_function(name, |bencher| {
        let state = &mut *state;
        bencher.iter(|| run(state));
    });
}

fn add_and_remove(scene: &mut Scene) {
    scene.each(1, add_boost);
    scene.each(1, remove_boost);
}

fn toggling(criterion: &mut Criterion) {
    measure(criterion, ("toggle", "table"), BODIES, Scene::plain, add_and_remove);
    measure(criterion, ("toggle", "table_in_bulk"), BODIES, Scene::plain, |scene| {
        assert_eq!(scene.world.insert_where::<With<Position>>((Boost(1.0),)), BODIES);
        scene.world.remove_where::<(Boost,), With<Boost>>()
    });
    let sparse = || Scene::new(ComponentConfig::new().sparse());
    measure(criterion, ("toggle", "sparse"), BODIES, sparse, add_and_remove);
    measure(
        criterion,
        ("toggle", "enable_bit"),
        BODIES,
        || Scene::switched(1),
        |scene| {
            scene.each(1, switch::<false>);
            scene.each(1, switch::<true>);
        },
    );
}

#[inline(never)]
fn sweep_boosted<F: QueryFilter>(scene: &mut Scene) {
    let boosted = scene.world.query_mut::<(&mut Position, &Velocity, &Boost)>();
    boosted.filtered::<F>().for_each(|(p, v, boost)| integrate(p, v, boost.0));
}

fn sweeping(criterion: &mut Criterion) {
    for (group, every) in [("sweep_all", 1), ("sweep_1_in_10", 10), ("sweep_1_in_100", 100)] {
        let matches = BODIES / every;
        let table = || Scene::boosted(ComponentConfig::new(), every);
        measure(criterion, (group, "table"), matches, table, sweep_boosted::<()>);
        let sparse = || Scene::boosted(ComponentConfig::new().sparse(), every);
        measure(criterion, (group, "sparse"), matches, sparse, sweep_boosted::<()>);
        let switched = || Scene::switched(every);
        measure(
            criterion,
            (group, "enable_bit"),
            matches,
            switched,
            sweep_boosted::<Enabled<Boost>>,
        );
    }
}

/// Each case adds and removes a sparse component, and learns of each removal in its own way.
fn reacting(criterion: &mut Criterion) {
    struct Lost(Entity);
    let sparse = || ComponentConfig::<Boost>::new().sparse();
    let read_events = |scene: &mut Scene| {
        let mut lost = scene.world.events::<Lost>("bench");
        assert_eq!(lost.read().inspect(|lost| _ = black_box(lost.0)).count(), BODIES);
    };
    measure(
        criterion,
        ("react", "event"),
        BODIES,
        || Scene::new(sparse()),
        |scene| {
            add_and_remove(scene);
            scene.each(1, |world, entity| world.send(Lost(entity)));
            read_events(scene);
        },
    );
    let fed = || {
        let mut scene = Scene::new(sparse());
        scene.world.removals::<Boost>("bench");
        scene
    };
    measure(criterion, ("react", "removal_feed"), BODIES, fed, |scene| {
        add_and_remove(scene);
        assert_eq!(scene.world.removals::<Boost>("bench").read().map(black_box).count(), BODIES);
    });
    let hooked = || Scene::new(sparse().on_remove(|entity, _, _| _ = black_box(entity)));
    measure(criterion, ("react", "hook"), BODIES, hooked, add_and_remove);
    let queueing = || Scene::new(sparse().on_remove(|entity, _, queue| queue.send(Lost(entity))));
    measure(criterion, ("react", "hook_with_command"), BODIES, queueing, |scene| {
        add_and_remove(scene);
        read_events(scene);
    });

    let systems = || {
        let mut schedule = Schedule::new();
        schedule.add(|mut all: Query<Entity>, mut lost: EventWriter<Lost>| {
            all.for_each(|entity| lost.send(Lost(entity)));
        });
        schedule.add(|mut lost: EventReader<Lost>| {
            assert_eq!(lost.read().inspect(|lost| _ = black_box(lost.0)).count(), BODIES);
        });
        (schedule, Scene::plain().world)
    };
    measure(criterion, ("events", "between_systems"), BODIES, systems, |(schedule, world)| {
        schedule.run_serial(world).unwrap();
    });
}

fn tracking(criterion: &mut Criterion) {
    for (group, scene) in [("untracked", Scene::plain as fn() -> _), ("tracked", Scene::tracked)] {
        measure(criterion, (group, "sweep"), BODIES, scene, |scene| {
            let mut bodies = scene.world.query_mut::<(&mut Position, &Velocity)>();
            bodies.for_each(|(p, v)| integrate(p, v, DT));
        });
        measure(criterion, (group, "sweep_with_mut"), BODIES, scene, |scene| {
            let mut bodies = scene.world.query_mut::<(Mut<Position>, &Velocity)>();
            bodies.for_each(|(mut p, v)| integrate(&mut p, v, DT));
        });
        measure(criterion, (group, "get_mut"), BODIES, scene, |scene| {
            scene.each(1, |world, entity| world.get_mut::<Position>(entity).unwrap().0[0] += DT);
        });
    }
    for (name, changes) in [("none", 0), ("1_in_100", BODIES / 100)] {
        let edited = || {
            let Scene { mut world, bodies } = Scene::tracked();
            let before = world.checkpoint();
            for &entity in bodies.iter().step_by(100).take(changes) {
                world.get_mut::<Position>(entity).unwrap().0[0] += DT;
            }
            (world, before)
        };
        measure(criterion, ("find_changed", name), BODIES, edited, |(world, before)| {
            let changed = world.query::<Entity>().filtered::<Changed<Position>>().since(*before);
            assert_eq!(changed.count(), changes);
        });
    }
}

fn relating(criterion: &mut Criterion) {
    measure(criterion, ("relations", "parent"), BODIES, Scene::tree, |scene| {
        let tree = scene.world.relations::<ChildOf>();
        assert_eq!(scene.bodies.iter().filter_map(|&e| tree.target(e)).count(), BODIES - 1);
    });
    measure(criterion, ("relations", "children"), BODIES, Scene::tree, |scene| {
        let tree = scene.world.relations::<ChildOf>();
        assert_eq!(scene.bodies.iter().flat_map(|&e| tree.sources(e)).count(), BODIES - 1);
    });
    measure(criterion, ("relations", "parents_first"), BODIES, Scene::tree, |scene| {
        scene.world.relations::<ChildOf>().parents_first()
    });
    let mut group = criterion.benchmark_group("relations");
    group.throughput(Throughput::Elements(BODIES as u64));
    group.bench_function("link", |bencher| {
        bencher.iter_batched_ref(Scene::plain, Scene::link, BatchSize::PerIteration);
    });
    group.bench_function("cascade", |bencher| {
        let despawn_root = |scene: &mut Scene| {
            scene.world.despawn(scene.bodies[0]).unwrap();
            assert!(scene.world.is_empty());
        };
        bencher.iter_batched_ref(Scene::tree, despawn_root, BatchSize::PerIteration);
    });
}

criterion_group! {
    name = benches;
    config = common::brief(Duration::from_millis(400));
    targets = toggling, sweeping, reacting, tracking, relating
}
criterion_main!(benches);
