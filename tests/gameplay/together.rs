//! Every feature in one simulation, whose outcome must not depend on the thread count.

use std::{alloc::Layout, time::Duration};

use shoal_ecs::{
    ComponentConfig, DynamicColumn, DynamicQuery, Error, Inbox, Pacing, Runner, Time, prelude::*,
};

use crate::support::*;

#[derive(Debug)]
struct Health(i32);
struct Shield;
struct Burning;
struct Struck;
struct Spark;
struct Hit(Entity);
struct Fell;

/// Which feature saw which entity, in order.
type Trace = Log<(&'static str, Entity)>;

fn recruit(world: &mut World, number: i32) -> Result<(), Error> {
    let soldier = world.spawn((Health(3 + number % 11), Shield));
    let age = world.component_id_by_name("Age").unwrap();
    world.insert_bytes(soldier, &[(age, &[number as u8])])
}

fn shoot(mut all: Query<(Entity, Switch<Shield>)>, time: Res<Time>, mut hits: EventWriter<Hit>) {
    all.par_for_each_with(&mut hits, |hits, (entity, mut shield)| {
        if (u64::from(entity.index()) + time.step()).is_multiple_of(5) {
            hits.send(Hit(entity));
            shield.set_enabled(!shield.is_enabled());
        }
    });
}

fn strike(mut hits: EventReader<Hit>, bare: Query<(), Disabled<Shield>>, mut commands: Commands) {
    for &Hit(victim) in hits.read() {
        if bare.contains(victim) {
            commands.insert(victim, (Struck, Burning));
            let spark = commands.spawn((Spark,));
            commands.link::<ChildOf>(spark, victim);
        } else {
            commands.remove_one::<Burning>(victim);
        }
    }
}

fn burn(mut burning: Query<(Mut<Health>, Has<Struck>), With<Burning>>) {
    burning.par_for_each(|(mut health, struck)| health.0 -= 1 + i32::from(struck));
}

fn reap(mut hurt: Query<(Entity, &Health), Changed<Health>>, mut commands: Commands) {
    hurt.par_for_each_with(&mut commands, |commands, (entity, health)| {
        if health.0 <= 0 {
            commands.despawn(entity);
        }
    });
}

fn replace(mut fallen: EventReader<Fell>, inbox: Res<Inbox>) -> Result<(), Error> {
    let wanted = fallen.read().count() as i32;
    inbox.post(move |world| (0..wanted).for_each(|number| recruit(world, number).unwrap()))
}

fn watch(new: Query<Entity, Added<Spark>>, mut gone: Removed<Spark>, mut trace: ResMut<Trace>) {
    trace.0.extend(new.iter().map(|spark| ("lit", spark)));
    trace.0.extend(gone.read().map(|spark| ("out", spark)));
}

fn script(world: &mut World) -> Result<(), Error> {
    let step = world.resource::<Time>()?.step();
    world.set_system_enabled("watch", step % 4 == 3)?;
    if step == 30 {
        world.resource::<Inbox>()?.stop();
    }
    let age = world.component_id_by_name("Age").unwrap();
    DynamicQuery::new().write(age).chunks(world, |_, columns| {
        if let [DynamicColumn::Write(ages)] = columns {
            ages.iter_mut().for_each(|age| *age = age.wrapping_add(1));
        }
    })
}

fn simulate() -> Result<Vec<String>, Error> {
    let mut world = pooled_world();
    world.insert_resource::<Trace>(Log(Vec::new()));
    world.configure(ComponentConfig::<Health>::new().on_remove(|_, _, queue| queue.send(Fell)))?;
    world.configure(ComponentConfig::<Shield>::new().switchable())?;
    world.configure(ComponentConfig::<Burning>::new().sparse())?;
    world.configure(ComponentConfig::<Struck>::new().one_frame())?;
    let age = world.configure(ComponentConfig::run_time("Age", Layout::new::<u8>()))?;
    let mut runner = Runner::new(world, Duration::from_millis(10));
    runner.startup().add(|world: &mut World| (0..6000).try_for_each(|n| recruit(world, n)));
    runner.update().add_stage("react").add(shoot).add(strike).add(replace).add(watch);
    runner.update().add(burn.in_stage("react")).add(reap.in_stage("react"));
    runner.update().add(script.in_stage("react"));
    runner.run(Pacing::Unpaced)?;

    let mut world = runner.into_world();
    world.validate()?;
    let trace = take_log::<(&str, Entity)>(&mut world);
    assert!(["lit", "out"].iter().all(|kind| trace.iter().any(|(seen, _)| seen == kind)));
    let rows = world.query::<(Entity, Option<&Health>, Has<Burning>)>().into_iter().map(|row| {
        let (shield, age) = (world.is_enabled::<Shield>(row.0).ok(), world.get_bytes(row.0, age));
        format!("{row:?} {shield:?} {:?}", age.ok())
    });
    let burning = Vec::from_iter(world.query::<(Entity, &Burning)>().iter().map(|row| row.0));
    Ok(rows.chain([format!("{trace:?} {burning:?} {:?}", world.relations::<ChildOf>())]).collect())
}

#[test]
fn all_features_together_give_one_world_at_any_thread_count() {
    let [one, two, seven] = THREAD_COUNTS.map(|threads| on_threads(threads, simulate).unwrap());
    assert!(one == two && one == seven);
}
