fn main() {
    // The folders are embedded, and Cargo would not notice a change in them.
    println!("cargo::rerun-if-changed=workloads");
    println!("cargo::rerun-if-changed=suite");
}
