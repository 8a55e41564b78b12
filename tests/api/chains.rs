//! Row systems and chains. That a chain equals its members run apart is in the model tests.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use shoal_ecs::{ComponentConfig, Groups, Row, Uid, Uids, prelude::*};

use crate::support::*;

fn double(Row(a, _): Row<&mut A>) {
    a.0 *= 2;
}

fn copy(Row((a, b), _): Row<(&A, &mut B)>) {
    b.0 = a.0;
}

fn write_b(_: Query<&mut B>) {}

fn read_a(_: Query<&A>) {}

fn refusal(schedule: &mut Schedule, world: &mut World) -> String {
    schedule.run(world).unwrap_err().to_string()
}

fn order(schedule: &mut Schedule) -> Vec<String> {
    schedule.plan(&mut World::new()).unwrap().order().map(String::from).collect()
}

#[test]
fn every_member_takes_a_chunk_before_any_takes_the_next() -> Outcome {
    let (mut world, log) = (small_world(), Log::new());
    spawn_numbered(&mut world, 4096);
    let member = |name: char| {
        let log = log.clone();
        move |Row(a, _): Row<&A>| log.push((a.0 / 4, name))
    };
    on_pool(1, || Schedule::new().add_fused((member('a'), member('b'))).run(&mut world))?;
    let visits = log.take();
    assert!(visits.len() == 2 * 4096 && visits.is_sorted());
    Ok(())
}

#[test]
fn a_chain_stays_together_and_is_ordered_as_a_whole() {
    let mut schedule = Schedule::new();
    schedule.add(read_a.after(double).priority(-1)).add_fused((double, copy.after(write_b)));
    assert_eq!(order(schedule.add(write_b)), ["write_b", "double", "copy", "read_a"]);

    let mut schedule = Schedule::new();
    schedule.add_stage("late").add_fused((double, copy.in_stage("late"))).add(read_a);
    assert_eq!(order(&mut schedule), ["read_a", "double", "copy"]);
}

#[test]
fn a_chain_waits_for_what_any_member_conflicts_with() -> Outcome {
    let mut schedule = Schedule::new();
    let plan =
        schedule.add(write_b).add_fused((double, copy)).add(read_a).plan(&mut World::new())?;
    let lines =
        ["double, after write_b (B)", "copy (fused), after double (A", "read_a, after copy (A)"];
    assert_mentions(&plan, &lines);
    Ok(())
}

#[test]
fn a_swap_moves_a_whole_chain() -> Outcome {
    let (mut schedule, mut world) = (Schedule::new(), World::new());
    schedule.add(write_b).add_fused((double, copy)).add(read_a);
    assert_mentions(schedule.swap(&mut world, 1, 2).unwrap_err(), &["fused"]);
    schedule.swap(&mut world, 0, 1)?;
    assert!(schedule.plan(&mut world)?.order().eq(["double", "copy", "write_b", "read_a"]));
    schedule.swap(&mut world, 1, 3)?;
    assert!(schedule.plan(&mut world)?.order().eq(["read_a", "write_b", "double", "copy"]));
    Ok(())
}

#[test]
fn what_cannot_be_fused_is_refused_with_the_reason() -> Outcome {
    let world = &mut small_world();
    world.configure(ComponentConfig::<C>::new().sparse())?;
    let entity = world.spawn((A(1), C(1)));
    let refused = refusal(Schedule::new().add_fused((double, read_a)), world);
    assert_mentions(refused, &["read_a", "not a `Row`"]);
    let refused = refusal(Schedule::new().add_fused((|_: &mut World| {}, double)), world);
    assert_mentions(refused, &["not a `Row`"]);
    let refused = refusal(Schedule::new().add_fused((double, |_: Row<&A, With<C>>| {})), world);
    assert_mentions(refused, &["sparse component `C`"]);
    let gated = copy.run_if(|all: Query<&A>| all.iter().any(|a| a.0 > 1));
    let refused = refusal(Schedule::new().add_fused((double, gated)), world);
    assert_mentions(refused, &["copy", "condition and `double` both use `A`"]);
    let mut schedule = Schedule::new();
    schedule.add_stage("late").add_fused((double.in_stage("default"), copy.in_stage("late")));
    assert_mentions(refusal(&mut schedule, world), &["different stages"]);
    let between = read_a.after(double).before(copy);
    let refused = refusal(Schedule::new().add_fused((double, copy)).add(between), world);
    assert_mentions(refused, &["cycle"]);
    assert_eq!(copy_of(world, entity), Some(A(1)));
    Ok(())
}

#[test]
fn a_row_system_by_itself_follows_a_sparse_set() -> Outcome {
    let mut world = small_world();
    world.configure(ComponentConfig::<C>::new().sparse())?;
    for entity in spawn_numbered(&mut world, 300).into_iter().rev().step_by(2) {
        world.insert_one(entity, C(0))?;
    }
    let report = |Row(a, _): Row<&A, With<C>>, mut events: EventWriter<u32>| events.send(a.0);
    on_pool(3, || Schedule::new().add(report).run(&mut world))?;
    assert_eq!(world.peek_events::<u32>(), Vec::from_iter((0..300).rev().step_by(2)));
    Ok(())
}

#[test]
fn a_row_reads_links_groups_and_uids() -> Outcome {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Team(u64);
    fn count(
        Row((me, &team, a), _): Row<(Entity, &Team, &mut A)>,
        teams: Groups<Team>,
        uids: Uids,
        family: Relations<ChildOf>,
    ) {
        let is_first = uids.get(Uid(0)) == Some(me);
        a.0 = (teams.members(team).len() + 10 * family.sources(me).count()) as u32;
        a.0 += 100 * u32::from(is_first);
    }
    let mut world = small_world();
    world.configure(ComponentConfig::<Team>::new().grouped())?;
    let all: Vec<_> = world.spawn_batch((0..3).map(|it| (Uid(it), Team(it / 2), A(0)))).collect();
    world.link::<ChildOf>(all[0], all[2])?;
    Schedule::new().add_fused((count, double)).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [204, 4, 22]);
    Ok(())
}

#[test]
fn a_panic_names_its_member_and_drops_what_was_sent() {
    for threads in [1, 3] {
        let (mut world, drops) = (small_world(), Log::new());
        spawn_numbered(&mut world, 100);
        let (log, made) = (drops.clone(), std::sync::Arc::new(AtomicUsize::new(0)));
        let counter = made.clone();
        let send =
            move |Row(a, _): Row<&A>, mut commands: Commands, mut sent: EventWriter<Dropper>| {
                counter.fetch_add(2, Relaxed);
                commands.spawn((log.bomb(a.0),));
                sent.send(log.bomb(a.0));
            };
        let fail = |Row(a, _): Row<&A>| assert!(a.0 != 50, "row fifty");
        let mut schedule = Schedule::new();
        schedule.add_fused((send, fail.named("fail")));
        let message = panic_message(|| on_pool(threads, || schedule.run(&mut world)));
        assert_mentions(message, &["system `fail` panicked", "row fifty"]);
        assert_eq!((world.len(), drops.take().len()), (100, made.load(Relaxed)));
        world.validate().unwrap();
    }
}
