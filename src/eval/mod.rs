//! Evaluations: playing a workflow's steps, and grading an agent that was given its task.
//!
//! Each [`trial`] gets an `arena` of its own. To grade an agent the steps are played first, and
//! what our records say of that play becomes the `rubric` that the agent's records are held to.

mod agent;
mod arena;
mod dictation;
mod figures;
mod output;
mod play;
mod processes;
mod recording;
pub mod report;
mod rubric;
pub mod save;
mod step;
pub mod trial;
mod values;
mod workflow;

pub use agent::GradedAgent;
pub use processes::Processes;
pub use values::Time;
pub use workflow::Workflow;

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
