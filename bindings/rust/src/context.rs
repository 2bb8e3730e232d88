use crate::ffi;

/// Labels and a trace link, to carry to wherever work continues. The default has neither.
///
/// ```
/// use stackbeat::Context;
///
/// let context = Context::current().with_label("tenant", "acme");
/// let worker = std::thread::spawn(move || context.in_scope(Context::current));
/// assert_eq!(worker.join().unwrap(), context);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context {
    labels: u32,
    trace_id: [u8; 16],
    span_id: [u8; 8],
}

impl Context {
    /// The calling thread's.
    pub fn current() -> Self {
        let mut context = Self {
            labels: current_labels(),
            ..Self::default()
        };
        // SAFETY: the arrays have the sizes that the call writes.
        unsafe { ffi::stackbeat_span_get(&mut context.trace_id, &mut context.span_id) };
        context
    }

    /// Adds or replaces a label. An empty value removes it.
    ///
    /// A key is cut at 64 bytes, a value at 256, and either at a NUL. After 1,000 values of one key, new
    /// ones become `[overflow]`, so give a request's id to [`with_span`](Self::with_span).
    #[must_use]
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        let outer = attach_labels(self.labels);
        set_label(key, value);
        self.labels = attach_labels(outer);
        self
    }

    /// Links to a span, whose ids are in W3C byte order. An id of zeros ends the link.
    #[must_use]
    pub fn with_span(mut self, trace_id: [u8; 16], span_id: [u8; 8]) -> Self {
        let is_link = trace_id != [0; 16] && span_id != [0; 8];
        (self.trace_id, self.span_id) = if is_link {
            (trace_id, span_id)
        } else {
            Default::default()
        };
        self
    }

    /// Runs `work` with this in place of the thread's context, which comes back even after a panic.
    pub fn in_scope<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tracing")]
        let _spans = crate::entered::Scope::begin();
        let _outer = Restorer(Self::current());
        self.attach();
        work()
    }

    fn attach(&self) {
        attach_labels(self.labels);
        // SAFETY: the arrays have the sizes that the call copies.
        unsafe { ffi::stackbeat_span_set(&self.trace_id, &self.span_id) };
    }
}

/// Private, since a guard in a caller's hands could be held across an await, even without `Send`.
struct Restorer(Context);

impl Drop for Restorer {
    fn drop(&mut self) {
        self.0.attach();
    }
}

/// Runs `work` with [one more label](Context::with_label). For a future, use
/// [`FutureExt`](crate::FutureExt).
pub fn with_label<T>(key: &str, value: &str, work: impl FnOnce() -> T) -> T {
    Context::current().with_label(key, value).in_scope(work)
}

/// Runs `work` with [a link to a span](Context::with_span). For a future, use
/// [`FutureExt`](crate::FutureExt).
pub fn with_span<T>(trace_id: [u8; 16], span_id: [u8; 8], work: impl FnOnce() -> T) -> T {
    let context = Context::current().with_span(trace_id, span_id);
    context.in_scope(work)
}

pub(crate) fn current_labels() -> u32 {
    // SAFETY: the call only reads the thread's state.
    unsafe { ffi::stackbeat_labels_current() }
}

/// Returns the previous set.
pub(crate) fn attach_labels(labels: u32) -> u32 {
    // SAFETY: the call checks the number.
    unsafe { ffi::stackbeat_labels_attach(labels) }
}

pub(crate) fn set_label(key: &str, value: &str) {
    // Longer than the library's caps, so that it does the cutting, and counts it.
    let (key, value) = (terminated::<72>(key), terminated::<264>(value));
    // SAFETY: both strings are terminated, and the call copies them.
    unsafe { ffi::stackbeat_label_set(key.as_ptr().cast(), value.as_ptr().cast()) };
}

fn terminated<const SIZE: usize>(text: &str) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    let length = text.len().min(SIZE - 1);
    bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
    bytes
}
