#[path = "../../examples/contagion.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod example;

use std::time::Duration;

use shoal_ecs::WorldOptions;

const PEOPLE: usize = 2000;

#[test]
fn an_outbreak_takes_off_and_is_the_same_on_any_number_of_threads() {
    let [one, two, seven] = [1, 2, 7].map(|threads| {
        let (options, mut days) = (WorldOptions::new().inline_below(Duration::ZERO), Vec::new());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let hash = pool.install(|| example::outbreak(PEOPLE, options, |day| days.push(day)));
        (hash.unwrap(), days)
    });
    assert!(one == two && one == seven);
    let [spared, _] = one.1[one.1.len() - 1];
    assert!((1..PEOPLE / 2).contains(&spared), "{spared}");
}
