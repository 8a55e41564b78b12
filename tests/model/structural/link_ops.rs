//! Batches of links, their weights, and the parents-first pass.

use arbitrary::Arbitrary;
use shoal_ecs::Error;

use super::{
    components::{Kind, Numbered, Word},
    driver::Driver,
    links::{Link, with_relation},
    ops::Targets,
    reference::Refusal,
    side::refusal,
};

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum LinkOp {
    /// Pairs the first list with the second, which repeats. Without a weight, all are plain.
    Batch(Link, Targets, Targets, Option<Weight>),
    /// The newest link of each source.
    Reweigh(Link, Targets, Weight),
    /// Mixes each parent's `Word` into its child's.
    ParentsFirst(Link),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Weight(u8);

impl Weight {
    /// The `nth` weight from this one on.
    pub fn nth(self, nth: usize) -> f32 {
        match usize::from(self.0) + nth {
            255 => f32::NAN,
            number => [1.0, 0.0, -0.0, f32::INFINITY, 1e-42, number as f32 / 3.0][number % 6],
        }
    }
}

fn inherit(parent: u32, child: u32) -> u32 {
    (child * 31 + parent) % 1_000_003
}

impl Driver {
    pub fn use_links(&mut self, op: LinkOp) {
        let here = &mut self.here;
        match op {
            LinkOp::Batch(..) if !here.model.setup.links => {}
            LinkOp::Batch(link, sources, targets, weight) => {
                let targets = here.handles(targets).into_iter().cycle();
                let pairs = here.handles_to_link(sources).into_iter().zip(targets).enumerate();
                let links = Vec::from_iter(pairs.map(|(nth, (source, target))| {
                    (source, target, weight.map_or(1.0, |weight| weight.nth(nth)))
                }));
                let result = links.iter().try_for_each(|&(source, target, weight)| {
                    here.model.link_weighing(link, source, target, weight)
                });
                here.expect(result, |world| {
                    with_relation!(link, R => world.link_batch::<R>(links)).map_err(|error| {
                        match error {
                            Error::Misuse(_) => Refusal::NotANumber,
                            other => refusal(other),
                        }
                    })
                });
            }
            LinkOp::Reweigh(link, sources, weight) => {
                for (nth, source) in here.handles(sources).into_iter().enumerate() {
                    let (links, weight) = (&mut here.model.links, weight.nth(nth));
                    let target = links.targets(link, source).last().unwrap_or(source);
                    let result = links.reweigh(link, source, target, weight);
                    here.expect(result, |world| {
                        with_relation!(link, R => world.set_link_weight::<R>(source, target, weight)).is_ok()
                    });
                }
            }
            LinkOp::ParentsFirst(link) => {
                for (child, parent) in here.model.links.parents_first(link) {
                    let numbers = [parent, child]
                        .map(|it| here.model.value(it, Kind::Word).map(|it| it.number));
                    if let [Ok(parent), Ok(own)] = numbers {
                        here.model.write(child, Kind::Word, inherit(parent, own)).unwrap();
                    }
                }
                let visit = |parent: &Word, child: &mut Word| {
                    child.set(inherit(parent.number(), child.number()));
                };
                here.expect((), |world| {
                    let mut words = world.query_mut::<&mut Word>();
                    with_relation!(link, R => words.par_parents_first::<R>(visit));
                });
            }
        }
    }
}
