//! Items that would outlive their visit, while a later one writes or reads them.

use std::sync::Mutex;

use shoal_ecs::prelude::*;

fn kept_parent(mut query: Query<&mut u8>) {
    let kept = Mutex::new(Vec::new());
    query.par_parents_first::<ChildOf>(|parent, _| kept.lock().unwrap().push(parent));
}

fn kept_child(mut query: Query<&mut u8>) {
    let kept = Mutex::new(Vec::new());
    query.par_parents_first::<ChildOf>(|_, child| kept.lock().unwrap().push(child));
}

fn written_parent(mut query: Query<&mut u8>) {
    query.par_parents_first::<ChildOf>(|parent, child| *parent = *child);
}

fn main() {}
