//! Grids and Latin hypercubes.

use shoal_study::Points;

use crate::walk::Parameters;

fn base() -> Points<Parameters> {
    Points::list([Parameters { label: "=kept".into(), ..Parameters::default() }])
}

#[test]
fn a_grid_has_every_combination_and_keeps_the_other_fields() {
    let points =
        base().grid("walkers", [1, 2]).unwrap().grid("mean_drift", [0.1, 0.7, -3.0]).unwrap();
    let pairs = points.as_slice().iter().map(|it| (it.walkers, it.mean_drift));
    assert!(pairs.eq([(1, 0.1), (1, 0.7), (1, -3.0), (2, 0.1), (2, 0.7), (2, -3.0)]));
    assert!(points.as_slice().iter().all(|it| it.label == "=kept"));
}

#[test]
fn a_hypercube_draws_once_from_each_part_of_each_range() {
    let draw = |seed| {
        base()
            .latin_hypercube([("mean_drift", -1.0..=3.0), ("walkers", 1.0..=8.0)], 16, seed)
            .unwrap()
    };
    let points = draw(1);
    let parts = |part: fn(&Parameters) -> u32| Vec::from_iter(points.as_slice().iter().map(part));
    let (mut drifts, mut walkers) =
        (parts(|it| ((it.mean_drift + 1.0) * 4.0) as u32), parts(|it| it.walkers));
    assert!(!drifts.iter().zip(&walkers).all(|(drift, walkers)| drift / 2 + 1 == *walkers));
    drifts.sort();
    walkers.sort();
    assert!(drifts.into_iter().eq(0..16) && walkers.into_iter().eq((0..16).map(|it| it / 2 + 1)));
    assert!(draw(1).as_slice() == points.as_slice() && draw(2).as_slice() != points.as_slice());
}

#[test]
fn bad_points_are_refused() {
    for (outcome, words) in [
        (
            base().grid("walker", [1]),
            "no parameter `walker`; the parameters are `mean_drift`, `walkers`",
        ),
        (base().grid("walkers", [1.5]), "`walkers`: `1.5` is not a whole number"),
        (base().grid("walkers", [""]), "`walkers`: it is empty"),
        (base().grid("walkers", [0; 0]), "no set of parameters"),
        (base().grid("walkers", 0_u64..), "more than 1000000"),
        (base().latin_hypercube([("label", 0.0..=1.0)], 3, 1), "`label` must be a number"),
        (base().latin_hypercube([("walkers", 0.2..=0.8)], 3, 1), "holds some value"),
        (base().latin_hypercube([("mean_drift", 0.0..=f64::NAN)], 3, 1), "finite range"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
