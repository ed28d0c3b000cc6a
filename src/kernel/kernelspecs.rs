//! The Jupyter kernels that are installed, and the connection files of those that run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::interpreter::{Surroundings, workspace_venv};
use crate::error::{Doing, Result};
use crate::refuse;
use crate::store::files;

const SPEC_FILE: &str = "kernel.json";

#[derive(Deserialize)]
pub struct Kernelspec {
    pub argv: Vec<String>,
    #[serde(default)]
    pub language: String,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// `signal`, or else `message`.
    pub interrupt_mode: Option<String>,
}

impl Kernelspec {
    pub fn read(folder: &Path) -> Result<Self> {
        read_json(&folder.join(SPEC_FILE), "a kernelspec", "Install that kernel again")
    }
}

/// `what` the file should be, and the `remedy` if it is not.
pub fn read_json<T: DeserializeOwned>(path: &Path, what: &str, remedy: &str) -> Result<T> {
    let text = std::fs::read_to_string(path).doing(format_args!("read {}", path.display()))?;
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(value) => Ok(value),
        Err(error) => refuse!("{} is not {what}: {error}. {remedy}.", path.display()),
    }
}

/// The folder of each, by its name. Jupyter takes no notice of a name's case.
pub fn installed(around: &Surroundings) -> BTreeMap<String, PathBuf> {
    let mut found = BTreeMap::new();
    for kernels in data_folders(around).into_iter().map(|data| data.join("kernels")) {
        for name in files::names_in(&kernels) {
            let folder = kernels.join(&name);
            if folder.join(SPEC_FILE).is_file() {
                found.entry(name.to_lowercase()).or_insert(folder);
            }
        }
    }
    found
}

/// In Jupyter's order, as if it had been started in the project's environment.
fn data_folders(around: &Surroundings) -> Vec<PathBuf> {
    let variable = around.variable;
    let chosen = variable("JUPYTER_PATH").unwrap_or_default();
    let environments = [
        workspace_venv(around.folder),
        workspace_venv(around.root),
        variable("VIRTUAL_ENV"),
        variable("CONDA_PREFIX"),
    ];
    let on_path = around.path.iter().filter_map(|folder| folder.parent().map(Path::to_owned));
    let installations = on_path.chain(["/usr/local".into(), "/usr".into()]);
    let data_of = |prefix: PathBuf| prefix.join("share/jupyter");
    std::env::split_paths(&chosen)
        .chain(environments.into_iter().flatten().map(data_of))
        .chain(users_folder(around))
        .chain(installations.map(data_of))
        .filter(|folder| folder.is_absolute())
        .collect()
}

fn users_folder(Surroundings { variable, .. }: &Surroundings) -> Option<PathBuf> {
    let usual = || match cfg!(target_os = "macos") {
        true => Some(variable("HOME")?.join("Library/Jupyter")),
        false => {
            let data = variable("XDG_DATA_HOME");
            Some(data.or_else(|| Some(variable("HOME")?.join(".local/share")))?.join("jupyter"))
        }
    };
    variable("JUPYTER_DATA_DIR").or_else(usual)
}

/// The newest first. A kernel that was killed leaves its file behind.
pub fn connection_files(around: &Surroundings) -> Vec<PathBuf> {
    let usual = || Some(users_folder(around)?.join("runtime"));
    let Some(folder) = (around.variable)("JUPYTER_RUNTIME_DIR").or_else(usual) else {
        return Vec::new();
    };
    let mut names = files::names_in(&folder);
    names.retain(|name| name.starts_with("kernel-") && name.ends_with(".json"));
    let mut paths: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
    paths.sort_by_cached_key(|path| std::cmp::Reverse(files::modified(path)));
    paths
}

/// The programs of the environment that a kernelspec is installed in. It names them bare.
pub fn programs_folder(folder: &Path) -> Option<PathBuf> {
    let prefix = folder.ancestors().nth(4)?;
    let is_installed = folder.parent()? == prefix.join("share/jupyter/kernels");
    let is_environment = prefix.join("pyvenv.cfg").is_file() || prefix.join("conda-meta").is_dir();
    (is_installed && is_environment).then(|| prefix.join("bin"))
}
