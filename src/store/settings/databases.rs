//! The `[database.NAME]` tables. They hold passwords, and rules that a workspace must not be able
//! to loosen, so they are read from the user's settings alone.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

/// They are checked only when they are used, so that a bad one stops nothing else. The parser's
/// own error would also quote a URL that stands in place of a table.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct NamedDatabases(Option<toml::Value>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DatabaseSettings {
    pub url: Option<String>,
    /// The variable that holds the URL.
    pub url_env: Option<String>,
    pub read_only: bool,
    #[serde(deserialize_with = "some_duration")]
    pub statement_timeout: Option<Duration>,
    #[serde(deserialize_with = "some_duration")]
    pub transaction_timeout: Option<Duration>,
}

impl NamedDatabases {
    /// Each name, with its settings or what is wrong with them.
    pub fn entries(&self) -> Vec<(String, Result<DatabaseSettings, String>)> {
        let entry = |value: &toml::Value| match value.clone().try_into() {
            _ if !value.is_table() => {
                Err("each database needs such a heading, with url = \"…\" below it.".to_owned())
            }
            Ok(settings) => Ok(settings),
            Err(error) => Err(format!("{}.", error.to_string().trim_end().replace('\n', " "))),
        };
        match &self.0 {
            None => Vec::new(),
            Some(toml::Value::Table(all)) => {
                all.iter().map(|(name, value)| (name.clone(), entry(value))).collect()
            }
            Some(other) => vec![("NAME".to_owned(), entry(other))],
        }
    }
}

fn some_duration<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Duration>, D::Error> {
    super::duration(source).map(Some)
}
