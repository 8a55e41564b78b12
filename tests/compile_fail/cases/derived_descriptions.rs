//! Any bytes that suit a description become a value, so it covers only types where that holds.

use shoal_ecs::Describe;

#[derive(Clone, Copy, Describe)]
struct Named(&'static str);

#[derive(Describe)]
struct Uncopied(u8);

#[derive(Clone, Copy, Describe)]
struct NotPod(#[describe(with = u32::description)] char);

#[derive(Clone, Copy, Describe)]
struct Misspelt(#[describe(using = u32::description)] u32);

#[derive(Clone, Copy, Describe)]
enum Holding {
    Number(u8),
}

#[derive(Clone, Copy, Describe)]
enum Never {}

#[derive(Clone, Copy, Describe)]
#[repr(align(8))]
enum Padded {
    Yes,
    No,
}

#[derive(Clone, Copy, Describe)]
union Overlaid {
    number: u8,
}

fn main() {}
