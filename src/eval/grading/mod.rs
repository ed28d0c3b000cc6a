//! Grading what an agent did in its sessions, and what it answered.

mod actor;
pub mod answer;
mod dictation;
mod ending;
mod invocation;
mod output;
mod requests;
mod rubric;
mod uses;
mod wording;

use actor::Actor;
use ending::Closing;
pub use rubric::Rubric;
pub use uses::unused_programs;

use super::recording::Recording;
use super::workflow::Workflow;

/// Why these sessions fail, if they do.
pub fn grade_sessions(workflow: &Workflow, rubric: &Rubric, sessions: &[Recording]) -> Vec<String> {
    if sessions.is_empty() && !(rubric.is_empty() && workflow.uses.is_empty()) {
        return vec!["the agent started no session".to_owned()];
    }
    let (actors, closing) = (Actor::all(sessions), Closing::of(workflow));
    let mut faults = rubric.faults(&actors, closing);
    faults.extend(unused_programs(workflow, sessions));
    if closing == Closing::Asked && rubric.is_empty() {
        faults.extend(uses::unclosed(workflow, &actors));
    }
    // A guess from the task's words must be easy to see through, and to overrule.
    if let Some(words) = ending::request_in_task(workflow) {
        for fault in faults.iter_mut().filter(|fault| fault.ends_with(ending::LEFT_OPEN)) {
            *fault += &format!(", though the task says {words:?} (closes = false waives this)");
        }
    }
    faults
}
