//! Small pieces of wording that several tools use.

use std::fmt::Display;

/// One line of at most `chars` characters.
pub fn shorten(text: &str, chars: usize) -> String {
    let text = text.trim();
    let line = text.lines().next().unwrap_or_default();
    if line.len() == text.len() && line.chars().nth(chars).is_none() {
        return line.to_owned();
    }
    let start: String = line.chars().take(chars - 1).collect();
    start + "…"
}

/// The first few of some names, and how many more there are.
pub fn name_some(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let some: Vec<_> = names.by_ref().take(12).map(|name| shorten(&name.to_string(), 70)).collect();
    match names.count() {
        0 => some.join(", "),
        more => format!("{} and {more} more", some.join(", ")),
    }
}

/// How long ago a time in Unix milliseconds was.
pub fn age(then_ms: u64) -> String {
    match crate::store::now_ms().saturating_sub(then_ms) / 1000 {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn megabytes(bytes: u64) -> Option<String> {
    (bytes > 0).then(|| format!("{}MB", bytes.div_ceil(1_000_000)))
}

/// How many of `lines`, from the first, fit in `room` characters.
pub fn count_fitting(lines: impl IntoIterator<Item = impl AsRef<str>>, room: usize) -> usize {
    let mut used = 0;
    let mut count = 0;
    for line in lines {
        used += line.as_ref().chars().count() + 1;
        if used > room {
            break;
        }
        count += 1;
    }
    count
}
