use rust_hosts::jemalloc::{serve, Jemalloc};
use stackbeat as _;

#[link(name = "jemalloc_pic")]
extern "C" {}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

fn main() {
    serve();
}
