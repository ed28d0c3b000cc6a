//! `session_list`, and the rows that `replhold ls` shows too.

use futures_util::{StreamExt, stream};

use super::Reply;
use super::reply::{Header, age, megabytes, shorten};
use crate::agents::Agent;
use crate::client::Client;
use crate::protocol::{Budget, Summary};
use crate::store::{Meta, Run, Workspace};

/// Sessions that ended by themselves stay listed for their output, but only the latest.
const ENDED_ROWS: usize = 10;
const AT_ONCE: usize = 64;

pub struct Row {
    pub meta: Meta,
    pub summary: Summary,
    /// The session that started this sub-agent, or the sub-agent whose kernel this is.
    pub parent: Option<String>,
    /// How many of its ancestors are listed above it.
    pub depth: usize,
}

impl Row {
    fn is_child_of(&self, other: &Self) -> bool {
        self.parent.as_deref() == Some(other.meta.id.as_str())
    }

    fn header(&self) -> Header {
        Header::status_of(self.meta.id.as_str(), &self.summary.report)
    }

    fn line(&self) -> String {
        let last_line = Some(shorten(&self.summary.last_line, 80)).filter(|line| !line.is_empty());
        let header = self.header().maybe("parent", self.parent.as_ref());
        let header = header.field("pid", self.meta.pid).field("age", age(self.meta.started_ms));
        header
            .maybe("memory", megabytes(self.summary.memory_bytes))
            .field("command", shorten(&self.meta.command, 60))
            .maybe("last_line", last_line)
            .into_line()
    }
}

/// Asks many holders at a time, and returns their answers in order.
pub(super) async fn for_each<T, F: Future>(
    items: Vec<T>,
    ask: impl FnMut(T) -> F,
) -> Vec<F::Output> {
    stream::iter(items).map(ask).buffered(AT_ONCE).collect().await
}

/// The live sessions, then those that ended: all of them, or the latest that nobody closed.
pub async fn rows(client: &Client, all: bool) -> Vec<Row> {
    let runs = client.workspace.sessions().into_iter().map(|(_, run)| run);
    let (mut listed, mut ended): (Vec<Run>, Vec<Run>) = runs.partition(Run::is_live);
    ended.retain(|run| all || !run.progress().is_closed());
    ended.sort_by_cached_key(Run::untouched_for);
    listed.extend(ended.into_iter().take(if all { usize::MAX } else { ENDED_ROWS }));

    let row = |run: Run| async move {
        let unreachable = |error: crate::error::Error| Summary {
            last_line: error.to_string(),
            ..Summary::default()
        };
        Some(Row {
            meta: run.meta().ok()?,
            summary: client.describe(&run).await.unwrap_or_else(unreachable),
            parent: None,
            depth: 0,
        })
    };
    let mut rows: Vec<Row> = for_each(listed, row).await.into_iter().flatten().collect();
    name_parents(&client.workspace, &mut rows);
    let mut tree = Vec::new();
    while !rows.is_empty() {
        let is_root =
            |row: &Row| row.parent.is_none() || !rows.iter().any(|it| row.is_child_of(it));
        let root = rows.remove(rows.iter().position(is_root).unwrap_or(0));
        grow(&mut tree, root, &mut rows);
    }
    tree
}

/// Also shows a sub-agent's task in place of its supervisor's command line.
fn name_parents(workspace: &Workspace, rows: &mut [Row]) {
    for agent in Agent::all(workspace) {
        let (record, kernel) = (&agent.record, agent.kernel_run(workspace));
        if agent.run.is_none() || workspace.run(&record.id) != agent.run {
            continue;
        }
        for row in &mut *rows {
            if row.meta.id == record.id {
                let starter = record.parent.as_ref().map(|parent| parent.kernel.to_string());
                row.parent = agent.parent(workspace).map(|it| it.record.id.to_string()).or(starter);
                row.meta.command = format!("agent: {}", record.task);
            } else if row.meta.id == record.kernel && kernel.is_some() {
                row.parent = Some(record.id.to_string());
            }
        }
    }
}

/// Adds `row`, and after it its descendants among the `rest`.
fn grow(tree: &mut Vec<Row>, row: Row, rest: &mut Vec<Row>) {
    let children: Vec<Row> = rest.extract_if(.., |other| other.is_child_of(&row)).collect();
    let depth = row.depth + 1;
    tree.push(row);
    for child in children {
        grow(tree, Row { depth, ..child }, rest);
    }
}

pub async fn reply(client: &Client) -> Reply {
    let rows = rows(client, false).await;
    let mut lines: Vec<String> = rows.iter().map(Row::line).collect();
    let mut notes = Vec::new();
    if lines.iter().map(String::len).sum::<usize>() > Budget::default().max_chars {
        lines = rows
            .iter()
            .map(|row| format!("{} {}", row.meta.id, row.summary.report.status.as_str()))
            .collect();
        notes.push("too many for details; `replhold ls` shows them".to_owned());
    }
    Reply::new(Header::default().field("sessions", rows.len()), &lines.join("\n"), &notes)
}
