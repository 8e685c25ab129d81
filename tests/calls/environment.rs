//! `SPMD_TARGET`, `SPMD_DEBUG` and a system that denies executable memory. Each case needs a process of its own.

use std::process::Command;
use std::{env, thread};

use spmd::{Dim, ErrorKind, Options, Target};

use crate::common::list_targets;

#[spmd::kernel]
fn triple(x: &[f32], i: Dim) -> f32 {
    x[i] * 3.0
}

/// Runs the current test again in a new process with `variables`, and gives its standard error. In that process, it
/// runs `check` instead and exits. So a test passes the same `check` each time.
pub fn run_in_child_process(variables: &[(&str, &str)], check: impl FnOnce()) -> String {
    const CHILD_VARIABLE: &str = "SPMD_TEST_ALONE";
    const SUCCESS_EXIT_CODE: i32 = 42;
    if env::var_os(CHILD_VARIABLE).is_some() {
        check();
        std::process::exit(SUCCESS_EXIT_CODE);
    }
    // An emulator that Cargo runs the tests in must run the new process too.
    let runner = env::vars().find(|(name, _)| name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER"));
    let mut words: Vec<_> = runner.iter().flat_map(|(_, runner)| runner.split_whitespace().map(Into::into)).collect();
    words.push(env::current_exe().unwrap());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env_remove("SPMD_TARGET").env_remove("SPMD_DEBUG").env(CHILD_VARIABLE, "1").envs(variables.iter().copied());
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(SUCCESS_EXIT_CODE), "{text}");
    text
}

fn print_default_target() {
    let target = triple::compile(&Options::default()).map(|kernel| kernel.target());
    match (target, triple::with(&[1.0]).sum(1)) {
        (Ok(target), Ok(sum)) => eprint!("{target} gives {sum}"),
        (Err(error), Err(other)) if error == other => eprint!("{error:?}"),
        outcomes => panic!("{outcomes:?}"),
    }
}

fn get_fastest_target() -> Target {
    *list_targets().last().unwrap()
}

#[test]
fn the_variable_names_the_default_target() {
    let default = |value: &str| run_in_child_process(&[("SPMD_TARGET", value)], print_default_target);
    assert_eq!(default(" \r\n"), format!("{} gives 3", get_fastest_target()));
    for target in Target::ALL {
        let printed = default(&format!("\u{feff} {}\r\n", target.to_string().to_uppercase()));
        if target.is_available() {
            assert_eq!(printed, format!("{target} gives 3"));
        } else {
            assert!(printed.starts_with(&format!("Target: SPMD_TARGET: the target {target} ")), "{printed}");
        }
    }
    let unknown = "Target: SPMD_TARGET: unknown target \"avx3\": choose from interpreter, cranelift, avx2, avx512";
    assert_eq!(default("avx3"), unknown);
}

#[test]
fn target_parsing_ignores_case_and_punctuation() {
    for text in ["avx512", "AVX-512", " Avx_512\r\n", "\"avx512\"", "avx 512"] {
        assert_eq!(text.parse(), Ok(Target::Avx512), "{text:?}");
    }
    assert_eq!("".parse::<Target>().unwrap_err().kind(), ErrorKind::Target);
}

#[test]
fn debugging_prints_each_stage() {
    let printed =
        |value| run_in_child_process(&[("SPMD_DEBUG", value)], || assert_eq!(triple::with(&[1.0]).sum(1), Ok(3.0)));
    assert_eq!(printed(""), "");
    assert!(printed("irr").starts_with("SPMD_DEBUG: unknown word `irr`"));
    if get_fastest_target() == Target::Interpreter {
        return;
    }
    let (all, title) = (printed("all"), format!("=== triple (sum, {}): ", get_fastest_target()));
    let stages: Vec<_> = all.lines().filter_map(|line| line.strip_prefix(&title)).collect();
    let (times, texts) = stages.split_last().unwrap();
    assert_eq!(texts[0], "graph");
    assert!(texts.ends_with(&["after vectorize", "assembly", "explanation"]) && texts.contains(&"after specialize"));
    assert!(["specialize", "vectorize", "back end"].iter().all(|stage| times.contains(stage)), "{times}");
    assert_eq!(printed(" Time\r\n").lines().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn perf_gets_a_symbol_for_each_compile() {
    use spmd::dynamic::DynKernel;

    run_in_child_process(&[("SPMD_DEBUG", "perf")], || {
        let mut graph = DynKernel::of::<triple>().unwrap().graph().clone();
        graph.name = "two\nlines".into();
        let (kernel, path) = (DynKernel::new(graph).unwrap(), format!("/tmp/perf-{}.map", std::process::id()));
        if list_targets().len() > 1 {
            std::fs::write(&path, "1000 10 symbol of an earlier process\n").unwrap();
        }
        for &target in &list_targets()[1..] {
            kernel.compile(&Options::default().target(target), &[]).unwrap();
            let map = std::fs::read_to_string(&path).unwrap();
            std::fs::remove_file(&path).unwrap();
            let fields: Vec<_> = map.trim_end().splitn(3, ' ').collect();
            assert!(fields[..2].iter().all(|number| u64::from_str_radix(number, 16).unwrap() > 0), "{map}");
            assert_eq!(fields[2], format!("spmd::two\u{fffd}lines (run, {target})"));
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn without_executable_memory_the_default_is_the_interpreter_and_warns_once() {
    struct StderrLogger;
    impl log::Log for StderrLogger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            eprintln!("{}: {}", record.level(), record.args());
        }
        fn flush(&self) {}
    }
    let printed = run_in_child_process(&[("SPMD_DEBUG", "time")], || {
        let compiled_targets = list_targets().split_off(1);
        // SAFETY: it only removes a permission of this process.
        if unsafe { libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN as libc::c_ulong, 0u64, 0u64, 0u64) }
            != 0
        {
            return eprintln!("note: this system cannot deny executable memory, so that is not tested");
        }
        log::set_logger(&StderrLogger).map(|()| log::set_max_level(log::LevelFilter::Warn)).unwrap();
        assert_eq!(Target::available(), [Target::Interpreter]);
        assert_eq!(triple::with(&[1.0, 2.0]).sum(2), Ok(9.0));
        let kernel = triple::compile(&Options::default()).unwrap();
        assert_eq!((kernel.target(), kernel.with(&[1.0]).collect(1)), (Target::Interpreter, Ok(vec![3.0])));
        for target in compiled_targets {
            let error = triple::compile(&Options::default().target(target)).unwrap_err();
            assert!(error.kind() == ErrorKind::Target && error.to_string().contains("executable memory"), "{error}");
        }
    });
    if printed.contains("cannot deny") {
        return std::io::Write::write_all(&mut std::io::stderr(), printed.as_bytes()).unwrap();
    }
    for prefix in ["WARN", "SPMD_DEBUG"] {
        assert_eq!(printed.matches(&format!("{prefix}: kernels run in the interpreter")).count(), 1, "{printed}");
    }
}
