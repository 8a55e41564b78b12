//! A `Clone`, `Drop` or `Deserialize` that panics half way.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, WorldOptions, prelude::*};

use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
enum Call {
    Make,
    Drop,
}

thread_local! {
    static FUSE: Cell<Option<(Call, u32)>> = const { Cell::new(None) };
    static SERIALS: Cell<u32> = const { Cell::new(0) };
    static LIVE: RefCell<BTreeSet<u32>> = const { RefCell::new(BTreeSet::new()) };
}

fn burn(call: Call) {
    if let Some((_, left)) = FUSE.get().filter(|&(lit, _)| lit == call) {
        FUSE.set(left.checked_sub(1).map(|left| (call, left)));
        if left == 0 {
            resume_unwind(Box::new("the fuse ran out"));
        }
    }
}

#[derive(Deserialize)]
#[serde(from = "u32")]
struct Bomb<const SPARSE: bool> {
    value: u32,
    serial: u32,
}

impl<const SPARSE: bool> From<u32> for Bomb<SPARSE> {
    fn from(value: u32) -> Self {
        burn(Call::Make);
        let serial = SERIALS.replace(SERIALS.get() + 1);
        LIVE.with_borrow_mut(|live| live.insert(serial));
        Self { value, serial }
    }
}

impl<const SPARSE: bool> Clone for Bomb<SPARSE> {
    fn clone(&self) -> Self {
        self.value.into()
    }
}

impl<const SPARSE: bool> Serialize for Bomb<SPARSE> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<const SPARSE: bool> Drop for Bomb<SPARSE> {
    fn drop(&mut self) {
        assert!(LIVE.with_borrow_mut(|live| live.remove(&self.serial)), "dropped twice");
        burn(Call::Drop);
    }
}

fn armed() -> World {
    let mut world = World::with_options(WorldOptions::new().chunk_rows(4));
    world.register::<Bomb<false>>("Bomb").clone().frozen().serde();
    world.register::<Bomb<true>>("Mine").clone().serde();
    world.configure(ComponentConfig::<Bomb<true>>::new().sparse()).unwrap();
    world.events::<Bomb<false>>("reader");
    grow(&mut world, 0_u8);
    world
}

fn grow(world: &mut World, marker: impl Copy + Send + Sync + 'static) {
    let base = world.len() as u32;
    world.query_mut::<&mut Bomb<false>>().for_each(|bomb| bomb.value += 100);
    for value in base..base + 6 {
        world.spawn((Bomb::<false>::from(value), Bomb::<true>::from(value), marker));
    }
    world.insert_resource(Bomb::<false>::from(base));
    world.send(Bomb::<false>::from(base));
}

/// Lets each `call` in turn panic inside the work that `plan` makes for a world, which has moved
/// on by the time of the work. `check` gets the world, and its hashes from those two times.
fn at_every<W: FnOnce(&mut World)>(
    call: Call,
    plan: impl Fn(&mut World) -> W,
    check: impl Fn(&World, u64, u64),
) {
    for fuse in 0.. {
        let mut world = armed();
        let (work, early) = (plan(&mut world), hash(&world));
        grow(&mut world, 0_u16);
        let late = hash(&world);
        FUSE.set(Some((call, fuse)));
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut world)));
        let unburnt = FUSE.take().is_some();
        assert_eq!(outcome.is_ok(), unburnt);
        if unburnt {
            return assert!(fuse > 10, "only {fuse} calls");
        }
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"the fuse ran out"));
        world.validate().unwrap();
        check(&world, early, late);
        let (snapshot, before) = (world.snapshot().unwrap(), hash(&world));
        grow(&mut world, 0_u32);
        world.restore(&snapshot).unwrap();
        assert_eq!(hash(&world), before);
        drop((world, snapshot));
        assert_eq!(LIVE.take(), BTreeSet::new(), "leaked at call {fuse}");
    }
}

fn untouched(world: &World, _: u64, late: u64) {
    assert_eq!(hash(world), late);
}

fn complete(world: &World, early: u64, _: u64) {
    assert_eq!(hash(world), early);
}

fn restore(world: &mut World) -> impl FnOnce(&mut World) + use<> {
    let snapshot = world.snapshot().unwrap();
    move |world| {
        world.restore(&snapshot).unwrap();
        let fuse = FUSE.take();
        drop(snapshot);
        FUSE.set(fuse);
    }
}

#[test]
fn a_clone_that_panics_changes_nothing() {
    at_every(Call::Make, |_| |world: &mut World| drop(world.snapshot()), untouched);
    at_every(Call::Make, |_| |world: &mut World| drop(world.fork()), untouched);
    at_every(Call::Make, restore, untouched);
}

#[test]
fn a_deserialize_that_panics_changes_nothing() {
    for format in FORMATS {
        let file = saved(&armed(), format);
        at_every(Call::Make, |_| |world: &mut World| world.load(&file).unwrap(), untouched);
        at_every(Call::Make, |_| |world: &mut World| drop(world.merge_scene(&file)), untouched);
    }
}

#[test]
fn a_drop_that_panics_does_not_stop_a_restore_or_a_load() {
    at_every(Call::Drop, restore, complete);
    let file = saved(&armed(), FORMATS[0]);
    at_every(Call::Drop, |_| |world: &mut World| world.load(&file).unwrap(), complete);
}

#[test]
fn a_merge_that_panicked_redirects_no_later_handle() {
    let mut world = armed();
    let file = saved(&world, FORMATS[0]);
    FUSE.set(Some((Call::Make, 0)));
    catch_unwind(AssertUnwindSafe(|| world.merge_scene(&file))).unwrap_err();
    let text = serde::de::value::StrDeserializer::<serde::de::value::Error>::new("2v1");
    assert_eq!(Entity::deserialize(text).unwrap().to_string(), "2v1");
}

#[test]
fn copies_whose_destructors_all_panic_cost_a_save_or_a_failed_load_one_panic() {
    #[derive(Serialize, Deserialize)]
    struct Touchy(#[serde(skip)] bool, u8, u8);
    impl Drop for Touchy {
        fn drop(&mut self) {
            if !self.0 {
                resume_unwind(Box::new("a copy was dropped"));
            }
        }
    }
    let mut world = World::new();
    world
        .register::<Touchy>("Touchy")
        .serde()
        .version(1)
        .migrate(0, |_: Touchy| Touchy(false, 0, 0));
    world.spawn_batch((0..3).map(|number| (Touchy(true, number, 0),)));
    let mut one_panic = |work: &dyn Fn(&mut World)| {
        let payload = catch_unwind(AssertUnwindSafe(|| work(&mut world))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"a copy was dropped"));
        assert_eq!(world.len(), 3);
    };
    for format in FORMATS {
        one_panic(&|world| _ = world.save(format, Vec::new()));
    }
    for values in ["(1, 0), (2, 0), (3, 0)", "(1, 0), (2, 0), oops"] {
        let old = ron_scene("Touchy", values);
        let new = replaced(&old, "values:", "version: 1, values:");
        one_panic(&|world| _ = world.merge_scene(old.as_bytes()));
        one_panic(&|world| _ = world.merge_scene(new.as_bytes()));
    }
}
