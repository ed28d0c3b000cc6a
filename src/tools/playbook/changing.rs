//! The one way in which an edit reaches the playbook, whoever makes it.

use super::checking;
use crate::agents::roster::Roster;
use crate::agents::{Actor, Agent};
use crate::client::Client;
use crate::error::Result;
use crate::playbook::{Edit, Entry, Playbook, Record};
use crate::refuse;
use crate::tools::kernel::Target;

pub struct PlaybookEditor<'a> {
    pub client: &'a Client,
    pub roster: &'a Roster,
    /// Checks run on the interpreter of its kernel.
    pub actor: Actor,
    pub author: String,
}

pub enum Stored {
    Version(u64),
    /// The reviewer's edits wait for a person.
    Proposal(u64),
}

impl PlaybookEditor<'_> {
    pub fn is_reviewer(&self) -> bool {
        self.actor.agent.as_ref().is_some_and(Agent::is_reviewer)
    }

    /// Stores `edit` once it has passed its checks, and if the entry is still at version `base`.
    pub async fn store(&self, edit: Edit, base: Option<u64>, timeout_ms: u64) -> Result<Stored> {
        let playbook = Playbook::of(&self.client.workspace);
        let id = self.actor.kernel.clone();
        let kernel = Target::new(self.client, self.roster, id);
        loop {
            let tested = playbook.entry(&edit.name)?;
            require_base(&tested, base)?;
            checking::verify(&kernel, &tested, &edit, timeout_ms).await?;
            let record = Record::now(&self.author, edit.clone());
            if self.is_reviewer() {
                return playbook.propose(&record).map(Stored::Proposal);
            }
            // Another writer may have added a check while ours ran.
            let has_passed_all = |now: &Entry| {
                require_base(now, base)?;
                let passed = tested.checks();
                Ok(edit.code().is_none() || now.checks().iter().all(|it| passed.contains(it)))
            };
            if let Some(version) = playbook.append(&record, has_passed_all)? {
                return Ok(Stored::Version(version));
            }
        }
    }
}

fn require_base(entry: &Entry, base: Option<u64>) -> Result<()> {
    match base {
        Some(base) if base != entry.version() => refuse!(
            "Nothing was stored: the change is meant for version {base} of \"{}\", which is at \
             version {}. Get it and try again, or leave version out.",
            entry.name,
            entry.version()
        ),
        _ => Ok(()),
    }
}
