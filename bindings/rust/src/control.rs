use crate::ffi;
use std::ffi::{CStr, CString, OsStr};
use std::fmt;
use std::os::raw::c_int;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An unknown option, a bad value or no destination.
    Invalid,
    /// The profiler is already running, or is not running.
    State,
    /// A lack of memory, threads or the like.
    Resources,
    /// This system or build lacks the feature.
    Unsupported,
    /// A profile was not written or accepted in time.
    Undelivered,
    /// A failure that only a later release of the library has.
    Other,
}

/// A failed call, which displays as the library's explanation. The library keeps only its latest one, so
/// of calls that fail at once in several threads, one may get another's.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

fn check(status: c_int) -> Result<(), Error> {
    let kind = match status {
        0 => return Ok(()),
        1 => ErrorKind::Invalid,
        2 => ErrorKind::State,
        3 => ErrorKind::Resources,
        4 => ErrorKind::Unsupported,
        5 => ErrorKind::Undelivered,
        _ => ErrorKind::Other,
    };
    // SAFETY: the text is never null, and lasts until this thread asks again.
    let message = unsafe { CStr::from_ptr(ffi::stackbeat_last_error()) };
    let message = message.to_string_lossy().into_owned();
    Err(Error { kind, message })
}

fn terminated(what: &str, text: &OsStr) -> Result<CString, Error> {
    CString::new(text.as_bytes()).map_err(|_| Error {
        kind: ErrorKind::Invalid,
        message: format!("{what} has a NUL byte"),
    })
}

/// Sets an option for the next [`start`], overriding the environment.
///
/// `name` is the variable's name, with or without `STACKBEAT_`, in any case. An empty value removes
/// the override. A bad one changes nothing, and gives [`ErrorKind::Invalid`].
pub fn configure(name: &str, value: impl AsRef<OsStr>) -> Result<(), Error> {
    let name = terminated("the option's name", name.as_ref())?;
    let value = terminated("the option's value", value.as_ref())?;
    // SAFETY: both strings are terminated, and the call copies them.
    check(unsafe { ffi::stackbeat_configure(name.as_ptr(), value.as_ptr()) })
}

/// Starts profiling every thread.
///
/// Gives [`ErrorKind::State`] if the profiler already runs, as it does when the environment started it.
pub fn start() -> Result<(), Error> {
    // SAFETY: any thread may call this at any time.
    check(unsafe { ffi::stackbeat_start() })
}

/// Ends the current interval, and blocks until its profile is written and pushed, for at most
/// `STACKBEAT_EXIT_TIMEOUT`. Sampling goes on.
pub fn flush() -> Result<(), Error> {
    // SAFETY: any thread may call this at any time.
    check(unsafe { ffi::stackbeat_flush() })
}

/// Writes the `last` part of each profile, or as much as `STACKBEAT_RECENT` has kept, and blocks
/// until that is done. `path` is a file, or a directory if it ends in a slash.
///
/// Gives [`ErrorKind::State`] without `STACKBEAT_TIMELINE=on`, while another call is being served, and
/// when such calls have used up `STACKBEAT_BUDGET`.
pub fn save_recent(path: impl AsRef<Path>, last: Duration) -> Result<(), Error> {
    let path = terminated("the path", path.as_ref().as_os_str())?;
    let milliseconds = u32::try_from(last.as_millis()).unwrap_or(u32::MAX);
    // SAFETY: the path is terminated, and outlasts the call.
    check(unsafe { ffi::stackbeat_save_recent(path.as_ptr(), milliseconds) })
}

/// Flushes, and stops the profiler, even after [`ErrorKind::Undelivered`]. Exit does the same.
pub fn stop() -> Result<(), Error> {
    // SAFETY: any thread may call this at any time.
    check(unsafe { ffi::stackbeat_stop() })
}
