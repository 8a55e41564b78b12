//! One place that says how long a tuple the traits cover.

/// Calls `$implement!(A 0, B 1, ..)` for every length from 0 to 16.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::types::tuples::for_each_tuple!(@grow $implement [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7
            I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
    };
    (@grow $implement:ident [$($name:ident $index:tt)*]) => {
        $implement!($($name $index),*);
    };
    (@grow $implement:ident [$($name:ident $index:tt)*] $next:ident $at:tt $($rest:tt)*) => {
        $implement!($($name $index),*);
        $crate::types::tuples::for_each_tuple!(@grow $implement [$($name $index)* $next $at] $($rest)*);
    };
}

pub(crate) use for_each_tuple;
