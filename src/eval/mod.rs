//! Evaluations: playing a workflow's steps, and grading an agent that was given its task.
//!
//! ```text
//! harness ─▶ worker ─▶ trial ─┬▶ play      the steps of a `workflow`, in an `arena` of its own
//!    │                        ├▶ agent     or the agent under test
//!    ▼                        └▶ grading   of each session's `recording`, and of the answer
//! report
//! ```
//!
//! To grade an agent the steps are played first, and what our records say of that play becomes the
//! rubric that the agent's records are held to.

mod agent;
mod arena;
mod figures;
mod grading;
pub mod harness;
mod play;
mod processes;
mod recording;
pub mod report;
pub mod save;
mod script_log;
mod trial;
mod workflow;

pub use agent::{GradedAgent, KnownHost, baseline};
pub use workflow::{Time, Workflow};

/// The last few lines of some output, set off for a failure's message.
fn quote(output: &str) -> String {
    const LINES: usize = 12;
    let lines: Vec<&str> = output.trim_end().lines().collect();
    let shown = &lines[lines.len().saturating_sub(LINES)..];
    shown.iter().map(|line| format!("\n| {}", line.chars().take(200).collect::<String>())).collect()
}

/// The start of some text, as one quoted line.
fn brief(text: &str) -> String {
    let text = text.trim();
    let more = if text.chars().nth(60).is_some() { "…" } else { "" };
    format!("{:?}", text.chars().take(60).collect::<String>() + more)
}
