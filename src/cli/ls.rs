//! `replhold ls`.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::place::in_each_sandbox;
use super::{Place, say};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::protocol::{Exit, Status};
use crate::store::Workspace;
use crate::tools::listing::{self, Row};
use crate::tools::{age, megabytes, shorten};

#[derive(clap::Args)]
pub struct Ls {
    /// Also list every ended session whose transcript is still kept
    #[arg(long, short)]
    all: bool,
    /// List the sessions of every workspace
    #[arg(long)]
    all_workspaces: bool,
    /// Print an array of objects
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

/// A session, as `--json` gives it.
#[derive(Serialize, Deserialize)]
struct Entry {
    session_id: String,
    status: Status,
    exit_code: Option<i32>,
    signal: Option<String>,
    command: String,
    pid: i32,
    started_ms: u64,
    memory_bytes: u64,
    last_line: String,
    workspace: String,
    sandbox: bool,
    /// The session that started this sub-agent, or the sub-agent whose kernel this is.
    parent: Option<String>,
    #[serde(default)]
    depth: usize,
}

impl Ls {
    pub async fn run(self) -> Result<ExitCode> {
        let here = self.place.client("cli")?.workspace;
        let workspaces =
            if self.all_workspaces { here.home.workspaces() } else { vec![here.clone()] };
        let mut entries = Vec::new();
        for workspace in workspaces {
            let client = Client::new(workspace.clone(), workspace.root.clone(), "cli");
            entries.extend(
                listing::rows(&client, self.all)
                    .await
                    .into_iter()
                    .map(|row| entry(row, &workspace)),
            );
            let arguments = ["ls", "--json", "--all"];
            for mut inside in in_each_sandbox(&workspace, &arguments[..2 + usize::from(self.all)])?
            {
                let listed = inside.output().doing("list confined sessions")?.stdout;
                let confined: Vec<Entry> =
                    serde_json::from_slice(&listed).doing("list confined sessions")?;
                entries.extend(confined.into_iter().map(|entry| Entry { sandbox: true, ..entry }));
            }
        }
        if self.json {
            say(serde_json::to_string_pretty(&entries).doing("write JSON")?);
        } else if entries.is_empty() {
            eprintln!(
                "No sessions{}.",
                if self.all_workspaces {
                    String::new()
                } else {
                    format!(" in {}", here.root.display())
                }
            );
        } else {
            let titles =
                ["WORKSPACE", "ID", "STATUS", "PID", "AGE", "MEMORY", "COMMAND", "LAST LINE"];
            let rows = [titles.map(str::to_owned)].into_iter().chain(entries.iter().map(cells));
            print_table(
                &rows
                    .map(|row| row[usize::from(!self.all_workspaces)..].to_vec())
                    .collect::<Vec<_>>(),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn entry(Row { meta, summary, parent, depth, .. }: Row, workspace: &Workspace) -> Entry {
    let (exit_code, signal) = match summary.report.exit {
        Some(Exit::Code(code)) => (Some(code), None),
        Some(Exit::Signal(name)) => (None, Some(name)),
        None => (None, None),
    };
    Entry {
        session_id: meta.id.to_string(),
        status: summary.report.status,
        exit_code,
        signal,
        command: meta.command,
        pid: meta.pid,
        started_ms: meta.started_ms,
        memory_bytes: summary.memory_bytes,
        last_line: summary.last_line,
        workspace: workspace.root.display().to_string(),
        sandbox: false,
        parent,
        depth,
    }
}

fn cells(entry: &Entry) -> [String; 8] {
    let exit = entry.exit_code.map(|code| code.to_string()).or_else(|| entry.signal.clone());
    let remarks = exit.into_iter().chain(entry.sandbox.then(|| "sandbox".to_owned()));
    [
        entry.workspace.clone(),
        "  ".repeat(entry.depth) + &entry.session_id,
        remarks.fold(entry.status.as_str().to_owned(), |status, remark| {
            format!("{status} ({remark})")
        }),
        entry.pid.to_string(),
        age(entry.started_ms),
        megabytes(entry.memory_bytes).unwrap_or_default(),
        shorten(&entry.command, 60),
        shorten(&entry.last_line, 80),
    ]
}

fn print_table(rows: &[Vec<String>]) {
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    for row in rows {
        // A command line may hold escapes, which must not reach the reader's terminal.
        let pad = |(cell, width): (&String, &usize)| {
            cell.replace(char::is_control, " ") + &" ".repeat(width - cell.width() + 2)
        };
        say(row.iter().zip(&widths).map(pad).collect::<String>().trim_end());
    }
}
