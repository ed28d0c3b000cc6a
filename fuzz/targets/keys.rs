//! A key's name gives one key press or a short refusal, and never other text.
#![no_main]

use std::sync::LazyLock;

use regex::Regex;
use replhold::fuzzing::keys;

static ONE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^(\x1b?.|\x1bO[A-DFHP-S]|\x1b\[(1;[2-8])?[A-DFHP-SZ]|\x1b\[\d\d?(;[2-8])?~)$")
        .unwrap()
});

libfuzzer_sys::fuzz_target!(|name: &str| {
    keys::looks_like_mistaken_escape(name);
    match (keys::encode(name, false), keys::encode(name, true)) {
        (Ok(normal), Ok(application)) => {
            assert!(ONE_KEY.is_match(&normal), "{normal:?}");
            assert!(application == normal || application == normal.replace('[', "O"));
            assert!(!keys::is_text(name) || normal.chars().count() == 1);
            if name.chars().count() == 1 {
                assert_eq!(normal, name);
            }
        }
        (Err(refusal), Err(_)) => {
            assert!(name.chars().count() != 1 && !keys::is_text(name));
            assert!(refusal.to_string().len() < 700);
        }
        _ => panic!("the cursor key mode decided whether the key exists"),
    }
});
