//! Values as the bytes that pass between ranks.

use bytemuck::{CheckedBitPattern, NoUninit};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Error,
    error::{Result, short_name},
};

/// A value that passes between ranks as its bytes: a letter, a prize, the key of a group, or the data of
/// a point. It needs no `impl`.
///
/// Derive `bytemuck::Pod` and `Zeroable`, or for a type with a `bool` or an enum in it, `NoUninit` and
/// `CheckedBitPattern`. An `Entity` is not plain, since it means nothing on another rank: use a `Uid`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot pass between ranks",
    note = "give it `#[repr(C)]` and derive `bytemuck::Pod` and `bytemuck::Zeroable`"
)]
pub trait Plain: NoUninit + CheckedBitPattern + Send + Sync {}

impl<T: NoUninit + CheckedBitPattern + Send + Sync> Plain for T {}

pub(crate) fn put<T: Plain>(message: &mut Vec<u8>, value: T) {
    message.extend_from_slice(bytemuck::bytes_of(&value));
}

/// Takes the next value off the front of a message.
#[inline]
pub(crate) fn take<T: Plain>(message: &mut &[u8]) -> Result<T> {
    let bytes = message.split_off(..size_of::<T>());
    let value = bytes.and_then(|bytes| bytemuck::checked::try_pod_read_unaligned(bytes).ok());
    value.ok_or_else(unreadable::<T>)
}

#[cold]
fn unreadable<T>() -> Error {
    let name = short_name::<T>();
    Error::new(format_args!(
        "another rank sent no valid `{name}`; start one program on all of them"
    ))
}

pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(|cause| {
        Error::new(format_args!("a `{}` cannot be sent: {cause}", short_name::<T>()))
    })
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|cause| {
        Error::new(format_args!("a `{}` cannot be received: {cause}", short_name::<T>()))
    })
}
