//! What a reply says beyond its own call: unread mail, and what a newcomer should know.

use std::sync::atomic::{AtomicBool, Ordering};

use super::arguments::Arguments;
use super::reply::{Header, name_some};
use super::{Reply, Tool, playbook};
use crate::agents::{Party, mail};
use crate::client::Client;
use crate::playbook::Playbook;

/// A server is a process, and its model is introduced once.
static IS_INTRODUCTION_OWED: AtomicBool = AtomicBool::new(false);

/// Makes this process's first reply from a kernel carry the playbook's index.
pub fn introduce_on_first_use() {
    IS_INTRODUCTION_OWED.store(true, Ordering::Relaxed);
}

pub fn add(client: &Client, tool: &Tool, arguments: &Arguments, reply: &mut Reply) {
    let workspace = &client.workspace;
    let Ok(caller) = Party::current(workspace) else { return };
    let is_kernel_tool = tool.name.starts_with("kernel_");
    if is_kernel_tool && IS_INTRODUCTION_OWED.swap(false, Ordering::Relaxed) {
        reply.amend(identity(&caller), playbook::index(&Playbook::of(workspace)));
    }
    // Whoever is not a sub-agent has a mailbox for each kernel.
    let named = arguments.name("session_id").ok().flatten().filter(|_| caller.agent.is_none());
    let unread = match named.map(|id| mail::count(workspace, &id)) {
        Some(count) if count > 0 || is_kernel_tool => count,
        _ => mail::count(workspace, caller.address()),
    };
    if unread > 0 {
        reply.amend(Header::default().field("messages", unread), None);
    }
}

fn identity(caller: &Party) -> Header {
    let Some(record) = caller.agent.as_ref().map(|agent| &agent.record) else {
        return Header::default();
    };
    Header::default()
        .field("agent", &record.name)
        .maybe("parent_kernel", record.parent.as_ref().map(|parent| &parent.kernel))
        .maybe("shared", (!record.shared.is_empty()).then(|| name_some(&record.shared)))
}

impl Reply {
    /// Adds fields to the header and notes to the end.
    pub(super) fn amend(&mut self, fields: Header, notes: impl IntoIterator<Item = String>) {
        let fields = fields.into_line();
        if !fields.is_empty() {
            let end = self.text.find('\n').unwrap_or(self.text.len());
            self.text.insert_str(end, &format!(" {fields}"));
        }
        let notes: Vec<_> = notes.into_iter().collect();
        self.text += &Self::new(Header::default(), "", &notes).text;
    }
}
