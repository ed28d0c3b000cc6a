//! Workspaces, and which run each session id stands for.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::settings::Settings;
use super::{Run, files, lock, now_ms};
use crate::error::{Doing, Result};
use crate::protocol::Name;
use crate::{refuse, sys};

/// Where this user's state and settings are.
#[derive(Debug, Clone)]
pub struct Home {
    pub state: PathBuf,
    pub settings_file: PathBuf,
}

impl Home {
    /// Some hosts strip `XDG_*`, and every host must find the same sessions.
    pub fn find() -> Result<Self> {
        if let Some(folder) = std::env::var_os("REPLHOLD_HOME").filter(|set| !set.is_empty()) {
            return Ok(Self::at(std::path::absolute(folder).doing("find REPLHOLD_HOME")?));
        }
        match Self::usual() {
            Some(home) => Ok(home),
            None => refuse!("This user has no home folder. Set HOME or REPLHOLD_HOME."),
        }
    }

    /// Where they are without `REPLHOLD_HOME`.
    pub fn usual() -> Option<Self> {
        let home = sys::user::home()?;
        Some(Self {
            state: home.join(".local/state/replhold"),
            settings_file: home.join(".config/replhold/config.toml"),
        })
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { settings_file: folder.join("config.toml"), state: folder }
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&self.settings_file)
    }

    /// The workspaces that have had a session.
    pub fn workspaces(&self) -> Vec<Workspace> {
        let parent = self.state.join("workspaces");
        let root = |name: String| fs::read_link(parent.join(name).join("root")).ok();
        let roots = files::names_in(&parent).into_iter().filter_map(root);
        roots.map(|root| Workspace::at(self.clone(), root)).collect()
    }

    /// Deletes runs that ended longer than `retention` ago. Looks at most once an hour.
    pub fn sweep(&self, retention: Duration) {
        let stamp = self.state.join("swept");
        let age = fs::metadata(&stamp).ok().and_then(|file| file.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age < retention.min(Duration::from_secs(3600))) {
            return;
        }
        let _ = files::write_atomically(&stamp, b"");
        for workspace in self.workspaces() {
            workspace.sweep(retention);
        }
    }
}

#[derive(Debug, Clone)]
pub struct Workspace {
    pub home: Home,
    pub root: PathBuf,
    /// Its part of the state folder.
    pub folder: PathBuf,
}

impl Workspace {
    /// The workspace that `folder` belongs to: its git root, or else itself.
    pub fn around(home: Home, folder: &Path) -> Self {
        let root = folder.ancestors().find(|folder| folder.join(".git").exists());
        Self::at(home, root.unwrap_or(folder).to_owned())
    }

    /// `root` must be canonical.
    pub fn at(home: Home, root: PathBuf) -> Self {
        let name = files::fingerprint(root.as_os_str().as_bytes().iter().copied());
        Self { folder: home.state.join("workspaces").join(name), home, root }
    }

    fn id_link(&self, id: &Name) -> PathBuf {
        self.folder.join("ids").join(id.as_str())
    }

    pub fn run_named(&self, name: impl AsRef<Path>) -> Run {
        Run::at(self.folder.join("runs").join(name))
    }

    /// The latest run with this id.
    pub fn run(&self, id: &Name) -> Option<Run> {
        Some(self.run_named(fs::read_link(self.id_link(id)).ok()?.file_name()?))
    }

    /// The latest run of each id.
    pub fn sessions(&self) -> Vec<(Name, Run)> {
        let mut ids = files::names_in(&self.folder.join("ids"));
        ids.sort();
        let ids = ids.into_iter().filter_map(|id| Name::try_from(id).ok());
        ids.filter_map(|id| self.run(&id).map(|run| (id, run))).collect()
    }

    /// Every run, also those whose id has since been used again.
    pub fn runs(&self) -> Vec<Run> {
        let names = files::names_in(&self.folder.join("runs"));
        names.into_iter().map(|name| self.run_named(name)).collect()
    }

    /// Creates its folders, by which [`Home::workspaces`] finds it.
    pub fn create(&self) -> Result<()> {
        let create = || {
            files::create_folder(&self.folder.join("ids"))?;
            files::create_folder(&self.folder.join("runs"))?;
            match std::os::unix::fs::symlink(&self.root, self.folder.join("root")) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
                linked => linked,
            }
        };
        create().doing(self.using_state())
    }

    fn using_state(&self) -> String {
        format!("use the state folder {}", self.home.state.display())
    }

    /// [`Self::lock_within`], for a caller that has no time limit of its own.
    pub fn lock(&self) -> Result<File> {
        self.lock_within(Duration::ZERO)
    }

    /// Keeps other holders from claiming ids until the result is dropped. It waits past `patience`
    /// for as long as the lock keeps changing hands.
    pub fn lock_within(&self, patience: Duration) -> Result<File> {
        self.create()?;
        let path = self.folder.join("lock");
        // Holders of release 0.1.0 leave the lock's time alone, but each of them adds a run.
        let progress = || [files::modified(&path), files::modified(&self.folder.join("runs"))];
        let locked = files::open_for_appending(&path)
            .and_then(|file| lock::take(file, patience, progress))
            .doing(self.using_state())?;
        let Some(file) = locked else {
            refuse!(
                "Nothing was started: another process holds this workspace's lock and does not let \
                 go. Live sessions still work. Try again, or continue or end the process that \
                 `lsof {}` shows.",
                path.display()
            );
        };
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// `stem`, or else `stem-2` and so on. Needs the [`Self::lock`].
    pub fn unused_id(&self, stem: &Name) -> Result<Name> {
        let taken: HashSet<String> =
            files::names_in(&self.folder.join("ids")).into_iter().collect();
        let mut ids = [stem.to_string()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
        Name::try_from(ids.find(|id| !taken.contains(id)).unwrap_or_default())
    }

    /// A place for a new run, unless the id or the workspace is taken. Needs the [`Self::lock`].
    pub fn reserve(&self, id: &Name, max_sessions: usize) -> Result<Run> {
        if self.run(id).is_some_and(|run| run.is_live()) {
            refuse!(
                "Session \"{id}\" is already live. Keep using it, choose another session_id, or \
                 end it with session_control close."
            );
        }
        let live = || self.sessions().iter().filter(|(_, run)| run.is_live()).count();
        if files::names_in(&self.folder.join("ids")).len() >= max_sessions && live() >= max_sessions
        {
            refuse!(
                "This workspace has {max_sessions} live sessions, its limit (max_sessions). End \
                 some with session_control close."
            );
        }
        Ok(self.run_named(format!("{id}.{:x}-{:x}", now_ms(), std::process::id())))
    }

    /// Makes `id` stand for `run`. Needs the [`Self::lock`].
    pub fn publish(&self, id: &Name, run: &Run) -> Result<()> {
        let link = self.folder.join("ids/.new");
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(Path::new("../runs").join(run.name()), &link)
            .and_then(|()| fs::rename(&link, self.id_link(id)))
            .doing("record the session")
    }

    fn sweep(&self, retention: Duration) {
        let Ok(_lock) = self.lock() else { return };
        for run in self.runs() {
            if run.untouched_for() > retention && !run.is_held() {
                if let Some(id) = Name::try_from(run.id().to_owned())
                    .ok()
                    .filter(|id| self.run(id).as_ref() == Some(&run))
                {
                    let _ = fs::remove_file(self.id_link(&id));
                }
                let _ = fs::remove_dir_all(run.folder());
            }
        }
    }
}
