//! What the `kernel` argument means.

use std::path::{Path, PathBuf};

use super::interpreter::Surroundings;
use super::kernelspecs::{self, Kernelspec};
use crate::error::Result;
use crate::protocol::Runtime;
use crate::refuse;
use crate::sys::programs::on_path;

const JAVASCRIPT: [&str; 4] = ["javascript", "js", "node", "nodejs"];
const TYPESCRIPT: [&str; 2] = ["typescript", "ts"];
const CONNECTION_FILES_LISTED: usize = 3;

fn is_connection_file(given: &str) -> bool {
    given.contains('/') || given.to_lowercase().ends_with(".json")
}

/// The id of its session, where the caller gives none. `None` for Python, which has its own.
pub fn default_id(given: &str) -> Option<String> {
    let name = given.trim().to_lowercase();
    match name.as_str() {
        "" | "python" => None,
        // Its language and its kernelspec are both in common use.
        "r" => Some("ir".to_owned()),
        _ if is_connection_file(given) => Some("notebook".to_owned()),
        name if JAVASCRIPT.contains(&name) => Some(JAVASCRIPT[0].to_owned()),
        name if TYPESCRIPT.contains(&name) => Some(TYPESCRIPT[0].to_owned()),
        _ => Some(name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")),
    }
}

/// `as_path` is `given` made absolute.
pub fn chosen(given: &str, as_path: PathBuf, around: &Surroundings) -> Result<Runtime> {
    let name = given.to_lowercase();
    if ["", "python"].contains(&name.as_str()) {
        return Ok(Runtime::Python);
    }
    if is_connection_file(given) {
        return joined(given, as_path, around);
    }
    let is_typescript = TYPESCRIPT.contains(&name.as_str());
    if is_typescript || JAVASCRIPT.contains(&name.as_str()) {
        return match node(around) {
            Some(node) => Ok(Runtime::Node { node, is_typescript }),
            None => refuse!("node is not on the PATH. Install Node.js 20 or later."),
        };
    }
    let mut installed = kernelspecs::installed(around);
    let is_in_language =
        |folder: &Path| Kernelspec::read(folder).is_ok_and(|it| it.language.to_lowercase() == name);
    match installed.contains_key(&name) {
        true => installed.retain(|known, _| *known == name),
        false => installed.retain(|_, folder| is_in_language(folder)),
    }
    match installed.pop_first() {
        Some((name, folder)) if installed.is_empty() => Ok(Runtime::Kernelspec { name, folder }),
        None if name == "python3" => Ok(Runtime::Python),
        _ => refuse!("No kernel is named {given:?}. {}", choices(around)),
    }
}

fn joined(given: &str, as_path: PathBuf, around: &Surroundings) -> Result<Runtime> {
    let by_name =
        kernelspecs::connection_files(around).into_iter().filter(|it| it.ends_with(given));
    match [as_path].into_iter().chain(by_name).find(|path| path.is_file()) {
        Some(connection_file) => Ok(Runtime::Joined { connection_file }),
        None => refuse!("There is no connection file {given}. {}", choices(around)),
    }
}

fn node(around: &Surroundings) -> Option<PathBuf> {
    on_path("node", around.path).or_else(|| on_path("nodejs", around.path))
}

/// Each name that gives a kernel here, with a kernelspec's language.
pub fn names(around: &Surroundings) -> Vec<String> {
    let described = |(name, folder): (String, PathBuf)| match Kernelspec::read(&folder) {
        Ok(spec) if spec.language.is_empty() || spec.language.to_lowercase() == name => name,
        Ok(spec) => format!("{name} ({})", spec.language),
        Err(_) => format!("{name} (damaged)"),
    };
    let mut names = vec!["python".to_owned()];
    names.extend(node(around).map(|_| JAVASCRIPT[0].to_owned()));
    names.extend(kernelspecs::installed(around).into_iter().map(described));
    names
}

fn choices(around: &Surroundings) -> String {
    let files = kernelspecs::connection_files(around);
    let latest = files.iter().take(CONNECTION_FILES_LISTED).filter_map(|path| path.file_name());
    let latest: Vec<_> = latest.map(|name| name.to_string_lossy()).collect();
    let joining = match latest.is_empty() {
        true => "Or give a running kernel's connection file.".to_owned(),
        false => format!("The latest connection files: {}.", latest.join(", ")),
    };
    format!("There are: {}. {joining}", names(around).join(", "))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::default_id;

    #[rstest]
    #[case("Python", None)]
    #[case("JS", Some("javascript"))]
    #[case(" R", Some("ir"))]
    #[case("julia-1.11", Some("julia-1-11"))]
    #[case("kernel-7.JSON", Some("notebook"))]
    fn a_session_is_named_after_its_kernel(#[case] given: &str, #[case] id: Option<&str>) {
        assert_eq!(default_id(given).as_deref(), id);
    }
}
