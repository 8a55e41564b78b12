//! `cases NAME [mended]` runs one of the model's programs, and prints its result.

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let is_mended = arguments.get(1).is_some_and(|word| word == "mended");
    let result = match arguments.first().map(String::as_str) {
        Some("wide") => model::wide::run(is_mended),
        Some("archetypes") => model::archetypes::run(is_mended),
        Some("handles") => model::handles::run(is_mended),
        Some("places") => model::places::run(is_mended),
        Some("sweeps") => model::sweeps::run(is_mended),
        Some("fine") => model::fine::run(model::ENTITIES),
        Some("shares") => model::shares::run(),
        Some("nothing") => 0,
        other => panic!("there is no case {other:?}"),
    };
    println!("result {result}");
    // The laboratory must not rely on `main` returning.
    std::process::exit(0);
}
