//! Naming a debugger's source files from the session's folder.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

/// The holder does nothing else meanwhile, so a search goes no further than this.
const ENTRIES_SEARCHED: usize = 3000;
const BUILD_FOLDERS: [&str; 3] = ["node_modules", "target", "__pycache__"];

/// A file outside `folder` keeps its whole path.
pub fn relative(file: &str, folder: &Path) -> String {
    let path = Path::new(file);
    let real_folder = || folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let within = path.strip_prefix(folder).or_else(|_| path.strip_prefix(real_folder()));
    within.or_else(|_| path.strip_prefix(".")).unwrap_or(path).to_string_lossy().into_owned()
}

/// For a debugger that gives only the end of a path: the one file in `folder` that ends so.
pub fn complete(end: &str, folder: &Path) -> Option<String> {
    if end.is_empty() || end.starts_with(['/', '<']) || folder.join(end).exists() {
        return None;
    }
    let mut folders = VecDeque::from([folder.to_owned()]);
    let mut found: Vec<PathBuf> = Vec::new();
    let mut left = ENTRIES_SEARCHED;
    while let Some(next) = folders.pop_front().filter(|_| left > 0) {
        for entry in fs::read_dir(next).into_iter().flatten().flatten().take(left) {
            left -= 1;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(Some(entry.path()).filter(|path| path.ends_with(end)));
            } else if !name.starts_with('.') && !BUILD_FOLDERS.contains(&name.as_str()) {
                folders.push_back(entry.path());
            }
        }
    }
    match &found[..] {
        [only] => Some(relative(&only.to_string_lossy(), folder)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("/project/src/a.c", "src/a.c")]
    #[case("/projects/a.c", "/projects/a.c")]
    #[case("./a.go", "a.go")]
    #[case("<cell 3>", "<cell 3>")]
    fn a_file_is_named_from_the_folder(#[case] file: &str, #[case] expected: &str) {
        assert_eq!(relative(file, Path::new("/project")), expected);
    }

    #[rstest]
    #[case::the_only_one("lldb.rs", Some("debuggers/lldb.rs"))]
    #[case::one_of_several("tests.rs", None)]
    #[case::none("nothing.rs", None)]
    fn a_name_is_completed(#[case] end: &str, #[case] expected: Option<&str>) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/programs");
        assert_eq!(complete(end, &folder).as_deref(), expected);
    }
}
