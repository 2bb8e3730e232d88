use crate::Context;
use std::future::Future;
use std::pin::Pin;
use std::task::{self, Poll};

/// Gives a future a [`Context`] that follows it across its awaits, on whichever thread polls it.
///
/// The context is fixed by the call, so a spawned task has the labels of the code that spawned it.
pub trait FutureExt: Future + Sized {
    /// Polls this in `context`, in place of the polling thread's.
    fn in_context(self, context: Context) -> InContext<Self> {
        InContext {
            future: self,
            context,
        }
    }

    /// Polls this in the caller's context, with [one more label](Context::with_label).
    fn with_label(self, key: &str, value: &str) -> InContext<Self> {
        self.in_context(Context::current().with_label(key, value))
    }

    /// Polls this in the caller's context, with [a link to a span](Context::with_span).
    fn with_span(self, trace_id: [u8; 16], span_id: [u8; 8]) -> InContext<Self> {
        self.in_context(Context::current().with_span(trace_id, span_id))
    }
}

impl<F: Future> FutureExt for F {}

/// A future with a [`Context`] of its own, from [`FutureExt`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited or polled"]
pub struct InContext<F> {
    future: F,
    context: Context,
}

// These take precedence over the trait's, so that a chain of calls adds up to one context.
impl<F> InContext<F> {
    /// Adds [a label](Context::with_label) to this future's context.
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        self.context = self.context.with_label(key, value);
        self
    }

    /// Adds [a link to a span](Context::with_span) to this future's context.
    pub fn with_span(mut self, trace_id: [u8; 16], span_id: [u8; 8]) -> Self {
        self.context = self.context.with_span(trace_id, span_id);
        self
    }
}

impl<F: Future> Future for InContext<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<F::Output> {
        let context = self.context;
        // SAFETY: nothing moves the field out of a pinned value, and this type is Unpin only if F is.
        let future = unsafe { self.map_unchecked_mut(|this| &mut this.future) };
        context.in_scope(|| future.poll(task))
    }
}
