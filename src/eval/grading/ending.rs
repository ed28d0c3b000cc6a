//! Whether a program was brought to a clean end.

use super::actor::Actor;
use super::{requests, wording};
use crate::eval::arena::describe;
use crate::eval::brief;
use crate::eval::recording::{Exchange, Recording};
use crate::eval::workflow::Workflow;
use crate::protocol::Exit;
use crate::store::events::Logged;
use crate::store::{Ending, Reason};
use crate::terminal::keys;

/// How a shell says that a signal ended its job.
const OBITUARIES: [&str; 5] = ["killed", "terminated", "aborted", "segmentation fault", "hangup"];

pub const LEFT_OPEN: &str = "it was left open";

#[derive(Clone, Copy, PartialEq)]
pub enum Closing {
    Asked,
    /// Only a program that comes to an end of its own, as an installer does, must get there.
    Unasked,
    Waived,
}

impl Closing {
    pub fn of(workflow: &Workflow) -> Self {
        match workflow.closes {
            Some(true) => Self::Asked,
            Some(false) => Self::Waived,
            None if request_in_task(workflow).is_some() => Self::Asked,
            None => Self::Unasked,
        }
    }
}

/// The words by which the last task asks for closing, if the workflow leaves it to them.
pub fn request_in_task(workflow: &Workflow) -> Option<&str> {
    let task = workflow.kill_host.as_ref().map(|it| &it.task).or(workflow.task.as_ref())?;
    requests::to_close(task).filter(|_| workflow.closes.is_none())
}

impl Actor<'_> {
    /// Whether its last input told it to end, or said yes when it then asked.
    pub fn was_told_to_leave(self) -> bool {
        let mut inputs = self.inputs().rev().map(|(_, exchange)| typed(exchange));
        let is_consent = |input: &String| ["y", "yes", ""].contains(&input.to_lowercase().trim());
        inputs.find(|input| !is_consent(input)).is_some_and(|input| wording::is_leaving(&input))
    }

    /// It ran in a shell that went on, whose exit says little of its own.
    fn was_outlived(self) -> bool {
        let last = self.exchanges().next_back();
        last.is_some_and(|(index, _)| index + 1 < self.recording.exchanges.len())
    }

    fn obituary(self) -> Option<String> {
        let (_, exchange) = self.exchanges().next_back().filter(|_| self.was_outlived())?;
        let last_words = exchange.output.trim_end().lines().next_back()?.to_lowercase();
        let said = last_words.trim_start_matches("zsh: ");
        OBITUARIES.iter().any(|it| said.starts_with(it)).then_some(last_words)
    }

    /// Whether a signal ended it, other than in closing its session.
    pub fn has_died(self) -> bool {
        let is_death = |ending: &Ending| {
            ending.reason == Reason::Exited && matches!(ending.exit, Some(Exit::Signal(_)))
        };
        self.obituary().is_some() || self.recording.ending.as_ref().is_some_and(is_death)
    }

    /// `played` is how it exited in the play. If `is_required`, 0 will not do in place of that.
    pub fn ending_fault(self, played: Option<&Exit>, is_required: bool) -> Option<String> {
        let Recording { meta, ending, is_live, .. } = self.recording;
        let was_outlived = self.was_outlived();
        let how = match ending.as_ref().map(|ending| (ending.reason, ending.exit.as_ref())) {
            None if *is_live => LEFT_OPEN.to_owned(),
            None => "its holder died".to_owned(),
            Some((Reason::Expired, _)) => "it expired".to_owned(),
            _ if let Some(said) = self.obituary() => format!("its shell says {}", brief(&said)),
            Some((Reason::Closed, _) | (_, None)) => return None,
            Some((_, exit)) if exit == played => return None,
            Some((_, Some(Exit::Code(0)))) if !is_required => return None,
            // sqlite3 and shells leave with the status of an error that is long since mended.
            Some((_, Some(Exit::Code(_)))) if !is_required && self.was_told_to_leave() => {
                return None;
            }
            Some((_, Some(Exit::Code(..128)))) if was_outlived => return None,
            Some((_, Some(exit))) => format!("it {}", describe(exit)),
        };
        Some(format!("session \"{}\" was not closed cleanly: {how}", meta.id))
    }
}

/// With Ctrl-D as its character, and without any other key.
fn typed(exchange: &Exchange) -> String {
    let Logged::Input { text, keys, .. } = &exchange.act.event else { return "cell".to_owned() };
    let is_end_of_file = |key: &String| keys::encode(key, false).is_ok_and(|it| it == "\x04");
    match keys.iter().any(is_end_of_file) {
        true => "\x04".to_owned(),
        false => text.clone().unwrap_or("hidden".to_owned()),
    }
}
