//! Telling systems of one name apart by their modules.

/// `name`, which is the short form of `type_name`, with all its modules in front.
pub(super) fn full(type_name: &str, name: &str) -> String {
    let function = type_name.split(['<', '{']).next().unwrap_or_default().trim_end_matches(':');
    let modules = function.rfind("::").map_or("", |end| &function[..end + 2]);
    format!("{modules}{name}")
}

/// Each way to write a full path with at least one of its modules, shortest first.
pub(super) fn endings(path: &str) -> impl Iterator<Item = &str> {
    let function = path.split(['<', '{']).next().unwrap_or_default().trim_end_matches(':');
    let starts = function.rmatch_indices("::").map(|(at, _)| at + 2).chain([0]);
    starts.skip(1).map(|start| &path[start..])
}

#[cfg(test)]
mod tests {
    use super::{endings, full};
    use crate::types::names::short;

    #[test]
    fn only_the_modules_of_the_function_itself_count() {
        let of = |name| Vec::from_iter(endings(&full(name, &short(name))).map(String::from));
        assert_eq!(of("game::audio::update"), ["audio::update", "game::audio::update"]);
        assert_eq!(of("game::tick<other::Clock>"), ["game::tick<Clock>"]);
        assert_eq!(of("game::main::{{closure}}"), ["game::main::{{closure}}"]);
        assert_eq!(of("<a::B as c::D>::run"), [""; 0]);
    }
}
