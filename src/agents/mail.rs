//! Messages between a parent, its children and their siblings.
//!
//! A mailbox is a folder of numbered files, named for its owner's default kernel.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::roster::Roster;
use super::{Actor, Agent};
use crate::error::{Error, Result, is_out_of_descriptors};
use crate::playbook::records;
use crate::protocol::Name;
use crate::refuse;
use crate::store::{Workspace, now_ms};

pub const PARENT: &str = "parent";
/// The sender of our own notices. No agent can have this name.
const OURSELVES: &str = "(replhold)";
/// The extension of a message that has been set aside.
const DAMAGED: &str = "damaged";
const TEXT_BYTES: usize = 64 << 10;
const MAX_UNREAD: usize = 1_000;

#[derive(Serialize, Deserialize)]
pub struct Mail {
    /// The name that a reply goes to.
    pub sender: String,
    pub sent_ms: u64,
    pub text: String,
    /// It is our notice, in place of a message that cannot be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_damaged: bool,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.folder.join("mail")
}

fn mailbox(workspace: &Workspace, kernel: &Name) -> PathBuf {
    folder(workspace).join(kernel.as_str())
}

impl Actor {
    /// All of an agent's kernels share one mailbox.
    pub fn address(&self) -> &Name {
        self.agent.as_ref().map_or(&self.kernel, |agent| &agent.record.kernel)
    }

    /// Its children and siblings, the newest last.
    fn relatives(&self, roster: &Roster) -> Vec<Agent> {
        let own = self.agent.as_ref();
        let (itself, parent) = (self.as_parent(), own.and_then(|own| own.record.parent.as_ref()));
        let mut all = roster.all();
        all.retain(|agent| {
            (agent.is_child_of(&itself) || parent.is_some_and(|parent| agent.is_child_of(parent)))
                && Some(&agent.key) != itself.agent.as_ref()
                && !agent.is_closed()
        });
        all
    }
}

/// A child and a sibling may have one name, but never one id.
fn called<'a>(relatives: &'a [Agent], name: &str) -> Option<&'a Agent> {
    let rank = |agent: &&Agent| (agent.is_running(), agent.record.id.as_str() == name);
    let is_called = |agent: &&Agent| rank(agent).1 || agent.record.name.as_str() == name;
    relatives.iter().filter(is_called).max_by_key(rank)
}

fn recipient(roster: &Roster, from: &Actor, to: &str) -> Result<Actor> {
    let parent = from.agent.as_ref().and_then(|own| Some((own, own.record.parent.as_ref()?)));
    if let Some((own, parent)) = parent.filter(|_| to == PARENT) {
        return Ok(Actor { kernel: parent.kernel.clone(), agent: own.parent(&roster.workspace) });
    }
    let relatives = from.relatives(roster);
    if let Some(agent) = called(&relatives, to) {
        return Ok(Actor { kernel: agent.record.kernel.clone(), agent: Some(agent.clone()) });
    }
    let running = relatives.iter().filter(|it| it.is_running()).map(|it| it.record.name.as_str());
    let known: Vec<_> = parent.map(|_| PARENT).into_iter().chain(running).collect();
    let to: String = to.chars().take(80).collect();
    refuse!(
        "The message was refused: {to:?} is not your parent, sibling or child. You can write to {}.",
        if known.is_empty() { "nobody at present".to_owned() } else { known.join(", ") }
    )
}

/// What `to` calls `from`.
fn sender(roster: &Roster, from: &Actor, to: &Actor) -> String {
    let is_parent = to.agent.as_ref().is_some_and(|to| to.is_child_of(&from.as_parent()));
    let Some(Agent { key, record, .. }) = from.agent.as_ref().filter(|_| !is_parent) else {
        return PARENT.to_owned();
    };
    match called(&to.relatives(roster), record.name.as_str()) {
        Some(other) if other.key != *key => record.id.to_string(),
        _ => record.name.to_string(),
    }
}

pub fn send(roster: &Roster, from: &Actor, to: &str, text: String) -> Result<()> {
    let workspace = &roster.workspace;
    if text.len() > TEXT_BYTES {
        refuse!(
            "A message may have {TEXT_BYTES} bytes. Put the data in a file, and name the file."
        );
    }
    let recipient = recipient(roster, from, to)?;
    if recipient.agent.as_ref().is_some_and(|agent| !agent.is_running()) {
        refuse!("The message was not sent: {to:?} has ended, and will read no more.");
    }
    let sender = sender(roster, from, &recipient);
    let message = Mail { sender, sent_ms: now_ms(), text, is_damaged: false };
    let mailbox = mailbox(workspace, recipient.address());
    let _numbering = records::lock(&folder(workspace))?;
    let unread = records::try_numbers(&mailbox)?;
    if unread.len() >= MAX_UNREAD {
        refuse!(
            "The message was not sent: the inbox of {to:?} is full, with {MAX_UNREAD} unread. Send \
             it again once those have been read."
        );
    }
    // From the clock, so that an emptied mailbox does not use a number again.
    let number = (message.sent_ms * 1000).max(unread.last().map_or(0, |last| last + 1));
    records::write(&records::numbered(&mailbox, number), &message)
}

/// Most workspaces have never had a message.
pub fn is_used(workspace: &Workspace) -> bool {
    folder(workspace).exists()
}

pub fn count(workspace: &Workspace, address: &Name) -> usize {
    records::numbers(&mailbox(workspace, address)).len()
}

/// The oldest first. They stay until they are removed, so a reader that is cut off loses none.
/// A notice stands in for each that is damaged.
pub fn unread(workspace: &Workspace, address: &Name) -> Result<Vec<(u64, Mail)>> {
    let mailbox = mailbox(workspace, address);
    let _listing = records::lock(&folder(workspace))?;
    let mut unread = Vec::new();
    for number in records::try_numbers(&mailbox)? {
        let path = records::numbered(&mailbox, number);
        let mail = match records::read(&path) {
            Ok(mail) => mail,
            Err(Error::Io { action, source }) if is_out_of_descriptors(&source) => {
                return Err(Error::Io { action, source });
            }
            Err(_) => damage_notice(&path, number),
        };
        unread.push((number, mail));
    }
    Ok(unread)
}

fn damage_notice(path: &Path, number: u64) -> Mail {
    let text = format!(
        "a message is damaged and cannot be read; its file is kept as {}",
        path.with_extension(DAMAGED).display()
    );
    Mail { sender: OURSELVES.to_owned(), sent_ms: number / 1000, text, is_damaged: true }
}

pub fn remove(workspace: &Workspace, address: &Name, numbers: &[u64]) -> Result<()> {
    let mailbox = mailbox(workspace, address);
    let _removing = records::lock(&folder(workspace))?;
    for number in numbers {
        let path = records::numbered(&mailbox, *number);
        let _ = match records::read::<Mail>(&path) {
            Ok(_) => fs::remove_file(path),
            Err(_) => fs::rename(&path, path.with_extension(DAMAGED)),
        };
    }
    let _ = fs::remove_dir(mailbox);
    Ok(())
}

pub(super) fn discard(workspace: &Workspace, address: &Name) {
    let _ = fs::remove_dir_all(mailbox(workspace, address));
}
