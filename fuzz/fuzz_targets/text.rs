//! Any text produces an error, or a target or schedule that prints and parses back. A schedule changes no result.

#![no_main]

use spmd::{Schedule, Target};
use spmd_difftest::{Campaign, Case};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(target) = text.parse::<Target>() {
        assert_eq!(target.to_string().parse(), Ok(target));
    }
    if let Ok(schedule) = text.parse::<Schedule>() {
        assert_eq!(schedule.to_string().parse().as_ref(), Ok(&schedule));
        let case = Case::generate_unmutated(text.len() as u64).shorten_rows().with_schedule(&schedule);
        if let Err(message) = Campaign::default().check_case(&case, Target::available()) {
            assert!(message.contains("of the schedule"), "{message}");
        }
    }
});
