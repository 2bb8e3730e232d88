//! The whole of a new project. Its requests share two of Tokio's threads, and each must move between them.
use stackbeat::FutureExt;
use std::alloc::System;
use std::collections::HashSet;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{mpsc, Mutex};
use std::thread::{self, sleep};
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: stackbeat::Allocator = stackbeat::Allocator::new(System);

#[inline(never)]
fn computes(turns: u64) {
    let mut sum = 1_u64;
    for turn in 0..turns {
        sum = black_box(sum ^ turn.wrapping_mul(sum | 1));
    }
}

#[inline(never)]
fn remembers() {
    black_box(vec![1_u8; 1 << 20].leak());
}

#[inline(never)]
fn updates(table: &Mutex<u64>) {
    *table.lock().unwrap() += 1;
}

fn is_asleep(task: &std::path::Path) -> bool {
    let status = std::fs::read_to_string(task.join("status")).unwrap();
    status.contains("State:\tS")
}

/// Has another thread hold a lock until this one waits for it.
fn meets_contention() {
    let (table, is_held, is_near) = (
        Mutex::new(0),
        AtomicBool::new(false),
        AtomicBool::new(false),
    );
    let waiter = std::fs::canonicalize("/proc/thread-self").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let _guard = table.lock();
            is_held.store(true, SeqCst);
            while !is_near.load(SeqCst) || !is_asleep(&waiter) {
                thread::yield_now();
            }
            sleep(Duration::from_millis(30));
        });
        while !is_held.load(SeqCst) {
            thread::yield_now();
        }
        is_near.store(true, SeqCst);
        updates(&table);
    });
}

#[inline(never)]
fn work() {
    computes(20_000_000);
    remembers();
    meets_contention();
    black_box(());
}

#[inline(never)]
fn as_search() {
    work();
    black_box("search");
}

#[inline(never)]
fn as_checkout() {
    work();
    black_box("checkout");
}

#[inline(never)]
fn as_nobody() {
    work();
    black_box("nobody");
}

async fn request(step: fn()) {
    let mut threads = HashSet::new();
    loop {
        if threads.insert(thread::current().id()) {
            step();
        }
        if threads.len() == 2 {
            return;
        }
        // This keeps one thread busy until the request has gone on, which it must do on the other.
        let (release, released) = mpsc::channel::<()>();
        let (wake, woken) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            thread::spawn(move || wake.send(()));
            released.recv().unwrap_err();
        });
        woken.await.unwrap();
        drop(release);
    }
}

fn main() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).build().unwrap();
    runtime.block_on(async {
        let search = request(as_search).with_label("route", "/search");
        tokio::spawn(search).await.unwrap();
        let checkout = request(as_checkout).with_label("route", "/checkout");
        tokio::spawn(checkout).await.unwrap();
        tokio::spawn(request(as_nobody)).await.unwrap();
    });
}
