//! Starting a sub-agent or the reviewer, within the user's limits.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use serde::Deserialize;

use super::roster::Roster;
use super::{Actor, Agent, AgentRecord, KERNEL_SUFFIX, Parent, VARIABLE, command, folder, mail};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::playbook::records;
use crate::protocol::{Budget, Launch, Name, Terms};
use crate::store::settings::{AgentSettings, LIMITS_VARIABLE};
use crate::store::{Workspace, files, now_ms};
use crate::sys::detach::installed_executable;
use crate::{limits, refuse};

/// Leaves room in an id for a number and the kernel's suffix.
const NAME_CHARS: usize = 48;
const TASK_CHARS: usize = 100;
/// Nothing of the user's passes through the shell that runs this.
const SUPERVISOR: &str =
    r#"exec "$REPLHOLD_BIN" agent supervise --workspace "$REPLHOLD_WORKSPACE""#;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Order {
    pub prompt: String,
    pub name: Option<String>,
    /// Can only shorten the user's.
    pub time_limit_ms: Option<u64>,
    /// The interpreter for its kernel.
    pub python: Option<PathBuf>,
    pub shared: Vec<String>,
    /// A checkpoint of `shared`, which is moved to the agent's folder.
    pub shared_path: Option<PathBuf>,
}

/// The settings, if they let `parent` start one more.
pub fn permit(client: &Client, roster: &Roster, parent: &Actor) -> Result<AgentSettings> {
    let workspace = &client.workspace;
    let settings = workspace.home.settings()?.agent;
    if client.environment.get(LIMITS_VARIABLE).is_some() {
        refuse!(
            "Sub-agents are off in a sandbox, which cannot see the user's settings. Do this part yourself."
        );
    }
    if settings.command.is_empty() {
        refuse!(
            "Sub-agents are off, since they spend the user's money. The user turns them on in {} \
             with:\n[agent]\ncommand = [\"claude\", \"-p\", \"{{prompt}}\", \"--mcp-config\", \
             \"{{mcp_config}}\", \"--allowedTools\", \"mcp__replhold\"]",
            workspace.home.settings_file.display()
        );
    }
    if parent.agent.as_ref().is_some_and(Agent::is_reviewer) {
        refuse!("The reviewer cannot start sub-agents. Do this part yourself.");
    }
    if depth_below(parent) > settings.max_depth {
        refuse!(
            "Sub-agents may be {} deep ([agent] max_depth), and this one would be deeper. Do this \
             part yourself.",
            settings.max_depth
        );
    }
    let is_counted = |agent: &&Agent| !agent.is_reviewer() && agent.is_running();
    if roster.all().iter().filter(is_counted).count() >= settings.max_running {
        refuse!(
            "This workspace has {} running sub-agents, its limit ([agent] max_running). Wait for \
             one, or close one.",
            settings.max_running
        );
    }
    Ok(settings)
}

/// Held across a start, so it is awaited off the thread: another call here may be its holder.
async fn lock(workspace: &Workspace) -> Result<fs::File> {
    let folder = folder(workspace);
    tokio::task::spawn_blocking(move || records::lock(&folder)).await.doing("wait for a turn")?
}

fn depth_below(parent: &Actor) -> u32 {
    parent.agent.as_ref().map_or(0, |agent| agent.record.depth) + 1
}

pub async fn start(
    client: &Client,
    roster: &Roster,
    parent: &Actor,
    order: Order,
) -> Result<Agent> {
    let workspace = &client.workspace;
    let _counting = lock(workspace).await?;
    let settings = permit(client, roster, parent)?;
    let name = name_for(&order, &roster.children(parent))?;
    let mut record = record(roster, name, Some(parent.as_parent()), &order, settings)?;
    record.depth = depth_below(parent);
    if let Some(parent) = &parent.agent {
        record.deadline_ms = record.deadline_ms.min(parent.record.deadline_ms);
    }
    launch(client, roster, record, order).await
}

/// `None` if the last one is still at work.
pub async fn start_reviewer(
    client: &Client,
    roster: &Roster,
    prompt: String,
) -> Result<Option<Agent>> {
    let workspace = &client.workspace;
    let _counting = lock(workspace).await?;
    if roster.all().iter().any(|agent| agent.is_reviewer() && agent.is_running()) {
        return Ok(None);
    }
    let settings = workspace.home.settings()?;
    let settings = AgentSettings { command: settings.playbook.reviewer, ..settings.agent };
    let order = Order { prompt, ..Order::default() };
    let record = record(roster, Name::parse("name", "reviewer")?, None, &order, settings)?;
    launch(client, roster, record, order).await.map(Some)
}

fn name_for(order: &Order, siblings: &[Agent]) -> Result<Name> {
    let latest: HashMap<_, _> = siblings.iter().map(|it| (it.record.name.as_str(), it)).collect();
    let named = |name: &str| latest.get(name).copied();
    let Some(name) = &order.name else {
        let mut names = (1..).map(|number| format!("agent-{number}"));
        return Name::try_from(names.find(|name| named(name).is_none()).unwrap_or_default());
    };
    if name == mail::PARENT || name.len() > NAME_CHARS || name.starts_with('-') {
        refuse!(
            "A sub-agent's name has up to {NAME_CHARS} characters, does not begin with - and is \
             not \"parent\". Choose another."
        );
    }
    if named(name).is_some_and(Agent::is_running) {
        refuse!("Your sub-agent \"{name}\" is still running. Wait for it, or choose another name.");
    }
    Name::parse("name", name)
}

/// Its name, numbered if that id is another's. It does succeed an ended sibling of that name.
fn ids_for(roster: &Roster, name: &Name, parent: Option<&Parent>) -> Result<(Name, Name)> {
    let workspace = &roster.workspace;
    let all = roster.all();
    let is_sibling = |agent: &&Agent| agent.record.parent.as_ref() == parent;
    let mut candidate = name.to_string();
    for number in 2.. {
        let id = Name::try_from(candidate)?;
        let kernel = Name::try_from(format!("{id}{KERNEL_SUFFIX}"))?;
        let is_free = workspace.run(&id).is_none_or(|run| {
            let was_sibling = all.iter().filter(is_sibling).any(|it| it.run.as_ref() == Some(&run));
            run.progress().is_closed() || (was_sibling && !run.is_live())
        });
        let is_reserved = id.as_str() == super::DEFAULT_KERNEL || roster.with_kernel(&id).is_some();
        if is_free
            && !is_reserved
            && workspace.run(&kernel).is_none_or(|it| it.progress().is_closed())
        {
            return Ok((id, kernel));
        }
        candidate = format!("{name}-{number}");
    }
    refuse!("No session id is free for \"{name}\". Choose another name.")
}

fn record(
    roster: &Roster,
    name: Name,
    parent: Option<Parent>,
    order: &Order,
    AgentSettings { command, time_limit, .. }: AgentSettings,
) -> Result<AgentRecord> {
    let prompt = &order.prompt;
    if prompt.trim().is_empty() || prompt.contains('\0') {
        refuse!("The prompt is empty or holds a NUL. Say what the sub-agent is to do.");
    }
    let is_argument = command::mentions(&command, "prompt");
    let max_bytes = if is_argument { limits::COMMAND_BYTES } else { limits::INPUT_BYTES };
    if prompt.len() > max_bytes {
        refuse!("The prompt is over the limit of {max_bytes} bytes. Pass data with share instead.");
    }
    let (id, kernel) = ids_for(roster, &name, parent.as_ref())?;
    let time_limit = order.time_limit_ms.unwrap_or(u64::MAX).min(time_limit.as_millis() as u64);
    let started_ms = now_ms();
    Ok(AgentRecord {
        name,
        id,
        kernel,
        python: order.python.clone(),
        depth: 0,
        started_ms,
        deadline_ms: started_ms + time_limit,
        task: prompt.trim().chars().take(TASK_CHARS).collect(),
        shared: order.shared.clone(),
        command,
        parent,
    })
}

async fn launch(
    client: &Client,
    roster: &Roster,
    record: AgentRecord,
    order: Order,
) -> Result<Agent> {
    let workspace = &client.workspace;
    sweep(roster);
    mail::discard(workspace, &record.kernel);
    let unique = format!("{} {} {}", record.id, record.started_ms, std::process::id());
    let key = files::fingerprint(unique.bytes());
    let mut agent = Agent { folder: folder(workspace).join(&key), key, record, run: None };
    let env = [
        (VARIABLE, agent.key.clone()),
        ("REPLHOLD_BIN", installed_executable().to_string_lossy().into_owned()),
        ("REPLHOLD_WORKSPACE", workspace.root.to_string_lossy().into_owned()),
    ];
    let launch = Launch {
        input: None,
        terms: Terms::default(),
        workspace: workspace.root.clone(),
        id: agent.record.id.clone(),
        id_is_made_up: false,
        command: SUPERVISOR.to_owned(),
        // Where a server that is given no --workspace still finds this one.
        cwd: workspace.root.clone(),
        env: env.map(|(name, value)| (name.to_owned(), value)).into(),
        interactive: true,
        kernel: None,
    };
    let started = async {
        store(client, &agent, &order)?;
        client.start(launch, Budget { timeout_ms: 0, ..Budget::default() }).await
    };
    let run = started.await.inspect_err(|_| drop(fs::remove_dir_all(&agent.folder)))?.run;
    // A terminal tool without a session_id must not mean this one.
    client.started().retain(|started| *started != run);
    agent.note_run(run)?;
    Ok(agent)
}

fn store(client: &Client, agent: &Agent, order: &Order) -> Result<()> {
    records::write(&agent.folder.join("agent.toml"), &agent.record)?;
    let config = command::mcp_config(client, &agent.key);
    files::write_atomically(&agent.config_path(), config.as_bytes())
        .and_then(|()| files::write_atomically(&agent.prompt_path(), order.prompt.as_bytes()))
        .and_then(|()| {
            order.shared_path.iter().try_for_each(|it| fs::rename(it, agent.shared_path()))
        })
        .doing("record the sub-agent")
}

/// An agent's records last as long as its transcript.
fn sweep(roster: &Roster) {
    for agent in roster.all() {
        let is_gone = match &agent.run {
            Some(run) => !run.folder().exists(),
            None => now_ms() > agent.record.deadline_ms,
        };
        if is_gone {
            let _ = fs::remove_dir_all(&agent.folder);
        }
    }
}
