//! Version 1 of the format, which every release must read.

use shoal_ecs::{DeltaWriter, Replica, TypeFilter};

use crate::{
    support::assert_equal,
    village::{self, FIXTURES, blank},
};

#[test]
#[cfg(target_endian = "little")]
fn the_fixtures_give_the_worlds_that_they_were_made_from() {
    let (mut replica, mut fixtures) = (Replica::new(blank()), FIXTURES.into_iter());
    village::live(&mut blank(), |world| {
        replica.apply(fixtures.next().unwrap()).unwrap();
        assert_equal(replica.world(), world);
    });
}

#[test]
#[cfg(target_endian = "little")]
fn a_writer_gives_the_bytes_of_the_fixtures() {
    let (mut writer, mut written) = (DeltaWriter::new(TypeFilter::ALL), Vec::new());
    village::live(&mut blank(), |world| written.push(writer.write(world).unwrap()));
    assert_eq!(written, FIXTURES);
}
