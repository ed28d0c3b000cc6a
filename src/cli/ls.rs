//! `replhold ls`.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::place::{Place, in_each_sandbox};
use super::printing::say;
use crate::agents::roster::Roster;
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::protocol::{Exit, Status, Transaction};
use crate::store::Workspace;
use crate::tools::{self, SessionRow, age, megabytes, shorten};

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
struct ListedSession {
    session_id: String,
    status: Status,
    exit_code: Option<i32>,
    signal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    transaction: Option<Transaction>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    transaction_since_ms: Option<u64>,
    command: String,
    pid: Option<i32>,
    started_ms: Option<u64>,
    memory_bytes: u64,
    last_line: String,
    workspace: String,
    sandbox: bool,
    /// The session that started this sub-agent, or the sub-agent whose kernel this is.
    parent: Option<String>,
    #[serde(default)]
    depth: usize,
    /// Why its command, pid and start are not known, if they are not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    damage: Option<String>,
}

impl Ls {
    pub async fn run(self) -> Result<ExitCode> {
        let here = self.place.client("cli")?.workspace;
        let workspaces =
            if self.all_workspaces { here.home.workspaces() } else { vec![here.clone()] };
        let mut entries = Vec::new();
        for workspace in &workspaces {
            entries.extend(self.list(workspace).await?);
            entries.extend(self.list_confined(workspace)?);
        }
        if self.json {
            say(serde_json::to_string_pretty(&entries).doing("write JSON")?);
        } else if !entries.is_empty() {
            self.print(&entries);
        } else if self.all_workspaces {
            eprintln!("No sessions.");
        } else {
            eprintln!("No sessions in {}.", here.root.display());
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn list(&self, workspace: &Workspace) -> Result<Vec<ListedSession>> {
        let client = Client::new(workspace.clone(), workspace.root.clone(), "cli");
        let rows = tools::session_tree(&client, &Roster::of(&client), self.all).await?;
        Ok(rows.into_iter().map(|row| entry(row, workspace)).collect())
    }

    fn list_confined(&self, workspace: &Workspace) -> Result<Vec<ListedSession>> {
        let arguments: &[&str] =
            if self.all { &["ls", "--json", "--all"] } else { &["ls", "--json"] };
        let mut entries = Vec::new();
        for mut inside in in_each_sandbox(workspace, arguments)? {
            let listed = inside.output().doing("list confined sessions")?.stdout;
            let confined: Vec<ListedSession> =
                serde_json::from_slice(&listed).doing("list confined sessions")?;
            entries.extend(confined.into_iter().map(|it| ListedSession { sandbox: true, ..it }));
        }
        Ok(entries)
    }

    fn print(&self, entries: &[ListedSession]) {
        let titles = ["WORKSPACE", "ID", "STATUS", "PID", "AGE", "MEMORY", "COMMAND", "LAST LINE"];
        let first_column = if self.all_workspaces { 0 } else { 1 };
        let rows = [titles.map(str::to_owned)].into_iter().chain(entries.iter().map(cells));
        print_table(&rows.map(|row| row[first_column..].to_vec()).collect::<Vec<_>>());
        for damage in entries.iter().filter_map(|entry| entry.damage.as_ref()) {
            eprintln!("replhold: {damage}");
        }
    }
}

fn entry(row: SessionRow, workspace: &Workspace) -> ListedSession {
    let (damage, transaction) = (row.damage(), row.transaction());
    let meta = row.meta.ok();
    let (exit_code, signal) = match row.summary.report.exit {
        Some(Exit::Code(code)) => (Some(code), None),
        Some(Exit::Signal(name)) => (None, Some(name)),
        None => (None, None),
    };
    ListedSession {
        session_id: row.id,
        status: row.summary.report.status,
        exit_code,
        signal,
        transaction,
        transaction_since_ms: row.summary.report.transaction_since_ms,
        pid: meta.as_ref().map(|meta| meta.pid),
        started_ms: meta.as_ref().map(|meta| meta.started_ms),
        command: meta.map(|meta| meta.command).unwrap_or_default(),
        memory_bytes: row.summary.memory_bytes,
        last_line: row.summary.last_line,
        workspace: workspace.root.display().to_string(),
        sandbox: false,
        parent: row.parent,
        depth: row.depth,
        damage,
    }
}

fn cells(entry: &ListedSession) -> [String; 8] {
    let exit = entry.exit_code.map(|code| code.to_string()).or_else(|| entry.signal.clone());
    let sandbox = entry.sandbox.then_some("sandbox");
    let damaged = entry.damage.is_some().then_some("damaged");
    let transaction = entry.transaction.map(|state| match entry.transaction_since_ms {
        Some(since) => format!("transaction {}, {}", state.as_str(), age(since)),
        None => format!("transaction {}", state.as_str()),
    });
    let mut status = entry.status.as_str().to_owned();
    for remark in [exit.as_deref(), transaction.as_deref(), sandbox, damaged].into_iter().flatten()
    {
        status += &format!(" ({remark})");
    }
    [
        entry.workspace.clone(),
        "  ".repeat(entry.depth) + &entry.session_id,
        status,
        entry.pid.map(|pid| pid.to_string()).unwrap_or_default(),
        entry.started_ms.map(age).unwrap_or_default(),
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
