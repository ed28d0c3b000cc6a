//! A refusal or a note, as it crosses from a holder to a client.

use serde::{Deserialize, Serialize};

use super::Notice;
use crate::wording::{Audience, Wording};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Remark {
    /// The client words `notice` itself, so that an old holder does not keep its old advice.
    /// `fallback` is for a client that does not know the notice.
    Typed { notice: Notice, fallback: Wording },
    /// All that version 1 of the protocol has.
    Text(String),
}

impl Remark {
    /// `id` is that of the session that it is about.
    pub fn new(notice: Notice, id: &str) -> Self {
        let fallback = notice.wording(id).unwrap_or_else(|| String::new().into());
        Self::Typed { notice, fallback }
    }

    pub fn wording(&self, id: &str) -> Wording {
        match self {
            Self::Typed { notice, fallback } => {
                notice.wording(id).unwrap_or_else(|| fallback.clone())
            }
            Self::Text(text) => text.clone().into(),
        }
    }

    /// Makes it readable by a client of version 1.
    pub fn flatten(&mut self) {
        if let Self::Typed { fallback, .. } = self {
            *self = Self::Text(fallback.to(Audience::Model).to_owned());
        }
    }
}

impl From<Wording> for Remark {
    fn from(fallback: Wording) -> Self {
        Self::Typed { notice: Notice::Other, fallback }
    }
}

impl From<String> for Remark {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
