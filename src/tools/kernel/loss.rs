//! What went with a kernel that has ended, and what can be restored.

use std::collections::BTreeSet;

use super::abilities::runtime_of;
use crate::client::Client;
use crate::kernel::checkpoints::{self, Checkpoint};
use crate::kernel::history;
use crate::protocol::{Budget, Exit, Name, Op};
use crate::store::{Reason, Run, Workspace};
use crate::tools::outcome::{Body, Trim};
use crate::tools::text::name_some;
use crate::wording::{Audience, Wording};

const LAST_WORDS: Budget = Budget { timeout_ms: 30_000, max_chars: 2_000 };

/// It is worded here and now, since it goes to the new kernel's holder as text.
pub async fn describe(client: &Client, run: &Run, audience: Audience) -> String {
    if runtime_of(run).is_joined() {
        return "the connection had ended; if the kernel was restarted, its variables are gone"
            .into();
    }
    let ending = run.progress().ending;
    let writes = match ending.as_ref().and_then(|ending| ending.held_writes.as_ref()) {
        Some(notice) => format!("; {}", notice.wording(run.id()).to(audience)),
        None => String::new(),
    };
    let how = match ending.map(|ending| (ending.reason, ending.exit)) {
        None => "lost its holder".to_owned(),
        Some((Reason::Expired, _)) => "expired after being idle".to_owned(),
        Some((_, Some(Exit::Code(code)))) => format!("exited with code {code}"),
        Some((_, Some(Exit::Signal(name)))) => format!("was killed by {name}"),
        Some((_, None)) => "ended".to_owned(),
    };
    let cells = history::in_effect(run);
    let set: BTreeSet<_> =
        cells.iter().flat_map(|cell| &cell.outcome).flat_map(|outcome| &outcome.set).collect();
    let among = if set.is_empty() { String::new() } else { format!(" ({})", name_some(set)) };
    let last_words = match unread_output(client, run, audience).await.trim() {
        "" => String::new(),
        text => format!(". Its last output was {text:?}"),
    };
    format!(
        "the previous kernel {how}, and all its variables{among} and imports are gone{writes}. {}{last_words}",
        offer(&client.workspace, run).to(audience)
    )
}

/// For the reply to the request that it died in.
pub fn note(workspace: &Workspace, run: &Run) -> Wording {
    if runtime_of(run).is_joined() {
        return "the next cell joins it again, if it is back by then".to_owned().into();
    }
    let offer = offer(workspace, run);
    Wording::new(|to| format!("the kernel died; the next cell starts a new one. {}", offer.to(to)))
}

/// Nobody will read that run again by its id.
async fn unread_output(client: &Client, run: &Run, audience: Audience) -> String {
    let read = Op::Read { wait_for: None, screen: false };
    let Ok(answer) = client.call(run.clone(), read, LAST_WORDS).await else { return String::new() };
    Body::of_excerpt(run.id(), answer.report.body, Trim::Nothing).to_text(audience)
}

pub fn automatic_checkpoint(run: &Run) -> Option<Name> {
    run.meta().ok()?.kernel.map(|kernel| kernel.automatic_checkpoint)
}

/// What can be restored of a kernel that has ended.
pub fn offer(workspace: &Workspace, run: &Run) -> Wording {
    if !runtime_of(run).is_python() {
        return "It has no checkpoints".to_owned().into();
    }
    let automatic = automatic_checkpoint(run).and_then(|name| checkpoints::find(workspace, &name));
    let Some(Checkpoint { name, header: Some(header), .. }) = automatic else {
        return offer_any(run.id(), &checkpoints::list(workspace));
    };
    Wording::new(|to| {
        format!(
            "{} brings back its state after cell {} ({})",
            to.state(run.id(), &format!("restore name={name}")),
            header.cell,
            name_some(&header.variables)
        )
    })
}

/// Names what can be restored into the kernel `id`.
pub fn offer_any(id: &str, all: &[Checkpoint]) -> Wording {
    if all.is_empty() {
        return "There is no checkpoint to restore".to_owned().into();
    }
    let names = name_some(all.iter().map(|checkpoint| &checkpoint.name));
    Wording::new(|to| {
        let restore = to.state(id, to.choose("restore", "restore name=NAME"));
        format!("Checkpoints for {restore}: {names}")
    })
}
