//! Finding the files that a session plausibly read: those it named, and those that they name.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use glob::{MatchOptions, Pattern};
use walkdir::{DirEntry, WalkDir};

use super::fate::{Evidence, Fate};
use super::mentions::{self, Access, FolderUse, Mention};
use super::origin::Origin;
use super::statements::{SQL_WRITE, begins_with_create_table};
use super::steps::SavedStep;
use crate::kernel::interpreter::workspace_venv;

/// Takes the root's place in a text, since the root's own name may not be one word.
const ROOT: &str = "/REPLHOLD_ROOT";
const MOST_TEXT_BYTES: u64 = 256 << 10;
const MOST_BINARY_BYTES: u64 = 32 << 20;
/// The start and the end of an output are searched for this far.
const OUTPUT_BYTES: usize = 32 << 10;
/// A folder with more is copied whole.
const MOST_LISTED: usize = 200;
/// A folder with more, in entries or in bytes, is more likely a namesake than an input.
const MOST_WALKED: usize = 20_000;
const MOST_COPIED_BYTES: u64 = 1 << 30;
const MOST_PLACES: usize = 16;

const CODE: &str = "py js mjs cjs ts rb pl php lua r R jl sql gdb c cc cpp cxx h hpp rs go java";
const SHELL_CODE: &str = "sh bash zsh fish mk";
const SETTINGS: &str = "json toml yaml yml ini cfg conf txt list";
const DATABASES: &str = "db sqlite sqlite3 duckdb";

#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    File,
    /// What was read in it is listed for itself.
    Folder,
    /// It has too many files to list.
    WholeFolder,
    /// It has too many even to copy.
    HugeFolder,
    /// Installed packages: a venv, a conda prefix or `node_modules`.
    Environment,
}

pub struct Input {
    pub kind: InputKind,
    pub fate: Fate,
    /// Present if it is a small file of text.
    pub text: Option<String>,
    first_step: usize,
    first_access: Access,
    is_written: bool,
    /// What it names or holds. It is absent until that has been looked into.
    leads_to: Option<Vec<PathBuf>>,
}

/// Its paths are relative to the root.
pub struct Inputs {
    pub all: BTreeMap<PathBuf, Input>,
    /// What each step's text leads to, directly or not.
    pub by_step: Vec<BTreeSet<PathBuf>>,
}

struct InputSearch<'a> {
    origin: &'a Origin,
    all: BTreeMap<PathBuf, Input>,
    /// The folders that a name may be relative to.
    places: VecDeque<PathBuf>,
    /// A session has this folder on its `PATH`.
    programs: Option<PathBuf>,
    step: usize,
}

impl Inputs {
    pub fn find(origin: &Origin, steps: &[SavedStep]) -> Self {
        let programs = workspace_venv(&origin.root).map(|venv| venv.join("bin"));
        let (all, places) = Default::default();
        let mut search = InputSearch { origin, all, places, programs, step: 0 };
        let by_step = steps.iter().map(|step| search.add_step(step)).collect();
        let mut inputs = Self { all: search.all, by_step };
        inputs.settle_fates(origin, steps);
        inputs
    }

    /// The code that a step may have run, and whether each piece is a shell's.
    pub fn scripts(&self, step: usize) -> impl Iterator<Item = (&str, bool)> {
        self.by_step[step].iter().filter_map(|path| {
            let text = self.all[path].text.as_deref().filter(|text| is_code(path, text))?;
            Some((text, is_shell_code(path, text)))
        })
    }

    fn settle_fates(&mut self, origin: &Origin, steps: &[SavedStep]) {
        let spans: Vec<_> = steps.iter().map(|step| step.span).collect();
        let mut fates = BTreeMap::new();
        for (path, input) in &self.all {
            let Ok(metadata) = fs::metadata(origin.root.join(path)) else { continue };
            let is_file = input.kind == InputKind::File;
            let born = metadata.created().ok().map(milliseconds);
            let modified = metadata.modified().map_or(0, milliseconds);
            let later_code = || {
                (input.first_step..steps.len()).flat_map(|index| {
                    let scripts = self.scripts(index).map(|(text, _)| text);
                    scripts.chain([steps[index].text.as_str()])
                })
            };
            let is_database = is_file && has_ending(path, DATABASES);
            let evidence = Evidence {
                born,
                // A folder's time moves with its contents.
                modified: if is_file { modified } else { born.unwrap_or(modified) },
                first_span: spans[input.first_step],
                first_access: input.first_access,
                is_written: input.is_written
                    || is_database && later_code().any(|text| SQL_WRITE.is_match(text)),
                is_begun_empty: is_database && begins_with_create_table(later_code()),
                is_code: input.text.as_deref().is_some_and(|text| is_code(path, text)),
            };
            // A folder comes before what it holds.
            let is_in_created = path.ancestors().any(|it| fates.get(it) == Some(&Fate::Created));
            let fate = match evidence.fate(&spans) {
                _ if is_in_created => Fate::Created,
                fate if is_file || fate == Fate::Created => fate,
                _ => Fate::Untouched,
            };
            fates.insert(path.clone(), fate);
        }
        for (path, input) in &mut self.all {
            input.fate = fates.get(path).copied().unwrap_or_default();
        }
    }
}

impl InputSearch<'_> {
    fn add_step(&mut self, step: &SavedStep) -> BTreeSet<PathBuf> {
        if let Some(cwd) = step.cwd.as_ref().and_then(|cwd| self.origin.inside(cwd)) {
            self.add(cwd, FolderUse::Place, Access::Read);
        }
        let mut found = mentions::in_code(&self.origin.relocate(&step.text, ROOT), step.is_shell());
        // A kernel looks for its packages and its kernelspec in the workspace's venv.
        found.extend(mentions::in_code(if step.is_cell() { "python" } else { "" }, false));
        let mut waiting = VecDeque::from(self.add_mentions(found, None));
        let mut reached = BTreeSet::new();
        while let Some(path) = waiting.pop_front() {
            if reached.insert(path.clone()) {
                waiting.extend(self.follow(&path));
            }
        }
        let output = &step.output;
        let head = output.floor_char_boundary(OUTPUT_BYTES);
        let tail = output.floor_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)).max(head);
        for part in [&output[..head], &output[tail..]] {
            self.add_mentions(mentions::in_output(&self.origin.relocate(part, ROOT)), None);
        }
        self.step += 1;
        reached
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
                if has_ending(&path, DATABASES) && self.has_content(&log) {
                    added.extend(self.add(log, FolderUse::Nothing, Access::Read));
                }
                added.extend(self.add(path, of_folder, access));
            }
        }
        added
    }

    fn has_content(&self, path: &Path) -> bool {
        fs::metadata(self.origin.root.join(path)).is_ok_and(|it| it.len() > 0)
    }

    fn resolve(&self, name: &str, beside: Option<&Path>) -> BTreeSet<PathBuf> {
        let mut places = BTreeSet::from([Path::new("")]);
        let within_root = name.split_once(ROOT).map(|(_, rest)| rest);
        if within_root.is_none() {
            places.extend(self.places.iter().map(PathBuf::as_path).chain(beside));
            places.extend(self.programs.as_deref().filter(|_| !name.contains(['/', '*', '?'])));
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
        let paths = self.walk(top, depth).filter_map(|entry| self.origin.inside(entry.path()));
        paths.filter(|path| glob.matches_path_with(path, options)).collect()
    }

    fn walk(&self, folder: &Path, depth: usize) -> impl Iterator<Item = DirEntry> + use<> {
        let is_own = |entry: &DirEntry| {
            let is_cache = entry.file_name() == "__pycache__" || entry.file_name() == ".git";
            !is_cache && !(entry.file_type().is_dir() && is_environment(entry.path()))
        };
        let walk = WalkDir::new(self.origin.root.join(folder)).min_depth(1).max_depth(depth);
        walk.into_iter().filter_entry(is_own).flatten().take(MOST_WALKED)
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
            // In a linked worktree it leads to the original repository.
            None if path.ends_with(".git") && !metadata.is_dir() => return None,
            None if metadata.is_file() => (path, InputKind::File),
            None if metadata.is_dir() && of_folder != FolderUse::Nothing => {
                (path, InputKind::Folder)
            }
            None => return None,
        };
        if kind == InputKind::Folder {
            self.places.retain(|place| *place != path && self.origin.start != *place);
            self.places.push_front(path.clone());
            self.places.truncate(MOST_PLACES);
            self.places.push_back(self.origin.start.clone());
        }
        let is_small = kind == InputKind::File && metadata.len() <= MOST_TEXT_BYTES;
        let input = self.all.entry(path.clone()).or_insert_with(|| {
            let text = is_small.then(|| fs::read_to_string(root.join(&path)).ok()).flatten();
            Input {
                kind,
                fate: Fate::Untouched,
                text: text.filter(|text| !text.contains('\0')),
                first_step: self.step,
                first_access: access,
                is_written: false,
                leads_to: None,
            }
        });
        input.is_written |= access.writes();
        let is_read = kind == InputKind::File || of_folder == FolderUse::Contents;
        (is_read && kind != InputKind::Environment).then_some(path)
    }

    fn follow(&mut self, path: &Path) -> Vec<PathBuf> {
        let Input { kind, text, leads_to, .. } = &self.all[path];
        if let Some(known) = leads_to {
            return known.clone();
        }
        let found = match text {
            _ if *kind != InputKind::File => self.add_contents(path),
            Some(text) => {
                let names_files = is_code(path, text) || has_ending(path, SETTINGS);
                let text = if names_files || path.extension().is_none() { text } else { "" };
                let is_shell = is_shell_code(path, text);
                let found = mentions::in_code(&self.origin.relocate(text, ROOT), is_shell);
                self.add_mentions(found, path.parent())
            }
            None => {
                let mut found = mentions::in_binary(&self.compiled(path).unwrap_or_default());
                found
                    .iter_mut()
                    .for_each(|it| it.name = self.origin.relocate(&it.name, ROOT).into());
                self.add_mentions(found, path.parent())
            }
        };
        self.all.entry(path.to_owned()).and_modify(|input| input.leads_to = Some(found.clone()));
        found
    }

    fn compiled(&self, path: &Path) -> Option<Vec<u8>> {
        let full = self.origin.root.join(path);
        let is_program = crate::sys::programs::is_program(&full);
        let is_small = fs::metadata(&full).ok()?.len() <= MOST_BINARY_BYTES;
        (is_program && is_small).then(|| fs::read(full).ok())?
    }

    fn add_contents(&mut self, folder: &Path) -> Vec<PathBuf> {
        let entries: Vec<_> = self.walk(folder, usize::MAX).collect();
        if entries.len() > MOST_LISTED || folder.ends_with(".git") {
            let sizes = entries.iter().filter_map(|entry| Some(entry.metadata().ok()?.len()));
            let is_huge = entries.len() == MOST_WALKED || sizes.sum::<u64>() > MOST_COPIED_BYTES;
            let kind = if is_huge { InputKind::HugeFolder } else { InputKind::WholeFolder };
            self.all.entry(folder.to_owned()).and_modify(|input| input.kind = kind);
            return Vec::new();
        }
        // Nothing moved to the folders within it.
        let places = self.places.clone();
        let paths = entries.iter().filter_map(|entry| self.origin.inside(entry.path()));
        let paths: Vec<_> = paths.collect();
        let added = paths.into_iter().filter_map(|it| self.add(it, FolderUse::Place, Access::Read));
        let added = added.collect();
        self.places = places;
        added
    }
}

fn milliseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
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
