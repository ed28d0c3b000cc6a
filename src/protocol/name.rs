//! Names that are safe as file names: session ids and the like.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::refuse;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// `argument` is what the caller called it, for the error.
    pub fn parse(argument: &str, text: &str) -> Result<Self> {
        if text.is_empty() || text.len() > 64 || !text.chars().all(Self::allows) {
            let shown: String = text.chars().take(80).collect();
            refuse!("{argument} {shown:?} is not valid: use 1 to 64 letters, digits, _ or -.");
        }
        Ok(Self(text.to_owned()))
    }

    pub fn allows(c: char) -> bool {
        c.is_ascii_alphanumeric() || c == '_' || c == '-'
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse("session_id", &text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
