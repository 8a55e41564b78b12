//! A resource that snapshots share, and a system that asks whether it has changed.

use arbitrary::Arbitrary;
use shoal_ecs::{ResourceChanged, prelude::*};

use super::side::Side;

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Dial(u8);

#[derive(Clone, Copy, Default)]
pub struct DialModel {
    pub value: Option<Dial>,
    is_unseen: bool,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum ResourceOp {
    Insert(u8),
    Remove,
    Write(u8),
    /// A system takes it mutably, and perhaps writes it.
    Lend(Option<u8>),
    Ask,
}

fn run<M>(world: &mut World, system: impl IntoSystem<M>) {
    Schedule::named("dial").set_ends_step(false).add(system).run(world).unwrap();
}

impl Side {
    pub fn use_resource(&mut self, op: ResourceOp) {
        let model = &mut self.model.dial;
        let was_there = model.value.is_some();
        let written = |value| DialModel { value: Some(Dial(value)), is_unseen: true };
        match op {
            ResourceOp::Insert(value) => {
                let old = std::mem::replace(model, written(value)).value;
                self.expect(old, |world| world.insert_resource(Dial(value)));
            }
            ResourceOp::Remove => {
                let old = model.value.take();
                self.expect(old, |world| world.remove_resource().ok());
            }
            ResourceOp::Write(value) => {
                if was_there {
                    *model = written(value);
                }
                self.expect(was_there, |world| {
                    world.resource_mut().map(|it| *it = Dial(value)).is_ok()
                });
            }
            ResourceOp::Lend(value) => {
                *model = value.filter(|_| was_there).map_or(*model, written);
                let write = move |dial: Option<ResMut<Dial>>| {
                    if let Some((mut dial, value)) = dial.zip(value) {
                        dial.0 = value;
                    }
                };
                self.expect((), |world| run(world, write));
            }
            ResourceOp::Ask => {
                let expected = std::mem::take(&mut model.is_unseen) && was_there;
                let ask =
                    move |dial: ResourceChanged<Dial>| assert_eq!(dial.get(), expected, "changed");
                self.expect((), |world| run(world, ask.named("ask")));
            }
        }
    }

    pub fn compare_resource(&self) {
        assert_eq!(self.world.resource().ok(), self.model.dial.value.as_ref(), "the resource");
    }
}
