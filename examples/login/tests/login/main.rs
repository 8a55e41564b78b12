//! The built program, driven over loopback sockets and through its console.

mod faults;
mod harness;
mod operation;
mod play;
