//! The order of a schedule's stages.

use super::Schedule;
use crate::types::{error::Misuse, sorting};

pub(super) const DEFAULT_STAGE: &str = "default";

/// A call other than `add_stage` that names a stage. Of several, the first here decides where it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mention {
    State,
    Last,
    Ordered,
}

pub(super) struct Stages {
    /// In the order of `add_stage`.
    added: Vec<String>,
    /// Whether `add_stage` has named the default stage, which is first until then.
    default_is_placed: bool,
    /// Each `(earlier, later)` that `order_stages` asks for.
    pairs: Vec<(String, String)>,
    mentioned: Vec<(String, Mention)>,
}

impl Stages {
    pub fn new() -> Self {
        let (added, pairs, mentioned) = (vec![DEFAULT_STAGE.into()], Vec::new(), Vec::new());
        Self { added, default_is_placed: false, pairs, mentioned }
    }

    pub fn add_for_state(&mut self, name: &str) {
        self.mentioned.push((name.into(), Mention::State));
    }

    /// The order that holds where `order_stages` leaves a choice. Only `add_stage` makes it depend on the
    /// order of calls.
    fn by_default(&self) -> Vec<&str> {
        let mut mentioned = Vec::from_iter(&self.mentioned);
        mentioned.retain(|(name, _)| !self.added.contains(name));
        sorting::sort_by(&mut mentioned, Ord::cmp);
        mentioned.dedup_by(|a, b| a.0 == b.0);
        let named = |mention| mentioned.iter().filter(move |it| it.1 == mention).map(|it| &it.0);
        let late = named(Mention::Ordered).chain(named(Mention::Last));
        named(Mention::State).chain(&self.added).chain(late).map(String::as_str).collect()
    }

    /// Takes each stage in turn, after pulling in front of it those that it must follow.
    pub fn order(&self) -> Result<Vec<String>, Misuse> {
        let names = self.by_default();
        let index = |name: &str| names.iter().position(|&it| it == name).expect("it was mentioned");
        let mut follows = vec![Vec::new(); names.len()];
        self.pairs.iter().for_each(|(earlier, later)| follows[index(later)].push(index(earlier)));
        let (mut order, mut is_placed) = (Vec::new(), vec![false; names.len()]);
        for next in 0..names.len() {
            let mut path = vec![next];
            while !is_placed[next] {
                let stage = path[path.len() - 1];
                let missing = follows[stage].iter().filter(|&&earlier| !is_placed[earlier]).min();
                match missing {
                    Some(&earlier) if path.contains(&earlier) => {
                        return Err(cycle(&names, &path, earlier));
                    }
                    Some(&earlier) => path.push(earlier),
                    None => {
                        is_placed[stage] = true;
                        order.push(names[stage].into());
                        path.pop();
                    }
                }
            }
        }
        Ok(order)
    }
}

/// Each stage of `path` must follow the next, and the last must follow `repeated`.
fn cycle(names: &[&str], path: &[usize], repeated: usize) -> Misuse {
    let between = path.iter().rev().take_while(|&&stage| stage != repeated);
    let ring = [&repeated].into_iter().chain(between).chain([&repeated]);
    Misuse(format!(
        "stages are ordered in a cycle: {}; change one `order_stages`",
        Vec::from_iter(ring.map(|&stage| format!("`{}`", names[stage]))).join(" before ")
    ))
}

impl Schedule {
    /// Adds a stage after all others, unless there is one of that name. Commands apply at the end
    /// of each stage. Systems that name no stage are in the one called `default`.
    ///
    /// That one is first, unless it is added too: `add_stage("input").add_stage("default")`
    /// puts it second.
    pub fn add_stage(&mut self, name: impl Into<String>) -> &mut Self {
        let (name, stages) = (name.into(), &mut self.stages);
        if name == DEFAULT_STAGE && !std::mem::replace(&mut stages.default_is_placed, true) {
            stages.added.rotate_left(1);
            self.forget_order();
        } else if !stages.added.contains(&name) {
            stages.added.push(name);
            if !stages.mentioned.is_empty() {
                self.forget_order();
            }
        }
        self
    }

    /// Adds a stage that stays behind the others, even those that are added later, for a system that must
    /// see the whole run. Several go by name. Naming it in [`add_stage`](Self::add_stage) or
    /// [`order_stages`](Self::order_stages) can still put it earlier.
    pub fn add_last_stage(&mut self, name: impl Into<String>) -> &mut Self {
        self.stages.mentioned.push((name.into(), Mention::Last));
        self.forget_order();
        self
    }

    /// Has these stages run in this order, with or without others between them, and adds those that are
    /// new. It overrules [`add_stage`](Self::add_stage), and the order of such calls makes no difference.
    ///
    /// A stage moves forward only as far as it must. Where nothing else decides, the stages that only
    /// this call names follow the added ones, by name. The next `run` reports a cycle.
    pub fn order_stages(&mut self, stages: impl IntoIterator<Item: Into<String>>) -> &mut Self {
        let names: Vec<String> = stages.into_iter().map(Into::into).collect();
        self.stages.pairs.extend(names.windows(2).map(|pair| (pair[0].clone(), pair[1].clone())));
        self.stages.mentioned.extend(names.into_iter().map(|name| (name, Mention::Ordered)));
        self.forget_order();
        self
    }
}
