//! The user's `config.toml`.

mod agents;
mod databases;

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

pub use agents::{AgentSettings, PlaybookSettings};
pub use databases::{DatabaseSettings, NamedDatabases};

use crate::error::{Doing, Error, Result};

/// Stands in for the file inside a sandbox, which cannot see it.
pub const LIMITS_VARIABLE: &str = "REPLHOLD_LIMITS";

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
    /// The memory that a kernel may keep for undo, beyond its own.
    pub max_undo_mb: u32,
    pub agent: AgentSettings,
    pub playbook: PlaybookSettings,
    pub database: NamedDatabases,
    /// Variables that sessions do not inherit. A `*` at either end matches anything.
    pub withhold_env: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        Self {
            idle_expiry: 7 * DAY,
            retention: 30 * DAY,
            max_transcript_mb: const { std::num::NonZeroU32::new(256).unwrap() },
            // macOS has 511 terminals in all, and the user needs some too.
            max_sessions: if cfg!(target_os = "macos") { 100 } else { 1_000 },
            auto_checkpoint: true,
            max_auto_checkpoint_mb: 256,
            max_undo_mb: 2048,
            agent: AgentSettings::default(),
            playbook: PlaybookSettings::default(),
            database: NamedDatabases::default(),
            withhold_env: Vec::new(),
        }
    }
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self> {
        if let Ok(limits) = std::env::var(LIMITS_VARIABLE) {
            return parse_toml(Path::new(LIMITS_VARIABLE), limits.as_bytes());
        }
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => parse_toml(path, &read.doing(format_args!("read {}", path.display()))?),
        }
    }

    /// The settings that a sandbox is given: limits, and nothing that could be a secret.
    pub fn limits_text(&self) -> String {
        let Self {
            max_transcript_mb,
            max_sessions,
            auto_checkpoint,
            max_auto_checkpoint_mb,
            max_undo_mb,
            ..
        } = self;
        let [idle_expiry, retention] =
            [self.idle_expiry, self.retention].map(|time| time.as_millis().max(1));
        format!(
            "idle_expiry = '{idle_expiry}ms'\nretention = '{retention}ms'\n\
             max_transcript_mb = {max_transcript_mb}\nmax_sessions = {max_sessions}\n\
             auto_checkpoint = {auto_checkpoint}\nmax_auto_checkpoint_mb = {max_auto_checkpoint_mb}\n\
             max_undo_mb = {max_undo_mb}"
        )
    }

    pub fn withhold_from(&self, command: &mut std::process::Command) {
        let matches = |pattern: &str, name: &str| match (
            pattern.strip_prefix('*'),
            pattern.strip_suffix('*'),
        ) {
            (Some(_), Some(_)) => name.contains(pattern.trim_matches('*')),
            (Some(end), None) => name.ends_with(end),
            (None, Some(start)) => name.starts_with(start),
            (None, None) => name == pattern,
        };
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in names.filter(|name| !name.starts_with("REPLHOLD_")) {
            if self.withhold_env.iter().any(|pattern| matches(pattern, &name)) {
                command.env_remove(name);
            }
        }
    }

    pub fn max_automatic_bytes(&self) -> u64 {
        u64::from(self.max_auto_checkpoint_mb) << 20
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
