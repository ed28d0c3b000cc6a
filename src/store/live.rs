//! The ids that may be live, so that a start need not look at every session that has ended.
//!
//! Holders of release 0.1.0 add ids without knowing of this list. So the list states when the
//! `ids` folder was last changed, and is made afresh from that folder if its time is another.
//! Saving it needs the workspace's lock. A reader without the lock may miss a session that is
//! just starting.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::files;
use crate::protocol::Name;

const FILE: &str = "live.json";
/// File times are coarse, so a change that came just after ours could leave the folder's time as
/// it is. We therefore set it back, by more than the coarsest file system's step.
const SET_BACK: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct LiveList {
    /// Every live id, and some that have ended.
    pub ids: BTreeSet<Name>,
    /// How many were left when those that had ended were last struck out.
    pub live_when_pruned: usize,
    folder_modified: Option<SystemTime>,
}

impl LiveList {
    pub fn load(workspace: &Path) -> io::Result<Self> {
        let folder = workspace.join("ids");
        if let Ok(bytes) = fs::read(workspace.join(FILE))
            && let Ok(list) = serde_json::from_slice::<Self>(&bytes)
            && list.folder_modified == files::modified(&folder)
        {
            return Ok(list);
        }
        let names = files::try_names_in(&folder)?;
        let ids = names.into_iter().filter_map(|name| Name::try_from(name).ok()).collect();
        Ok(Self { ids, live_when_pruned: 0, folder_modified: None })
    }

    /// A failure costs only time: the next [`Self::load`] finds the list torn or out of date.
    pub fn save(mut self, workspace: &Path) -> io::Result<()> {
        let folder = workspace.join("ids");
        File::open(&folder)?.set_modified(SystemTime::now() - SET_BACK)?;
        self.folder_modified = Some(folder.metadata()?.modified()?);
        let bytes = serde_json::to_vec(&self)?;
        // In place, because ext4 writes a replaced file to the disk at once.
        let file = files::open_for_overwriting(&workspace.join(FILE))?;
        file.write_all_at(&bytes, 0)?;
        file.set_len(bytes.len() as u64)
    }
}
