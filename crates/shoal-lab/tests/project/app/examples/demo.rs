//! A small world, from an example that needs a feature.

#[cfg(feature = "broken")]
compile_error!("broken on purpose");

fn main() {
    model::fine::run(100);
}
