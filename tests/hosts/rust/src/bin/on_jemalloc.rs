use rust_hosts::jemalloc::{serve, Jemalloc};

#[link(name = "jemalloc_pic")]
extern "C" {}

#[global_allocator]
static ALLOCATOR: stackbeat::Allocator<Jemalloc> = stackbeat::Allocator::new(Jemalloc);

fn main() {
    serve();
}
