//! How each input gets into the fresh folder: through `[files]`, or else through `setup`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use toml::Value;
use walkdir::WalkDir;

use super::history::FileState;
use super::inputs::{self, Input, InputKind, Inputs, MOST_WALKED, SMALL_BYTES};
use super::origin::{FRESH_FOLDER, Origin};
use super::steps::SavedStep;
use super::{mentions, regex};
use crate::programs::blocks::shell_quote;
use crate::sys::programs::is_program;

const MOST_EMBEDDED_BYTES: u64 = 1 << 20;
const MOST_COPIED_BYTES: u64 = 1 << 30;
const NAMES_ORIGIN: &str = "It names the session's folder in full, so it may change real files.";

static PACKAGE_MANAGER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(pip3?|uv|poetry|pdm|conda|(micro)?mamba|np[mx]|yarn|pnpm|bun)\b"));
/// To run an environment's program, or to activate it, changes nothing in it.
static PROGRAM_PATH: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)(^|[;&|]) *(source |\. )?\S*/\.?bin/"));

#[derive(Default)]
pub struct Setup {
    /// Each name with its content, as TOML.
    pub files: Vec<(String, String)>,
    pub script: Vec<String>,
    pub warnings: Vec<String>,
    /// What a replay will lack.
    pub left_out: Vec<PathBuf>,
    /// One of the `files` has had the root replaced.
    pub is_relocated: bool,
    embedded_bytes: u64,
}

impl Setup {
    pub fn of(inputs: &Inputs, steps: &[SavedStep], origin: &Origin) -> Self {
        let mut setup = Self::default();
        let (mut folders, mut copied) = (BTreeSet::new(), Vec::new());
        for (path, input) in &inputs.all {
            if inputs.is_in_created(path) || copied.iter().any(|it| path.starts_with(it)) {
                continue;
            }
            folders.extend(path.parent());
            match input.kind {
                _ if input.history == FileState::Created => {}
                InputKind::File => setup.add_file(path, input, origin),
                InputKind::ListedFile => {
                    let content = r#"""  # Only its name was used."#;
                    setup.files.push((path.display().to_string(), content.to_owned()));
                }
                InputKind::Folder => drop(folders.insert(path)),
                InputKind::BigFolder => {
                    setup.copy_folder(path, origin, "It has many files.");
                    copied.extend(Some(path).filter(|it| !setup.left_out.contains(it)));
                }
                InputKind::Environment => {
                    setup.add_environment(path, origin, inputs.code(steps, 0..steps.len()));
                }
            }
            if let FileState::Changed(_) = input.history {
                setup.warnings.push(format!("{path:?} has changed, and is saved as it is now."));
            }
        }
        for name in &inputs.removed {
            setup.warnings.push(format!("{name:?} is missing: the session moved or deleted it."));
        }
        // Writing a file makes its folders.
        let made: BTreeSet<_> =
            setup.files.iter().flat_map(|it| Path::new(&it.0).ancestors()).collect();
        folders.retain(|it| it.file_name().is_some() && !made.contains(it));
        if !folders.is_empty() {
            let names: Vec<_> = folders.into_iter().map(here).collect();
            setup.script.insert(0, format!("mkdir -p {}", names.join(" ")));
        }
        setup
    }

    fn add_file(&mut self, path: &Path, input: &Input, origin: &Origin) {
        let (full, copy) = (origin.root.join(path), command("cp", path, origin));
        let Ok(metadata) = fs::File::open(&full).and_then(|file| file.metadata()) else {
            return self.leave_out(path, &copy, "It could not be read.");
        };
        if path.ends_with(".git") {
            return self.leave_out(path, &copy, "It leads to a worktree's real repository.");
        }
        let real = full.canonicalize().unwrap_or_default();
        let size = metadata.len();
        let why_copied = if input.is_secret {
            Some("It may hold a secret.")
        } else if !real.starts_with(origin.root.canonicalize().unwrap_or_default()) {
            Some("It is a link to another folder.")
        } else {
            let is_big = size > SMALL_BYTES || self.embedded_bytes + size > MOST_EMBEDDED_BYTES;
            is_big.then_some("It is too big for [files].")
        };
        let content = match (why_copied, &input.text) {
            (None, Some(text)) => {
                if is_program(&full) != text.starts_with("#!") {
                    let sign = if is_program(&full) { '+' } else { '-' };
                    self.script.push(format!("chmod a{sign}x {}", here(path)));
                }
                self.is_relocated |= origin.is_named_in(text);
                Value::from(&*origin.relocate(text, FRESH_FOLDER)).to_string()
            }
            _ if names_origin(&full, origin) => return self.leave_out(path, &copy, NAMES_ORIGIN),
            (Some(why), _) => return self.script.push(format!("{copy}  # {why}")),
            (None, None) => {
                let base64 = BASE64_STANDARD.encode(inputs::start_of(&full));
                format!("{{ base64 = \"{base64}\", executable = {} }}", is_program(&full))
            }
        };
        self.files.push((path.display().to_string(), content));
        self.embedded_bytes += size;
    }

    fn add_environment(&mut self, path: &Path, origin: &Origin, code: Vec<&str>) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let may_change_it = |code: &str| {
            let rest = PROGRAM_PATH.replace_all(code, " ");
            let mut words = rest.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
            PACKAGE_MANAGER.is_match(code) || words.any(|word| word == name)
        };
        let full = origin.root.join(path);
        if !code.into_iter().any(may_change_it) {
            self.script.push(format!("{}  # No step changes it.", command("ln -s", path, origin)));
        } else if full.join("pyvenv.cfg").exists() {
            // A copy's programs would still lead to the original, and with no venv pip is global.
            let python = shell_quote(&full.join("bin/python").to_string_lossy());
            self.script.push(format!("{python} -m venv {}", here(path)));
            self.warnings.push(format!("A step may change {path:?}, so it starts empty."));
        } else {
            self.copy_folder(path, origin, "A step may change it.");
        }
    }

    fn copy_folder(&mut self, path: &Path, origin: &Origin, why: &str) {
        let walk = WalkDir::new(origin.root.join(path)).follow_links(true).into_iter();
        let entries: Vec<_> = walk.take(MOST_WALKED).collect();
        // `node_modules/.bin` needs its links, and relative ones stay in the fresh folder.
        let mut links = entries.iter().flatten().filter_map(|it| fs::read_link(it.path()).ok());
        let keeps_links = path.ends_with("node_modules") && links.all(|it| it.is_relative());
        let mut copy = command(if keeps_links { "cp -RH" } else { "cp -RL" }, path, origin);
        if entries.iter().any(Result::is_err) {
            copy += " || true";
        }
        let mut files = entries.iter().flatten().filter(|entry| entry.file_type().is_file());
        let bytes: u64 = files.clone().filter_map(|it| Some(it.metadata().ok()?.len())).sum();
        if entries.len() == MOST_WALKED || bytes > MOST_COPIED_BYTES {
            self.leave_out(path, &copy, "It is too big to copy.");
        } else if files.any(|file| names_origin(file.path(), origin)) {
            self.leave_out(path, &copy, NAMES_ORIGIN);
        } else {
            self.script.push(format!("{copy}  # {why}"));
        }
    }

    fn leave_out(&mut self, path: &Path, command: &str, why: &str) {
        self.script.push(format!("# {}", command.replace('\n', "\n# ")));
        self.warnings.push(format!("{path:?} is left out. {why} `setup` has a line to bring it."));
        self.left_out.push(path.to_owned());
    }
}

/// Whether a file of text or a compiled program has the full path of something in the root.
fn names_origin(file: &Path, origin: &Origin) -> bool {
    let Some(program) = inputs::compiled(file) else {
        let bytes = inputs::start_of(file);
        return !bytes.contains(&0) && origin.is_named_in(&String::from_utf8_lossy(&bytes));
    };
    let root = format!("{}/", origin.root.display());
    memchr::memmem::find_iter(&program, &root).any(|at| {
        let length = memchr::memchr(0, &program[at..]).map_or(program.len() - at, |end| end + 1);
        let path = &program[at..at + length];
        // Its debugging information names its sources and their folders.
        let is_folder = Path::new(String::from_utf8_lossy(path).trim_end_matches('\0')).is_dir();
        !is_folder && mentions::in_binary(path).next().is_none()
    })
}

/// With the original and its place in the fresh folder.
fn command(program: &str, path: &Path, origin: &Origin) -> String {
    format!("{program} {} {}", shell_quote(&origin.root.join(path).to_string_lossy()), here(path))
}

/// With `./`, a name that begins with a dash is no option.
fn here(path: &Path) -> String {
    shell_quote(&format!("./{}", path.display()))
}
