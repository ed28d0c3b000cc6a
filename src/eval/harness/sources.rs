//! Where workflows come from: files, folders of them, and the suite in the binary.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::error::{Doing, Result};
use crate::eval::workflow::WorkflowFile;
use crate::refuse;
use crate::store::files;

const SUITE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/suite.rs"));
const SHARED: &str = "_shared";

/// The file at `path`, or the workflows anywhere within the folder there.
pub fn at(path: &Path) -> Vec<Result<WorkflowFile>> {
    let read = |path: &Path| WorkflowFile::read(path, path.display().to_string());
    match path.is_dir().then(|| paths_in(path)) {
        None => vec![read(path)],
        Some(Ok(paths)) => paths.iter().map(|path| read(path)).collect(),
        Some(Err(error)) => vec![Err(error)],
    }
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    // Such names are for what the workflows share, and for what editors leave beside them.
    let is_listed = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '_'])
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_listed) {
        let path = entry.doing(format_args!("list {}", folder.display()))?.into_path();
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && path.is_file() {
            paths.push(path);
        }
    }
    if paths.is_empty() {
        refuse!("{} holds no .toml file. Name a folder of workflows.", folder.display());
    }
    Ok(paths)
}

/// The suite. The scripts that its set-ups share are on disk for as long as this lasts, but the
/// tasks never are, since they hold the solutions.
pub struct Suite(TempDir);

impl Suite {
    pub fn new() -> Result<Self> {
        tempfile::tempdir().map(Self).doing("create a temporary folder")
    }

    pub fn files(&self) -> Result<Vec<Result<WorkflowFile>>> {
        let (shared, tasks): (Vec<_>, Vec<_>) =
            SUITE.iter().copied().partition(|(name, _)| name.starts_with(SHARED));
        // Any folder at the tasks' depth would do for `../_shared`.
        let folder = files::unpack(self.0.path(), &shared).doing("unpack the suite")?.join(SHARED);
        let file = |(name, text): (&str, &str)| {
            let name = name.trim_end_matches(".toml").to_owned();
            Ok(WorkflowFile { name, folder: folder.clone(), text: text.to_owned() })
        };
        Ok(tasks.into_iter().map(file).collect())
    }
}
