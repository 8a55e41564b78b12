//! The stage in which a state changes, and the places of its enter and exit systems.

use std::any::{TypeId, type_name};

use super::{Schedule, SystemSet};
use crate::{
    IntoSystem, System, SystemLabel,
    systems::{compose::Compose, states},
    types::{error::Misuse, names::short},
};

fn beginning(state: &str) -> String {
    format!("{state}: begin")
}

fn changing(state: &str) -> String {
    format!("{state}: change")
}

impl Schedule {
    /// Adds the stage `name`, in which the resource [`State<S>`](crate::compose::State) makes the change
    /// that was asked for: exit systems run, the entities that last
    /// [`During`](crate::compose::During) the old state go, and enter systems run. All of that is also a
    /// set called `name`.
    ///
    /// The stage comes first, unless [`order_stages`](Self::order_stages) or
    /// [`add_stage`](Self::add_stage) places it. Add a state to only one of a world's schedules; the others
    /// can still use [`in_state`](crate::compose::in_state). Adding it to that one again does nothing.
    ///
    /// # Panics
    /// If `S` was added under another name, or another state has this one.
    #[track_caller]
    pub fn add_state<S: PartialEq + Send + Sync + 'static>(&mut self, name: &str) -> &mut Self {
        let systems = [states::beginning::<S>(), states::changing::<S>()];
        self.add_state_systems((TypeId::of::<S>(), type_name::<S>()), name, systems)
    }

    #[track_caller]
    fn add_state_systems(
        &mut self,
        (id, type_name): (TypeId, &str),
        name: &str,
        [begin, change]: [System; 2],
    ) -> &mut Self {
        if let Some(known) = self.states.iter().find(|known| known.0 == id || known.1 == name) {
            assert!(
                known.0 == id && known.1 == name,
                "the state `{}` cannot be added as `{name}`, because of the one called `{}`; give \
                 each type one name of its own",
                short(type_name),
                known.1
            );
            return self;
        }
        self.states.push((id, name.into()));
        self.stages.add_for_state(name);
        let systems = vec![begin.named(beginning(name)), change.named(changing(name))];
        self.add_set(SystemSet::new(name).in_stage(name)).add_sequence(systems.in_set(name))
    }

    /// Turns `on_enter` and `on_exit` into an order. It waits until now, since the state may be added last.
    pub(super) fn place_transition_systems(&mut self) -> Result<(), Misuse> {
        for node in &mut self.nodes {
            let fault =
                |text: &str| Err(Misuse(format!("system `{}` {text}", node.qualified_name())));
            let transition = match node.placement.transitions[..] {
                [] => continue,
                [transition] => transition,
                _ => {
                    return fault(
                        "has more than one `on_enter` or `on_exit`; add it once for each",
                    );
                }
            };
            let Some((_, name)) = self.states.iter().find(|known| known.0 == transition.state)
            else {
                return fault(&format!(
                    "runs at a change of `{}`, which the schedule lacks; add it with `add_state`",
                    short(transition.type_name)
                ));
            };
            let place = &mut node.detail.placement;
            place.transitions.clear();
            place.sets.push(name.as_str().into());
            if transition.enters {
                place.after.push(changing(name).label());
            } else {
                place.after.push(beginning(name).label());
                place.before.push(changing(name).label());
            }
        }
        Ok(())
    }
}
