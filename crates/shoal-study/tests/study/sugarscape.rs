#[path = "../../examples/sugarscape/rules.rs"]
mod rules;

use std::collections::BTreeMap;

use shoal_ecs::{Uid, WorldOptions, random::Random};

use self::rules::{Cell, Forager};

fn wealth(numbers: &[u64]) -> BTreeMap<Uid, (i32, Cell)> {
    let (mut world, mut schedule) = rules::build(30, numbers, 1, WorldOptions::new()).unwrap();
    for _ in 0..25 {
        schedule.run(&mut world).unwrap();
        assert!(world.groups::<Cell>().unwrap().iter().all(|(_, occupants)| occupants.len() == 1));
    }
    world
        .query::<(&Uid, &Forager, &Cell)>()
        .iter()
        .map(|(&uid, it, &cell)| (uid, (it.wealth, cell)))
        .collect()
}

#[test]
fn wealth_does_not_depend_on_the_order_of_spawning() {
    let [expected, on_two, on_seven] = [1, 2, 7].map(|threads| {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| wealth(&Vec::from_iter(0..300)))
    });
    assert!(on_two == expected && on_seven == expected);
    // Many starve, and some have more than anyone starts with.
    assert!(
        (50..250).contains(&expected.len()) && expected.values().any(|it| it.0 > 25),
        "{expected:?}"
    );
    assert_eq!(wealth(&Vec::from_iter((0..300).rev())), expected);
    assert_eq!(wealth(&Random::new(1).stream("order", ()).shuffled(0..300)), expected);
}
