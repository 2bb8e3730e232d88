//! What the hosts share. Nothing here may name the stackbeat crate.
pub mod jemalloc;
pub mod locks;

pub fn scenario() -> String {
    std::env::args().nth(1).expect("the name of a scenario")
}
