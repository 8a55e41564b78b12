//! Errors and panics of the user's code, in one form.

use std::{
    cell::{Cell, RefCell},
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use shoal_ecs::Error;

/// Why the user's code stopped.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    /// The system that failed or panicked.
    pub system: Option<String>,
    pub message: String,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { system: None, message }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let system = match &error {
            Error::Systems(failures) => failures.first().map(|failure| failure.system.clone()),
            _ => None,
        };
        Self { system, message: error.to_string() }
    }
}

/// Turns a panic into a fault. The caller drops whatever `work` was changing, or only reads it.
pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("(not text)");
        // A schedule passes a system's panic on with the system's name in front.
        let named = text.strip_prefix("system `").and_then(|rest| rest.split_once("` panicked"));
        Err(match named {
            Some((system, _)) => Fault { system: Some(system.into()), message: text.into() },
            None => format!("panicked: {text}").into(),
        })
    })
}

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    /// Where this thread first panicked since it fell quiet.
    static PANIC_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// [`catch`], but a panic on this thread does not reach the panic hook, and its place in the source goes
/// into the fault. Shrinking repeats a panic hundreds of times, and libFuzzer's hook would abort at the first.
pub(crate) fn catch_quietly<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let usual_hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match IS_QUIET.get() {
            true => PANIC_PLACE.with_borrow_mut(|place| {
                *place = place.take().or_else(|| panic.location().map(ToString::to_string));
            }),
            false => usual_hook(panic),
        }));
    });
    let was_quiet = IS_QUIET.replace(true);
    let outcome = catch(|| Ok(work()));
    IS_QUIET.set(was_quiet);
    let place = PANIC_PLACE.take().map_or(String::new(), |place| format!(" (at {place})"));
    outcome.map_err(|panic| Fault { message: panic.message + &place, ..panic })?
}
