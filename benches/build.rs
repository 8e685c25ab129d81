//! Tells the package which vectors this CPU has, so that plain Rust is built for the host without special flags.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(host, values("avx2", "avx512"))"#);
    #[cfg(target_arch = "x86_64")]
    if std::env::var("HOST") == std::env::var("TARGET") {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        if has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt") {
            println!(r#"cargo::rustc-cfg=host="avx2""#);
        }
        if has!("avx512bw" "avx512cd" "avx512dq" "avx512vl" "avx512vbmi" "avx512vbmi2" "avx512vpopcntdq" "avx512bitalg")
        {
            println!(r#"cargo::rustc-cfg=host="avx512""#);
        }
    }
}
