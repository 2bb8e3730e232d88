//! A Rust host: its threads install small signal stacks, and its names need demangling.

mod shop {
    use std::hint::black_box;

    pub struct Cart<T>(pub T);

    impl<T: Into<u64> + Copy> Cart<T> {
        #[inline(never)]
        pub fn add_up(&self) -> u64 {
            let mut total = self.0.into();
            for item in 0..400_000_000u64 {
                total = black_box(total ^ item);
            }
            total
        }
    }
}

#[inline(never)]
fn leak_buffers() {
    for _ in 0..100 {
        std::hint::black_box(Vec::<u8>::with_capacity(10 << 20)).leak();
    }
}

fn main() {
    leak_buffers();
    let worker = std::thread::Builder::new()
        .name("rust-worker".into())
        .spawn(|| shop::Cart(7u32).add_up() + 1)
        .expect("a thread");
    assert_eq!(worker.join().expect("no panic"), 8);
    std::panic::set_hook(Box::new(|_| {}));
    for _ in 0..10_000 {
        assert!(std::panic::catch_unwind(|| panic!("unwinding")).is_err());
    }
}
