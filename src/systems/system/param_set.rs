//! Parameters that conflict, used one at a time.

use std::{any::Any, fmt, marker::PhantomData};

use crate::world::WorldCell;

/// A system parameter that holds a tuple of two to eight others, which may conflict with each other.
///
/// `p0`, `p1` and so on each lend one member, in O(1), and the borrow must end before the next. A later
/// borrow sees what an earlier one wrote. To the schedule, the system uses all the members. Change
/// filters compare with the system's last run, however often their query was borrowed then or now.
///
/// ```
/// use shoal_ecs::{ParamSet, prelude::*};
///
/// struct Position(f32);
/// struct Follower;
///
/// fn gather(mut set: ParamSet<(Query<&Position>, Query<&mut Position, With<Follower>>)>) {
///     let front = set.p0().iter().map(|position| position.0).fold(f32::MIN, f32::max);
///     set.p1().for_each(|position| position.0 = front);
/// }
///
/// let mut world = World::new();
/// world.spawn((Position(9.0),));
/// let dog = world.spawn((Position(1.0), Follower));
/// Schedule::new().add(gather).run(&mut world)?;
/// assert_eq!(world.get::<Position>(dog)?.0, 9.0);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct ParamSet<'w, Members> {
    /// That of the members' tuple. Its type is erased because the members here borrow for one run, and
    /// generic code cannot tell that they are still parameters.
    pub(super) state: &'w mut (dyn Any + Send),
    pub(super) world: WorldCell<'w>,
    pub(super) tick: u64,
    /// The set may go to another thread only if every member may. Nor may the members be coerced to
    /// subtypes, which would be other types than the ones that were declared.
    pub(super) members: PhantomData<(Members, fn(Members))>,
}

impl<Members> fmt::Debug for ParamSet<'_, Members> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParamSet").finish_non_exhaustive()
    }
}
