//! More occupants of one cell.

use shoal_ecs::{
    prelude::*,
    space::{Grid, Space},
};

use crate::{
    check::{Check, per, repeated},
    scene::*,
};

const SIZE: usize = 2000;

/// A place within one unit of the middle of the space, which is a small part of one cell.
fn clustered(index: usize) -> [f32; 2] {
    [0, 1].map(|axis| 505.0 + (scrambled(2 * index + axis) % 65_536) as f32 / 65_536.0)
}

fn points(all: &[Entity]) -> impl Iterator<Item = (Entity, [f32; 2], ())> {
    all.iter().enumerate().map(|(index, &entity)| (entity, clustered(index), ()))
}

fn in_a_cluster(name: &'static str, measure: fn(&mut Space<f32, 2>, &[Entity]) -> f64) -> Check {
    Check::flat(name, SIZE, move |setting| {
        let (all, mut space) = (setting.bodies().entities, Space::bounded([1000.0; 2], 10.0));
        space.rebuild(points(&all)).unwrap();
        measure(&mut space, &all)
    })
}

fn one_cell(setting: Setting) -> (Vec<Entity>, Grid<2>) {
    let (all, mut grid) = (setting.bodies().entities, Grid::bounded([8, 8]));
    all.iter().for_each(|&entity| grid.insert(entity, [0, 0], ()).unwrap());
    (all, grid)
}

/// `measure` gets the occupants in their order of arrival. One that leaves from the middle shifts others.
fn in_one_cell(name: &'static str, measure: fn(&mut Grid<2>, &[Entity]) -> f64) -> Check {
    Check::flat(name, SIZE, move |setting| {
        let (all, mut grid) = one_cell(setting);
        measure(&mut grid, &all)
    })
}

pub fn checks() -> Vec<Check> {
    vec![
        in_a_cluster("occupants/space_nearest", |space, _| {
            let (mut found, mut index) = (Vec::new(), 0);
            repeated(100, 1, || {
                index += 1;
                space.nearest(clustered(index), f32::INFINITY, 4, &mut found);
            })
        }),
        in_a_cluster("occupants/space_rebuild", |space, all| {
            repeated(2, all.len(), || space.rebuild(points(all)).unwrap())
        }),
        in_one_cell("occupants/grid_move", |grid, all| {
            per(all.len(), || {
                all.iter().for_each(|&entity| grid.insert(entity, [1, 1], ()).unwrap())
            })
        }),
        in_one_cell("occupants/grid_remove", |grid, all| {
            per(all.len(), || all.iter().filter_map(|&entity| grid.remove(entity)).count())
        }),
        // Ten times the occupants to shift, and room for cache misses.
        Check::ratio("occupants/grid_remove_from_the_middle", 20.0, || {
            [SIZE, 10 * SIZE].map(|size| {
                let (all, mut grid) = one_cell(Setting::plain(size));
                let leaving = shuffled(&all);
                per(size, || leaving.iter().filter_map(|&entity| grid.remove(entity)).count())
            })
        }),
        in_one_cell("occupants/grid_cell_of", |grid, all| {
            per(all.len(), || all.iter().filter_map(|&entity| grid.cell_of(entity)).max())
        }),
    ]
}
