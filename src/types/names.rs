//! Type names as messages show them, and as files hold them.

use crate::types::error::Misuse;

/// For a name that a user gives to something that is saved. The prefix is kept so that a later
/// release can add built-in types without a clash.
pub(crate) fn check_stable(name: &str) -> Result<(), Misuse> {
    let fault = match name {
        "" => "a name cannot be empty".into(),
        _ if name.starts_with("shoal::") => {
            format!(
                "`{name}` starts with `shoal::`, which is kept for built-in types; choose another name"
            )
        }
        _ => return Ok(()),
    };
    Err(Misuse(fault))
}

/// Drops the module paths from a type name: `game::Tag<core::time::Duration>` gives `Tag<Duration>`.
/// A closure keeps the function that holds it.
pub(crate) fn short(name: &str) -> String {
    let mut shortened = String::new();
    let mut path_start = 0;
    let mut rest = name;
    while let Some(next) = rest.chars().next() {
        if rest.starts_with("::{{") {
            shortened.push_str("::");
            rest = &rest[2..];
        } else if let Some(after) = rest.strip_prefix("::") {
            shortened.truncate(path_start);
            rest = after;
        } else {
            shortened.push(next);
            rest = &rest[next.len_utf8()..];
            if !(next.is_alphanumeric() || "_{}".contains(next)) {
                path_start = shortened.len();
            }
        }
    }
    shortened.replace("'_, ", "")
}

#[cfg(test)]
mod tests {
    use super::short;

    #[test]
    fn paths_go_and_structure_stays() {
        assert_eq!(short("a::b::Tag<c::D, [e::F; 2]>"), "Tag<D, [F; 2]>");
        assert_eq!(short("(a::B, &mut c::飞龙)"), "(B, &mut 飞龙)");
        assert_eq!(short("game::main::{{closure}}"), "main::{{closure}}");
    }
}
