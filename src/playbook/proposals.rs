//! Edits that a reviewer has proposed, which wait for a person.

use std::path::PathBuf;

use super::{Playbook, Record, records};
use crate::error::{Doing, Result};
use crate::refuse;
use crate::store::files;

const MAX_WAITING: usize = 100;

impl Playbook {
    fn waiting_folder(&self) -> PathBuf {
        self.folder.join("proposals")
    }

    /// Settled proposals are kept, so that a number is never used twice.
    fn settled_folder(&self) -> PathBuf {
        self.waiting_folder().join("settled")
    }

    /// The numbers of those that wait.
    pub fn proposals(&self) -> Vec<u64> {
        records::numbers(&self.waiting_folder())
    }

    pub fn propose(&self, record: &Record) -> Result<u64> {
        let _writing = self.lock()?;
        let waiting = records::try_numbers(&self.waiting_folder())?;
        if waiting.len() >= MAX_WAITING {
            refuse!("{MAX_WAITING} proposals already wait for the user. Propose no more for now.");
        }
        let settled = records::try_numbers(&self.settled_folder())?.pop().unwrap_or(0);
        let number = waiting.into_iter().fold(settled, u64::max) + 1;
        records::write(&records::numbered(&self.waiting_folder(), number), record).map(|()| number)
    }

    pub fn proposal(&self, number: u64) -> Result<Record> {
        if !self.proposals().contains(&number) {
            refuse!("No proposal {number} is waiting. `replhold playbook proposals` lists them.");
        }
        records::read(&records::numbered(&self.waiting_folder(), number))
    }

    pub fn settle(&self, number: u64) -> Result<()> {
        let _writing = self.lock()?;
        let [from, to] = [self.waiting_folder(), self.settled_folder()];
        let rename =
            |()| std::fs::rename(records::numbered(&from, number), records::numbered(&to, number));
        files::create_folder(&to).and_then(rename).doing(format_args!("settle proposal {number}"))
    }
}
