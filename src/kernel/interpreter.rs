//! Which Python a kernel runs on.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::error::Result;
use crate::refuse;
use crate::sys::programs::{is_program, on_path};

const VENV_NAMES: [&str; 2] = [".venv", "venv"];
const OTHER_NAMES: [&str; 3] = [".conda", "env", ".pixi/envs/default"];
const POETRY_PATIENCE: Duration = Duration::from_secs(10);

/// The workspace's own virtual environment.
pub fn workspace_venv(root: &Path) -> Option<PathBuf> {
    let mut candidates = VENV_NAMES.into_iter().map(|name| root.join(name));
    candidates.find(|venv| venv.join("pyvenv.cfg").is_file())
}

/// What the search for a default goes by.
pub struct Surroundings<'a> {
    pub root: &'a Path,
    /// The folder at work.
    pub folder: &'a Path,
    /// The caller named that folder, which then says more than the server's environment does.
    pub is_chosen_folder: bool,
    pub path: &'a [PathBuf],
    /// Looks one up in the caller's environment.
    pub variable: &'a (dyn Fn(&str) -> Option<PathBuf> + Sync),
}

pub struct FoundPython {
    pub python: PathBuf,
    /// The main checkout, if the environment is borrowed from there for a worktree.
    pub lender: Option<PathBuf>,
}

impl Surroundings<'_> {
    /// Links are never followed: a virtual environment's interpreter is a link out of it.
    pub async fn default_python(&self) -> Result<FoundPython> {
        let named_by = |variable| python_in(&(self.variable)(variable)?);
        let own = |python| FoundPython { python, lender: None };
        let active = named_by("VIRTUAL_ENV");
        if (active.is_none() || self.is_chosen_folder)
            && let Some(found) = self.projects_python().await
        {
            return Ok(found);
        }
        let on_path = || on_path("python3", self.path).or_else(|| on_path("python", self.path));
        match active.or_else(|| named_by("CONDA_PREFIX")).or_else(on_path) {
            Some(python) => Ok(own(python)),
            None => refuse!(
                "No Python was found. Install Python 3.9 or later, or pass its path as python."
            ),
        }
    }

    /// That of the nearest environment in the checkout, or else in a worktree's main checkout.
    async fn projects_python(&self) -> Option<FoundPython> {
        let checkout = self.folder.ancestors().find(|folder| folder.join(".git").exists());
        let workspace = Some(self.root).filter(|root| self.folder.starts_with(root));
        let main = checkout.and_then(main_checkout);
        // A submodule is part of the project around it. A worktree is not.
        let top = if main.is_some() { checkout } else { workspace.or(checkout) };
        let top = top.unwrap_or(self.folder);
        if let Some(python) = self.nearest(self.folder, top).await {
            return Some(FoundPython { python, lender: None });
        }
        let main = main?;
        let counterpart = main.join(self.folder.strip_prefix(top).ok()?);
        let python = self.nearest(&counterpart, &main).await?;
        Some(FoundPython { python, lender: Some(main) })
    }

    async fn nearest(&self, start: &Path, top: &Path) -> Option<PathBuf> {
        for folder in start.ancestors().take_while(|folder| folder.starts_with(top)) {
            let for_uv = (self.variable)("UV_PROJECT_ENVIRONMENT");
            let names = VENV_NAMES.into_iter().chain(OTHER_NAMES).map(PathBuf::from);
            let names =
                for_uv.filter(|_| folder.join("uv.lock").is_file()).into_iter().chain(names);
            let inside = names.map(|name| folder.join(name)).find(|prefix| is_environment(prefix));
            let prefix = match inside.or_else(|| self.conda_environment(folder)) {
                Some(prefix) => Some(prefix),
                None => self.poetry_environment(folder).await,
            };
            if let Some(python) = prefix.and_then(|prefix| python_in(&prefix)) {
                return Some(python);
            }
        }
        None
    }

    /// The one that the folder's `environment.yml` names, among those that conda has made.
    fn conda_environment(&self, folder: &Path) -> Option<PathBuf> {
        let files = ["environment.yml", "environment.yaml"];
        let text = files.iter().find_map(|name| fs::read_to_string(folder.join(name)).ok())?;
        let name = conda_name(&text)?;
        let known =
            fs::read_to_string((self.variable)("HOME")?.join(".conda/environments.txt")).ok()?;
        known
            .lines()
            .map(PathBuf::from)
            .find(|prefix| prefix.ends_with(name) && is_environment(prefix))
    }

    /// Poetry keeps it outside the project, under a name that only poetry can work out.
    async fn poetry_environment(&self, folder: &Path) -> Option<PathBuf> {
        let project = fs::read_to_string(folder.join("pyproject.toml")).ok()?;
        if !project.contains("[tool.poetry") && !folder.join("poetry.lock").is_file() {
            return None;
        }
        let mut command = tokio::process::Command::new(on_path("poetry", self.path)?);
        command.args(["env", "info", "--path", "--no-plugins"]).current_dir(folder);
        command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
        command.env("PATH", std::env::join_paths(self.path).ok()?);
        command.stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(POETRY_PATIENCE, command.output()).await.ok()?.ok()?;
        let prefix = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
        (prefix.is_absolute() && is_environment(&prefix)).then_some(prefix)
    }
}

fn conda_name(environment_file: &str) -> Option<&str> {
    let mut lines = environment_file.trim_start_matches('\u{feff}').lines();
    let value = lines.find_map(|line| line.strip_prefix("name:"))?;
    let name = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    Some(name).filter(|name| !name.is_empty())
}

/// The checkout that `checkout` is a linked worktree of, if it is one.
fn main_checkout(checkout: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(checkout.join(".git")).ok()?;
    let own = checkout.join(link.strip_prefix("gitdir:")?.trim());
    let common = own.join(fs::read_to_string(own.join("commondir")).ok()?.trim());
    Some(common.canonicalize().ok()?.parent()?.to_owned())
}

fn is_environment(prefix: &Path) -> bool {
    prefix.join("pyvenv.cfg").is_file() || prefix.join("conda-meta").is_dir()
}

fn python_in(prefix: &Path) -> Option<PathBuf> {
    Some(prefix.join("bin/python")).filter(|python| is_program(python))
}

/// Such as `3.13.0`, if the interpreter still runs.
pub async fn version(python: &Path) -> Option<String> {
    let output =
        tokio::process::Command::new(python).arg("-V").stdin(Stdio::null()).output().await.ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().strip_prefix("Python ")?.to_owned())
}

/// Whether `PYTHONHOME` can be meant for this interpreter. A host that is packed with a Python of
/// its own leaks one, with which no other starts.
pub fn heeds_home(python: &Path, home: Option<&OsStr>) -> bool {
    let is_in_environment = python.ancestors().nth(2).is_some_and(is_environment);
    let prefix = home.and_then(|home| std::env::split_paths(home).next());
    !is_in_environment && prefix.is_some_and(|prefix| prefix.join("lib").is_dir())
}

/// `given` is a program's name, its path or a virtual environment; `as_path` is it made absolute.
pub fn chosen(given: &str, as_path: PathBuf, path: &[PathBuf]) -> Result<PathBuf> {
    let by_name = on_path(given, path).filter(|_| !given.contains('/'));
    let mut candidates = by_name.into_iter().chain([as_path.join("bin/python"), as_path]);
    match candidates.find(|python| is_program(python)) {
        Some(python) => Ok(python),
        None => refuse!(
            "python {given:?} is not a program. Pass an interpreter's path or name, or a virtual \
             environment's folder."
        ),
    }
}

/// Whether two paths give the same interpreter with the same packages.
pub fn are_same(one: &Path, other: &Path) -> bool {
    let identity =
        |python: &Path| Some((python.canonicalize().ok()?, python.parent()?.canonicalize().ok()?));
    one == other || identity(one).is_some_and(|one| Some(one) == identity(other))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::conda_name;

    #[rstest]
    #[case::plain("name: sales\ndependencies:\n", Some("sales"))]
    #[case::from_windows("\u{feff}name: sales\r\n", Some("sales"))]
    #[case::quoted_with_a_comment("channels: []\nname: 'sales' # ours\n", Some("sales"))]
    #[case::only_nested("dependencies:\n  - name: x\n", None)]
    #[case::empty("name:\n", None)]
    fn the_name_of_a_conda_environment(#[case] text: &str, #[case] expected: Option<&str>) {
        assert_eq!(conda_name(text), expected);
    }
}
