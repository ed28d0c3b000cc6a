//! The folder that the session ran in, which a replay's fresh folder stands for.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::regex;

/// The value that stands for the fresh folder.
pub const FRESH_FOLDER: &str = "{{fresh_folder}}";

static MOVES_AWAY: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?m)\b(cd|pushd|chdir|setwd)[ (]+['"]?(/|~|\$\{?HOME)|(^|[;&] *)cd *($|[;&])"#)
});

pub struct Origin {
    /// The workspace, or the session's own folder if that is elsewhere.
    pub root: PathBuf,
    /// Where the session started, relative to the root.
    pub start: PathBuf,
    /// The ways to write the root in full. There are none for `/`, which every path is in.
    pattern: Option<Regex>,
}

impl Origin {
    pub fn of(workspace: &Path, cwd: &Path) -> Self {
        Self::with_home(workspace, cwd, std::env::home_dir().as_deref())
    }

    fn with_home(workspace: &Path, cwd: &Path, home: Option<&Path>) -> Self {
        let (root, start) = match cwd.strip_prefix(workspace) {
            Ok(start) => (workspace, start),
            Err(_) => (cwd, Path::new("")),
        };
        // A shell's user may have put a backslash before each space.
        let literal = |path: &Path| regex::escape(&path.to_string_lossy()).replace(' ', r"\\? ");
        let mut any = literal(root);
        if let Some(rest) = home.and_then(|home| root.strip_prefix(home).ok())
            && rest.file_name().is_some()
        {
            any += &format!(r#"|(?:~|\$HOME|\$\{{HOME\}})(?<quote>"?)/{}"#, literal(rest));
        }
        let pattern = Regex::new(&format!(r"(?<before>[\w.-]*)(?:{any})(?<after>[\w.-]*)")).ok();
        let pattern = pattern.filter(|_| root.parent().is_some());
        Self { root: root.to_owned(), start: start.to_owned(), pattern }
    }

    /// `text` with `stand_in` wherever it names the root in full.
    pub fn relocate<'a>(&self, text: &'a str, stand_in: &str) -> Cow<'a, str> {
        let Some(pattern) = &self.pattern else { return text.into() };
        pattern.replace_all(text, |found: &Captures| {
            let (before, quote) = (&found["before"], found.name("quote").map_or("", Into::into));
            match (before.is_empty() || before.starts_with('-')) && found["after"].is_empty() {
                true => format!("{before}{stand_in}{quote}"),
                false => found[0].to_owned(),
            }
        })
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        self.relocate(text, "") != text
    }

    /// Whether this code reaches a folder that is the real one in a replay too.
    pub fn is_left_by(&self, code: &str) -> bool {
        let code = self.relocate(code, FRESH_FOLDER);
        MOVES_AWAY.is_match(&code) || self.pattern.as_ref().is_some_and(|it| it.is_match(&code))
    }

    /// `path` relative to the root and without `..`, if it is within the root.
    pub fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut plain = PathBuf::new();
        for part in self.root.join(path).components() {
            match part {
                Component::ParentDir => drop(plain.pop()),
                part => plain.push(part),
            }
        }
        plain.strip_prefix(&self.root).ok().map(Path::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn origin(root: &str) -> Origin {
        Origin::with_home(root.as_ref(), root.as_ref(), Some("/home/u".as_ref()))
    }

    #[rstest]
    #[case::file("/home/u/p", "open('/home/u/p/x')", "open('HERE/x')")]
    #[case::itself_twice("/home/u/p", "diff /home/u/p /home/u/p", "diff HERE HERE")]
    #[case::from_home("/home/u/p", "cp ~/p/a $HOME/p/b", "cp HERE/a HERE/b")]
    #[case::quoted("/home/u/p", r#"cp "${HOME}/p/a" "$HOME"/p/b"#, r#"cp "HERE/a" "HERE"/b"#)]
    #[case::url("/home/u/p", "sqlite:////home/u/p/a.db", "sqlite:///HERE/a.db")]
    #[case::option("/p", "cc -I/p/include", "cc -IHERE/include")]
    #[case::escaped("/my p", r"ls /my\ p '/my p'", "ls HERE 'HERE'")]
    #[case::longer_name("/home/u/p", "ls /home/u/p2 /home/u/p.old", "ls /home/u/p2 /home/u/p.old")]
    #[case::within_another("/app", "ls /srv/app", "ls /srv/app")]
    #[case::top("/", "ls /usr / 2", "ls /usr / 2")]
    fn full_paths_are_relocated(#[case] root: &str, #[case] text: &str, #[case] expected: &str) {
        assert_eq!(origin(root).relocate(text, "HERE"), expected);
    }

    #[rstest]
    #[case("a/./b/../c", Some("a/c"))]
    #[case("../p/a", Some("a"))]
    #[case("../other/a", None)]
    #[case("/etc/hosts", None)]
    fn only_paths_within_the_root_count(#[case] path: &str, #[case] expected: Option<&str>) {
        assert_eq!(origin("/home/u/p").inside(path.as_ref()), expected.map(PathBuf::from));
    }
}
