//! What `import replhold` needs beyond the tools: sub-agents, mail, and the playbook as data.
//!
//! Models are not offered this. A kernel outlives the binary that started it, so requests and
//! answers only ever gain fields.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Reply;
use crate::agents::starting::{self, Order};
use crate::agents::{Agent, Party, mail};
use crate::client::Client;
use crate::error::{Error, Result};
use crate::playbook::{Entry, Playbook, Record};
use crate::protocol::Name;
use crate::refuse;
use crate::store::{Run, Workspace};

pub const TOOL: &str = "library";

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Request {
    /// Refuses what `Start` would, before any time goes into copying variables.
    Prepare,
    Start(Order),
    Children,
    Wait {
        key: String,
        timeout_ms: Option<u64>,
    },
    Close {
        key: String,
    },
    Send {
        to: String,
        text: String,
    },
    Unread,
    Remove {
        numbers: Vec<u64>,
    },
    Entries,
    Entry {
        name: String,
        version: Option<u64>,
    },
    Versions {
        name: String,
    },
}

/// The kernel that this server was started from.
fn own_run(workspace: &Workspace) -> Result<Run> {
    match std::env::var(Run::VARIABLE) {
        Ok(name) => Ok(workspace.run_named(name)),
        Err(_) => refuse!("{} is not set: this is not a kernel.", Run::VARIABLE),
    }
}

pub fn caller(workspace: &Workspace) -> Result<Party> {
    let kernel = Name::try_from(own_run(workspace)?.id().to_owned())?;
    Ok(Party { kernel, agent: Agent::current(workspace) })
}

pub async fn call(client: &Client, given: Map<String, Value>) -> Result<Reply> {
    let request = Request::deserialize(Value::Object(given))
        .map_err(|error| Error::Refused(format!("An argument is not usable: {error}.")))?;
    Ok(Reply { text: answer(client, request).await?.to_string(), ..Reply::default() })
}

async fn answer(client: &Client, request: Request) -> Result<Value> {
    let workspace = &client.workspace;
    let (caller, playbook) = (caller(workspace)?, Playbook::of(workspace));
    Ok(match request {
        Request::Prepare => {
            starting::permit(workspace, &caller)?;
            json!({ "folder": own_run(workspace)?.folder().to_string_lossy() })
        }
        Request::Start(order) => handle(&starting::start(client, &caller, order).await?),
        Request::Children => caller.children(workspace).iter().map(handle).collect(),
        Request::Wait { key, timeout_ms } => {
            match known(workspace, &key)?.wait(timeout_ms.map(Duration::from_millis)).await {
                Some(Ok(answer)) => json!({ "answer": answer.to_string_lossy() }),
                Some(Err(failure)) => json!({ "failure": failure }),
                None => json!({}),
            }
        }
        Request::Close { key } => {
            if let Some(run) = Agent::find(workspace, &key).and_then(|agent| agent.run) {
                super::sessions::close(client, run, Default::default()).await?;
            }
            Value::Null
        }
        Request::Send { to, text } => json!(mail::send(workspace, &caller, &to, text)?),
        Request::Unread => json!(mail::unread(workspace, caller.address())?),
        Request::Remove { numbers } => json!(mail::remove(workspace, caller.address(), &numbers)?),
        Request::Entries => {
            let current = playbook.current().into_iter().flatten();
            current.map(|(number, record)| version(number, &record)).collect()
        }
        Request::Entry { name, version: wanted } => {
            let entry = entry(&playbook, &name)?;
            let (number, record) = entry.at(wanted)?;
            // A kernel sees that its copy is stale by this file appearing.
            let next = playbook.version_path(&entry.name, entry.version() + 1);
            json!({ "entry": version(number, record), "next": next.to_string_lossy() })
        }
        Request::Versions { name } => {
            let versions = entry(&playbook, &name)?.versions;
            (1..).zip(&versions).map(|(number, record)| version(number, record)).collect()
        }
    })
}

fn known(workspace: &Workspace, key: &str) -> Result<Agent> {
    match Agent::find(workspace, key) {
        Some(agent) => Ok(agent),
        None => refuse!("That sub-agent's records are gone, as they passed their retention time."),
    }
}

fn handle(Agent { key, record, .. }: &Agent) -> Value {
    json!({ "key": key, "name": record.name, "id": record.id, "kernel": record.kernel })
}

fn entry(playbook: &Playbook, name: &str) -> Result<Entry> {
    playbook.known(&Name::parse("name", name)?)
}

fn version(number: u64, record: &Record) -> Value {
    let mut version = json!(record);
    version["version"] = number.into();
    version
}
