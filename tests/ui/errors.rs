//! Each program in `errors/` must fail with the errors beside it. `TRYBUILD=overwrite` writes them anew.

#[test]
fn mistakes_get_errors_that_teach() {
    trybuild::TestCases::new().compile_fail("errors/*.rs");
}
