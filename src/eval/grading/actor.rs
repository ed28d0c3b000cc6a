//! One process of one session.

use crate::eval::recording::{Exchange, Recording, Speaker};
use crate::store::events::Logged;

#[derive(Clone, Copy)]
pub struct Actor<'a> {
    pub recording: &'a Recording,
    pub speaker: &'a Option<Speaker>,
    /// The kernel whose cell started this session, as `replhold.debug` does.
    pub driver: Option<&'a Recording>,
}

impl<'a> Actor<'a> {
    pub fn all(sessions: &'a [Recording]) -> Vec<Self> {
        let mut actors = Vec::new();
        for recording in sessions {
            let driver = sessions.iter().find(|it| was_in_cell(it, recording.meta.started_ms));
            let actor = |speaker| Self { recording, speaker, driver };
            actors.extend(recording.speakers().into_iter().map(actor));
        }
        actors
    }

    pub fn program(&self) -> Option<&'a str> {
        self.speaker.as_ref().map(|speaker| speaker.program.as_str())
    }

    /// Each with its index among the session's.
    pub fn exchanges(self) -> impl DoubleEndedIterator<Item = (usize, &'a Exchange)> {
        let all = self.recording.exchanges.iter().enumerate();
        all.filter(move |(_, exchange)| exchange.speaker == *self.speaker)
    }

    /// The same for those that began with an input or a cell.
    pub fn inputs(self) -> impl DoubleEndedIterator<Item = (usize, &'a Exchange)> {
        let is_input = |event: &_| matches!(event, &Logged::Input { .. } | &Logged::Cell { .. });
        self.exchanges().filter(move |(_, exchange)| is_input(&exchange.act.event))
    }
}

fn was_in_cell(kernel: &Recording, at_ms: u64) -> bool {
    kernel.exchanges.iter().any(|exchange| {
        matches!(exchange.act.event, Logged::Cell { .. })
            && exchange.act.at_ms <= at_ms
            && exchange.replies.last().is_none_or(|(_, replied_ms)| at_ms <= *replied_ms)
    })
}
