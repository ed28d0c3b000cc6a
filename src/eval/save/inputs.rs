//! Finding the files that a session plausibly read: those it named, and those that they name.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use glob::{MatchOptions, Pattern};
use walkdir::{DirEntry, WalkDir};

use super::history::{FileState, FileUse};
use super::mentions::{self, Access, FolderUse, Mention};
use super::origin::Origin;
use super::secrets;
use super::stability::SQL_WRITE;
use super::steps::SavedStep;
use crate::kernel::interpreter::workspace_venv;
use crate::sys::programs::is_program;

/// Takes the root's place in a text, since the root's own name may not be one word.
const ROOT: &str = "/REPLHOLD_ROOT";
/// A longer file is not embedded, and only its start is looked into.
pub const SMALL_BYTES: u64 = 256 << 10;
const MOST_PROGRAM_BYTES: u64 = 32 << 20;
/// The start and the end of an output are searched for this far.
const OUTPUT_BYTES: usize = 32 << 10;
/// A folder with more is copied whole.
const MOST_LISTED: usize = 200;
pub const MOST_WALKED: usize = 20_000;
const MOST_PLACES: usize = 16;

const CODE: &str = "py js mjs cjs ts rb pl php lua r R jl sql gdb c cc cpp cxx h hpp rs go java";
const SHELL_CODE: &str = "sh bash zsh fish mk";
const SETTINGS: &str = "json toml yaml yml ini cfg conf txt list";
const DATABASES: &str = "db sqlite sqlite3 duckdb db-wal sqlite-wal sqlite3-wal";

#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    File,
    /// A file whose name was printed, with no sign that it was read.
    ListedFile,
    /// What was read in it is listed for itself.
    Folder,
    /// It has too many files to list.
    BigFolder,
    /// Installed packages: a venv, a conda prefix or `node_modules`.
    Environment,
}

pub struct Input {
    pub kind: InputKind,
    pub history: FileState,
    /// Present if it is a small file of text.
    pub text: Option<String>,
    pub is_secret: bool,
    evidence: FileUse,
    /// What it names or holds. It is absent until that has been looked into.
    leads_to: Option<Vec<PathBuf>>,
}

/// Its paths are relative to the root.
#[derive(Default)]
pub struct Inputs {
    pub all: BTreeMap<PathBuf, Input>,
    /// What each step may have read or written, directly or not.
    pub by_step: Vec<BTreeSet<PathBuf>>,
    /// The names of the files that the session moved or deleted, but did not make.
    pub removed: BTreeSet<String>,
}

struct InputSearch<'a> {
    origin: &'a Origin,
    found: Inputs,
    /// The latest folders that were named, which a name may be relative to.
    places: VecDeque<PathBuf>,
    /// The names that the steps have written to.
    written: HashSet<String>,
}

impl Inputs {
    pub fn find(origin: &Origin, steps: &[SavedStep]) -> Self {
        let (found, places, written) = Default::default();
        let mut search = InputSearch { origin, found, places, written };
        steps.iter().for_each(|step| search.add_step(step));
        let mut inputs = search.found;
        let spans: Vec<_> = steps.iter().map(|step| step.span).collect();
        // A folder comes before what it holds.
        for path in Vec::from_iter(inputs.all.keys().cloned()) {
            let history = match inputs.is_in_created(&path) {
                true => FileState::Created,
                false => inputs.evidence(&path, origin, steps).history(&spans),
            };
            inputs.all.entry(path).and_modify(|input| input.history = history);
        }
        inputs
    }

    /// The code that a step may have run, and whether each piece is a shell's.
    pub fn scripts(&self, step: usize) -> impl Iterator<Item = (&str, bool)> {
        self.by_step[step].iter().filter_map(|path| {
            let text = self.all[path].text.as_deref().filter(|text| is_code(path, text))?;
            Some((text, is_shell_code(path, text)))
        })
    }

    /// The text of the steps in this range, and of their scripts.
    pub fn code<'a>(&'a self, steps: &'a [SavedStep], range: Range<usize>) -> Vec<&'a str> {
        let of_step = |at| self.scripts(at).map(|(text, _)| text).chain([&*steps[at].text]);
        range.flat_map(of_step).collect()
    }

    pub fn is_in_created(&self, path: &Path) -> bool {
        let mut above = path.ancestors().skip(1).filter_map(|folder| self.all.get(folder));
        above.any(|folder| folder.history == FileState::Created)
    }

    fn evidence(&self, path: &Path, origin: &Origin, steps: &[SavedStep]) -> FileUse {
        let (input, full) = (&self.all[path], origin.root.join(path));
        let mut evidence = input.evidence;
        if input.kind == InputKind::BigFolder {
            // Git rewrites its index even when it only looks.
            let files = walk(&full, usize::MAX)
                .filter(|it| it.file_type().is_file() && it.file_name() != "index");
            let times = files.filter_map(|it| milliseconds(it.metadata().ok()?.modified()));
            (evidence.modified, evidence.is_written) = (times.max().unwrap_or_default(), true);
        }
        let later = if is_database(path) { evidence.first_step..steps.len() } else { 0..0 };
        if let Some(sql) = self.code(steps, later).iter().find_map(|it| SQL_WRITE.find(it)) {
            evidence.is_written = true;
            if sql.as_str().to_lowercase().starts_with("create") {
                evidence.first_access = Access::Create;
            }
        }
        evidence
    }
}

impl InputSearch<'_> {
    fn add_step(&mut self, step: &SavedStep) {
        // A session has the workspace's venv on its `PATH`.
        let venv = workspace_venv(&self.origin.root);
        let implied = [step.cwd.clone(), step.python.as_ref().map(PathBuf::from), venv];
        for path in implied.iter().flatten().filter_map(|path| self.origin.inside(path)) {
            self.add(path, FolderUse::Place, Access::Read);
        }
        let found = mentions::in_code(&self.origin.relocate(&step.text, ROOT), step.is_shell);
        for Mention { name, access, .. } in &found {
            let is_path = !name.starts_with(['-', '/']) && !mentions::is_glob(name);
            if access.writes() {
                self.written.insert(name.clone());
            } else if *access == Access::Remove && is_path && !self.written.contains(name) {
                let is_gone = self.resolve(name, None).is_empty();
                self.found.removed.extend(is_gone.then(|| name.clone()));
            }
        }
        let output = &step.output;
        let head = output.floor_char_boundary(OUTPUT_BYTES);
        let tail = output.floor_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)).max(head);
        let (mut reached, ends) = (BTreeSet::new(), [&output[..head], &output[tail..]].concat());
        for found in [found, mentions::in_output(&self.origin.relocate(&ends, ROOT))] {
            let mut waiting = VecDeque::from(self.add_mentions(found, None));
            while let Some(path) = waiting.pop_front() {
                if reached.insert(path.clone()) {
                    waiting.extend(self.follow(&path));
                }
            }
        }
        self.found.by_step.push(reached);
    }

    /// Returns the paths whose contents may have been read.
    fn add_mentions(&mut self, found: Vec<Mention>, beside: Option<&Path>) -> Vec<PathBuf> {
        let (mut seen, mut added) = (HashSet::new(), Vec::new());
        for Mention { name, of_folder, access } in found {
            if !seen.insert((name.clone(), of_folder as u8, access as u8)) {
                continue;
            }
            for path in self.resolve(&name, beside) {
                // SQLite may keep the latest rows in this file.
                let log = PathBuf::from(format!("{}-wal", path.display()));
                if is_database(&path) && !start_of(&self.origin.root.join(&log)).is_empty() {
                    added.extend(self.add(log, FolderUse::Nothing, access));
                }
                added.extend(self.add(path, of_folder, access));
            }
        }
        added
    }

    fn resolve(&self, name: &str, beside: Option<&Path>) -> BTreeSet<PathBuf> {
        let mut places = BTreeSet::from([Path::new("")]);
        let within_root = name.split_once(ROOT).map(|(_, rest)| rest);
        if within_root.is_none() {
            places.extend(
                self.places.iter().chain([&self.origin.start]).map(PathBuf::as_path).chain(beside),
            );
        }
        // As in `sqlite:///shop.db` and `HERE + "/shop.db"`.
        let name = within_root.unwrap_or(name).trim_start_matches('/');
        let paths = places.into_iter().filter_map(|it| self.origin.inside(&it.join(name)));
        let paths = paths.filter(|_| !matches!(name, "" | "." | ".." | "./"));
        match mentions::is_glob(name) {
            true => paths.flat_map(|pattern| self.expand(&pattern)).collect(),
            false => paths.filter(|path| self.origin.root.join(path).exists()).collect(),
        }
    }

    fn expand(&self, pattern: &Path) -> Vec<PathBuf> {
        let Ok(glob) = Pattern::new(&pattern.to_string_lossy()) else { return Vec::new() };
        let options = MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot: true,
        };
        let is_literal = |it: &&Path| !mentions::is_glob(&it.to_string_lossy());
        let top = pattern.ancestors().find(is_literal).unwrap_or(pattern);
        let depth = match glob.as_str().contains("**") {
            true => usize::MAX,
            false => pattern.components().count() - top.components().count(),
        };
        let paths = walk(&self.origin.root.join(top), depth)
            .filter_map(|entry| self.origin.inside(entry.path()));
        paths.filter(|path| glob.matches_path_with(path, options)).collect()
    }

    /// Returns the path if its contents may have been read.
    fn add(&mut self, path: PathBuf, of_folder: FolderUse, access: Access) -> Option<PathBuf> {
        let root = &self.origin.root;
        // A workflow can name neither the root nor what is not UTF-8.
        path.file_name().and(path.to_str())?;
        let below_root = path.ancestors().filter(|it| it.file_name().is_some());
        let environment = below_root.filter(|it| is_environment(&root.join(it))).last();
        let metadata = fs::metadata(root.join(&path)).ok()?;
        let (path, kind) = match environment {
            Some(folder) => (folder.to_owned(), InputKind::Environment),
            None if metadata.is_file() && access == Access::List => (path, InputKind::ListedFile),
            None if metadata.is_file() => (path, InputKind::File),
            None if !metadata.is_dir() || of_folder == FolderUse::Nothing => return None,
            None => (path, InputKind::Folder),
        };
        if kind == InputKind::Folder {
            self.places.retain(|place| *place != path);
            self.places.push_front(path.clone());
            self.places.truncate(MOST_PLACES);
        }
        let (all, step) = (&mut self.found.all, self.found.by_step.len());
        let is_file = kind == InputKind::File;
        if all.get(&path).is_none_or(|known| is_file && known.kind == InputKind::ListedFile) {
            let bytes = if is_file { start_of(&root.join(&path)) } else { Vec::new() };
            let is_secret = is_file && secrets::are_in_file(root, &path, &bytes);
            let is_text = is_file && metadata.len() <= SMALL_BYTES && !bytes.contains(&0);
            let text = String::from_utf8(bytes).ok().filter(|_| is_text);
            let evidence = FileUse {
                born: milliseconds(fs::metadata(root.join(&path)).and_then(|it| it.created())),
                modified: milliseconds(metadata.modified()).filter(|_| is_file).unwrap_or_default(),
                first_step: step,
                first_access: access,
                is_written: false,
                is_code: text.as_deref().is_some_and(|text| is_code(&path, text)),
            };
            let (history, leads_to) = (FileState::Unchanged, None);
            all.insert(path.clone(), Input { kind, history, text, is_secret, evidence, leads_to });
        }
        all.get_mut(&path)?.evidence.add(step, access);
        let is_read = is_file || of_folder == FolderUse::Contents;
        (is_read && kind != InputKind::Environment).then_some(path)
    }

    fn follow(&mut self, path: &Path) -> Vec<PathBuf> {
        let Input { kind, text, leads_to, .. } = &self.found.all[path];
        if let Some(known) = leads_to {
            return known.clone();
        }
        let found = match text {
            _ if *kind != InputKind::File => self.add_contents(path),
            Some(text) => {
                let is_data = path.extension().is_some() && !has_ending(path, SETTINGS);
                let text = if is_code(path, text) || !is_data { text } else { "" };
                let found =
                    mentions::in_code(&self.origin.relocate(text, ROOT), is_shell_code(path, text));
                self.add_mentions(found, path.parent())
            }
            None => {
                let program = compiled(&self.origin.root.join(path)).unwrap_or_default();
                let source =
                    |name| mentions::read(&self.origin.relocate(name, ROOT), FolderUse::Nothing);
                self.add_mentions(
                    mentions::in_binary(&program).map(source).collect(),
                    path.parent(),
                )
            }
        };
        self.found.all.entry(path.to_owned()).and_modify(|it| it.leads_to = Some(found.clone()));
        found
    }

    fn add_contents(&mut self, folder: &Path) -> Vec<PathBuf> {
        let entries = walk(&self.origin.root.join(folder), usize::MAX).take(MOST_LISTED + 1);
        let paths: Vec<_> = entries.filter_map(|entry| self.origin.inside(entry.path())).collect();
        if paths.len() > MOST_LISTED || folder.ends_with(".git") {
            self.found.all.entry(folder.to_owned()).and_modify(|it| it.kind = InputKind::BigFolder);
            return Vec::new();
        }
        // Nothing moved to the folders within it.
        let places = self.places.clone();
        let added = paths.into_iter().filter_map(|it| self.add(it, FolderUse::Place, Access::Read));
        let added = added.collect();
        self.places = places;
        added
    }
}

/// What a folder holds, apart from caches and environments.
fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = DirEntry> + use<> {
    let is_own = |entry: &DirEntry| {
        let is_cache = entry.file_name() == "__pycache__" || entry.file_name() == ".git";
        !(is_cache || entry.file_type().is_dir() && is_environment(entry.path()))
    };
    let walk = WalkDir::new(folder).min_depth(1).max_depth(depth);
    walk.into_iter().filter_entry(is_own).flatten().take(MOST_WALKED)
}

pub fn start_of(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    // `setup` tells of a file that cannot be read.
    let _ = File::open(file).and_then(|file| file.take(SMALL_BYTES).read_to_end(&mut bytes));
    bytes
}

/// All its bytes, if it is a compiled program.
pub fn compiled(file: &Path) -> Option<Vec<u8>> {
    let is_wanted = is_program(file) && fs::metadata(file).ok()?.len() <= MOST_PROGRAM_BYTES;
    is_wanted.then(|| fs::read(file).ok())?.filter(|bytes| bytes.contains(&0))
}

fn milliseconds(time: std::io::Result<SystemTime>) -> Option<u64> {
    Some(time.ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
}

pub fn is_database(path: &Path) -> bool {
    has_ending(path, DATABASES)
}

fn is_environment(folder: &Path) -> bool {
    let signs = ["pyvenv.cfg", "conda-meta"];
    folder.ends_with("node_modules")
        || folder.ends_with("site-packages")
        || signs.iter().any(|sign| folder.join(sign).exists())
}

fn has_ending(path: &Path, endings: &str) -> bool {
    path.extension().is_some_and(|own| endings.split(' ').any(|ending| own == ending))
}

fn is_code(path: &Path, text: &str) -> bool {
    has_ending(path, CODE) || text.starts_with("#!") || is_shell_code(path, text)
}

fn is_shell_code(path: &Path, text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default();
    let is_makefile = path.to_string_lossy().to_lowercase().ends_with("makefile");
    has_ending(path, SHELL_CODE)
        || is_makefile
        || first_line.starts_with("#!") && first_line.split(' ').any(|word| word.ends_with("sh"))
}
