//! The values that differ from run to run, and the `{{name}}` that stands for one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::programs::passwords::regex;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{([a-z_][a-z0-9_]*)\}\}"));
const MOST_LETTERS: usize = 10_000;

/// Where a value comes from.
#[derive(Clone)]
pub enum Source {
    Between(i64, i64),
    OneOf(Vec<String>),
    Letters(usize),
    /// The path of the fresh folder.
    Folder,
    /// What this script prints, after the set-up.
    Script(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { from = 1, to = 9 }")]
pub struct Written {
    from: Option<i64>,
    to: Option<i64>,
    one_of: Option<Vec<toml::Value>>,
    letters: Option<usize>,
    run: Option<String>,
    #[serde(default)]
    folder: bool,
}

impl Written {
    /// The error is the cause, for the caller to place.
    pub fn into_source(self, name: &str) -> Result<Source, String> {
        if names_in(&format!("{{{{{name}}}}}")).next() != Some(name) {
            return Err(format!("{name:?} must have only small letters, digits and _"));
        }
        let text = |choice| match choice {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        match (self.from, self.to, self.one_of, self.letters, self.run, self.folder) {
            (Some(from), Some(to), None, None, None, false) if from <= to => {
                Ok(Source::Between(from, to))
            }
            (None, None, Some(choices), None, None, false) if !choices.is_empty() => {
                Ok(Source::OneOf(choices.into_iter().map(text).collect()))
            }
            (None, None, None, Some(count @ 1..=MOST_LETTERS), None, false) => {
                Ok(Source::Letters(count))
            }
            (None, None, None, None, Some(script), false) => Ok(Source::Script(script)),
            (None, None, None, None, None, true) => Ok(Source::Folder),
            _ => Err(format!(
                "{name} needs just one of these: from with a to that is no smaller, one_of with \
                 some choices, letters from 1 to {MOST_LETTERS}, folder = true, or run"
            )),
        }
    }
}

impl Source {
    /// A hash, so that a seed gives the same value in every release, whatever other values there
    /// are. The folder and a script's value are not drawn.
    fn draw(&self, seed: u32, name: &str) -> Option<String> {
        let below = |limit: u128, index: usize| {
            let hash = Sha256::digest(format!("{seed} {name} {index}"));
            hash[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)) % limit
        };
        match self {
            &Self::Between(from, to) => {
                let step = below(u128::from(to.abs_diff(from)) + 1, 0);
                Some(from.saturating_add_unsigned(step as u64).to_string())
            }
            Self::OneOf(choices) => Some(choices[below(choices.len() as u128, 0) as usize].clone()),
            Self::Letters(count) => {
                Some((0..*count).map(|index| char::from(b'a' + below(26, index) as u8)).collect())
            }
            Self::Folder | Self::Script(_) => None,
        }
    }
}

pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

#[derive(Clone, Default)]
pub struct Values(pub BTreeMap<String, String>);

impl Values {
    pub fn draw(sources: &[(String, Source)], seed: u32, folder: &Path) -> Self {
        let drawn = |(name, source): &(String, Source)| match source {
            Source::Folder => Some((name.clone(), folder.to_string_lossy().into_owned())),
            _ => Some((name.clone(), source.draw(seed, name)?)),
        };
        Self(sources.iter().filter_map(drawn).collect())
    }

    /// For checking a regex or a number before its values are known.
    pub fn stand_ins<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.map(|name| (name.to_owned(), "1".to_owned())).collect())
    }

    /// Any other `{{name}}` stays, since Python and templates have uses for it.
    pub fn fill(&self, text: &str) -> String {
        self.fill_with(text, str::to_owned)
    }

    pub fn fill_pattern(&self, pattern: &str) -> String {
        self.fill_with(pattern, regex::escape)
    }

    fn fill_with(&self, text: &str, quote: fn(&str) -> String) -> String {
        let value = |found: &Captures| match self.0.get(&found[1]) {
            Some(value) => quote(value),
            None => found[0].to_owned(),
        };
        PLACEHOLDER.replace_all(text, value).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_range_gives_both_its_ends_and_nothing_beyond() {
        let drawn = (0..100).filter_map(|seed| Source::Between(-1, 1).draw(seed, "n"));
        assert_eq!(Vec::from_iter(drawn.collect::<BTreeSet<_>>()), ["-1", "0", "1"]);
        assert!(Source::Between(i64::MIN, i64::MAX).draw(1, "n").is_some());
    }

    #[test]
    fn a_value_depends_on_the_seed_and_its_name() {
        let word = |seed, name| Source::Letters(12).draw(seed, name);
        assert_eq!(word(7, "a"), word(7, "a"));
        assert_ne!(word(7, "a"), word(8, "a"));
        assert_ne!(word(7, "a"), word(7, "b"));
    }

    #[test]
    fn a_value_stays_text() {
        let values =
            Values([("a", "{{b}}.$1"), ("b", "x")].map(|(k, v)| (k.into(), v.into())).into());
        assert_eq!(values.fill("{{a}} {{c}} {{{b}}}"), "{{b}}.$1 {{c}} {x}");
        assert_eq!(values.fill_pattern("^{{a}}"), r"^\{\{b\}\}\.\$1");
    }
}
