//! The user's `config.toml`.

mod agents;

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

pub use agents::{AgentSettings, PlaybookSettings};

use crate::error::{Doing, Error, Result};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A session that has waited for input this long, untouched, is closed.
    #[serde(deserialize_with = "duration")]
    pub idle_expiry: Duration,
    /// How long the transcript of an ended session is kept.
    #[serde(deserialize_with = "duration")]
    pub retention: Duration,
    pub max_transcript_mb: std::num::NonZeroU32,
    /// Live sessions in one workspace.
    pub max_sessions: usize,
    /// Whether an idle kernel saves its variables, which may hold secrets.
    pub auto_checkpoint: bool,
    pub max_auto_checkpoint_mb: u32,
    pub agent: AgentSettings,
    pub playbook: PlaybookSettings,
}

impl Default for Settings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        Self {
            idle_expiry: 7 * DAY,
            retention: 30 * DAY,
            max_transcript_mb: const { std::num::NonZeroU32::new(256).unwrap() },
            max_sessions: 1_000,
            auto_checkpoint: true,
            max_auto_checkpoint_mb: 256,
            agent: AgentSettings::default(),
            playbook: PlaybookSettings::default(),
        }
    }
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self> {
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => parse_toml(path, &read.doing(format_args!("read {}", path.display()))?),
        }
    }

    pub fn max_transcript_bytes(&self) -> u64 {
        u64::from(self.max_transcript_mb.get()) << 20
    }
}

/// Parses a TOML file as any editor saves it. An error names the line and the cause.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    let refused = |before: &[u8], cause: &str| {
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Error::Refused(format!("{}, line {line}: {cause}. Fix the file.", path.display()))
    };
    let text = std::str::from_utf8(bytes)
        .map_err(|error| refused(&bytes[..error.valid_up_to()], "it is not saved as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    toml::from_str(&text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start.min(text.len()));
        refused(&text.as_bytes()[..start], error.message().trim_end())
    })
}

fn duration<'de, D: Deserializer<'de>>(source: D) -> std::result::Result<Duration, D::Error> {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
    let unusable = || D::Error::custom(r#"expected a time such as "90m" or "7d", or "never""#);
    match String::deserialize(source).map_err(|_| unusable())?.as_str() {
        "never" => Ok(CENTURY),
        text => match humantime::parse_duration(text) {
            Ok(duration) if !duration.is_zero() => Ok(duration.min(CENTURY)),
            _ => Err(unusable()),
        },
    }
}
