//! What a holder has to say beside a program's output: why it refused a call, or a note on one.

use serde::{Deserialize, Serialize};

use crate::wording::Wording;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Notice {
    /// One that has only its wording, or that a later release has added.
    #[serde(other)]
    Other,
}

impl Notice {
    pub fn wording(&self, _id: &str) -> Option<Wording> {
        None
    }
}
