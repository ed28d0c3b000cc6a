//! Sessions, in any workspace, that their owner has probably forgotten or cannot use.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::{Finding, Grade};
use crate::client::Client;
use crate::store::{Run, Workspace, files};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const AT_ONCE: usize = 64;

pub async fn check(client: &Client) -> Vec<Finding> {
    let workspaces = client.workspace.home.workspaces();
    let mut findings = Vec::new();
    let mut unended = Vec::new();
    for workspace in &workspaces {
        let sessions = match workspace.try_sessions() {
            Ok(sessions) => sessions,
            Err(error) => {
                let root = workspace.root.display();
                findings.push(Grade::Fail.on("sessions", format_args!("in {root}: {error}")));
                continue;
            }
        };
        let runs = sessions.into_iter().map(|(_, run)| (workspace, run));
        unended.extend(runs.filter(|(_, run)| run.progress().ending.is_none()));
    }
    let live = unended.iter().filter(|(_, run)| run.is_live()).count();
    let examined = stream::iter(unended).map(|(workspace, run)| examine(client, workspace, run));
    let examined: Vec<_> = examined.buffered(AT_ONCE).collect().await;
    findings.extend(examined.into_iter().flatten());
    if findings.is_empty() {
        findings.push(Grade::Ok.on("sessions", format_args!("{live} live, none stale")));
    }
    findings
}

async fn examine(client: &Client, workspace: &Workspace, run: Run) -> Option<Finding> {
    let (id, root) = (run.id(), workspace.root.to_string_lossy());
    let quiet_days = quiet_for(&run).as_secs() / DAY.as_secs();
    let trouble = if !run.is_held() {
        "lost its holder; its transcript remains".to_owned()
    } else if let Err(error) = client.describe(&run).await {
        return Some(Grade::Fail.on("sessions", format_args!("in {root}: {error}")));
    } else if !workspace.root.exists() {
        "is live, but that folder is gone".to_owned()
    } else if quiet_days > 0 {
        format!("has had no input or output for {quiet_days}d")
    } else {
        return None;
    };
    let close = shlex::try_join(["replhold", "close", "--workspace", &root, "--", id]).ok()?;
    Some(Grade::Note.on("sessions", format_args!("\"{id}\" in {root} {trouble}")).fix(close))
}

/// Input reaches the event log, and output the transcript.
fn quiet_for(run: &Run) -> Duration {
    let age = |name| run.folder().join(name).metadata().ok()?.modified().ok();
    let latest = files::names_in(run.folder()).into_iter().filter_map(age).max();
    latest.and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
