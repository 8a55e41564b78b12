//! The wire protocol. A frame is a little-endian `u16` length, then a packet in `postcard` form.

use std::fmt;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The longest packet, without its length.
pub const MAX_PACKET: usize = 256;

pub trait Packet: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// What travels the other way.
    type Reply: Packet;

    fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; 2]);
        *out = postcard::to_extend(self, std::mem::take(out)).expect("a packet is plain data");
        let length = u16::try_from(out.len() - start - 2).unwrap_or(u16::MAX);
        out[start..start + 2].copy_from_slice(&length.to_le_bytes());
    }

    /// Takes the first frame out of `bytes`, if all of it is there.
    fn decode(bytes: &mut Vec<u8>) -> Option<Result<Self, Reason>> {
        let (length, rest) = bytes.split_first_chunk()?;
        let length = usize::from(u16::from_le_bytes(*length));
        if length > MAX_PACKET {
            return Some(Err(Reason::Oversized));
        }
        let packet = match postcard::take_from_bytes(rest.get(..length)?) {
            Ok((packet, [])) => Ok(packet),
            _ => Err(Reason::Malformed),
        };
        bytes.drain(..2 + length);
        Some(packet)
    }
}

/// From a client.
#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    /// The first login with a name creates its account.
    Login(Credentials),
    Act(Intent),
    /// Asks for a [`Notice::Status`] now.
    Look,
    Respawn,
}

impl Packet for Request {
    type Reply = Notice;
}

/// From the server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// Place 1 is next.
    Queued {
        place: u32,
    },
    Welcome(Profile, Status),
    Status(Status),
    Killed,
    Died,
    Respawned,
    /// The last packet of a connection.
    Goodbye(Reason),
}

impl Packet for Notice {
    type Reply = Request;
}

/// It has no `Debug`, so that no password can reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub name: String,
    pub password: String,
}

impl Credentials {
    pub fn are_well_formed(&self) -> bool {
        (1..=24).contains(&self.name.len())
            && self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            && (1..=128).contains(&self.password.len())
    }
}

/// What a player does until it says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    /// Only the direction counts.
    pub walk: [i8; 2],
    pub attack: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub logins: u32,
    pub kills: u32,
    pub deaths: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub position: [f32; 2],
    /// Zero while dead.
    pub health: u32,
    /// Where the nearest monster in sight is.
    pub foe: Option<[f32; 2]>,
}

/// Why the server ends a connection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    WrongPassword,
    AlreadyOnline,
    BadCredentials,
    Malformed,
    Oversized,
    OutOfTurn,
    NoLogin,
    Full,
    ServerFault,
    ShuttingDown,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WrongPassword => "the password is wrong",
            Self::AlreadyOnline => "the account is already online",
            Self::BadCredentials => {
                "a name is 1 to 24 letters, digits, `_` or `-`, and a password 1 to 128 bytes"
            }
            Self::Malformed => "a packet is malformed",
            Self::Oversized => "a packet is too long",
            Self::OutOfTurn => "a packet came out of turn",
            Self::NoLogin => "no login came in time",
            Self::Full => "the server has no room for another connection",
            Self::ServerFault => "the server could not use its database",
            Self::ShuttingDown => "the server is shutting down",
        })
    }
}
