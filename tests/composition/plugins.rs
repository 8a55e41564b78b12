//! One game from five plugins that know each other only by the names of sets and stages.

use std::{rc::Rc, time::Duration};

use shoal_ecs::{Pacing, Pinned, PinnedValues, Row, Runner, Time, compose::*, prelude::*};

use crate::{
    states::Mode,
    support::{layout, new_world, pool},
};

#[derive(Clone, Copy, Hash)]
struct Height(i32);
#[derive(Clone, Copy, Hash)]
struct Speed(i32);
#[derive(Clone, Copy, Hash)]
struct Landed(Entity);

mod flow {
    use super::*;

    pub fn plugin(app: &mut Runner) {
        let world = app.world_mut();
        world.register::<State<Mode>>("Mode").copy().hash();
        world.register::<During<Mode>>("During").copy().hash();
        world.insert_resource(State::new(Mode::Menu));
        app.update().add_state::<Mode>("mode").order_stages(["input", "mode"]);
        app.update().add(update.in_stage("input"));
    }

    fn update(time: Res<Time>, mut commands: Commands) {
        match time.step() {
            2 | 14 => commands.set_state(Mode::Play),
            11 => commands.set_state(Mode::Menu),
            _ => {}
        }
    }
}

mod spawner {
    use super::*;

    pub fn plugin(app: &mut Runner) {
        let first_ball = |mut commands: Commands| drop_ball(&mut commands, 3);
        app.update().add(first_ball.named("first ball").on_enter(Mode::Play));
        app.update().add(update.in_set("spawning").run_if(not(in_state(Mode::Menu))));
    }

    fn drop_ball(commands: &mut CommandBuffer, height: i32) {
        commands.spawn((Height(height), Speed(0), During(Mode::Play)));
    }

    fn update(mut runs: Local<i32>, mut commands: Commands) {
        *runs += 1;
        drop_ball(&mut commands, *runs % 5 + 2);
    }
}

mod physics {
    use super::*;

    pub fn plugin(app: &mut Runner) {
        let world = app.world_mut();
        world.register::<Height>("Height").copy().hash();
        world.register::<Speed>("Speed").copy().hash();
        world.register::<Landed>("Landed").copy().hash();
        let set = SystemSet::new("physics").after(optional(synced("spawning")));
        app.update().add_set(set.run_if(in_state(Mode::Play)));
        app.update().add_fused((pull, update).in_set("physics"));
    }

    fn pull(Row(speed, _): Row<&mut Speed>) {
        speed.0 += 1;
    }

    fn update(
        Row((ball, height, speed), _): Row<(Entity, &mut Height, &Speed)>,
        mut landings: EventWriter<Landed>,
    ) {
        height.0 -= speed.0;
        if height.0 <= 0 {
            landings.send(Landed(ball));
        }
    }
}

mod score {
    use super::*;

    pub fn plugin(app: &mut Runner) {
        app.world_mut().insert_resource(0_u64);
        app.update().add_set(SystemSet::new("score").after("physics").before(optional("network")));
        app.update().add_sequence((update, bonus).in_set("score"));
        app.update().add(halve.on_exit(Mode::Play));
    }

    fn update(mut landings: EventReader<Landed>, mut score: ResMut<u64>, mut commands: Commands) {
        for &Landed(ball) in landings.read() {
            *score = *score * 3 + u64::from(ball.index());
            commands.despawn(ball);
        }
    }

    fn bonus(mut score: ResMut<u64>) {
        *score += 1;
    }

    fn halve(balls: Query<&Height>, mut score: ResMut<u64>) {
        *score = *score / 2 + balls.count() as u64;
    }
}

mod screen {
    use super::*;

    #[derive(Default)]
    pub struct Frames(pub Vec<Rc<str>>);

    pub fn plugin(app: &mut Runner) {
        app.update().order_stages(["default", "draw"]).add(update.in_stage("draw"));
    }

    fn update(mut frames: Pinned<Frames>, balls: Query<&Height>, score: Res<u64>) {
        let heights = Vec::from_iter(balls.iter().map(|height| height.0));
        frames.0.push(format!("{heights:?} {}", *score).into());
    }
}

const PLUGINS: [fn(&mut Runner); 5] =
    [flow::plugin, spawner::plugin, physics::plugin, score::plugin, screen::plugin];

/// Each `number` below 120 gives another order.
fn arrangement(mut number: usize) -> Vec<usize> {
    let mut left = Vec::from_iter(0..PLUGINS.len());
    let take = |count| {
        let index = number % count;
        number /= count;
        left.remove(index)
    };
    (1..=PLUGINS.len()).rev().map(take).collect()
}

#[derive(Debug, PartialEq)]
struct Outcome {
    layout: String,
    hashes: Vec<u64>,
    frames: Vec<String>,
}

fn play(order: &[usize]) -> Outcome {
    let mut app = Runner::new(new_world(), Duration::from_millis(10));
    order.iter().for_each(|&plugin| PLUGINS[plugin](&mut app));
    assert_eq!(app.update().plan(&mut World::new()).unwrap().ambiguities(), []);
    let (mut values, mut hashes) = (PinnedValues::new(), Vec::new());
    values.insert(screen::Frames::default());
    let is_done = |world: &World| {
        hashes.push(world.state_hash().unwrap());
        hashes.len() > 20
    };
    app.with_pinned(&mut values, |app| app.run_until(Pacing::Unpaced, is_done)).unwrap();
    let frames = values.remove::<screen::Frames>().unwrap().0;
    let frames = frames.iter().map(|frame| frame.to_string()).collect();
    Outcome { layout: layout(app.update(), &mut World::new()), hashes, frames }
}

#[test]
fn five_plugins_in_every_order_give_one_result() {
    let orders = std::collections::BTreeSet::from_iter((0..120).map(arrangement));
    assert_eq!(orders.len(), 120);
    let expected = pool(1).install(|| play(&[0, 1, 2, 3, 4]));
    assert_eq!(
        expected.layout,
        "flow::update | mode: begin, halve | mode: change | first ball | spawner::update | \
         set physics, pull, physics::update, score::update, bonus | screen::update"
    );
    assert_eq!(expected.frames[..3], ["[] 1", "[] 2", "[2, 2] 3"]);
    assert!(expected.frames[11].starts_with("[] ") && !expected.frames[19].starts_with("[] "));
    pool(3)
        .install(|| orders.iter().for_each(|order| assert_eq!(play(order), expected, "{order:?}")));
}
