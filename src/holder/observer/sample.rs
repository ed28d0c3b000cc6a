//! What the operating system says of the terminal and its foreground job, at one look.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sys::process::Pid;
use crate::terminal::prompts::InputMode;
use crate::terminal::readiness::{Busiest, Listening};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sample {
    pub job: Job,
    pub mode: InputMode,
    /// We have typed something that the job has not read.
    pub unread_input: bool,
    /// Whether mere silence may mean a wait: not with an empty stdin, nor in a cell.
    pub heeds_silence: bool,
    /// What we have typed leaves brackets open, in a program that then shows no prompt.
    #[serde(default)]
    pub is_mid_statement: bool,
    /// Time for which a call has been waiting for a verdict.
    pub watched: Duration,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub group: Pid,
    pub listening: Listening,
    pub threads: Busiest,
    pub processes: Busiest,
    /// The listener; or else every process that could be it, the innermost first.
    pub candidates: Vec<Candidate>,
    /// Every process of the job, also those that a relay runs.
    #[serde(default)]
    pub members: Vec<Member>,
    pub cpu: Duration,
    /// The job is only waiting for a process that the terminal has stopped.
    pub is_stalled: bool,
    /// All that it does is sleep for a moment, as a program does between looks for input.
    #[serde(default)]
    pub is_napping: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub pid: Pid,
    /// The name by which its profile is found.
    pub program: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub pid: Pid,
    pub is_running: bool,
}
