//! A workspace's sub-agents, and which of them this process works for.

use dashmap::DashMap;

use super::{Actor, Agent, DEFAULT_KERNEL, KERNEL_SUFFIX, VARIABLE, folder};
use crate::client::Client;
use crate::error::Result;
use crate::protocol::Name;
use crate::store::{Workspace, files};

pub struct Roster {
    pub workspace: Workspace,
    own_key: Option<String>,
    /// By key. Records never change once they name a run, and a month's may be thousands.
    read: DashMap<String, Agent>,
}

impl Roster {
    pub fn of(client: &Client) -> Self {
        let own_key = client.environment.text(VARIABLE).map(str::to_owned);
        Self { workspace: client.workspace.clone(), own_key, read: DashMap::new() }
    }

    pub fn find(&self, key: &str) -> Option<Agent> {
        if let Some(agent) = self.read.get(key) {
            return Some(agent.clone());
        }
        let agent = Agent::find(&self.workspace, key)?;
        if agent.run.is_some() {
            self.read.insert(key.to_owned(), agent.clone());
        }
        Some(agent)
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<Agent> {
        let keys = files::names_in(&folder(&self.workspace));
        let mut all: Vec<Agent> = keys.iter().filter_map(|key| self.find(key)).collect();
        all.sort_by_key(|agent| agent.record.started_ms);
        all
    }

    /// The running agent that this process works for.
    pub fn current(&self) -> Option<Agent> {
        self.find(self.own_key.as_ref()?).filter(Agent::is_running)
    }

    /// This process, in its default kernel.
    pub fn actor(&self) -> Result<Actor> {
        let agent = self.current();
        let kernel = match &agent {
            Some(agent) => agent.record.kernel.clone(),
            None => Name::try_from(DEFAULT_KERNEL.to_owned())?,
        };
        Ok(Actor { kernel, agent })
    }

    /// The running agent whose default kernel this is.
    pub fn with_kernel(&self, kernel: &Name) -> Option<Agent> {
        if !kernel.as_str().ends_with(KERNEL_SUFFIX) {
            return None;
        }
        self.all().into_iter().rfind(|agent| agent.record.kernel == *kernel && agent.is_running())
    }

    /// Those that have not been closed, the oldest first.
    pub fn children(&self, actor: &Actor) -> Vec<Agent> {
        let parent = actor.as_parent();
        let mut children = self.all();
        children.retain(|agent| agent.is_child_of(&parent) && !agent.is_closed());
        children
    }
}
