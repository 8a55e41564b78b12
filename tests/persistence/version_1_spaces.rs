//! Saved spaces and grids that wrap on some axes or are keyed by `Uid`. Never write these files anew.

use shoal_ecs::{
    SaveFormat, Uid,
    prelude::*,
    space::{Grid, Space},
};

const BINARY: &[u8] = include_bytes!("fixtures/version-1-spaces.shoal");
const TEXT: &str = include_str!("fixtures/version-1-spaces.ron");

type Channel = Space<f32, 2, u8>;
type Flock = Space<f64, 3, (), Uid>;
type Cylinder = Grid<2, char>;

fn blank() -> World {
    let mut world = World::new();
    world.register::<Channel>("Channel").serde();
    world.register::<Flock>("Flock").serde();
    world.register::<Cylinder>("Cylinder").serde();
    world
}

/// The world that the files were saved from.
fn original() -> World {
    let mut world = blank();
    let guest = world.spawn(());
    let mut channel = Channel::new([8.0, 4.0], [true, false], 1.5);
    channel.insert(guest, [-0.5, -1.0], 2).unwrap();
    let mut flock = Flock::new([1.0, 2.0, 3.0], [false, true, true], 1.0);
    flock.rebuild([u64::MAX, 7].map(|number| (Uid(number), [0.5, 2.25, 0.0], ()))).unwrap();
    let mut cylinder = Cylinder::new([2, 3], [false, true]);
    cylinder.insert(guest, [1, -1], 'g').unwrap();
    world.insert_resource(channel);
    world.insert_resource(flock);
    world.insert_resource(cylinder);
    world
}

#[test]
fn they_keep_their_shapes_and_contents() {
    for file in [BINARY, TEXT.as_bytes()] {
        let mut world = blank();
        world.load(file).unwrap();
        assert_eq!(world.state_hash().unwrap(), original().state_hash().unwrap());

        let channel = world.resource::<Channel>().unwrap();
        assert_eq!((channel.extent(), channel.wrapped_axes()), ([8.0, 4.0], [true, false]));
        assert!(channel.iter().map(|it| (it.position, it.data)).eq([([7.5, -1.0], 2)]));

        let flock = world.resource::<Flock>().unwrap();
        assert_eq!((flock.extent(), flock.wrapped_axes()), ([1.0, 2.0, 3.0], [false, true, true]));
        let birds = [7, u64::MAX].map(|number| (Uid(number), [0.5, 0.25, 0.0]));
        assert!(flock.iter().map(|it| (it.entity, it.position)).eq(birds));

        let cylinder = world.resource::<Cylinder>().unwrap();
        assert_eq!((cylinder.extent(), cylinder.wrapped_axes()), ([2, 3], [false, true]));
        assert!(cylinder.iter().map(|(cell, it)| (cell, it.data)).eq([([1, 2], 'g')]));
    }
}

/// Stored runs depend on these. A change here is a breaking change.
#[test]
fn their_hashes_are_pinned() {
    let (mut source, mut hashed) = (original(), World::new());
    let through_serde = source.state_hash().unwrap();
    macro_rules! move_over {
        ($($type:ident)*) => {$(
            hashed.register::<$type>(stringify!($type)).hash();
            hashed.insert_resource(source.remove_resource::<$type>().unwrap());
        )*};
    }
    move_over!(Channel Flock Cylinder);
    assert_eq!(
        [through_serde, hashed.state_hash().unwrap()],
        [0xe94f56f836cd7ac5, 0x4fd66194f751bce5]
    );
}

#[test]
fn a_file_with_a_uid_twice_is_refused() {
    let error = blank().load(TEXT.replace(&u64::MAX.to_string(), "7").as_bytes()).unwrap_err();
    assert!(error.to_string().contains("Uid 7 in a space twice"), "{error}");
}

#[test]
fn a_space_does_not_load_under_the_other_key() {
    for format in [SaveFormat::Binary, SaveFormat::Ron] {
        let (mut file, mut world) = (Vec::new(), World::new());
        original().save(format, &mut file).unwrap();
        world.register::<Channel>("Channel").serde();
        world.register::<Space<f64, 3>>("Flock").serde();
        world.register::<Cylinder>("Cylinder").serde();
        let error = world.load(&file).unwrap_err();
        assert!(error.to_string().contains("Flock"), "{error}");
    }
}
