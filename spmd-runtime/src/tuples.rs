//! Instantiates a macro for tuples of each length.

/// Calls `$callback!(A0 a0 0 A1 a1 1 ..)` for each length from 1 on, with a type name, a variable name and a position
/// for each field.
macro_rules! for_tuples {
    ($callback:ident up to 8 $($more:tt)*) => {
        for_tuples!(@ $callback [] A0 a0 0 A1 a1 1 A2 a2 2 A3 a3 3 A4 a4 4 A5 a5 5 A6 a6 6 A7 a7 7 $($more)*);
    };
    ($callback:ident up to 16 $($more:tt)*) => {
        for_tuples!($callback up to 8
            A8 a8 8 A9 a9 9 A10 a10 10 A11 a11 11 A12 a12 12 A13 a13 13 A14 a14 14 A15 a15 15 $($more)*);
    };
    ($callback:ident up to 32) => {
        for_tuples!($callback up to 16
            A16 a16 16 A17 a17 17 A18 a18 18 A19 a19 19 A20 a20 20 A21 a21 21 A22 a22 22 A23 a23 23
            A24 a24 24 A25 a25 25 A26 a26 26 A27 a27 27 A28 a28 28 A29 a29 29 A30 a30 30 A31 a31 31);
    };
    (@ $callback:ident [$($done:tt)*]) => {};
    (@ $callback:ident [$($done:tt)*] $T:ident $name:ident $k:tt $($rest:tt)*) => {
        $callback!($($done)* $T $name $k);
        for_tuples!(@ $callback [$($done)* $T $name $k] $($rest)*);
    };
}
