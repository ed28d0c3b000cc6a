//! How often a review is due. Every cell asks, so the settings are read only when they change.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use crate::store::{Home, files};

/// File times are coarse: a file as fresh as this may change again and keep its time.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct ReviewInterval(Mutex<Option<KnownInterval>>);

struct KnownInterval {
    /// When the settings were last written, if there are any.
    modified: Option<SystemTime>,
    cells: u64,
}

impl ReviewInterval {
    pub fn cells(&self, home: &Home) -> u64 {
        let modified = files::modified(&home.settings_file);
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = &*known
            && known.modified == modified
        {
            return known.cells;
        }
        let cells = home.settings().unwrap_or_default().playbook.review_every;
        let age = modified.map(|time| time.elapsed().unwrap_or_default());
        let is_settled = age.is_none_or(|age| age > SETTLED_AFTER);
        *known = is_settled.then_some(KnownInterval { modified, cells });
        cells
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_seen_even_if_the_file_keeps_its_time() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().to_owned());
        let configure = |cells: u64, time: SystemTime| {
            let settings = format!("[playbook]\nreview_every = {cells}");
            std::fs::write(&home.settings_file, settings).unwrap();
            std::fs::File::open(&home.settings_file).unwrap().set_modified(time).unwrap();
        };
        let interval = ReviewInterval::default();
        assert_eq!(interval.cells(&home), 25);
        configure(3, SystemTime::UNIX_EPOCH);
        assert_eq!(interval.cells(&home), 3);
        let fresh = SystemTime::now() + Duration::from_secs(60);
        for cells in [4, 5] {
            configure(cells, fresh);
            assert_eq!(interval.cells(&home), cells);
        }
    }
}
