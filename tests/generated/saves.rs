//! A value comes back equal from a save, or is refused at the save.

use shoal_ecs::{Error, SaveFormat, World};

use crate::family::{Type, Value, calls, types};

fn blank() -> World {
    let mut world = World::new();
    world.register::<Value>("Value").serde();
    world
}

/// Whether the values were saved.
fn comes_back_if_saved(member: Type, values: &[Value], format: SaveFormat) -> bool {
    let (mut world, mut file) = (blank(), Vec::new());
    world.spawn_batch(values.iter().map(|value| (value.clone(),)));
    match world.save(format, &mut file) {
        Ok(()) => {}
        Err(Error::Save(error)) if error.cause.starts_with("`Value` cannot be saved") => {
            return false;
        }
        Err(other) => panic!("{member:?}: {other}"),
    }
    let mut loaded = blank();
    loaded.load(&file).unwrap_or_else(|error| panic!("{member:?} {format:?} {values:?}: {error}"));
    let loaded: Vec<_> = loaded.query::<&Value>().iter().map(calls).collect();
    assert_eq!(loaded, Vec::from_iter(values.iter().map(calls)), "{member:?} {format:?}");
    true
}

fn survives_ron(value: &Value) -> bool {
    let copy = ron::to_string(value).ok().and_then(|text| ron::from_str::<Value>(&text).ok());
    copy.is_some_and(|copy| copy == *value)
}

fn survives_postcard(value: &Value) -> bool {
    let bytes = postcard::to_allocvec(value).unwrap_or_default();
    postcard::take_from_bytes::<Value>(&bytes)
        .is_ok_and(|(copy, rest)| copy == *value && rest.is_empty())
}

#[test]
fn each_value_comes_back_equal_or_is_refused_at_the_save() {
    let (mut tried, mut saved) = (0, 0);
    for member in types(1000) {
        let mut in_both = Vec::new();
        for value in (0..3).map(|seed| member.value(seed)) {
            let [binary, text] = [SaveFormat::Binary, SaveFormat::Ron]
                .map(|format| comes_back_if_saved(member, std::slice::from_ref(&value), format));
            // Refusing is not a way out: what the libraries can carry by themselves must save.
            // A field that is written and never read is refused even where it has its default.
            assert!(
                text || !survives_ron(&value) || member.has(&["Unread"]),
                "{member:?} {value:?}"
            );
            assert!(binary || !(text || survives_postcard(&value)), "{member:?} {value:?}");
            tried += 1;
            in_both.extend(text.then_some(value));
        }
        saved += in_both.len();
        // One array holds them all, in one form.
        for format in [SaveFormat::Binary, SaveFormat::Ron] {
            assert!(comes_back_if_saved(member, &in_both, format), "{member:?} {in_both:?}");
        }
    }
    assert!(saved * 3 > tried * 2 && saved < tried, "{saved} of {tried}");
}
