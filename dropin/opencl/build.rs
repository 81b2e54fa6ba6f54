//! Keeps the library mapped when a loader closes it, since its threads may still be running.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
