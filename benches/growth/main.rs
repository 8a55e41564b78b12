//! Looks for costs that grow faster than the work. docs/scaling.md gives the method.

mod archetypes;
mod check;
mod entities;
mod heap;
mod interactions;
mod links;
mod scene;
mod space;
mod systems;
mod threads;
mod types;

use std::process::ExitCode;

fn main() -> ExitCode {
    // `cargo bench` passes `--bench`.
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let lists = [
        entities::checks(),
        archetypes::checks(),
        types::checks(),
        systems::checks(),
        links::checks(),
        interactions::checks(),
        space::checks(),
        threads::checks(),
    ];
    let mut checks: Vec<_> = lists.into_iter().flatten().collect();
    checks.retain(|check| words.is_empty() || words.iter().any(|word| check.name.contains(word)));
    if checks.is_empty() {
        eprintln!("no check has any of {words:?} in its name; run without words to see them all");
        return ExitCode::FAILURE;
    }
    if cfg!(debug_assertions) {
        println!("an unoptimised build measures nothing of use; run `cargo bench --bench growth`");
        return ExitCode::SUCCESS;
    }
    let flagged: Vec<_> = checks.iter().filter(|check| !check.run()).collect();
    println!("\n{} checks, {} flagged", checks.len(), flagged.len());
    flagged.iter().for_each(|check| println!("  {}", check.name));
    if flagged.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
