//! Connections as entities, for the server and the robots alike.
//!
//! The world and the socket thread take turns. A step ends by handing over what it wrote, and the
//! thread answers with one piece of work in the inbox. So neither queue ever holds more than one
//! round, and a peer that sends too fast is held back by TCP itself.

mod sockets;

use std::{
    collections::HashMap,
    io,
    sync::mpsc::{self, Sender},
    thread::{self, JoinHandle},
};

use login::{Packet, Reason};
use mio::Token;
use shoal_ecs::{Error, Runner, prelude::*};
pub use sockets::Source;
use sockets::{Event, MAX_UNSENT, NOT_READING, OPENS_PER_ROUND, Order, Sockets};

/// Open files that a process needs besides one for each connection.
pub const SPARE_FILES: u64 = OPENS_PER_ROUND as u64 + 64;

/// The world's end of a socket, over which `P` arrives.
pub struct Connection<P> {
    token: Token,
    received: Vec<Result<P, Reason>>,
    unsent: Vec<u8>,
    /// Why this side is ending it.
    closing: Option<String>,
}

impl<P: Packet> Connection<P> {
    pub fn new(token: Token) -> Self {
        Self { token, received: Vec::new(), unsent: Vec::new(), closing: None }
    }

    pub fn receive(&mut self) -> impl Iterator<Item = Result<P, Reason>> + use<P> {
        std::mem::take(&mut self.received).into_iter()
    }

    pub fn send(&mut self, packet: &P::Reply) {
        if self.unsent.len() > MAX_UNSENT {
            self.close(NOT_READING);
        } else if self.closing.is_none() {
            packet.encode(&mut self.unsent);
        }
    }

    /// The entity gets [`Disconnected`] once the socket is closed.
    pub fn close(&mut self, why: impl ToString) {
        self.closing.get_or_insert_with(|| why.to_string());
    }

    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }
}

/// Takes the place of a [`Connection`] that has ended, and says why it did.
pub struct Disconnected(pub String);

pub struct Network {
    entities: HashMap<Token, Entity>,
    orders: Sender<Vec<Order>>,
    has_turn: bool,
    thread: JoinHandle<io::Result<()>>,
}

impl Network {
    /// Starts the thread, and adds the systems that end each step and the run. Call it last.
    pub fn start<P: Packet>(runner: &mut Runner, source: Source) -> io::Result<()> {
        let (orders, rounds) = mpsc::channel();
        let (mut sockets, inbox) = (Sockets::<P>::new(source)?, runner.inbox());
        let thread = thread::Builder::new().name("sockets".into()).spawn(move || {
            for orders in rounds {
                let events = sockets.round(orders).inspect_err(|_| inbox.stop())?;
                // This fails during shutdown, when the last orders are still to come.
                _ = inbox.post(|world| deliver(world, events));
            }
            Ok(())
        })?;
        let network = Self { entities: HashMap::new(), orders, has_turn: true, thread };
        runner.world_mut().insert_resource(network);
        let has_turn = |network: Res<Self>| network.has_turn;
        let send = flush::<P>.named("flush").in_stage("network").run_if(has_turn);
        runner.update().add_stage("network").add(send);
        runner.shutdown().add(flush::<P>.named("flush")).add(hang_up);
        Ok(())
    }

    pub fn sockets(&self) -> usize {
        self.entities.len()
    }
}

fn deliver<P: Packet>(world: &mut World, events: Vec<Event<P>>) {
    let delivered = world.resource_scope(|world, network: &mut Network| -> Result<(), Error> {
        network.has_turn = true;
        for event in events {
            match event {
                Event::Opened(token) => {
                    network.entities.insert(token, world.spawn((Connection::<P>::new(token),)));
                }
                Event::Received(token, packet) => {
                    world.get_mut::<Connection<P>>(network.entities[&token])?.received.push(packet);
                }
                Event::Closed(token, why) => {
                    let entity = network.entities.remove(&token).expect("it was opened");
                    let closing = world.get_mut::<Connection<P>>(entity)?.closing.take();
                    let ended = Disconnected(closing.unwrap_or(why));
                    world.exchange::<(Connection<P>,)>(entity, (ended,))?;
                }
            }
        }
        Ok(())
    });
    delivered.flatten().expect("an entity keeps its connection until the socket closes");
}

fn flush<P: Packet>(mut connections: Query<&mut Connection<P>>, mut network: ResMut<Network>) {
    let mut orders = Vec::new();
    connections.for_each(|connection| {
        let (token, close) = (connection.token, connection.is_closing());
        if close || !connection.unsent.is_empty() {
            orders.push(Order { token, bytes: std::mem::take(&mut connection.unsent), close });
        }
    });
    network.has_turn = false;
    // A thread that failed has stopped the runner, and `hang_up` reports why.
    _ = network.orders.send(orders);
}

fn hang_up(world: &mut World) -> Result<(), crate::Failure> {
    let Network { orders, thread, .. } = world.remove_resource()?;
    drop(orders);
    Ok(thread.join().map_err(|_| "the socket thread panicked")??)
}
