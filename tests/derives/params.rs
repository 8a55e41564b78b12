use shoal_ecs::{Component, QueryData, SystemParam, prelude::*};

use crate::support::*;

mod owner {
    use shoal_ecs::prelude::*;

    use crate::support::A;

    #[derive(Default)]
    struct Count(u32);

    #[derive(SystemParam)]
    pub struct Spawner<'w> {
        count: Local<'w, Count>,
        commands: Commands<'w>,
    }

    impl Spawner<'_> {
        pub fn spawn(&mut self) {
            self.count.0 += 1;
            self.commands.spawn((A(self.count.0),));
        }
    }
}

use owner::Spawner;

#[derive(SystemParam)]
struct Census<'w, 's>(Query<'w, &'w A, Added<A>>, ResMut<'s, Vec<u32>>, Spawner<'w>);

#[derive(SystemParam)]
struct Nothing;

#[derive(SystemParam)]
struct Hollow(Nothing, ());

#[derive(SystemParam)]
struct Generic<'w, T, D: QueryData, P: SystemParam, const N: usize>
where
    T: Component,
{
    resource: Res<'w, [T; N]>,
    query: Query<'w, D>,
    inner: P,
}

#[test]
fn fields_keep_their_state_and_their_commands() -> Outcome {
    fn count(Census(added, mut seen, mut spawner): Census) {
        seen.extend(added.iter().map(|a| a.0));
        spawner.spawn();
    }
    let mut world = World::new();
    world.insert_resource(Vec::<u32>::new());
    for _ in 0..4 {
        Schedule::new().add(count).run(&mut world)?;
    }
    assert_eq!(world.resource::<Vec<u32>>()?, &[1, 2, 3]);
    Ok(())
}

#[test]
fn a_generic_struct_is_a_parameter_of_systems_and_conditions() -> Outcome {
    fn add(mut all: Generic<u32, &mut A, Spawner, 2>) {
        all.query.for_each(|a| a.0 += all.resource[1]);
        all.inner.spawn();
    }
    fn is_small(all: Generic<u32, Entity, Hollow, 2>) -> bool {
        let Hollow(Nothing, ()) = all.inner;
        all.query.count() < 2
    }
    let mut world = World::new();
    world.insert_resource([0u32, 10]);
    let mut schedule = Schedule::new();
    schedule.add(add.run_if(is_small));
    (0..5).try_for_each(|_| schedule.run(&mut world))?;
    assert_eq!(numbers::<()>(&world), [11, 2]);
    Ok(())
}

#[test]
fn the_schedule_sees_each_field() {
    fn aliased(_: Census, _: Query<&mut A>) {}
    fn lacking(_: Census) {}
    fn reader(_: Res<Vec<u32>>) {}
    let mut world = World::new();
    let error = Schedule::new().add(aliased).run(&mut world).unwrap_err().to_string();
    assert!(error.contains("both use `A`"), "{error}");
    let error = Schedule::new().add(lacking).run(&mut world).unwrap_err().to_string();
    assert!(error.contains("Vec<u32>"), "{error}");
    let plan = Schedule::new().add(lacking).add(reader).plan(&mut world).unwrap();
    assert_eq!(plan.ambiguities()[0].conflicts, ["Vec<u32>"]);
}

#[test]
fn a_struct_may_have_more_fields_than_a_tuple() -> Outcome {
    macro_rules! wide {
        ($($n:tt)*) => {
            #[derive(SystemParam)]
            struct Wide<'w>($(Local<'w, Option<[u8; $n]>>,)* ResMut<'w, usize>);
            fn count(mut wide: Wide) {
                $(*wide.18 += wide.$n.replace([0; $n]).map_or(0, |bytes| bytes.len());)*
            }
        };
    }
    wide!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17);
    let mut world = World::new();
    world.insert_resource(0usize);
    (0..2).try_for_each(|_| Schedule::new().add(count).run(&mut world))?;
    assert_eq!(world.resource::<usize>()?, &153);
    Ok(())
}
