//! A service on jemalloc, which each host that uses this links for itself.
use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;
use std::os::raw::c_int;

extern "C" {
    fn mallocx(size: usize, flags: c_int) -> *mut u8;
    fn sdallocx(block: *mut u8, size: usize, flags: c_int);
}

pub struct Jemalloc;

fn alignment_flag(layout: Layout) -> c_int {
    layout.align().trailing_zeros() as c_int
}

// Inline, so that the other hosts have no need of these symbols.
unsafe impl GlobalAlloc for Jemalloc {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        mallocx(layout.size(), alignment_flag(layout))
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        sdallocx(block, layout.size(), alignment_flag(layout));
    }
}

const BLOCK: usize = 1 << 20;

#[inline(never)]
fn leaks_sessions() {
    for _ in 0..64 {
        black_box(vec![1_u8; BLOCK].leak());
    }
}

/// Frees what the allocator will keep for a while.
#[inline(never)]
fn serves_a_burst() {
    let mut replies = Vec::new();
    for _ in 0..24 {
        replies.push(vec![1_u8; BLOCK]);
    }
    black_box(replies);
}

pub fn serve() {
    leaks_sessions();
    serves_a_burst();
}
