//! What a holder keeps on disk beside the transcript: its lock, its progress and its event log.

use std::fs::File;

use crate::store::events::{EventLog, Logged};
use crate::store::transcript::Position;
use crate::store::{Ending, Progress, Run, files};

pub struct Journal {
    run: Run,
    events: EventLog,
    progress: Progress,
    progress_file: Option<File>,
    _lock: File,
}

impl Journal {
    pub fn new(run: Run, lock: File, max_transcript_bytes: u64) -> Self {
        Self {
            events: EventLog::new(&run, max_transcript_bytes),
            progress: Progress::default(),
            progress_file: run.open_progress().ok(),
            run,
            _lock: lock,
        }
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn events(&mut self) -> &mut EventLog {
        &mut self.events
    }

    pub fn save_delivered(&mut self, delivered: Position) {
        self.progress.delivered = delivered;
        self.save_progress();
    }

    pub fn save_ending(&mut self, ending: Ending) {
        self.events.append("", Logged::End(ending.clone()));
        self.events.flush();
        self.progress.ending = Some(ending);
        self.save_progress();
    }

    /// Removes what only a live session needs, and lets go of the lock.
    pub fn retire(self) {
        self.save_progress();
        for name in files::names_in(self.run.folder()) {
            if name == "socket" || name.starts_with("history-") {
                let _ = std::fs::remove_file(self.run.folder().join(name));
            }
        }
    }

    fn save_progress(&self) {
        if let Some(file) = &self.progress_file {
            let _ = self.progress.write_to(file);
        }
    }
}
