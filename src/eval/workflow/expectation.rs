//! What a step's output, a check's output or an agent's answer must be like.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::finding::{self, Likeness};
use super::scalars::Texts;
use super::values::Values;
use crate::eval::brief;
use crate::protocol::compile_pattern;

/// Among more numbers than this, the right one may be there by chance.
const MOST_NUMBERS: usize = 10;
/// What binary fractions lose, as in 0.1 + 0.2.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Expectation {
    Contains(String),
    Lacks(String),
    Matches(String),
    Equals(String),
    /// As text, since it may be a `{{value}}`.
    Number(String, Tolerance),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    amount: f64,
    is_percent: bool,
}

/// The keys in a file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    pub expect: Texts,
    pub reject: Texts,
    pub matches: Texts,
    pub equals: Option<String>,
    pub number: Option<Numeral>,
    pub tolerance: Option<Numeral>,
}

/// A number, in quotes or not.
pub struct Numeral(String);

impl<'de> Deserialize<'de> for Numeral {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(source)? {
            toml::Value::Integer(number) => Ok(Self(number.to_string())),
            toml::Value::Float(number) => Ok(Self(number.to_string())),
            toml::Value::String(text) => Ok(Self(text)),
            _ => Err(D::Error::custom("expected a number")),
        }
    }
}

impl Written {
    /// The error is the cause, for the caller to place.
    pub fn into_expectations(self) -> Result<Vec<Expectation>, String> {
        let mut all: Vec<_> = self.expect.0.into_iter().map(Expectation::Contains).collect();
        all.extend(self.matches.0.into_iter().map(Expectation::Matches));
        all.extend(self.equals.map(Expectation::Equals));
        match (self.number, self.tolerance) {
            (Some(number), tolerance) => {
                let tolerance = tolerance.map(|it| Tolerance::parse(&it.0)).transpose()?;
                all.push(Expectation::Number(number.0, tolerance.unwrap_or_default()));
            }
            (None, Some(_)) => return Err("tolerance needs a number beside it".to_owned()),
            (None, None) => {}
        }
        all.extend(self.reject.0.into_iter().map(Expectation::Lacks));
        Ok(all)
    }
}

impl Tolerance {
    fn parse(text: &str) -> Result<Self, String> {
        let amount = finite(text.trim_end_matches('%')).filter(|amount| *amount >= 0.0);
        let unusable = || format!("tolerance must be like 0.01 or \"1%\", not {}", brief(text));
        Ok(Self { amount: amount.ok_or_else(unusable)?, is_percent: text.ends_with('%') })
    }

    fn admits(self, wanted: &str, found: &str) -> bool {
        // A float cannot tell long whole numbers apart.
        if let (Ok(wanted), Ok(found)) = (wanted.parse::<i128>(), found.parse::<i128>())
            && self.amount == 0.0
        {
            return wanted == found;
        }
        let Some((wanted, found)) = finite(wanted).zip(finite(found)) else { return false };
        let unit = if self.is_percent { wanted.abs() / 100.0 } else { 1.0 };
        (wanted - found).abs() <= self.amount * unit + wanted.abs() * ROUNDING
    }
}

fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

impl Expectation {
    pub fn text(&self) -> &str {
        let (Self::Contains(text)
        | Self::Lacks(text)
        | Self::Matches(text)
        | Self::Equals(text)
        | Self::Number(text, _)) = self;
        text
    }

    /// Whether all that it wants is one number.
    pub fn is_number(&self) -> bool {
        match self {
            Self::Contains(text) => finding::is_number(text),
            _ => matches!(self, Self::Number(..)),
        }
    }

    pub fn with(&self, values: &Values) -> Self {
        match self {
            Self::Contains(text) => Self::Contains(values.fill(text)),
            Self::Lacks(text) => Self::Lacks(values.fill(text)),
            Self::Matches(pattern) => Self::Matches(values.fill_pattern(pattern)),
            Self::Equals(text) => Self::Equals(values.fill(text)),
            Self::Number(text, tolerance) => Self::Number(values.fill(text), *tolerance),
        }
    }

    /// Whether it can be met at all.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Matches(pattern) => {
                compile_pattern("matches", pattern).map(drop).map_err(super::cause)
            }
            Self::Number(text, _) if finite(text).is_none() => {
                Err(format!("number must be a number, not {}", brief(text)))
            }
            _ => Ok(()),
        }
    }

    /// Where the output has what is wanted. Nothing is wanted by `Lacks`.
    pub fn places(&self, output: &str, likeness: Likeness) -> Vec<Range<usize>> {
        match self {
            Self::Contains(text) => finding::places(text, output, likeness),
            Self::Equals(text) => finding::places(text.trim(), output, likeness),
            Self::Matches(pattern) => match compile_pattern("matches", pattern) {
                Ok(pattern) => pattern.find_iter(output).map(|found| found.range()).collect(),
                Err(_) => Vec::new(),
            },
            Self::Number(wanted, tolerance) => {
                let mut numbers = finding::numbers(output);
                numbers.retain(|(found, _)| tolerance.admits(wanted, found));
                numbers.into_iter().map(|(_, place)| place).collect()
            }
            Self::Lacks(_) => Vec::new(),
        }
    }

    /// What is wrong with the output, in words that follow "it".
    pub fn fault(&self, output: &str, likeness: Likeness) -> Option<String> {
        let is_absent = || self.places(output, likeness).is_empty();
        match self {
            Self::Lacks(text) => output.contains(text).then(|| format!("has {self}")),
            Self::Equals(text) => (output.replace("\r\n", "\n").trim() != text.trim())
                .then(|| format!("is not {self}")),
            Self::Contains(text) if is_absent() && output.contains(text) => {
                Some(format!("has {self} only as part of another number"))
            }
            _ if is_absent() => Some(format!("lacks {self}")),
            Self::Number(..) => {
                let numbers = finding::numbers(output).into_iter().map(|(number, _)| number);
                let count = numbers.collect::<BTreeSet<_>>().len();
                (count > MOST_NUMBERS).then(|| format!("has {self}, but among {count} numbers"))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matches(pattern) => write!(out, "a match of {}", brief(pattern)),
            Self::Number(text, Tolerance { amount: 0.0, .. }) => write!(out, "the number {text}"),
            Self::Number(text, Tolerance { amount, is_percent }) => {
                write!(out, "a number within {amount}{} of {text}", ["", "%"][*is_percent as usize])
            }
            _ => out.write_str(&brief(self.text())),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn fault(keys: &str, output: &str) -> Option<String> {
        let all = toml::from_str::<Written>(keys).unwrap().into_expectations().unwrap();
        all.iter().find_map(|it| it.fault(output, Likeness::Loose))
    }

    #[rstest]
    #[case("number = 32.5", "about 32.50 in all", None)]
    #[case("number = 0.3", "0.30000000000000004", None)]
    #[case("number = 4", "14", Some("lacks the number 4"))]
    #[case("number = 4", "-4", Some("lacks the number 4"))]
    #[case("number = 9007199254740993", "9007199254740992", Some("lacks"))]
    #[case("number = 3.14\ntolerance = 0.01", "3.15", None)]
    #[case("number = 3.14\ntolerance = 0.01", "3.16", Some("a number within 0.01 of 3.14"))]
    #[case("number = -200\ntolerance = '1%'", "-198", None)]
    #[case("number = 200\ntolerance = '1%'", "197", Some("within 1% of 200"))]
    #[case("number = 4", "1 2 3 4 5 6 7 8 9 10 11", Some("among 11 numbers"))]
    #[case("equals = 'a b'", " a b\r\n", None)]
    #[case("equals = '4'", "4 5", Some("is not \"4\""))]
    #[case("equals = ''", "x", Some("is not"))]
    #[case("matches = '^b+$'", "a\nbb\nc", None)]
    #[case("matches = ['a', '^b$']", "abb", Some("lacks a match of \"^b$\""))]
    #[case("expect = '4'", "14", Some("only as part of another number"))]
    #[case("reject = 'x'", "axe", Some("has \"x\""))]
    fn output_is_judged(#[case] keys: &str, #[case] output: &str, #[case] said: Option<&str>) {
        let found = fault(keys, output);
        assert_eq!(found.is_some(), said.is_some(), "{found:?}");
        assert!(found.unwrap_or_default().contains(said.unwrap_or_default()));
    }
}
