//! A program that knows nothing of stackbeat.
fn main() {
    rust_hosts::locks::run(&rust_hosts::scenario());
}
