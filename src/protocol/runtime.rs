//! What runs a kernel's cells.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Runtime {
    /// Our own runner, on the interpreter that is named beside this.
    #[default]
    Python,
    /// Our own runner. Without `is_typescript`, it takes for TypeScript only what is not JavaScript.
    Node { node: PathBuf, is_typescript: bool },
    /// A Jupyter kernel that the bridge starts, from the kernelspec in `folder`.
    Kernelspec { name: String, folder: PathBuf },
    /// One that somebody else has started, and that the bridge only talks to.
    Joined { connection_file: PathBuf },
    /// Of a later release.
    #[serde(other)]
    Unknown,
}

impl Runtime {
    pub fn is_python(&self) -> bool {
        *self == Self::Python
    }

    pub fn is_joined(&self) -> bool {
        matches!(self, Self::Joined { .. })
    }

    /// To another working directory. Jupyter's protocol has no request for that.
    pub fn can_move(&self) -> bool {
        matches!(self, Self::Python | Self::Node { .. })
    }

    /// The `kernel` argument that gives it.
    pub fn name(&self) -> String {
        match self {
            Self::Python => "python".to_owned(),
            Self::Node { is_typescript: false, .. } => "javascript".to_owned(),
            Self::Node { is_typescript: true, .. } => "typescript".to_owned(),
            Self::Kernelspec { name, .. } => name.clone(),
            Self::Joined { connection_file } => connection_file.display().to_string(),
            Self::Unknown => "unknown".to_owned(),
        }
    }
}

/// What any kernel but our Python says of itself as it starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Language {
    /// The name of the kernelspec that a notebook would run it with.
    pub kernel: String,
    pub name: String,
    pub version: String,
}
