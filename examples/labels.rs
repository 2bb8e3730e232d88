//! Labels from Rust. In bindings/rust: STACKBEAT_OUTPUT=cpu.pb.gz cargo run --example labels
use std::hint::black_box;

#[inline(never)]
fn resize(pixels: u64) -> u64 {
    (0..pixels).fold(0, |sum, pixel| black_box(sum ^ pixel.wrapping_mul(sum | 1)))
}

fn main() {
    for (size, pixels) in [("small", 50_000_000), ("large", 150_000_000)] {
        let sum = stackbeat::with_label("size", size, || resize(pixels));
        println!("{size}: {sum:x}");
    }
}
