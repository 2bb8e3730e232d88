//! The calls of stackbeat.h.
//!
//! The linked copy of the library stands aside for a preloaded one, as under `stackbeat run`. So each
//! call goes through a pointer, which is turned to that copy before `main`.
use std::ffi::c_void;
use std::os::raw::{c_char, c_int};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

const RTLD_DEFAULT: *mut c_void = std::ptr::null_mut();

extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *mut c_char;
}

macro_rules! calls {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        mod linked {
            use super::*;
            extern "C" {
                $(pub fn $name($($argument: $type),*) $(-> $result)?;)*
            }
        }

        struct Calls {
            $($name: AtomicPtr<c_void>,)*
        }

        static CALLS: Calls = Calls {
            $($name: AtomicPtr::new(linked::$name as *mut c_void),)*
        };

        extern "C" fn prefer_shared_library() {
            $(prefer_shared(&CALLS.$name, concat!(stringify!($name), "\0"));)*
        }

        $(
            #[inline(always)]
            pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
                type Call = unsafe extern "C" fn($($type),*) $(-> $result)?;
                let address = CALLS.$name.load(Relaxed);
                // SAFETY: every copy of the library gives this name this signature.
                unsafe { std::mem::transmute::<*mut c_void, Call>(address)($($argument),*) }
            }
        )*
    };
}

calls! {
    fn stackbeat_configure(name: *const c_char, value: *const c_char) -> c_int;
    fn stackbeat_start() -> c_int;
    fn stackbeat_flush() -> c_int;
    fn stackbeat_save_recent(path: *const c_char, milliseconds: u32) -> c_int;
    fn stackbeat_stop() -> c_int;
    fn stackbeat_last_error() -> *const c_char;
    fn stackbeat_label_set(key: *const c_char, value: *const c_char) -> u32;
    fn stackbeat_labels_current() -> u32;
    fn stackbeat_labels_attach(labels: u32) -> u32;
    fn stackbeat_span_set(trace_id: *const [u8; 16], span_id: *const [u8; 8]);
    fn stackbeat_span_get(trace_id: *mut [u8; 16], span_id: *mut [u8; 8]);
    fn stackbeat_heap_begin() -> usize;
    fn stackbeat_heap_end(token: usize, block: *const u8, size: usize);
    fn stackbeat_heap_freed(block: *const u8);
}

fn prefer_shared(call: &AtomicPtr<c_void>, terminated_name: &str) {
    // SAFETY: the name is terminated.
    let found = unsafe { dlsym(RTLD_DEFAULT, terminated_name.as_ptr().cast()) };
    if found.is_null() {
        // SAFETY: this only clears the error, which is not the host's.
        unsafe { dlerror() };
    } else {
        call.store(found, Relaxed);
    }
}

/// After the library's constructors, and before the host's.
#[used]
#[link_section = ".init_array.00103"]
static AT_LOAD: extern "C" fn() = prefer_shared_library;
