//! Checks the `epidemic` example with its rows shuffled too, and prints the report. The manual's costs come from it.

use std::error::Error;

use epidemic::{model, rules::Scenario};
use shoal_check::{Check, Twin};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let people = arguments.opt_value_from_str("--people")?.unwrap_or(2000);
    let steps = arguments.opt_value_from_str("--steps")?.unwrap_or(20);
    if !arguments.finish().is_empty() {
        return Err("the options are --people N and --steps N".into());
    }
    let scenario = Scenario::generated(people, None);
    let check = Check::new(|options| {
        model::build(scenario, 1, options).map(|world| (world, model::schedule()))
    });
    println!("{}", check.steps(steps).with(Twin::Shuffled).run()?);
    Ok(())
}
