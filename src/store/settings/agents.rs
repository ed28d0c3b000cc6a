//! The `[agent]` and `[playbook]` tables. They name commands that spend the user's money, so
//! they are read from the user's settings and never from a workspace.

use std::time::Duration;

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// A program and its arguments. Sub-agents are off while it is empty.
    pub command: Vec<String>,
    pub max_depth: u32,
    /// In one workspace.
    pub max_running: usize,
    #[serde(deserialize_with = "super::duration")]
    pub time_limit: Duration,
}

impl Default for AgentSettings {
    fn default() -> Self {
        let time_limit = Duration::from_secs(30 * 60);
        Self { command: Vec::new(), max_depth: 3, max_running: 16, time_limit }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlaybookSettings {
    /// In cells of one kernel; 0 is never.
    pub review_every: u64,
    /// A program and its arguments, or nothing.
    pub reviewer: Vec<String>,
}

impl Default for PlaybookSettings {
    fn default() -> Self {
        Self { review_every: 25, reviewer: Vec::new() }
    }
}
