//! The `playbook` tool.

mod changing;
mod checking;
mod interval;
mod reviewing;
mod showing;

pub use changing::{PlaybookEditor, Stored};
pub use interval::ReviewInterval;
pub use reviewing::add_reviewer;
pub use showing::index;

use super::call::{EntryKind, PlaybookAction, PlaybookCall};
use super::fields::Fields;
use super::outcome::Outcome;
use crate::error::Result;
use crate::playbook::{Edit, Kind, Playbook};
use crate::protocol::{Budget, Name};
use crate::refuse;

pub async fn call(editor: &PlaybookEditor<'_>, call: PlaybookCall) -> Result<Outcome> {
    let playbook = Playbook::of(&editor.client.workspace);
    let budget = call.budget();
    let kind = call.kind.map(stored_kind);
    let name = call.name.as_ref().map(|name| Name::parse("name", name)).transpose()?;
    let name_for = |action: &str| match &name {
        Some(name) => Ok(name),
        None => refuse!("{action} needs name: the entry's."),
    };
    match call.action {
        PlaybookAction::List => Ok(showing::list(&playbook, kind, budget)),
        PlaybookAction::Review => reviewing::review(editor).await,
        PlaybookAction::Get => showing::get(&playbook.known(name_for("get")?)?, call.version),
        PlaybookAction::History => showing::history(&playbook.known(name_for("history")?)?, budget),
        PlaybookAction::Delete => {
            let edit = playbook.known(name_for("delete")?)?.delete()?;
            store(editor, edit, call.version, budget).await
        }
        PlaybookAction::Rollback => {
            let edit = playbook.known(name_for("rollback")?)?.rollback(call.version)?;
            store(editor, edit, None, budget).await
        }
        PlaybookAction::Put => {
            let entry = playbook.entry(name_for("put")?)?;
            let checks = Vec::from_iter(call.check.filter(|check| !check.trim().is_empty()));
            let edit = entry.put(kind, call.text.as_deref(), checks)?;
            // A text that is kept must not undo a version that comes in meanwhile.
            let base = call.version.or(call.text.is_none().then(|| entry.version()));
            store(editor, edit, base, budget).await
        }
    }
}

fn stored_kind(kind: EntryKind) -> Kind {
    match kind {
        EntryKind::Instruction => Kind::Instruction,
        EntryKind::Skill => Kind::Skill,
        EntryKind::Agent => Kind::Agent,
    }
}

async fn store(
    editor: &PlaybookEditor<'_>,
    edit: Edit,
    base: Option<u64>,
    budget: Budget,
) -> Result<Outcome> {
    let fields = Fields::default()
        .with("name", edit.name.as_str())
        .with("kind", edit.kind.as_str())
        .flag("deleted", edit.text.is_none());
    let mut outcome = Outcome::new(fields, String::new());
    match editor.store(edit, base, budget.timeout_ms).await? {
        Stored::Version(version) => outcome.fields.add("version", version),
        Stored::Proposal(number) => {
            outcome.fields.add("proposal", number);
            outcome.note("nothing changes until the user accepts this proposal".to_owned());
        }
    }
    Ok(outcome)
}
