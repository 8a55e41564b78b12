//! The socket thread's side: every system call on a connection is made here, and none waits.

use std::{
    collections::{BTreeSet, HashMap},
    io::{self, ErrorKind, Read, Write},
    net::SocketAddr,
    time::Duration,
};

use login::{Packet, Reason};
use mio::{
    Events, Interest, Poll, Token,
    net::{TcpListener, TcpStream},
};
use socket2::{Domain, Socket, Type};

pub const OPENS_PER_ROUND: usize = 64;
const BYTES_PER_ROUND: usize = 128;
/// The most that waits for one peer, here and again in the kernel.
pub const MAX_UNSENT: usize = 16 << 10;
pub const NOT_READING: &str = "the peer does not read what it is sent";

/// Where connections come from.
pub enum Source {
    Listen(TcpListener),
    Dial { address: SocketAddr, count: u32 },
}

impl Source {
    /// Also gives the address, with the port that the system chose for port 0.
    pub fn listen(address: SocketAddr) -> io::Result<(Self, SocketAddr)> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.set_send_buffer_size(MAX_UNSENT)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(4096)?;
        let listener = TcpListener::from_std(socket.into());
        listener.local_addr().map(|address| (Self::Listen(listener), address))
    }

    fn next(&mut self) -> Option<io::Result<TcpStream>> {
        match self {
            Self::Listen(listener) => match listener.accept() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => None,
                accepted => Some(accepted.map(|(stream, _)| stream)),
            },
            Self::Dial { address, count } => {
                *count = count.checked_sub(1)?;
                Some(TcpStream::connect(*address))
            }
        }
    }
}

pub struct Order {
    pub token: Token,
    pub bytes: Vec<u8>,
    pub close: bool,
}

pub enum Event<P> {
    Opened(Token),
    Received(Token, Result<P, Reason>),
    Closed(Token, String),
}

struct Peer {
    stream: TcpStream,
    /// Less than one frame, between rounds.
    partial: Vec<u8>,
    unsent: Vec<u8>,
}

impl Peer {
    fn write(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            match self.stream.write(&self.unsent) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => _ = self.unsent.drain(..written),
                Err(error) if is_not_ready(&error) => break,
                Err(error) => return Err(error),
            }
        }
        if self.unsent.len() > MAX_UNSENT { Err(io::Error::other(NOT_READING)) } else { Ok(()) }
    }
}

fn is_not_ready(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::NotConnected)
}

pub struct Sockets<P> {
    source: Source,
    poll: Poll,
    readiness: Events,
    peers: HashMap<Token, Peer>,
    /// Readiness is reported once, and a socket may take many rounds to empty.
    readable: BTreeSet<Token>,
    opened: usize,
    events: Vec<Event<P>>,
}

impl<P: Packet> Sockets<P> {
    pub fn new(source: Source) -> io::Result<Self> {
        Ok(Self {
            source,
            poll: Poll::new()?,
            readiness: Events::with_capacity(4096),
            peers: HashMap::new(),
            readable: BTreeSet::new(),
            opened: 0,
            events: Vec::new(),
        })
    }

    pub fn round(&mut self, orders: Vec<Order>) -> io::Result<Vec<Event<P>>> {
        for Order { token, bytes, close } in orders {
            self.write(token, &bytes);
            if close {
                self.close(token, "closed by this side");
            }
        }
        self.open();
        match self.poll.poll(&mut self.readiness, Some(Duration::ZERO)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        let ready: Vec<Token> = self.readiness.iter().map(|event| event.token()).collect();
        for token in ready {
            self.readable.insert(token);
            self.write(token, &[]);
        }
        let mut readable = std::mem::take(&mut self.readable);
        readable.retain(|&token| self.read(token));
        self.readable = readable;
        Ok(std::mem::take(&mut self.events))
    }

    fn open(&mut self) {
        for _ in 0..OPENS_PER_ROUND {
            let Some(stream) = self.source.next() else { break };
            self.opened += 1;
            let token = Token(self.opened);
            let adopted = stream.and_then(|mut stream| {
                stream.set_nodelay(true)?;
                let interest = Interest::READABLE | Interest::WRITABLE;
                self.poll.registry().register(&mut stream, token, interest)?;
                Ok(self.peers.insert(token, Peer { stream, partial: vec![], unsent: vec![] }))
            });
            // A failure reaches the world too, as a connection that ended at once.
            self.events.push(Event::Opened(token));
            if let Err(error) = adopted {
                self.events.push(Event::Closed(token, error.to_string()));
                break;
            }
        }
    }

    fn write(&mut self, token: Token, bytes: &[u8]) {
        let Some(peer) = self.peers.get_mut(&token) else { return };
        peer.unsent.extend(bytes);
        if let Err(error) = peer.write() {
            self.close(token, error);
        }
    }

    /// Says whether there may be more to read.
    fn read(&mut self, token: Token) -> bool {
        let Some(peer) = self.peers.get_mut(&token) else { return false };
        let mut bytes = [0; BYTES_PER_ROUND];
        match peer.stream.read(&mut bytes) {
            Ok(0) => self.close(token, "the peer hung up"),
            Ok(length) => {
                peer.partial.extend(&bytes[..length]);
                while let Some(packet) = P::decode(&mut peer.partial) {
                    let is_bad = packet.is_err();
                    self.events.push(Event::Received(token, packet));
                    if is_bad {
                        // The world closes it on its turn.
                        peer.partial.clear();
                        return false;
                    }
                }
                return true;
            }
            Err(error) if is_not_ready(&error) => {}
            Err(error) => self.close(token, error),
        }
        false
    }

    fn close(&mut self, token: Token, why: impl ToString) {
        let Some(mut peer) = self.peers.remove(&token) else { return };
        // Closing over unread bytes resets the connection, which can cost the peer its goodbye.
        _ = io::copy(&mut (&mut peer.stream).take(128 << 10), &mut io::sink());
        self.events.push(Event::Closed(token, why.to_string()));
    }
}
