//! Ending what belongs to a session: its children, their kernels, and so on down.

use futures_util::future::join_all;

use super::roster::Roster;
use super::{Agent, mail};
use crate::client::Client;
use crate::protocol::{Budget, Name, Op};
use crate::store::{Run, Workspace};

/// A child may start another while it is being closed.
const ROUNDS: usize = 8;

/// The agent that `run` is, or those that it started as a kernel, and all below them.
fn family(roster: &Roster, run: &Run) -> Vec<Agent> {
    // Where that cannot be read, its children still name it.
    let is_kernel = run.meta().map_or(run.is_live(), |meta| meta.kernel.is_some());
    let mut family: Vec<Agent> = Vec::new();
    // A parent is older than its children, so it comes first.
    for agent in roster.all() {
        let is_child = agent.record.parent.as_ref().is_some_and(|parent| {
            (is_kernel && parent.kernel.as_str() == run.id())
                || family.iter().any(|known| parent.agent.as_ref() == Some(&known.key))
        });
        if is_child || agent.run.as_ref() == Some(run) {
            family.push(agent);
        }
    }
    family
}

impl Agent {
    /// Its default kernel, unless the id has since gone to a successor or a stranger.
    pub fn kernel_run(&self, workspace: &Workspace) -> Option<Run> {
        let is_latest = workspace.run(&self.record.id) == self.run;
        let ended_ms = self.run.as_ref()?.progress().ending.map_or(u64::MAX, |ending| ending.at_ms);
        let is_its_own = |run: &Run| {
            let lifetime = self.record.started_ms..=ended_ms;
            run.meta()
                .is_ok_and(|meta| meta.kernel.is_some() && lifetime.contains(&meta.started_ms))
        };
        workspace.run(&self.record.kernel).filter(|run| is_latest && is_its_own(run))
    }

    /// Drops what only a running agent needs.
    pub(super) fn clear_up(&self, workspace: &Workspace) {
        let _ = std::fs::remove_file(self.shared_path());
        if workspace.run(&self.record.id) == self.run {
            mail::discard(workspace, &self.record.kernel);
        }
    }
}

/// [`close_family`], for a process that keeps no roster.
pub async fn close_dependants(client: &Client, run: &Run) -> Vec<String> {
    close_family(client, &Roster::of(client), run).await
}

/// Closes all that ends with `run`, and returns the ids of those that were live.
pub async fn close_family(client: &Client, roster: &Roster, run: &Run) -> Vec<String> {
    let workspace = &client.workspace;
    let mut ended = Vec::new();
    for _ in 0..ROUNDS {
        let family = family(roster, run);
        for agent in &family {
            agent.clear_up(workspace);
        }
        let runs = family.iter().flat_map(|agent| [agent.run.clone(), agent.kernel_run(workspace)]);
        let open: Vec<Run> =
            runs.flatten().filter(|other| other != run && !other.progress().is_closed()).collect();
        if open.is_empty() {
            break;
        }
        ended.extend(open.iter().filter(|run| run.is_live()).map(|run| run.id().to_owned()));
        // All at once, since this process may itself be in one of them.
        join_all(open.into_iter().map(|run| client.call(run, Op::Close, Budget::default()))).await;
    }
    if let Ok(id) = Name::try_from(run.id().to_owned()) {
        mail::discard(workspace, &id);
    }
    ended
}

/// For when every session is about to be closed.
pub fn clear_all(roster: &Roster) {
    let workspace = &roster.workspace;
    for agent in roster.all() {
        agent.clear_up(workspace);
    }
    for (id, _) in workspace.sessions() {
        mail::discard(workspace, &id);
    }
}
