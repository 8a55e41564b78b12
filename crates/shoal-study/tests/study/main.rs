//! Studies, the command line and the example models.

mod command_line;
#[path = "../../examples/common/mod.rs"]
mod common;
mod models;
mod points;
mod studies;
mod sugarscape;
mod walk;

use shoal_data::RowType;
use shoal_study::Model;

fn printed<P: RowType + Clone + Default, M: RowType>(
    model: Model<P, M>,
    flags: &[&str],
) -> Result<String, String> {
    let mut out = Vec::new();
    let outcome = model.command_line("A model.", [&["model"], flags].concat(), &mut out);
    outcome.map(|()| String::from_utf8(out).unwrap()).map_err(|error| error.to_string())
}
