use crate::ffi;
use std::alloc::{GlobalAlloc, Layout, System};

/// Reports another allocator's blocks to the heap profile.
///
/// ```
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: stackbeat::Allocator<System> = stackbeat::Allocator::new(System);
/// # assert_eq!(vec![1; 1 << 20].len(), 1 << 20);
/// ```
///
/// A block counts once, even if the inner allocator takes it from a `malloc` that
/// `libstackbeat-hooks.so` watches.
#[derive(Debug, Default)]
pub struct Allocator<A = System>(A);

impl<A> Allocator<A> {
    /// Wraps an allocator.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }

    /// The allocator that this wraps.
    pub const fn inner(&self) -> &A {
        &self.0
    }
}

#[inline(always)]
fn reported(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    // SAFETY: the begin has its end, as an allocator may not unwind. Neither touches the block.
    unsafe {
        let token = ffi::stackbeat_heap_begin();
        let block = allocate();
        ffi::stackbeat_heap_end(token, block, size);
        block
    }
}

// SAFETY: each call is passed on as it is, and the reports neither allocate nor unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        reported(layout.size(), || unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        reported(layout.size(), || unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe {
            ffi::stackbeat_heap_freed(block);
            self.0.dealloc(block, layout);
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe {
            // First, since another thread may get the address at once. So after a failure the old block
            // no longer counts as live.
            ffi::stackbeat_heap_freed(block);
            reported(size, || self.0.realloc(block, layout, size))
        }
    }
}
