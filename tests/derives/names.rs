//! The user's names and those of the derives keep out of each other's way.

mod own {
    pub struct QueryData(pub u8);
    pub struct SystemParam(pub u8);
    pub struct Describe(pub u8);
}

#[test]
fn the_prelude_takes_no_name_of_a_type() {
    use own::*;
    use shoal_ecs::prelude::*;
    struct Bundle(u8);

    let mut world = World::new();
    world.spawn((Bundle(1), QueryData(2), SystemParam(3), Describe(4)));
    let (a, b, c, d) =
        world.query::<(&Bundle, &QueryData, &SystemParam, &Describe)>().single().unwrap();
    assert_eq!([a.0, b.0, c.0, d.0], [1, 2, 3, 4]);
}

#[no_implicit_prelude]
#[expect(dead_code, non_camel_case_types, reason = "these only take names")]
mod shadowed {
    use ::shoal_ecs::{Bundle, Describe, Local, QueryData, SystemParam};

    struct usize;
    struct bool;
    struct str;
    struct u64;
    struct base;
    struct fields;
    struct fetch;
    struct row;
    struct Joined;
    trait Drop {}
    mod core {}
    mod shoal_ecs {}

    #[derive(::core::clone::Clone, ::core::marker::Copy, Describe)]
    pub enum T {
        Only,
    }
    #[derive(::core::clone::Clone, ::core::marker::Copy, Describe)]
    pub struct F0(pub u8);
    #[derive(Bundle)]
    pub struct Parts(pub T, pub F0);
    #[derive(QueryData)]
    pub struct Key<'w> {
        pub fetch: &'w F0,
    }
    #[derive(SystemParam)]
    pub struct State<'w>(Local<'w, u8>);
}

#[test]
fn the_derives_rely_on_no_name_in_scope() {
    let mut world = shoal_ecs::World::new();
    world.spawn(shadowed::Parts(shadowed::T::Only, shadowed::F0(3)));
    assert_eq!(world.query::<shadowed::Key>().single().unwrap().fetch.0, 3);
}
