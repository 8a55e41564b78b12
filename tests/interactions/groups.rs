use std::{
    cell::Cell,
    collections::BTreeMap,
    hash::{Hash, Hasher},
};

use shoal_ecs::{ComponentConfig, Error, Groups, Uid, prelude::*};

use crate::support::{assert_says, at_any_thread_count, panics, roll, shuffled};

thread_local! {
    /// How often this thread has hashed a `Team`.
    static HASHED: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Team(u64);

const UNHASHABLE: Team = Team(u64::MAX);

impl Hash for Team {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        assert_ne!(*self, UNHASHABLE);
        HASHED.set(HASHED.get() + 1);
        self.0.hash(hasher);
    }
}

fn world_of(count: u64, teams: u64) -> (World, Vec<Entity>) {
    let mut world = World::new();
    world.configure(ComponentConfig::<Team>::new().grouped()).unwrap();
    world.register::<Team>("Team").copy();
    let agents = shuffled(count, 1).into_iter().map(|uid| (Uid(uid), Team(roll(uid).below(teams))));
    let agents = world.spawn_batch(agents).collect();
    (world, agents)
}

#[track_caller]
fn assert_groups_are_right(world: &World) {
    let mut agents = Vec::from_iter(world.query::<(Has<Uid>, Option<&Uid>, Entity, &Team)>());
    agents.sort_by_key(|&(has_uid, uid, entity, _)| (!has_uid, uid, entity));
    let mut expected = BTreeMap::<_, Vec<_>>::new();
    agents.iter().for_each(|&(_, _, entity, &team)| expected.entry(team).or_default().push(entity));
    let groups = world.groups::<Team>().unwrap();
    assert!(expected == groups.iter().map(|(team, members)| (team, members.to_vec())).collect());
    world.validate().unwrap();
}

#[test]
fn groups_follow_many_rounds_of_change_at_any_thread_count() {
    for (count, teams, changes) in
        [(30_000, 3, 3000), (20_000, 9000, 3000), (300, 40, 200), (3000, 2, 4000)]
    {
        at_any_thread_count(|| {
            let (mut world, mut agents) = world_of(count, teams);
            let mut schedule = Schedule::new();
            schedule.add(|_: Groups<Team>| {});
            for round in 0..5 {
                for change in round * changes..(round + 1) * changes {
                    let agent = *roll(3 * change).pick(&agents).unwrap();
                    let team = Team(roll(3 * change + 1).below(teams) + round % 2);
                    match roll(3 * change + 2).below(8) {
                        0 => drop(world.despawn(agent)),
                        1 => agents.push(world.spawn((team,))),
                        2 => drop(world.remove_one::<Uid>(agent)),
                        3 => drop(world.insert_one(agent, Uid(!change))),
                        4 => drop(world.remove_one::<Team>(agent)),
                        _ => drop(world.insert_one(agent, team)),
                    }
                }
                schedule.run(&mut world).unwrap();
                assert_groups_are_right(&world);
            }
        });
    }
}

#[test]
fn an_edit_and_a_restore_redo_only_what_changed() {
    let (mut world, agents) = world_of(60_000, 20_000);
    let mut hashes_after = |work: &dyn Fn(&mut World)| {
        HASHED.set(0);
        work(&mut world);
        world.groups::<Team>().unwrap();
        let hashed = HASHED.get();
        assert_groups_are_right(&world);
        hashed
    };
    let building = hashes_after(&|_| {});
    assert!(building > 60_000);
    assert!(hashes_after(&|world| world.insert_one(agents[7], Team(3)).unwrap()) < 20);
    let rolled_back = hashes_after(&|world| {
        let before = world.snapshot().unwrap();
        world.insert_one(agents[30_000], Team(4)).unwrap();
        world.groups::<Team>().unwrap();
        world.restore(&before).unwrap();
    });
    // One chunk of the 59 changed.
    assert!(rolled_back < building / 10, "{rolled_back} of {building}");
}

#[test]
fn a_unique_key_has_one_holder() {
    let (mut world, _) = world_of(0, 1);
    let [only, _, _] = [1, 2, 2].map(|team| world.spawn((Team(team),)));
    let groups = world.groups().unwrap();
    assert_eq!(groups.holder(Team(1)).unwrap(), only);
    assert!(matches!(groups.holder(Team(2)), Err(Error::NotSingle { matches: 2, .. })));
    assert!(matches!(groups.holder(Team(3)), Err(Error::NotSingle { matches: 0, .. })));
    assert!(groups.iter().map(|group| group.0).eq([Team(1), Team(2)]));
}

#[test]
fn misuse_is_named() {
    let mut world = World::new();
    assert_says(world.groups::<Team>(), "ComponentConfig::<Team>::new().grouped()");
    assert_says(Schedule::new().add(|_: Groups<Team>| {}).run(&mut world), "has no groups");
    assert_says(
        world.configure(ComponentConfig::<Team>::new().grouped().sparse()),
        "cannot be sparse",
    );
    let (mut world, _) = world_of(1, 1);
    assert_says(Schedule::new().add(|_: Query<&mut Team>| {}).run(&mut world), "immutable");
}

#[test]
fn a_key_whose_hash_panics_does_no_lasting_harm() {
    let (mut world, agents) = world_of(100, 5);
    assert_groups_are_right(&world);
    world.insert_one(agents[0], UNHASHABLE).unwrap();
    assert!(panics(|| drop(world.groups::<Team>())));
    world.insert_one(agents[0], Team(9)).unwrap();
    assert_groups_are_right(&world);
}
