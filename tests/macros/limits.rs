//! Helpers that inline very deeply, or past the node limit.

use spmd::{Dim, ErrorKind};

use crate::{agrees, get_interpreter_options};

/// Generates a helper for each name, whose body calls the previous one as `inner`.
macro_rules! tower {
    ($x:ident, $inner:ident => $body:expr; $last:ident) => {};
    ($x:ident, $inner:ident => $body:expr; $below:ident $name:ident $($rest:ident)*) => {
        #[spmd::function]
        fn $name($x: u32) -> u32 {
            use self::$below as $inner;
            $body
        }
        tower!($x, $inner => $body; $name $($rest)*);
    };
}

#[spmd::function]
fn base(x: u32) -> u32 {
    x * 3 + 1
}

tower!(x, inner => !!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!inner(x + 1) ^ x; base a b c d e f g h j k l m n o p deep);
tower!(x, inner => inner(inner(inner(inner(inner(inner(inner(inner(x)))))))); base q r s t u v w y vast);

#[test]
fn depth_does_not_overflow_a_small_stack() {
    #[spmd::kernel]
    fn call_deep_helper(x: &[u32], i: Dim) -> u32 {
        deep(x[i])
    }
    let thread = std::thread::Builder::new().stack_size(1 << 18).spawn(|| agrees!(call_deep_helper(&[5, 6]), 2));
    thread.unwrap().join().unwrap();
}

#[test]
fn an_oversized_kernel_is_rejected() {
    #[spmd::kernel]
    fn call_oversized_helper(x: &[u32], i: Dim) -> u32 {
        vast(x[i])
    }
    let error = call_oversized_helper::compile(&get_interpreter_options()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}
