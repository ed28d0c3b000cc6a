//! The `playbook` tool.

mod changing;
mod checking;
mod reviewing;

pub use changing::{Editor, Stored};
pub use reviewing::{CHECK_KERNEL, when_due};

use super::Reply;
use super::arguments::Arguments;
use super::reply::{Header, name_some, shorten};
use crate::error::Result;
use crate::playbook::{Entry, Kind, Playbook, Record};
use crate::protocol::Budget;
use crate::refuse;

const SUMMARY_CHARS: usize = 160;
/// The index is paid for by every model that uses the kernel.
const INDEX_CHARS: usize = 1_500;

pub(super) async fn call(editor: &Editor<'_>, arguments: &Arguments) -> Result<Reply> {
    let playbook = Playbook::of(&editor.client.workspace);
    let (version, budget) = (arguments.count("version"), arguments.budget());
    let kind = arguments.text("kind").and_then(|kind| clap::ValueEnum::from_str(kind, true).ok());
    let action = arguments.text("action").unwrap_or_default();
    let name = match (action, arguments.name("name")?) {
        ("list", _) => return Ok(list(&playbook, kind, budget)),
        ("review", _) => return reviewing::review(editor).await,
        (_, Some(name)) => name,
        (_, None) => refuse!("{action} needs name: the entry's."),
    };
    let (edit, base) = match action {
        "get" => return get(&playbook.known(&name)?, version),
        "history" => return Ok(history(&playbook.known(&name)?, budget)),
        "delete" => (playbook.known(&name)?.delete()?, version),
        "rollback" => (playbook.known(&name)?.rollback(version)?, None),
        _ => {
            let check = arguments.text("check").filter(|check| !check.trim().is_empty());
            let checks = check.into_iter().map(str::to_owned).collect();
            let (entry, text) = (playbook.entry(&name)?, arguments.text("text"));
            // A text that is kept must not undo a version that comes in meanwhile.
            (entry.put(kind, text, checks)?, version.or(text.is_none().then(|| entry.version())))
        }
    };
    let header = Header::default().field("name", &name).field("kind", edit.kind.as_str());
    let header = header.maybe("deleted", edit.text.is_none().then_some(true));
    Ok(match editor.store(edit, base, budget.timeout_ms).await? {
        Stored::Version(version) => Reply::new(header.field("version", version), "", &[]),
        Stored::Proposal(number) => {
            let note = "nothing changes until the user accepts this proposal".to_owned();
            Reply::new(header.field("proposal", number), "", &[note])
        }
    })
}

/// How many of `lines` fit in `room` characters.
fn fitting(lines: &[String], mut room: usize) -> usize {
    let fits = |line: &&String| {
        room.checked_sub(line.chars().count() + 1).map(|left| room = left).is_some()
    };
    lines.iter().take_while(fits).count()
}

fn list(playbook: &Playbook, kind: Option<Kind>, budget: Budget) -> Reply {
    let (mut lines, mut names, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for current in playbook.current() {
        match current {
            Ok((version, Record { edit, .. })) if kind.is_none_or(|kind| kind == edit.kind) => {
                let line = Header::default().field("name", &edit.name);
                let line = line.field("kind", edit.kind.as_str()).field("version", version);
                let summary = shorten(&edit.summary(), SUMMARY_CHARS);
                lines.push(line.quoted("summary", &summary).into_line());
                names.push(edit.name);
            }
            Ok(_) => {}
            Err(error) => notes.push(error.to_string()),
        }
    }
    let shown = fitting(&lines, budget.max_chars);
    if shown < lines.len() {
        notes.push(format!("a larger max_chars also shows {}", name_some(&names[shown..])));
    }
    let waiting = Some(playbook.proposals().len()).filter(|count| *count > 0);
    notes
        .extend(waiting.map(|_| "proposals wait for the user: replhold playbook proposals".into()));
    let header = Header::default().field("entries", lines.len()).maybe("proposals", waiting);
    Reply::new(header, &lines[..shown].join("\n"), &notes)
}

/// The text is never cut, as it may be edited and put back.
fn get(entry: &Entry, version: Option<u64>) -> Result<Reply> {
    let (version, Record { author, time, edit }) = entry.at(version)?;
    let header = Header::default().field("name", &entry.name).field("kind", edit.kind.as_str());
    let header = header.field("version", version).field("author", author).field("time", time);
    let header = header.maybe("checks", Some(entry.checks().len()).filter(|count| *count > 0));
    Ok(Reply::new(header, edit.text.as_deref().unwrap_or_default(), &[]))
}

fn history(entry: &Entry, budget: Budget) -> Reply {
    let checks = entry.checks();
    let line = |(version, Record { author, time, edit }): (u64, &Record)| {
        let line = Header::default().field("version", version);
        let line = line.field("change", edit.change.as_str()).maybe("restores", edit.restores);
        let line = line.maybe("retires_check", edit.retires).field("author", author);
        let summary = edit.text.as_ref().map(|_| shorten(&edit.summary(), SUMMARY_CHARS));
        let own = checks.iter().filter(|check| check.version == version).map(|check| {
            format!("\n  check {}: {}", check.number, check.code.trim().replace('\n', "\n    "))
        });
        line.field("time", time).maybe("summary", summary).into_line() + &own.collect::<String>()
    };
    let mut lines: Vec<String> = (1..).zip(&entry.versions).map(line).collect();
    lines.reverse();
    let shown = fitting(&lines, budget.max_chars);
    let note = (shown < lines.len())
        .then(|| format!("the latest {shown} versions; a larger max_chars shows more"));
    lines.truncate(shown);
    lines.reverse();
    let header = Header::default().field("name", &entry.name).field("version", entry.version());
    Reply::new(header, &lines.join("\n"), note.as_slice())
}

/// What a model should know of the playbook, as notes; nothing if it is empty.
pub(super) fn index(playbook: &Playbook) -> Vec<String> {
    let mut current: Vec<_> = playbook.current().into_iter().flatten().collect();
    current.sort_by(|(_, one), (_, other)| other.time.cmp(&one.time));
    let line = |(_, Record { edit, .. }): &(u64, Record)| {
        let (name, summary) = (&edit.name, shorten(&edit.summary(), SUMMARY_CHARS));
        let has_more = edit.text.as_ref().is_some_and(|text| text.trim() != summary);
        match edit.kind {
            Kind::Instruction if has_more => format!("playbook {name}: {summary} (get has more)"),
            Kind::Instruction => format!("playbook {name}: {summary}"),
            Kind::Skill => format!("playbook replhold.skills.{name}: {summary}"),
            Kind::Agent => format!("playbook replhold.agent(design=\"{name}\"): {summary}"),
        }
    };
    current.sort_by_key(|(_, record)| record.edit.kind != Kind::Instruction);
    let mut lines: Vec<_> = current.iter().map(line).collect();
    lines.truncate(fitting(&lines, INDEX_CHARS));
    if let rest @ [_, ..] = &current[lines.len()..] {
        let names = name_some(rest.iter().map(|(_, record)| &record.edit.name));
        lines.push(format!("playbook list also has {names}"));
    }
    lines
}
