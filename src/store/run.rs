//! A run: one life of a session, with a folder of its own.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::transcript::Position;
use super::{FORMAT, files};
use crate::error::{Doing, Result, is_out_of_descriptors};
use crate::protocol::{Exit, KernelChoices, Name, Notice, Runtime};
use crate::refuse;

/// What never changes during a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    pub format: u32,
    /// What its holder speaks, so that a later client can tell which fields it will ignore.
    #[serde(default)]
    pub protocol: u32,
    pub id: Name,
    /// With its passwords masked, unless an earlier release stored it.
    pub command: String,
    pub cwd: PathBuf,
    pub pid: i32,
    pub holder_pid: i32,
    pub started_ms: u64,
    /// The caller that started it.
    pub caller: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<KernelMeta>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelMeta {
    #[serde(default, skip_serializing_if = "Runtime::is_python")]
    pub runtime: Runtime,
    /// Empty for any other runtime.
    pub python: PathBuf,
    pub automatic_checkpoint: Name,
    #[serde(default)]
    pub choices: KernelChoices,
}

/// What does change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Output before this has reached a caller.
    pub delivered: Position,
    pub ending: Option<Ending>,
}

impl Progress {
    pub fn write_to(&self, file: &File) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.resize(bytes.len().max(PROGRESS_BYTES), b' ');
        file.write_all_at(&bytes, 0)
    }

    pub fn is_closed(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.reason == Reason::Closed)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub exit: Option<Exit>,
    pub reason: Reason,
    pub at_ms: u64,
    /// What became of a kernel's held writes, for a caller who comes after the holder has gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_writes: Option<Notice>,
}

impl Ending {
    /// Why the session can take no more input.
    pub fn notice(&self) -> Notice {
        match self.reason {
            Reason::Exited => Notice::Completed { exit: self.exit.clone() },
            Reason::Closed => Notice::Closed,
            Reason::Expired => Notice::Expired,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Closed,
    Expired,
    /// Also any reason that a later release adds.
    #[serde(other)]
    Exited,
}

/// Progress is overwritten in place at this size, which a full disk still allows.
const PROGRESS_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Run {
    folder: PathBuf,
}

impl Run {
    /// Names the run in its processes' environment.
    pub const VARIABLE: &str = "REPLHOLD_RUN";

    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn name(&self) -> &str {
        self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The id of the session that it is a run of.
    pub fn id(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("socket")
    }

    /// Creates the folder, and returns the lock that its holder keeps for life.
    pub fn create(&self) -> io::Result<File> {
        files::create_folder(&self.folder)?;
        let lock = files::open_for_appending(&self.folder.join("lock"))?;
        lock.lock()?;
        self.save_progress(&Progress::default())?;
        Ok(lock)
    }

    /// Opens one of its files, or finds that it is gone or damaged. With no descriptor to spare,
    /// neither is known.
    fn open(&self, name: &str) -> Result<Option<File>> {
        match File::open(self.folder.join(name)) {
            Err(error) if is_out_of_descriptors(&error) => {
                Err(error).doing(format_args!("look at session \"{}\"", self.id()))
            }
            opened => Ok(opened.ok()),
        }
    }

    /// Whether its holder is alive. A free lock proves death, which no timeout could.
    pub fn try_is_held(&self) -> Result<bool> {
        let Some(lock) = self.open("lock")? else { return Ok(false) };
        Ok(matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Whether its command is still going. A holder may stay longer, for the command's children.
    pub fn try_is_live(&self) -> Result<bool> {
        Ok(self.try_is_held()? && self.try_progress()?.ending.is_none())
    }

    /// True also if it cannot be told, since only death can be proved.
    pub fn is_held(&self) -> bool {
        self.try_is_held().unwrap_or(true)
    }

    /// True also if it cannot be told.
    pub fn is_live(&self) -> bool {
        self.try_is_live().unwrap_or(true)
    }

    pub fn meta(&self) -> Result<Meta> {
        let path = self.folder.join("meta.json");
        let meta: Meta = fs::read(&path)
            .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
            .doing(format_args!("read {}", path.display()))?;
        if meta.format > FORMAT {
            refuse!("Session \"{}\" was stored by a newer replhold. Upgrade this one.", meta.id);
        }
        Ok(meta)
    }

    pub fn save_meta(&self, meta: &Meta) -> io::Result<()> {
        files::write_atomically(&self.folder.join("meta.json"), &serde_json::to_vec(meta)?)
    }

    pub fn try_progress(&self) -> Result<Progress> {
        let Some(file) = self.open("progress.json")? else { return Ok(Progress::default()) };
        Ok(serde_json::from_reader(BufReader::new(file)).unwrap_or_default())
    }

    pub fn progress(&self) -> Progress {
        self.try_progress().unwrap_or_default()
    }

    pub fn save_progress(&self, progress: &Progress) -> io::Result<()> {
        progress.write_to(&self.open_progress()?)
    }

    pub fn open_progress(&self) -> io::Result<File> {
        files::open_for_overwriting(&self.folder.join("progress.json"))
    }

    pub fn untouched_for(&self) -> Duration {
        let file = fs::metadata(self.folder.join("progress.json"));
        let file = file.or_else(|_| fs::metadata(&self.folder));
        file.ok().and_then(|file| file.modified().ok()?.elapsed().ok()).unwrap_or_default()
    }
}
