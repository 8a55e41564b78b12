//! User code that panics half way.

use std::{
    cell::Cell,
    iter::repeat_n,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use serde::{Deserialize, Deserializer, Serialize};
use shoal_ecs::{ComponentConfig, WorldOptions, prefab::Source, prelude::*};

use crate::{bestiary::Health, support::*};

thread_local! {
    static LIVE: Cell<usize> = const { Cell::new(0) };
    /// How many more values can be cloned or read before one panics.
    static FUSE: Cell<usize> = const { Cell::new(usize::MAX) };
}

#[derive(Serialize)]
#[repr(align(128))]
struct Fragile<const ID: u8>(Box<u8>);

impl<const ID: u8> Fragile<ID> {
    fn new(number: u8) -> Self {
        if FUSE.replace(FUSE.get().wrapping_sub(1)) == 0 {
            resume_unwind(Box::new(()));
        }
        LIVE.set(LIVE.get() + 1);
        Self(number.into())
    }
}

impl<const ID: u8> Default for Fragile<ID> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<const ID: u8> Clone for Fragile<ID> {
    fn clone(&self) -> Self {
        assert!(std::hint::black_box(std::ptr::from_ref(self)).is_aligned());
        Self::new(*self.0)
    }
}

impl<'de, const ID: u8> Deserialize<'de> for Fragile<ID> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u8::deserialize(deserializer).map(Self::new)
    }
}

impl<const ID: u8> Drop for Fragile<ID> {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
    }
}

const TEXT: &str = "
Alone: {components: {First: 1, Boss: , Middle: 2, Last: 3}}
Family: {extends: Alone, children: {a: {extends: Alone}, b: {extends: Alone}}}";

fn fragile_world(hooked: bool) -> World {
    let mut world = blank_with(WorldOptions::new().chunk_rows(4));
    world.register::<Fragile<0>>("First").prefab();
    world.register::<Fragile<1>>("Middle").prefab();
    world.register::<Fragile<2>>("Last").prefab();
    if hooked {
        world.configure(ComponentConfig::<Fragile<1>>::new().on_add(|_, _, _| {})).unwrap();
    }
    load(&mut world, Source::yaml(TEXT));
    world
}

fn panics_after(fuse: usize, work: impl FnOnce()) -> bool {
    FUSE.set(fuse);
    let panicked = catch_unwind(AssertUnwindSafe(work)).is_err();
    FUSE.set(usize::MAX);
    panicked
}

#[test]
fn a_panicking_clone_leaves_only_whole_entities_and_whole_families() {
    for (name, size) in [("Alone", 1), ("Family", 3)] {
        for (hooked, fuse) in (0..36).map(|case| (case % 2 == 1, case / 2)) {
            let mut world = fragile_world(hooked);
            let in_prefabs = LIVE.get();
            assert!(panics_after(fuse, || _ = world.spawn_prefab_batch(name, repeat_n((), 6))));
            assert!(panics_after(fuse % 3, || _ = world.spawn_prefab(name, ())));
            world.validate().unwrap();
            let whole = world.query::<(&Fragile<0>, &Fragile<1>, &Fragile<2>)>().count();
            assert_eq!((whole, whole % size), (world.len(), 0));
            assert_eq!(LIVE.get(), in_prefabs + 3 * whole);
            drop(world);
            assert_eq!(LIVE.get(), 0);
        }
    }
}

#[test]
fn a_panic_at_any_point_of_a_reload_leaves_the_old_version_or_the_whole_new_one() {
    let edited = Source::yaml(TEXT.replace(": 1", ": 7").replace(": 3", ": 9"));
    let reloaded = |fuse| {
        let mut world = fragile_world(false);
        follower(&mut world, "Family");
        let before = hash(&world);
        let panicked = panics_after(fuse, || _ = load(&mut world, edited.clone()));
        world.validate().unwrap();
        (before, hash(&world), panicked)
    };
    let (old, new, _) = reloaded(usize::MAX);
    assert_ne!(old, new);
    for (_, found, _) in (0..).map(reloaded).take_while(|&(.., panicked)| panicked) {
        assert_eq!(found, old);
    }
    assert_eq!(LIVE.get(), 0);
}

#[test]
fn a_panicking_hook_does_not_cut_a_reload_short() {
    let mut world = blank();
    let hooked =
        ComponentConfig::<Health>::new().on_replace(|_, _, _, _| resume_unwind(Box::new(())));
    world.configure(hooked).unwrap();
    load(&mut world, one("Health"));
    let followers = [(); 3].map(|()| follower(&mut world, "A"));
    assert!(panics_after(usize::MAX, || _ = load(&mut world, one("Health(max: 1)"))));
    assert_eq!(followers.map(|entity| world.get::<Health>(entity).unwrap().max), [1; 3]);
}
