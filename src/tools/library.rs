//! What `import replhold` needs beyond the tools: sub-agents, mail, other kernels' variables,
//! databases' addresses, and the playbook as data.
//!
//! Models are not offered this. A kernel outlives the binary that started it, so requests and
//! answers only ever gain fields.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::caller::Caller;
use super::family;
use super::kernel::{Target, copy_variable};
use crate::agents::starting::{self, Order};
use crate::agents::{Agent, mail};
use crate::databases::{Database, Surroundings};
use crate::error::{Doing, Error, Result};
use crate::limits::TIMEOUT_MS;
use crate::playbook::{Entry, Playbook, Record};
use crate::protocol::{Budget, Name};
use crate::refuse;
use crate::store::Workspace;

pub const TOOL: &str = "library";

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum LibraryRequest {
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
    /// Has another kernel write one of its variables to `path`.
    Copy {
        kernel: String,
        variable: String,
        path: PathBuf,
        timeout_ms: u64,
    },
    /// With the kernel's present folder and environment.
    Database {
        target: String,
        cwd: PathBuf,
        variables: BTreeMap<String, String>,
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

pub async fn call(caller: &Caller, given: Map<String, Value>) -> Result<Value> {
    let request = LibraryRequest::deserialize(Value::Object(given))
        .map_err(|error| Error::Refused(format!("An argument is not usable: {error}.")))?;
    let Caller { client, roster, .. } = caller;
    let workspace = &client.workspace;
    let actor = caller.actor()?;
    let playbook = Playbook::of(workspace);
    Ok(match request {
        LibraryRequest::Prepare => {
            starting::permit(client, roster, &actor)?;
            json!({ "folder": caller.own_kernel()?.folder().to_string_lossy() })
        }
        LibraryRequest::Start(order) => {
            handle(&starting::start(client, roster, &actor, order).await?)
        }
        LibraryRequest::Children => roster.children(&actor).iter().map(handle).collect(),
        LibraryRequest::Wait { key, timeout_ms } => {
            match known(workspace, &key)?.wait(timeout_ms.map(Duration::from_millis)).await {
                Some(Ok(answer)) => json!({ "answer": answer.to_string_lossy() }),
                Some(Err(failure)) => json!({ "failure": failure }),
                None => json!({}),
            }
        }
        LibraryRequest::Close { key } => {
            if let Some(run) = Agent::find(workspace, &key).and_then(|agent| agent.run) {
                family::close(client, roster, run, Budget::default()).await?;
            }
            Value::Null
        }
        LibraryRequest::Send { to, text } => json!(mail::send(roster, &actor, &to, text)?),
        LibraryRequest::Unread => json!(mail::unread(workspace, actor.address())?),
        LibraryRequest::Remove { numbers } => {
            json!(mail::remove(workspace, actor.address(), &numbers)?)
        }
        LibraryRequest::Copy { kernel, variable, path, timeout_ms } => {
            let id = Name::parse("id", &kernel)?;
            let target = Target::new(client, roster, id);
            let budget =
                Budget { timeout_ms: timeout_ms.min(*TIMEOUT_MS.end()), ..Budget::default() };
            copy_variable(&target, variable, path, budget).await?;
            Value::Null
        }
        LibraryRequest::Database { target, cwd, variables } => {
            let around = Surroundings { cwd: &cwd, variables: &variables };
            let database = Database::find(&workspace.home, &target, &around)?;
            serde_json::to_value(database).doing("use that file's name")?
        }
        LibraryRequest::Entries => {
            let current = playbook.current().into_iter().flatten();
            current.map(|(number, record)| version(number, &record)).collect()
        }
        LibraryRequest::Entry { name, version: wanted } => {
            let entry = entry(&playbook, &name)?;
            let (number, record) = entry.at(wanted)?;
            // A kernel sees that its copy is stale by this file appearing.
            let next = playbook.version_path(&entry.name, entry.version() + 1);
            json!({ "entry": version(number, record), "next": next.to_string_lossy() })
        }
        LibraryRequest::Versions { name } => {
            let versions = entry(&playbook, &name)?.history()?;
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
