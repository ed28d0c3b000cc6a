//! Tells the user's code from libraries, and names its files.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

/// Folders that hold installed code wherever they are, also inside a project.
const INSTALLED: [&str; 7] = [
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/lib/pypy",
    "/.cargo/registry/",
    "/.rustup/",
    "/include/c++/",
];
/// These do too, unless the project itself is in one.
const SYSTEM: [&str; 10] = [
    "/usr",
    "/lib",
    "/lib64",
    "/opt",
    "/nix",
    "/rustc",
    "/rust",
    "/Library",
    "/System",
    "/Applications",
];
const SEARCHED_BYTES: u64 = 4 << 20;
const LINE_CHARS: usize = 80;

pub struct Sources {
    /// The session's folder, as it was given and without links.
    folders: Vec<PathBuf>,
    workspace: PathBuf,
    /// The kernel's own code is unpacked there.
    state: PathBuf,
}

impl Sources {
    pub fn new(folder: &Path, workspace: &Path, state: &Path) -> Self {
        let folders = [folder.to_owned()].into_iter().chain(folder.canonicalize()).collect();
        Self { folders, workspace: workspace.to_owned(), state: state.to_owned() }
    }

    pub fn is_own_python(&self, file: &str) -> bool {
        if file.starts_with('<') {
            return !file.starts_with("<frozen ");
        }
        !self.is_installed(&tidy(file))
    }

    /// A library's debug information names files on the machine that built it. So may that of the
    /// user's own program, if it was built elsewhere.
    pub fn is_own_native(&self, file: &str, is_in_own_binary: bool) -> bool {
        let named = tidy(file);
        let path = self.folders[0].join(&named);
        let was_built_elsewhere = is_in_own_binary && named.is_absolute();
        !self.is_installed(&path)
            && (was_built_elsewhere || self.is_in_project(&named) || path.is_file())
    }

    pub fn is_own_binary(&self, path: &Path) -> bool {
        self.is_in_project(path) && !self.is_installed(path)
    }

    fn is_installed(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let is_systems = SYSTEM.iter().any(|folder| path.starts_with(folder));
        path.starts_with(&self.state)
            || INSTALLED.iter().any(|folder| text.contains(folder))
            || (is_systems && !self.is_in_project(path))
    }

    fn is_in_project(&self, path: &Path) -> bool {
        let mut roots = self.folders.iter().chain([&self.workspace]);
        roots.any(|root| root.parent().is_some() && path.starts_with(root))
    }

    /// Relative to the session's folder, if it is in there.
    pub fn shown(&self, file: &str) -> String {
        let path = tidy(file);
        let within = self.folders.iter().find_map(|folder| path.strip_prefix(folder).ok());
        within.unwrap_or(&path).display().to_string()
    }

    pub fn line(&self, file: &str, number: u32) -> Option<String> {
        let path = self.folders[0].join(file);
        // Opening a pipe or a device could block.
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let mut lines = BufReader::new(file.take(SEARCHED_BYTES)).split(b'\n');
        let bytes = lines.nth(number.checked_sub(1)? as usize)?.ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let mut characters = text.trim().chars();
        let mut line: String = characters.by_ref().take(LINE_CHARS).collect();
        line.extend(characters.next().map(|_| '…'));
        Some(line).filter(|line| !line.is_empty())
    }
}

/// Without `.` and `..`, which builds outside the source folder leave in.
fn tidy(file: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in Path::new(file).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            other => path.push(other),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn sources() -> Sources {
        Sources::new("/usr/src/app/api".as_ref(), "/usr/src/app".as_ref(), "/state".as_ref())
    }

    #[rstest]
    #[case("/usr/src/app/lib.py", true)]
    #[case("/tmp/script.py", true)]
    #[case("script.py", true)]
    #[case("<cell 3>", true)]
    #[case("<frozen runpy>", false)]
    #[case("/usr/src/app/.venv/lib/python3.12/site-packages/a.py", false)]
    #[case("/home/a/.pyenv/versions/3.9.1/lib/python3.9/threading.py", false)]
    #[case("/state/python/replhold/_kernel/loop.py", false)]
    fn python_is_the_users_unless_installed(#[case] file: &str, #[case] is_own: bool) {
        assert_eq!(sources().is_own_python(file), is_own);
    }

    #[rstest]
    #[case("/usr/src/app/build/../a.c", true)]
    #[case("/build/in-a-container/a.c", true)]
    #[case("./nptl/./nptl/pthread_create.c", false)]
    #[case("/usr/include/c++/12/bits/std_mutex.h", false)]
    #[case("/rustc/0123/library/std/src/rt.rs", false)]
    fn native_code_is_the_users_if_it_is_here(#[case] file: &str, #[case] is_own: bool) {
        assert_eq!(sources().is_own_native(file, true), is_own);
    }

    #[rstest]
    #[case("/usr/src/app/api/build/../src/a.c", "src/a.c")]
    #[case("/usr/src/app/b.c", "/usr/src/app/b.c")]
    #[case("<cell 3>", "<cell 3>")]
    fn a_file_is_named_from_the_sessions_folder(#[case] file: &str, #[case] shown: &str) {
        assert_eq!(sources().shown(file), shown);
    }
}
