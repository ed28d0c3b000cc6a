//! What sub-agents add to the core tools: whose a new kernel is, who is listed under whom, and what
//! ends with a session.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::kernel::Owners;
use super::terminal::listing::{self, SessionRow};
use super::text::name_some;
use super::{sessions, terminal};
use crate::agents::closing::{clear_all, close_family};
use crate::agents::roster::Roster;
use crate::agents::{self, Agent};
use crate::client::{Answer, Client};
use crate::error::Result;
use crate::protocol::{Budget, Name};
use crate::store::Run;

impl Owners for Roster {
    fn python_for(&self, kernel: &Name) -> Option<PathBuf> {
        self.with_kernel(kernel)?.record.python
    }

    /// They say which sub-agent it works for, and where its shared variables are.
    fn variables_for(&self, kernel: &Name) -> BTreeMap<String, String> {
        let owner = self.with_kernel(kernel);
        let mut variables = BTreeMap::new();
        if let Some(shared) = owner.as_ref().map(Agent::shared_path)
            && shared.exists()
        {
            variables.insert("REPLHOLD_SHARED".to_owned(), shared.to_string_lossy().into_owned());
        }
        let key = owner.map(|owner| owner.key).or_else(|| ancestors_key(self, kernel));
        if let Some(key) = key {
            variables.insert(agents::VARIABLE.to_owned(), key);
        }
        variables
    }
}

/// A sub-agent that revives an ancestor's kernel does not make it its own. This is the key of the
/// agent that such a kernel works for, or empty if it works for none.
fn ancestors_key(roster: &Roster, kernel: &Name) -> Option<String> {
    let mut descendant = Some(roster.current()?);
    while let Some(agent) = descendant {
        if let Some(parent) = &agent.record.parent
            && parent.kernel == *kernel
        {
            return Some(parent.agent.clone().unwrap_or_default());
        }
        descendant = agent.parent(&roster.workspace);
    }
    (kernel.as_str() == agents::DEFAULT_KERNEL).then(String::new)
}

/// Closes a run and its sub-agents.
pub async fn close(client: &Client, roster: &Roster, run: Run, budget: Budget) -> Result<Answer> {
    // Together, in case this process is in one of them; and again, for a child started meanwhile.
    let (mut ended, answer) = tokio::join!(
        close_family(client, roster, &run),
        terminal::close(client, run.clone(), budget)
    );
    ended.extend(close_family(client, roster, &run).await);
    let mut answer = answer?;
    if !ended.is_empty() {
        answer.report.notes.push(format!("closed with it: {}", name_some(ended)).into());
    }
    Ok(answer)
}

pub async fn close_id(client: &Client, id: &str) -> Result<Answer> {
    close(client, &Roster::of(client), sessions::find(client, id)?, Budget::default()).await
}

/// Closes every run of the workspace that has not been closed.
pub async fn close_all(client: &Client) -> Vec<Result<Answer>> {
    clear_all(&Roster::of(client));
    terminal::close_all(client).await
}

/// The rows of a listing, each followed by its descendants.
pub async fn session_tree(client: &Client, roster: &Roster, all: bool) -> Result<Vec<SessionRow>> {
    let mut rows = listing::rows(client, all).await?;
    name_parents(roster, &mut rows);
    let mut tree = Vec::with_capacity(rows.len());
    let ids: BTreeSet<String> = rows.iter().map(|row| row.id.clone()).collect();
    let has_parent = |row: &mut SessionRow| row.parent.as_ref().is_some_and(|id| ids.contains(id));
    let mut rest: Vec<SessionRow> = rows.extract_if(.., has_parent).collect();
    for root in rows {
        grow(&mut tree, root, &mut rest);
    }
    // Ids are used again, so parents can form a circle.
    while !rest.is_empty() {
        grow(&mut tree, rest.remove(0), &mut rest);
    }
    Ok(tree)
}

fn is_child(row: &SessionRow, other: &SessionRow) -> bool {
    row.parent.as_ref() == Some(&other.id)
}

/// Also shows a sub-agent's task in place of its supervisor's command line.
fn name_parents(roster: &Roster, rows: &mut [SessionRow]) {
    let workspace = &roster.workspace;
    for agent in roster.all() {
        let record = &agent.record;
        if agent.run.is_none() || workspace.run(&record.id) != agent.run {
            continue;
        }
        let has_kernel = agent.kernel_run(workspace).is_some();
        for row in &mut *rows {
            if row.id == record.id.as_str() {
                let starter = record.parent.as_ref().map(|parent| parent.kernel.to_string());
                row.parent = agent.parent(workspace).map(|it| it.record.id.to_string()).or(starter);
                if let Ok(meta) = &mut row.meta {
                    meta.command = format!("agent: {}", record.task);
                }
            } else if row.id == record.kernel.as_str() && has_kernel {
                row.parent = Some(record.id.to_string());
            }
        }
    }
}

/// Adds `row`, and after it its descendants among the `rest`.
fn grow(tree: &mut Vec<SessionRow>, row: SessionRow, rest: &mut Vec<SessionRow>) {
    let children: Vec<SessionRow> = rest.extract_if(.., |other| is_child(other, &row)).collect();
    let depth = row.depth + 1;
    tree.push(row);
    for child in children {
        grow(tree, SessionRow { depth, ..child }, rest);
    }
}
