//! Where a debugger has stopped, as its hooks tell a holder and as a holder tells a client.

use serde::{Deserialize, Serialize};

/// With the brackets around a remark, this comes to less than 600.
const REMARK_CHARS: usize = 585;
const CALLERS_CHARS: usize = 170;
const THREADS_CHARS: usize = 130;
const CALLERS: usize = 4;
const NAME_CHARS: usize = 60;
/// Values are cut to the first of these lengths at which all the locals fit.
const VALUE_CHARS: [usize; 5] = [160, 100, 60, 40, 24];
/// Room for ", +12 more".
const MORE_CHARS: usize = 11;
/// Nobody has asked to see a variable with one of these in its name.
const SECRET_NAMES: [&str; 6] = ["password", "passwd", "passphrase", "secret", "api_key", "apikey"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stop {
    /// The frame that it is about, and then those of the user's that led there.
    pub frames: Vec<Frame>,
    /// The first frame is not the innermost, which is a library's.
    pub inside: Option<Inside>,
    /// Names and texts.
    pub locals: Vec<(String, String)>,
    pub extent: LocalsExtent,
    /// The name of each other thread that is in the user's code, and its nearest frame there.
    pub threads: Vec<(String, Frame)>,
    /// The same for as long as one call of a function lasts.
    pub frame_id: String,
    pub is_step: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// Either is empty if the debugger does not know it.
    pub function: String,
    pub file: String,
    pub line: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inside {
    /// The one that the user's code called.
    pub function: String,
    /// How far the user's frame is from the selected one.
    pub up: usize,
}

/// Which of a frame's variables are given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LocalsExtent {
    Changed,
    Arguments,
    #[default]
    #[serde(other)]
    All,
}

impl Frame {
    /// `FILE:LINE`.
    pub fn at(&self) -> Option<String> {
        (!self.file.is_empty() && self.line > 0).then(|| format!("{}:{}", self.file, self.line))
    }

    fn words(&self) -> String {
        let place = self.at().unwrap_or_default();
        let excess = place.chars().count().saturating_sub(NAME_CHARS);
        let end: String = place.chars().skip(excess).collect();
        let ellipsis = if excess > 0 { "…" } else { "" };
        format!("{} {ellipsis}{end}", shortened(&self.function, NAME_CHARS)).trim().to_owned()
    }
}

impl Stop {
    pub fn at(&self) -> Option<String> {
        self.frames.first()?.at()
    }

    pub fn function(&self) -> Option<String> {
        let name = &self.frames.first()?.function;
        (!name.is_empty()).then(|| shortened(name, 2 * NAME_CHARS))
    }

    pub fn hide_secrets(&mut self) {
        for (name, text) in &mut self.locals {
            let name = name.to_lowercase();
            if SECRET_NAMES.iter().any(|word| name.contains(word)) && text.contains(['"', '\'']) {
                "<hidden>".clone_into(text);
            }
        }
    }

    /// What is news to a reader who was last told of `earlier`.
    pub fn after(&self, earlier: Option<&Self>) -> Self {
        let is_same_call = |it: &&Self| {
            self.is_step && it.frame_id == self.frame_id && it.extent == LocalsExtent::All
        };
        let mut news = self.clone();
        if let Some(earlier) = earlier.filter(is_same_call) {
            news.frames.truncate(1);
            news.threads.clear();
            news.locals.retain(|local| !earlier.locals.contains(local));
            news.extent = LocalsExtent::Changed;
        }
        news
    }

    /// Whether a remark would add anything to `at` and `function`.
    pub fn has_remark(&self) -> bool {
        !self.words().is_empty()
    }

    pub(super) fn words(&self) -> String {
        let inside = self.inside.as_ref().map(|Inside { function, up }| {
            let function = shortened(function, NAME_CHARS);
            match up {
                0 => format!("inside {function}"),
                _ => format!("inside {function}; `up {up}` selects your frame"),
            }
        });
        let (callers, threads) = (self.callers(), self.other_threads());
        let others = [&inside, &callers, &threads].into_iter().flatten();
        let taken: usize = others.map(|part| part.chars().count() + "; ".len()).sum();
        let locals = self.variables(REMARK_CHARS.saturating_sub(taken));
        let parts: Vec<String> = [inside, locals, callers, threads].into_iter().flatten().collect();
        parts.join("; ").replace(char::is_control, " ")
    }

    fn variables(&self, room: usize) -> Option<String> {
        let label = match self.extent {
            LocalsExtent::All => "locals: ",
            LocalsExtent::Changed => "changed: ",
            LocalsExtent::Arguments => "arguments: ",
        };
        let cut_to = |chars: usize| -> Vec<String> {
            let pair = |(name, text): &(String, String)| {
                format!("{}={}", shortened(name, NAME_CHARS), shortened(text, chars))
            };
            self.locals.iter().map(pair).collect()
        };
        let fits = |chars: &usize| label.len() + cut_to(*chars).join(", ").chars().count() <= room;
        let [.., shortest] = VALUE_CHARS;
        listed(label, &cut_to(VALUE_CHARS.into_iter().find(fits).unwrap_or(shortest)), room)
    }

    fn callers(&self) -> Option<String> {
        let repeated = |same: &[Frame]| match same.len() {
            1 => same[0].words(),
            count => format!("{} ×{count}", same[0].words()),
        };
        let mut callers: Vec<String> =
            self.frames.get(1..)?.chunk_by(|a, b| a == b).map(repeated).collect();
        // The hooks give only the nearest frames, so how many more there are is not known.
        let length = |callers: &[String]| callers.join(" < ").chars().count();
        let all = callers.len();
        callers.truncate(CALLERS);
        while length(&callers) > CALLERS_CHARS {
            callers.pop();
        }
        if callers.len() < all {
            callers.push("…".to_owned());
        }
        (all > 0).then(|| format!("called from {}", callers.join(" < ")))
    }

    fn other_threads(&self) -> Option<String> {
        let mut groups: Vec<(&Frame, Vec<&str>)> = Vec::new();
        for (name, frame) in &self.threads {
            match groups.iter_mut().find(|(place, _)| *place == frame) {
                Some((_, names)) => names.push(name),
                None => groups.push((frame, vec![name])),
            }
        }
        // One that is somewhere else than a pool of workers is the more telling.
        groups.sort_by_key(|(_, names)| names.len());
        let words = |(frame, names): &(&Frame, Vec<&str>)| match names[..] {
            [only] => format!("{only} in {}", frame.words()),
            _ => format!("{} and {} more in {}", names[0], names.len() - 1, frame.words()),
        };
        listed("other threads: ", &groups.iter().map(words).collect::<Vec<_>>(), THREADS_CHARS)
    }
}

fn shortened(text: &str, chars: usize) -> String {
    match text.chars().nth(chars) {
        Some(_) => text.chars().take(chars - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// As many of `items` as fit in `room` characters, and a count of the rest.
fn listed(label: &str, items: &[String], room: usize) -> Option<String> {
    items.first()?;
    let first = |count: usize| format!("{label}{}", items[..count].join(", "));
    if first(items.len()).chars().count() <= room {
        return Some(first(items.len()));
    }
    let fits = |count: &usize| first(*count).chars().count() + MORE_CHARS <= room;
    let count = (1..items.len()).take_while(fits).last().unwrap_or(0);
    let separator = if count == 0 { "" } else { ", " };
    Some(format!("{}{separator}+{} more", first(count), items.len() - count))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    fn stop(fields: Value) -> Stop {
        serde_json::from_value(fields).unwrap()
    }

    fn frame(function: &str, line: u64) -> Value {
        json!({"function": function, "file": "a.c", "line": line})
    }

    #[rstest]
    #[case::only_a_place(json!({"frames": [frame("f", 1)]}), "")]
    #[case::locals(json!({"locals": [["a", "1"], ["b", "x\ny"]]}), "locals: a=1, b=x y")]
    #[case::recursion(
        json!({"frames": [frame("f", 1), frame("f", 2), frame("f", 2), frame("main", 9)]}),
        "called from f a.c:2 ×2 < main a.c:9"
    )]
    #[case::in_a_library(
        json!({"inside": {"function": "abort", "up": 3}, "locals": [["n", "4"]]}),
        "inside abort; `up 3` selects your frame; locals: n=4"
    )]
    #[case::threads(
        json!({"threads": [["2", frame("w", 5)], ["3", frame("w", 5)], ["4", frame("io", 7)]]}),
        "other threads: 4 in io a.c:7, 2 and 1 more in w a.c:5"
    )]
    #[case::a_secret(
        json!({"locals": [["dbPassword", "'x'"], ["secret_count", "2"]]}),
        "locals: dbPassword=<hidden>, secret_count=2"
    )]
    fn a_stop_is_worded(#[case] fields: Value, #[case] expected: &str) {
        let mut stop = stop(fields);
        stop.hide_secrets();
        assert_eq!(stop.words(), expected);
    }

    #[rstest]
    #[case::a_step(true, "one", "changed: b=3")]
    #[case::into_another_call(true, "two", "locals: a=1, b=3; called from main a.c:9")]
    #[case::a_breakpoint(false, "one", "locals: a=1, b=3; called from main a.c:9")]
    fn a_step_tells_what_changed(#[case] is_step: bool, #[case] id: &str, #[case] expected: &str) {
        let earlier = stop(json!({"frame_id": "one", "locals": [["a", "1"], ["b", "2"]]}));
        let later = stop(json!({
            "frame_id": id, "is_step": is_step, "locals": [["a", "1"], ["b", "3"]],
            "frames": [frame("f", 2), frame("main", 9)],
        }));
        assert_eq!(later.after(Some(&earlier)).words(), expected);
    }

    #[test]
    fn a_remark_is_short_whatever_it_is_made_of() {
        for (count, length) in [(1, 5000), (3, 150), (8, 70), (60, 1), (60, 30), (60, 900)] {
            let text = "é".repeat(length);
            let frame = |line| Frame { function: text.clone(), file: text.clone(), line };
            let stop = Stop {
                frames: (0..count).map(frame).collect(),
                inside: Some(Inside { function: text.clone(), up: 100 }),
                locals: vec![(text.clone(), text.clone()); count as usize],
                threads: (0..count).map(|line| (text.clone(), frame(line))).collect(),
                ..Stop::default()
            };
            let words = stop.words();
            assert!(
                words.chars().count() <= REMARK_CHARS && words.contains("locals: é"),
                "{words}"
            );
        }
    }
}
