//! The folder in which each run is saved as it ends, since a model's runs are slow and costly.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result};
use crate::eval::report::Mode;
use crate::eval::trial::{Trial, Verdict};
use crate::refuse;
use crate::store::Home;
use crate::store::files::{self, JsonLines};

const FORMAT: u32 = 1;
const LOG: &str = "results.jsonl";

/// Says which run a result is of.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunKey {
    pub workflow: String,
    pub mode: Mode,
    /// From 1.
    pub run: u32,
    /// Of the workflow's path and text, and the agent's command.
    pub fingerprint: String,
}

impl RunKey {
    fn is_same_run(&self, other: &Self) -> bool {
        (self.mode, self.run, &self.fingerprint) == (other.mode, other.run, &other.fingerprint)
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    format: u32,
    #[serde(flatten)]
    key: RunKey,
    #[serde(flatten)]
    trial: Trial,
}

pub struct Results {
    pub folder: PathBuf,
    earlier: Vec<Line>,
}

impl Results {
    /// In the state folder, under the present time.
    pub fn in_usual_place() -> Result<Self> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let name = format!("{}-{}", time.replace(':', ""), std::process::id());
        Ok(Self { folder: Home::find()?.state.join("evals").join(name), earlier: Vec::new() })
    }

    pub fn begin(folder: &Path) -> Result<Self> {
        if folder.join(LOG).exists() {
            refuse!(
                "{} has results already. Name another folder, or go on with them with --resume.",
                folder.display()
            );
        }
        files::create_folder(folder).doing(format_args!("create {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), earlier: Vec::new() })
    }

    pub fn resume(folder: &Path) -> Result<Self> {
        let earlier: Vec<Line> = JsonLines::read(&folder.join(LOG));
        if earlier.is_empty() {
            refuse!("{} has no {LOG} with a run in it. Start one with --out.", folder.display());
        }
        Ok(Self { folder: folder.to_owned(), earlier })
    }

    /// That of the earlier evaluation's first run.
    pub fn seed(&self) -> Option<u32> {
        let Line { key, trial, .. } = self.earlier.first()?;
        Some(trial.seed.wrapping_sub(key.run).wrapping_add(1))
    }

    pub fn is_resumed(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// A crash is worth another try, since a limit or the network is its usual cause. So is a run
    /// that was stopped sooner than `time_limit`.
    pub fn earlier(&self, key: &RunKey, time_limit: Duration) -> Option<Trial> {
        let mut trial = self.earlier.iter().rfind(|line| line.key.is_same_run(key))?.trial.clone();
        trial.transcript = fs::read_to_string(self.transcript_path(key)).unwrap_or_default();
        let is_kept = match trial.verdict {
            Verdict::Crashed | Verdict::Error => false,
            Verdict::TimedOut => trial.time_limit.is_none_or(|it| it >= time_limit.as_secs_f64()),
            _ => true,
        };
        is_kept.then_some(trial)
    }

    pub fn transcript_path(&self, key: &RunKey) -> PathBuf {
        let RunKey { workflow, mode, run, fingerprint } = key;
        let name = Path::new(workflow).file_stem().unwrap_or_default().to_string_lossy();
        let short: String = fingerprint.chars().take(6).collect();
        self.folder.join(format!("{name}.{}.{run}.{short}.txt", mode.name()))
    }

    pub fn save(&self, key: &RunKey, trial: &Trial) -> Result<()> {
        let line = Line {
            format: FORMAT,
            key: key.clone(),
            trial: Trial { transcript: String::new(), ..trial.clone() },
        };
        let write = || {
            files::create_folder(&self.folder)?;
            files::write_atomically(&self.transcript_path(key), trial.transcript.as_bytes())?;
            let path = self.folder.join(LOG);
            // A crash may have torn the last line.
            let is_torn =
                fs::read(&path).is_ok_and(|log| log.last().is_some_and(|it| *it != b'\n'));
            let text =
                format!("{}{}\n", if is_torn { "\n" } else { "" }, serde_json::to_string(&line)?);
            files::open_for_appending(&path)?.write_all(text.as_bytes())
        };
        write().doing(format_args!("save a result in {}", self.folder.display()))
    }
}
