//! A program that uses the crate, and checks for itself what no profile shows.
use stackbeat::{with_label, with_span, Context, ErrorKind, FutureExt, TracingLayer};
use std::alloc::System;
use std::future::Future;
use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::pin::pin;
use std::task::{self, Poll, Waker};
use std::time::Duration;
use tracing::{field, info_span};
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: stackbeat::Allocator = stackbeat::Allocator::new(System);

const MEGABYTE: usize = 1 << 20;

#[inline(never)]
fn keeps_ones() {
    black_box(vec![1_u8; 4 * MEGABYTE].leak());
}

#[inline(never)]
fn keeps_zeros() {
    black_box(vec![0_u8; 2 * MEGABYTE].leak());
}

#[inline(never)]
fn grows() {
    let mut bytes = black_box(vec![1_u8; MEGABYTE]);
    bytes.reserve_exact(7 * MEGABYTE);
    black_box(bytes.leak());
}

#[inline(never)]
fn frees() {
    black_box(vec![1_u8; 5 * MEGABYTE]);
}

fn allocates() {
    with_label("route", "/keep", || with_span([1; 16], [2; 8], keeps_ones));
    keeps_zeros();
    grows();
    frees();
}

#[track_caller]
fn fails(result: Result<(), stackbeat::Error>, kind: ErrorKind, fragment: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(fragment), "{error}");
}

fn controls() -> Result<(), stackbeat::Error> {
    use stackbeat::{configure, flush, save_recent, start, stop};
    fails(start(), ErrorKind::Invalid, "STACKBEAT_OUTPUT");
    fails(flush(), ErrorKind::State, "not running");
    fails(configure("hz", "fast"), ErrorKind::Invalid, "fast");
    fails(configure("output", "a\0b"), ErrorKind::Invalid, "NUL");
    configure("output", "cpu.pb.gz")?;
    configure("profiles", "heap")?;
    configure("timeline", "on")?;
    start()?;
    fails(start(), ErrorKind::State, "already");
    keeps_ones();
    flush()?;
    std::fs::copy("cpu.pb.gz", "flushed.pb.gz").unwrap();
    save_recent("recent.pb.gz", Duration::MAX)?;
    keeps_zeros();
    stop()?;
    grows();
    fails(stop(), ErrorKind::State, "not running");
    Ok(())
}

fn context_of(labels: &[(&str, &str)]) -> Context {
    let add = |context: Context, (key, value): &(&str, &str)| context.with_label(key, value);
    labels.iter().fold(Context::default(), add)
}

#[track_caller]
fn has(labels: &[(&str, &str)]) {
    assert_eq!(Context::current(), context_of(labels));
}

fn poll_once<F: Future>(future: F) -> Poll<F::Output> {
    pin!(future).poll(&mut task::Context::from_waker(Waker::noop()))
}

fn scopes() {
    let outer = [("a", "1")];
    assert_ne!(context_of(&outer), Context::default());
    with_label("a", "1", || {
        with_label("b", "2", || has(&[("a", "1"), ("b", "2")]));
        with_label("a", "", || has(&[]));
        with_label("a", "2\0cut", || has(&[("a", "2")]));
        let (long, cut) = ("é".repeat(500), "é".repeat(128));
        with_label("a", &long, || has(&[("a", &cut)]));
        catch_unwind(|| with_span([1; 16], [2; 8], || resume_unwind(Box::new(())))).unwrap_err();
        has(&outer);

        let chain = async { Context::current() }.with_label("b", "2");
        let chain = chain.with_span([1; 16], [2; 8]).with_label("c", "3");
        let whole = context_of(&[("a", "1"), ("b", "2"), ("c", "3")]).with_span([1; 16], [2; 8]);
        let seen = Context::default().in_scope(|| poll_once(chain));
        assert_eq!(seen, Poll::Ready(whole));
        assert!(poll_once(std::future::pending::<()>().with_label("b", "2")).is_pending());
        has(&outer);
        let panics = async { resume_unwind(Box::new(())) }.with_label("b", "2");
        catch_unwind(|| poll_once(panics)).unwrap_err();
        has(&outer);
    });
    has(&[]);
}

fn traces() {
    let layer = TracingLayer::new().with_field("route").with_field("shard");
    tracing_subscriber::registry().with(layer).init();
    let request = info_span!("request", route = "/a", id = 7, shard = field::Empty).entered();
    has(&[("span_name", "request"), ("route", "/a")]);
    request.record("shard", 3);
    has(&[("span_name", "request"), ("route", "/a"), ("shard", "3")]);
    let query = info_span!("query", shard = 4);
    let inherits = || has(&[("span_name", "query"), ("route", "/a"), ("shard", "4")]);
    let elsewhere = std::thread::spawn(move || query.in_scope(inherits));
    elsewhere.join().unwrap();
    let unrelated = info_span!(parent: None, "unrelated").entered();
    has(&[("span_name", "unrelated")]);
    drop(request);
    has(&[("span_name", "unrelated")]);
    drop(unrelated);
    has(&[]);
    crosses_scopes();
}

struct Unprintable;

impl std::fmt::Display for Unprintable {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Err(std::fmt::Error)
    }
}

fn crosses_scopes() {
    let escaped = with_label("tenant", "a", || info_span!("escaped").entered());
    has(&[]);
    drop(escaped);
    has(&[]);

    let outer = info_span!("outer", route = "/old").entered();
    with_label("tenant", "a", || drop(outer));
    has(&[]);

    let outer =
        info_span!("outer", route = "/old", id = field::Empty, shard = %Unprintable).entered();
    with_label("route", "/mine", || {
        outer.record("id", 1).record("shard", 2);
        has(&[("span_name", "outer"), ("route", "/mine")]);
    });
    has(&[("span_name", "outer"), ("route", "/old"), ("shard", "2")]);
    drop(outer);
    has(&[]);
}

fn main() {
    match rust_hosts::scenario().as_str() {
        "allocates" => allocates(),
        "controls" => controls().unwrap(),
        "scopes" => scopes(),
        "traces" => traces(),
        other => rust_hosts::locks::run(other),
    }
}
