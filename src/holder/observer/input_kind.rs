//! What some input does to the line that it is typed on.

use serde::{Deserialize, Serialize};

use crate::terminal::typing;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    Enter,
    /// Enter, and more after it.
    TypedAhead,
    /// Ctrl-C and the like, which end a wait without a new line.
    Signal,
    Edit,
}

impl InputKind {
    pub fn of(keys: &str) -> Self {
        if typing::goes_on_after_enter(keys) {
            Self::TypedAhead
        } else if keys.contains(['\r', '\n']) {
            Self::Enter
        } else if keys.contains(['\x03', '\x04', '\x1a', '\x1c']) {
            Self::Signal
        } else {
            Self::Edit
        }
    }

    pub fn has_enter(self) -> bool {
        matches!(self, Self::Enter | Self::TypedAhead)
    }
}
