//! Which cells some variables need. The analysis is in Python, since it takes Python's parser.
//! It runs in a process of its own, so the kernel may be busy or gone.

use std::path::Path;
use std::process::Stdio;

use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::history::Cell;
use crate::error::{Doing, Result};
use crate::refuse;
use crate::store::Home;

const PROGRAM: &str = "import sys; sys.path.append(sys.argv[1]); from replhold._kernel import slicing; slicing.main()";

#[derive(Deserialize)]
pub struct Slice {
    /// Indexes into the cells.
    pub needed: Vec<usize>,
    /// The variables that no cell sets.
    pub unknown: Vec<String>,
}

pub async fn slice(
    home: &Home,
    python: &Path,
    cells: &[Cell],
    variables: &[String],
) -> Result<Slice> {
    let described = |cell: &Cell| {
        let end = cell.outcome.as_ref();
        json!({
            "code": cell.code,
            "failed": end.is_none_or(|end| end.error.is_some()),
            "set": end.map(|end| &end.set),
        })
    };
    let request =
        json!({"cells": cells.iter().map(described).collect::<Vec<_>>(), "variables": variables});
    let analyse = async {
        let mut command = tokio::process::Command::new(python);
        command.args(["-I", "-S", "-c", PROGRAM]).arg(super::unpack(home)?).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        if let Some(mut input) = child.stdin.take() {
            input.write_all(request.to_string().as_bytes()).await?;
        }
        child.wait_with_output().await
    };
    let output =
        analyse.await.doing(format_args!("run {} to choose the cells", python.display()))?;
    match serde_json::from_slice(&output.stdout) {
        Ok(slice) => Ok(slice),
        Err(_) => refuse!(
            "The cells could not be analysed: {}. Export without variables.",
            String::from_utf8_lossy(&output.stderr)
                .lines()
                .last()
                .unwrap_or("Python gave no answer")
        ),
    }
}
