//! The playbook's entries, as a reader is shown them.

use crate::error::Result;
use crate::playbook::{Entry, Kind, Playbook, Record};
use crate::protocol::Budget;
use crate::tools::fields::Fields;
use crate::tools::outcome::Outcome;
use crate::tools::text::{count_fitting, name_some, shorten};
use crate::wording::Wording;

const SUMMARY_CHARS: usize = 160;
/// The index is paid for by every model that uses the kernel.
const INDEX_CHARS: usize = 1_500;

pub fn list(playbook: &Playbook, kind: Option<Kind>, budget: Budget) -> Outcome {
    let mut rows = Vec::new();
    let mut names = Vec::new();
    let mut damage = Vec::new();
    for current in playbook.current() {
        match current {
            Ok((version, Record { edit, .. })) if kind.is_none_or(|kind| kind == edit.kind) => {
                let row = Fields::default()
                    .with("name", edit.name.as_str())
                    .with("kind", edit.kind.as_str())
                    .with("version", version)
                    .quoted("summary", &shorten(&edit.summary(), SUMMARY_CHARS));
                rows.push(row);
                names.push(edit.name);
            }
            Ok(_) => {}
            Err(error) => damage.push(error.wording()),
        }
    }
    let shown = count_fitting(rows.iter().map(Fields::to_string), budget.max_chars);
    rows.truncate(shown);
    let waiting = playbook.proposals().len();
    let fields = Fields::default()
        .with("entries", names.len())
        .maybe("proposals", (waiting > 0).then_some(waiting));
    let mut outcome = Outcome { notes: damage, ..Outcome::listing(fields, rows) };
    if shown < names.len() {
        let rest = name_some(&names[shown..]);
        outcome.mark_cut(Wording::new(|to| {
            format!("a larger {} also shows {rest}", to.argument("max_chars"))
        }));
    }
    if waiting > 0 {
        outcome.note("proposals wait for the user: replhold playbook proposals".to_owned());
    }
    outcome
}

/// The text is never cut, as it may be edited and put back.
pub fn get(entry: &Entry, version: Option<u64>) -> Result<Outcome> {
    let (version, Record { author, time, edit }) = entry.at(version)?;
    let checks = entry.checks().len();
    let fields = Fields::default()
        .with("name", entry.name.as_str())
        .with("kind", edit.kind.as_str())
        .with("version", version)
        .with("author", author.as_str())
        .with("time", time.as_str())
        .maybe("checks", (checks > 0).then_some(checks));
    Ok(Outcome::new(fields, edit.text.clone().unwrap_or_default()))
}

pub fn history(entry: &Entry, budget: Budget) -> Result<Outcome> {
    let checks = entry.checks();
    let mut lines = Vec::new();
    for (version, Record { author, time, edit }) in (1..).zip(&entry.history()?) {
        let summary = edit.text.as_ref().map(|_| shorten(&edit.summary(), SUMMARY_CHARS));
        let mut line = Fields::default()
            .with("version", version)
            .with("change", edit.change.as_str())
            .maybe("restores", edit.restores)
            .maybe("retires_check", edit.retires)
            .with("author", author.as_str())
            .with("time", time.as_str())
            .maybe("summary", summary)
            .to_string();
        for check in checks.iter().filter(|check| check.version == version) {
            let code = check.code.trim().replace('\n', "\n    ");
            line += &format!("\n  check {}: {code}", check.number);
        }
        lines.push(line);
    }
    let shown = count_fitting(lines.iter().rev(), budget.max_chars);
    let fields =
        Fields::default().with("name", entry.name.as_str()).with("version", entry.version());
    let mut outcome = Outcome::new(fields, lines[lines.len() - shown..].join("\n"));
    if shown < lines.len() {
        outcome.mark_cut(Wording::new(|to| {
            format!("the latest {shown} versions; a larger {} shows more", to.argument("max_chars"))
        }));
    }
    Ok(outcome)
}

/// What a model should know of the playbook, as notes; nothing if it is empty.
pub fn index(playbook: &Playbook) -> Vec<Wording> {
    let mut current: Vec<_> = playbook.current().into_iter().flatten().collect();
    current.sort_by(|(_, one), (_, other)| other.time.cmp(&one.time));
    current.sort_by_key(|(_, record)| record.edit.kind != Kind::Instruction);
    let mut lines: Vec<String> = current.iter().map(|(_, record)| index_line(record)).collect();
    lines.truncate(count_fitting(&lines, INDEX_CHARS));
    let rest = &current[lines.len()..];
    if !rest.is_empty() {
        let names = name_some(rest.iter().map(|(_, record)| &record.edit.name));
        lines.push(format!("playbook list also has {names}"));
    }
    lines.into_iter().map(Wording::from).collect()
}

fn index_line(Record { edit, .. }: &Record) -> String {
    let name = &edit.name;
    let summary = shorten(&edit.summary(), SUMMARY_CHARS);
    let has_more = edit.text.as_ref().is_some_and(|text| text.trim() != summary);
    match edit.kind {
        Kind::Instruction if has_more => format!("playbook {name}: {summary} (get has more)"),
        Kind::Instruction => format!("playbook {name}: {summary}"),
        Kind::Skill => format!("playbook replhold.skills.{name}: {summary}"),
        Kind::Agent => format!("playbook replhold.agent(design=\"{name}\"): {summary}"),
    }
}
