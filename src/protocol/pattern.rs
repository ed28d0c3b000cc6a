//! Callers' regular expressions.

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};
use crate::{limits, refuse};

/// Compiles the value of `argument`. `^` and `$` match at each line.
pub fn compile_pattern(argument: &str, pattern: &str) -> Result<Regex> {
    if pattern.len() > limits::PATTERN_BYTES {
        refuse!("{argument} is over {} bytes. Use a shorter regex.", limits::PATTERN_BYTES);
    }
    RegexBuilder::new(pattern)
        .multi_line(true)
        .size_limit(limits::COMPILED_PATTERN_BYTES)
        .build()
        .map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::Refused(format!(
                "{argument} is not a usable regex: {}. Simplify it, or put a backslash before \
                 characters such as ( [ * that are meant literally.",
                cause.trim_end_matches('.')
            ))
        })
}
