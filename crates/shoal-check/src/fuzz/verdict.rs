//! What the user's closures may return.

use std::fmt::Display;

/// What an invariant or an input returns: `()`, which can fail only by a panic; a `bool`, which fails if it is
/// `false`; or a `Result`, whose error is shown. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say whether a rule held",
    note = "return `()`, a `bool` or a `Result`, or end the closure with a semicolon"
)]
pub trait Verdict: Sealed {}

pub trait Sealed {
    fn into_result(self) -> Result<(), String>;
}

impl Verdict for () {}

impl Sealed for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl Verdict for bool {}

impl Sealed for bool {
    fn into_result(self) -> Result<(), String> {
        if self { Ok(()) } else { Err("it returned false".into()) }
    }
}

impl<T, E: Display> Verdict for Result<T, E> {}

impl<T, E: Display> Sealed for Result<T, E> {
    fn into_result(self) -> Result<(), String> {
        self.map(drop).map_err(|error| error.to_string())
    }
}
