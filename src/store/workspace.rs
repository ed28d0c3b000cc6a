//! Workspaces, and which run each session id stands for.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::live::LiveList;
use super::settings::Settings;
use super::{Run, files, lock, now_ms};
use crate::error::{Doing, Result};
use crate::protocol::Name;
use crate::wording::Audience;
use crate::{advise, refuse, sys};

/// Ended sessions are struck from the [`LiveList`] once in this many starts.
const PRUNE_EVERY: usize = 64;
pub const CHECKPOINT_EXTENSION: &str = ".ckpt";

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
    /// The workspace that `folder` belongs to.
    pub fn around(home: Home, folder: &Path) -> Self {
        Self::at(home, project_root(folder).to_owned())
    }

    /// `root` must be canonical.
    pub fn at(home: Home, root: PathBuf) -> Self {
        let name = files::fingerprint(root.as_os_str().as_bytes().iter().copied());
        Self { folder: home.state.join("workspaces").join(name), home, root }
    }

    fn id_link(&self, id: &Name) -> PathBuf {
        self.folder.join("ids").join(id.as_str())
    }

    pub fn checkpoints_folder(&self) -> PathBuf {
        self.folder.join("checkpoints")
    }

    pub fn checkpoint_path(&self, name: &Name) -> PathBuf {
        self.checkpoints_folder().join(format!("{name}{CHECKPOINT_EXTENSION}"))
    }

    pub fn run_named(&self, name: impl AsRef<Path>) -> Run {
        Run::at(self.folder.join("runs").join(name))
    }

    /// The latest run with this id.
    pub fn run(&self, id: &Name) -> Option<Run> {
        self.linked_run(id).filter(|run| run.id() == id.as_str())
    }

    /// Where file names ignore case, it may be that of an id in other letters.
    fn linked_run(&self, id: &Name) -> Option<Run> {
        Some(self.run_named(fs::read_link(self.id_link(id)).ok()?.file_name()?))
    }

    fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        files::try_names_in(&self.folder.join(folder)).doing("list the sessions")
    }

    /// The latest run of each id.
    pub fn try_sessions(&self) -> Result<Vec<(Name, Run)>> {
        let mut ids = self.names_in("ids")?;
        ids.sort();
        let ids = ids.into_iter().filter_map(|id| Name::try_from(id).ok());
        Ok(ids.filter_map(|id| self.run(&id).map(|run| (id, run))).collect())
    }

    /// The live runs, at a cost that does not grow with the number that have ended.
    pub fn live_runs(&self) -> Result<Vec<Run>> {
        let ids = LiveList::load(&self.folder).doing("list the sessions")?.ids;
        Ok(ids.iter().filter_map(|id| self.run(id)).filter(Run::is_live).collect())
    }

    /// Every run, also those whose id has since been used again.
    pub fn try_runs(&self) -> Result<Vec<Run>> {
        Ok(self.names_in("runs")?.into_iter().map(|name| self.run_named(name)).collect())
    }

    /// None if they cannot be listed, so not for a caller that reports on them.
    pub fn sessions(&self) -> Vec<(Name, Run)> {
        self.try_sessions().unwrap_or_default()
    }

    /// None if they cannot be listed, so not for a caller that reports on them.
    pub fn runs(&self) -> Vec<Run> {
        self.try_runs().unwrap_or_default()
    }

    /// Creates its folders, by which [`Home::workspaces`] finds it.
    pub fn create(&self) -> Result<()> {
        if !self.folder.join("root").is_symlink() {
            self.lock()?;
        }
        Ok(())
    }

    /// [`Self::lock_within`], for a caller that has no time limit of its own.
    pub fn lock(&self) -> Result<File> {
        self.lock_within(Duration::ZERO)
    }

    /// Keeps other holders from claiming ids until the result is dropped. It waits past `patience`
    /// for as long as the lock keeps changing hands.
    pub fn lock_within(&self, patience: Duration) -> Result<File> {
        let path = self.folder.join("lock");
        // Holders of release 0.1.0 leave the lock's time alone, but each of them adds a run.
        let progress = || [files::modified(&path), files::modified(&self.folder.join("runs"))];
        let take = || {
            files::create_folder(&self.folder.join("ids"))?;
            files::create_folder(&self.folder.join("runs"))?;
            lock::take(files::open_for_appending(&path)?, patience, progress)
        };
        let using_state = format!("use the state folder {}", self.home.state.display());
        let locked = take().doing(&using_state)?;
        let Some(file) = locked else {
            refuse!(
                "Nothing was started: another process holds this workspace's lock and does not let \
                 go. Live sessions still work. Try again, or continue or end the process that \
                 `lsof {}` shows.",
                path.display()
            );
        };
        let _ = file.set_modified(SystemTime::now());
        // Only under the lock: release 0.1.0 fails if the link appears after it has looked.
        let root = self.folder.join("root");
        if !root.is_symlink() {
            std::os::unix::fs::symlink(&self.root, root).doing(&using_state)?;
        }
        Ok(file)
    }

    /// `stem`, or else `stem-2` and so on. Needs the [`Self::lock`].
    pub fn unused_id(&self, stem: &Name) -> Result<Name> {
        let id = |number| match number {
            1 => Ok(stem.clone()),
            _ => Name::try_from(format!("{stem}-{number}")),
        };
        id(unused_number(|number| id(number).is_ok_and(|id| self.id_link(&id).is_symlink())))
    }

    fn is_live(&self, id: &Name) -> Result<bool> {
        self.run(id).map_or(Ok(false), |run| run.try_is_live())
    }

    /// A place for a new run, unless the id or the workspace is taken. Needs the [`Self::lock`].
    pub fn reserve(&self, id: &Name, max_sessions: usize) -> Result<Run> {
        if self.is_live(id)? {
            advise!(
                |to| "Session \"{id}\" is already live. Keep using it, choose another {}, or end \
                      it with {}.",
                if to == Audience::Model { "session_id" } else { "id" },
                to.call("session_control close", &format!("close {id}"))
            );
        }
        if let Some(other) =
            self.linked_run(id).filter(|run| run.id() != id.as_str() && run.is_live())
        {
            refuse!(
                "Session \"{}\" is live, and this disk takes \"{id}\" for the same name. Choose another.",
                other.id()
            );
        }
        if self.is_full(max_sessions)? {
            advise!(
                |to| "This workspace has {max_sessions} live sessions, its limit (max_sessions). \
                      End some with {}.",
                to.call("session_control close", "close")
            );
        }
        Ok(self.run_named(format!("{id}.{:x}-{:x}", now_ms(), std::process::id())))
    }

    fn is_full(&self, max_sessions: usize) -> Result<bool> {
        let mut list = LiveList::load(&self.folder).doing("list the sessions")?;
        if list.ids.len() < max_sessions.min(list.live_when_pruned + PRUNE_EVERY) {
            return Ok(false);
        }
        for id in std::mem::take(&mut list.ids) {
            if self.is_live(&id)? {
                list.ids.insert(id);
            }
        }
        let live = list.ids.len();
        list.live_when_pruned = live;
        let _ = list.save(&self.folder);
        Ok(live >= max_sessions)
    }

    /// Makes `id` stand for `run`. Needs the [`Self::lock`].
    pub fn publish(&self, id: &Name, run: &Run) -> Result<()> {
        let mut list = LiveList::load(&self.folder).doing("record the session")?;
        let link = self.folder.join("ids/.new");
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(Path::new("../runs").join(run.name()), &link)
            .and_then(|()| fs::rename(&link, self.id_link(id)))
            .doing("record the session")?;
        list.ids.insert(id.clone());
        let _ = list.save(&self.folder);
        Ok(())
    }

    /// Takes the lock for one run at a time, so that a large sweep holds up no start.
    fn sweep(&self, retention: Duration) {
        let has_expired = |run: &Run| run.untouched_for() > retention && !run.is_held();
        for run in self.runs().into_iter().filter(has_expired) {
            let Ok(lock) = self.lock() else { return };
            // Without the lock, a run that was being created looked like one that had ended.
            if !has_expired(&run) {
                continue;
            }
            if let Ok(id) = Name::try_from(run.id().to_owned())
                && self.run(&id).as_ref() == Some(&run)
            {
                let _ = fs::remove_file(self.id_link(&id));
            }
            self.sweep_checkpoint_of(&run, retention);
            drop(lock);
            let _ = fs::remove_dir_all(run.folder());
        }
    }

    /// A later kernel may have been given the same name, but its checkpoint is then a later one.
    fn sweep_checkpoint_of(&self, run: &Run, retention: Duration) {
        let Some(kernel) = run.meta().ok().and_then(|meta| meta.kernel) else { return };
        let path = self.checkpoint_path(&kernel.automatic_checkpoint);
        let age = files::modified(&path).and_then(|written| written.elapsed().ok());
        let live = Name::try_from(run.id().to_owned()).ok().and_then(|id| self.run(&id));
        let is_in_use = live
            .filter(Run::is_live)
            .and_then(|live| live.meta().ok()?.kernel)
            .is_some_and(|later| later.automatic_checkpoint == kernel.automatic_checkpoint);
        if age.is_some_and(|age| age > retention) && !is_in_use {
            let _ = fs::remove_file(path);
        }
    }
}

/// The git root of `folder`, or else itself.
pub fn project_root(folder: &Path) -> &Path {
    folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(folder)
}

/// 1, or else a free number that follows a taken one, in about 2 log n tries.
fn unused_number(is_taken: impl Fn(u64) -> bool) -> u64 {
    let mut taken = 0;
    let mut free = 1;
    while free < u64::MAX && is_taken(free) {
        taken = free;
        free = free.saturating_mul(2);
    }
    while free - taken > 1 {
        let middle = taken.midpoint(free);
        if is_taken(middle) {
            taken = middle;
        } else {
            free = middle;
        }
    }
    free
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use rstest::rstest;

    use super::unused_number;

    #[rstest]
    #[case::none_taken(&[], 1)]
    #[case::the_first_is_free_again(&[2, 3], 1)]
    #[case::one_taken(&[1], 2)]
    #[case::several_taken(&[1, 2, 3, 4, 5], 6)]
    #[case::a_gap_may_be_passed_over(&[1, 2, 4], 5)]
    #[case::a_gap_may_be_filled(&[1, 2, 3, 5], 4)]
    fn an_unused_number(#[case] taken: &[u64], #[case] expected: u64) {
        assert_eq!(unused_number(|number| taken.contains(&number)), expected);
    }

    #[test]
    fn few_numbers_are_tried() {
        let tries = Cell::new(0);
        let is_taken = |number| {
            tries.set(tries.get() + 1);
            number <= 5_000
        };
        assert_eq!(unused_number(is_taken), 5_001);
        assert!(tries.get() < 30);
    }
}
