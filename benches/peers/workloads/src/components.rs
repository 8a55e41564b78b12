//! Most libraries need a derive on each component, so each declares the same types for itself.

/// A component that is one number.
pub trait Scalar: Send + Sync + 'static {
    fn new(value: f32) -> Self;
    fn get(&self) -> f32;
    fn value(&mut self) -> &mut f32;
}

/// Declares the components with the given derive, and `body` and `mover` to make bundles of them.
#[macro_export]
macro_rules! components {
    ($($derive:ident)?) => {
        #[derive(Clone, Copy $(, $derive)?)]
        pub struct Transform(pub [f32; 16]);
        #[derive(Clone, Copy $(, $derive)?)]
        pub struct Position(pub [f32; 3]);
        #[derive(Clone, Copy $(, $derive)?)]
        pub struct Rotation(pub [f32; 3]);
        #[derive(Clone, Copy $(, $derive)?)]
        pub struct Velocity(pub [f32; 3]);

        $crate::components!(@scalars [$($derive)?]
            Data Extra A B C D E F G H I J K L M N O P Q R S T U V W X Y Z);

        #[inline]
        pub fn mover(index: usize) -> (Position, Velocity) {
            (Position($crate::start(index)), Velocity($crate::VELOCITY))
        }

        #[inline]
        pub fn body(index: usize) -> (Transform, Position, Rotation, Velocity) {
            let (position, velocity) = mover(index);
            (Transform($crate::MATRIX), position, Rotation([1.0, 0.0, 0.0]), velocity)
        }
    };
    (@scalars $derive:tt $($name:ident)*) => { $($crate::components!(@scalar $derive $name);)* };
    (@scalar [$($derive:ident)?] $name:ident) => {
        #[derive(Clone, Copy, PartialEq $(, $derive)?)]
        pub struct $name(pub f32);

        impl $crate::Scalar for $name {
            fn new(value: f32) -> Self {
                Self(value)
            }
            fn get(&self) -> f32 {
                self.0
            }
            fn value(&mut self) -> &mut f32 {
                &mut self.0
            }
        }
    };
}

/// Evaluates an expression for each of the 10 or 26 first letter components, named `$kind` in it,
/// and gives an array of the results.
#[macro_export]
macro_rules! for_kinds {
    (10, $kind:ident => $each:expr) => { $crate::for_kinds!([A B C D E F G H I J] $kind $each) };
    (26, $kind:ident => $each:expr) => {
        $crate::for_kinds!([A B C D E F G H I J K L M N O P Q R S T U V W X Y Z] $kind $each)
    };
    ([$($name:ident)*] $kind:ident $each:expr) => { [$({ type $kind = $name; $each }),*] };
}
