//! What the program is doing, and how a caller is told of that.

use std::time::Duration;

use crate::holder::events::Prompt;
use crate::protocol::{Because, Notice, Report, Status};
use crate::store::Ending;

#[derive(Debug)]
pub enum Phase {
    Busy,
    Waiting { number: u64, kind: Wait },
    Paused,
    Closing,
    Ended(Ending),
}

#[derive(Debug)]
pub enum Wait {
    /// At the terminal, as of the latest look.
    Input(Box<Prompt>),
    /// A kernel between cells.
    Cell,
}

impl Phase {
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Busy | Self::Waiting { .. })
    }

    pub fn is_between_cells(&self) -> bool {
        matches!(self, Self::Waiting { kind: Wait::Cell, .. })
    }

    pub fn wait_number(&self) -> Option<u64> {
        match self {
            Self::Waiting { number, .. } => Some(*number),
            Self::Busy | Self::Paused | Self::Closing | Self::Ended(_) => None,
        }
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        match self {
            Self::Waiting { kind: Wait::Input(prompt), .. } => Some(prompt),
            _ => None,
        }
    }

    pub fn is_at_question(&self) -> bool {
        self.prompt().is_some_and(|prompt| prompt.question.is_some())
    }

    /// A report's header, with no body.
    pub fn state(&self) -> Report {
        let with = |status| Report { status, ..Report::default() };
        match self {
            Self::Busy | Self::Closing => with(Status::Running),
            Self::Waiting { kind: Wait::Cell, .. } => with(Status::Idle),
            Self::Waiting { kind: Wait::Input(prompt), .. } => Report {
                prompt: if prompt.is_full_screen { String::new() } else { prompt.text.clone() },
                prompt_type: prompt.prompt_type,
                unsure: !prompt.evidence.is_sure(),
                // A screen that has gone still, or has shown a key, has given more of a sign.
                is_weak_guess: prompt.is_weak_guess() && !prompt.is_full_screen && !prompt.editing,
                last_exit: prompt.aftermath.last_exit,
                ..with(Status::AwaitingInput)
            },
            Self::Paused => with(Status::Paused),
            Self::Ended(ending) => Report { exit: ending.exit.clone(), ..with(Status::Completed) },
        }
    }

    /// Why input that has `waited` this long is not typed.
    pub fn refusal(&self, waited: Duration) -> Notice {
        match self {
            Self::Waiting { kind: Wait::Cell, .. } => Notice::BetweenCells,
            Self::Busy | Self::Waiting { .. } => {
                Notice::Busy { waited_ms: waited.as_millis() as u64 }
            }
            Self::Paused => Notice::Paused,
            Self::Closing => Notice::Closing,
            Self::Ended(ending) => ending.notice(),
        }
    }

    /// Why a call that is answered now types no more.
    pub fn reason_to_stop(&self) -> Because {
        match self {
            Self::Busy | Self::Waiting { .. } => Because::OutOfTime,
            Self::Paused => Because::Paused,
            Self::Closing | Self::Ended(_) => Because::ProgramEnded,
        }
    }
}
