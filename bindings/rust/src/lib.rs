//! An always-on profiler that lives inside a service: CPU, wall-clock, heap, locks and stalls.
//!
//! Linking the crate is enough. It starts before `main` if a variable such as `STACKBEAT_OUTPUT` or
//! `STACKBEAT_ENDPOINT` names a destination, and delivers the last profile at exit.
//!
//! ```
//! use stackbeat as _; // Rust links only the crates that a program names.
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Control it from code | [`configure`], [`start`], [`flush`], [`save_recent`], [`stop`] |
//! | Label work, or link it to a trace | [`with_label`], [`with_span`], [`FutureExt`], [`Context`] |
//! | Profile the heap | [`Allocator`] |
//! | Take labels from `tracing` | `TracingLayer`, with the feature `tracing` |
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_op_in_unsafe_fn)]

// A build script is not told of this feature where it is the target's default, as with musl.
#[cfg(target_feature = "crt-static")]
compile_error!(
    "stackbeat needs a dynamically linked program. Build with -C target-feature=-crt-static"
);

mod allocator;
mod context;
mod control;
#[cfg(feature = "tracing")]
mod entered;
mod ffi;
mod future;
#[cfg(feature = "tracing")]
mod layer;

pub use allocator::Allocator;
pub use context::{with_label, with_span, Context};
pub use control::{configure, flush, save_recent, start, stop, Error, ErrorKind};
pub use future::{FutureExt, InContext};
#[cfg(feature = "tracing")]
pub use layer::TracingLayer;

#[cfg(all(doctest, feature = "tracing"))]
#[doc = include_str!("../README.md")]
struct Manual;
