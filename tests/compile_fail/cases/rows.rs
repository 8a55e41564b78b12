//! Functions that cannot be row systems.

use shoal_ecs::{Row, prelude::*};

struct A(u32);

fn writes_a_resource(_: Row<&A>, _: ResMut<A>) {}
fn looks_up(_: Row<&mut A>, _: Query<Entity>) {}
fn reads_events(_: Row<&A>, _: EventReader<A>) {}
fn keeps_its_item(_: Row<'static, &'static mut A>) {}
fn keeps_its_commands(_: Row<&A>, _: Commands<'static>) {}

fn main() {
    let mut schedule = Schedule::new();
    schedule.add(writes_a_resource);
    schedule.add(looks_up);
    schedule.add(reads_events);
}

fn escapes(schedule: &mut Schedule) {
    schedule.add(keeps_its_item);
    schedule.add(keeps_its_commands);
}
