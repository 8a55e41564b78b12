//! Watching an entity.

use std::{
    hash::{Hash, Hasher},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use shoal_ecs::{ComponentConfig, EntityWatch, Error, Inbox, Pacing, Runner, Time, prelude::*};

type Outcome = Result<(), Error>;
type Position = [i32; 1];

struct Shield;
struct Flash;

fn walk(mut all: Query<&mut Position>) {
    all.for_each(|position| position[0] += 1);
}

fn world_with_hero() -> (World, Entity) {
    let mut world = World::new();
    world.register::<Position>("Position").described();
    let hero = world.spawn(([0],));
    (world, hero)
}

fn lines(watch: &EntityWatch) -> Vec<String> {
    watch.take().iter().map(ToString::to_string).collect()
}

#[test]
fn each_kind_of_change_is_put_down_to_the_system_that_made_or_queued_it() -> Outcome {
    let (mut world, hero) = world_with_hero();
    world.configure(ComponentConfig::<Shield>::new().switchable().sparse())?;
    world.configure(ComponentConfig::<Flash>::new().one_frame())?;
    let boat = world.spawn(());
    let arm = move |mut commands: Commands| commands.insert(hero, (Shield, Flash));
    let board = move |mut commands: Commands| {
        commands.set_enabled::<Shield>(hero, false);
        commands.link::<ChildOf>(hero, boat);
    };
    let touch = |mut all: Query<&mut Position>| all.for_each(|_| {});
    let watch = world.watch_entity(hero, 100)?;
    Schedule::new()
        .add(arm.named("arm"))
        .add(board.named("board"))
        .add(walk)
        .add(touch)
        .run(&mut world)?;
    world.set_enabled::<Shield>(hero, true)?;
    let sink = move |mut commands: Commands| commands.despawn(boat);
    Schedule::new().add(sink.named("sink")).run(&mut world)?;
    let expected = [
        "step 0, system `walk`: Position changed from [0] to [1]",
        "step 0, commands of `arm`: Flash inserted",
        "step 0, commands of `arm`: Shield inserted",
        "step 0, commands of `board`: Shield disabled",
        "step 0, commands of `board`: shoal::ChildOf linked from 0v1 to 1v1",
        "step 0, end of step: Flash removed",
        "step 1, between runs: Shield enabled",
        "step 1, commands of `sink`: Position removed: [1]",
        "step 1, commands of `sink`: Shield removed",
        "step 1, commands of `sink`: shoal::ChildOf unlinked from 0v1 to 1v1",
        "step 1, commands of `sink`: entity despawned",
    ];
    assert_eq!(lines(&watch), expected);
    assert!(matches!(world.watch_entity(hero, 1), Err(Error::DeadEntity(_))));
    Ok(())
}

#[test]
fn a_type_without_a_tree_is_judged_by_its_hash_or_its_tick() -> Outcome {
    #[derive(Hash)]
    struct Hashed(u8);
    struct Tracked(u8);
    struct Opaque(u8);
    struct Touchy(u8);
    impl Hash for Touchy {
        fn hash<H: Hasher>(&self, _: &mut H) {
            panic!("do not look");
        }
    }
    fn bump(mut all: Query<(&mut Hashed, &mut Tracked, &mut Opaque, &mut Touchy)>) {
        all.for_each(|(a, b, c, d)| (a.0, b.0, c.0, d.0) = (a.0 + 1, b.0 + 1, c.0 + 1, d.0 + 1));
    }
    let mut world = World::new();
    world.register::<Hashed>("Hashed").hash();
    world.register::<Touchy>("Touchy").hash();
    let entity = world.spawn((Hashed(0), Tracked(0), Opaque(0), Touchy(0)));
    let watch = world.watch_entity(entity, 100)?;
    world.track_changes::<Tracked>();
    Schedule::new().add(bump).run(&mut world)?;
    let expected =
        ["Hashed", "Tracked"].map(|name| format!("step 0, system `bump`: {name} changed"));
    assert_eq!(lines(&watch), expected);
    Ok(())
}

#[test]
fn under_a_runner_it_keeps_the_newest_changes_with_the_step_of_the_clock() -> Outcome {
    let (world, hero) = world_with_hero();
    let mut runner = Runner::new(world, Duration::from_millis(1));
    runner.update().add(walk).add(|time: Res<Time>, inbox: Res<Inbox>| {
        if time.step() == 9 {
            inbox.stop();
        }
    });
    runner.step()?;
    let watch = runner.world_mut().watch_entity(hero, 2)?;
    runner.run(Pacing::Unpaced)?;
    let changes = watch.take();
    assert_eq!(changes.iter().map(|change| change.step).collect::<Vec<_>>(), [8, 9]);
    assert_eq!(changes[0].turn.as_ref().unwrap().schedule, "update");
    assert_eq!((watch.missed(), watch.take().len()), (7, 0));
    Ok(())
}

#[test]
fn a_schedule_inside_a_system_has_its_own_turns() -> Outcome {
    let (mut world, hero) = world_with_hero();
    let mut inner = Schedule::named("inner");
    inner.add(walk);
    let outer = move |world: &mut World| -> Outcome {
        world.insert_one(hero, Shield)?;
        inner.run(world)?;
        world.remove_one::<Shield>(hero).map(drop)
    };
    let watch = world.watch_entity(hero, 100)?;
    Schedule::new().add(outer.named("outer")).run(&mut world)?;
    let expected = [
        "step 0, system `outer`: Shield inserted",
        "step 0, system `walk`: Position changed from [0] to [1]",
        "step 0, system `outer`: Shield removed",
    ];
    assert_eq!(lines(&watch), expected);
    Ok(())
}

#[test]
fn it_outlasts_a_restore_and_stays_out_of_hashes_and_forks() -> Outcome {
    let (mut world, hero) = world_with_hero();
    let (start, hash) = (world.snapshot()?, world.state_hash()?);
    let watch = world.watch_entity(hero, 100)?;
    assert_eq!(world.state_hash()?, hash);
    Schedule::new().add(walk).run(&mut world.fork()?)?;
    assert_eq!(watch.take(), []);
    world.despawn(hero)?;
    Schedule::new().run(&mut world)?;
    assert_eq!(watch.take().len(), 2);
    world.restore(&start)?;
    Schedule::new().run(&mut world)?;
    let expected =
        ["step 1, between runs: entity revived", "step 1, between runs: Position inserted: [0]"];
    assert_eq!(lines(&watch), expected);
    Ok(())
}

#[test]
fn what_a_system_did_before_it_panicked_is_its_own() -> Outcome {
    fn trip(all: Query<&mut Position>) {
        walk(all);
        panic!("oops");
    }
    let (mut world, hero) = world_with_hero();
    let watch = world.watch_entity(hero, 100)?;
    assert!(catch_unwind(AssertUnwindSafe(|| Schedule::new().add(trip).run(&mut world))).is_err());
    world.insert_one(hero, Shield)?;
    Schedule::new().run(&mut world)?;
    let expected = [
        "step 0, system `trip`: Position changed from [0] to [1]",
        "step 0, between runs: Shield inserted",
    ];
    assert_eq!(lines(&watch), expected);
    Ok(())
}

#[test]
fn dropping_a_watch_stops_the_reading_and_leaves_others_alone() -> Outcome {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static READS: AtomicUsize = AtomicUsize::new(0);
    struct Counted(u8);
    impl Hash for Counted {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            READS.fetch_add(1, Relaxed);
            self.0.hash(hasher);
        }
    }
    let (mut world, hero) = world_with_hero();
    world.register::<Counted>("Counted").hash();
    let other = world.spawn((Counted(0),));
    let (dropped, kept) = (world.watch_entity(other, 1)?, world.watch_entity(hero, 1)?);
    drop(dropped);
    Schedule::new().add(walk).run(&mut world)?;
    assert_eq!((READS.load(Relaxed), kept.take().len()), (1, 1));
    Ok(())
}
