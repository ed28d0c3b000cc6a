//! The kinds of value that a workflow file has beyond TOML's own.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// A length of time, such as `"90s"`.
#[derive(Clone, Copy)]
pub struct Time(pub Duration);

impl std::str::FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let usable = Duration::from_millis(1)..=Duration::from_secs(24 * 60 * 60);
        let time = humantime::parse_duration(text).ok().filter(|time| usable.contains(time));
        time.map(Self).ok_or(r#"expected a time from "1ms" to "24h", such as "90s""#)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        String::deserialize(source).unwrap_or_default().parse().map_err(D::Error::custom)
    }
}

/// One text or a list of them.
#[derive(Default)]
pub struct Texts(pub Vec<String>);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let values = match toml::Value::deserialize(source)? {
            toml::Value::Array(values) => values,
            value => vec![value],
        };
        let text = |value| match value {
            toml::Value::String(text) if !text.is_empty() => Ok(text),
            _ => Err(D::Error::custom("expected some text in quotes, or a list of such texts")),
        };
        values.into_iter().map(text).collect::<Result<_, _>>().map(Self)
    }
}

/// The content of one of the `[files]`.
#[derive(Clone)]
pub enum Content {
    Text(String),
    Bytes { bytes: Vec<u8>, is_executable: bool },
}

impl Content {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Bytes { .. } => None,
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a text, or { base64 = \"…\" }")]
        struct Encoded {
            base64: String,
            #[serde(default)]
            executable: bool,
        }
        let Encoded { base64, executable } = match toml::Value::deserialize(source)? {
            toml::Value::String(text) => return Ok(Self::Text(text)),
            value => value.try_into().map_err(|error| D::Error::custom(error.message()))?,
        };
        let bytes = BASE64_STANDARD.decode(base64.split_whitespace().collect::<String>());
        let bytes = bytes.map_err(|_| D::Error::custom("this is not base64"))?;
        Ok(Self::Bytes { bytes, is_executable: executable })
    }
}

/// A program, or any one of several: `"gdb|lldb"`.
#[derive(Clone)]
pub struct Alternatives(pub String);

impl Alternatives {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split('|').map(str::trim)
    }
}

impl std::fmt::Display for Alternatives {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.names().collect::<Vec<_>>().join(" or "))
    }
}
