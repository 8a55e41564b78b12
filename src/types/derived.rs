//! How a public struct can derive a trait although its fields have private types.
//!
//! A public implementation may not name a private type in an associated type. So a derive
//! implements a trait that takes a private key type, which makes that implementation private too,
//! and gives the key away through [`Derived`].

/// A struct that derives `Bundle` or `SystemParam`.
pub trait Derived {
    /// The private type. [`Same`] lets the implementation give it without naming it here.
    type Key;
}

/// `T: Same<This = U>` makes the type parameter `U` stand for `T`.
pub trait Same {
    /// `Self`.
    type This;
}

impl<T> Same for T {
    type This = T;
}
