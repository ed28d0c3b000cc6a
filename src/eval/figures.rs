//! What a trial cost, counted from the server's log and the sessions' records.

use serde::{Deserialize, Serialize};

use super::recording::Recording;
use crate::mcp::calls::LoggedCall;
use crate::store::events::Logged;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Figures {
    pub calls: u64,
    pub bytes_returned: u64,
    pub restarts: u64,
    pub timeouts: u64,
    /// Pieces of input that came through `attach`.
    pub human_inputs: u64,
}

impl Figures {
    pub fn count(mut calls: Vec<LoggedCall>, recordings: &[Recording]) -> Self {
        // What a kernel's own code asks for never reaches the agent.
        let is_ours = |run: &String| recordings.iter().any(|it| it.run.name() == run);
        calls.retain(|call| !call.within.as_ref().is_some_and(is_ours));
        let acts = recordings.iter().flat_map(|it| &it.exchanges).map(|exchange| &exchange.act);
        let by_people = acts.filter(|act| {
            matches!(act.event, Logged::Input { .. }) && act.caller.starts_with("attach:")
        });
        Self {
            calls: calls.len() as u64,
            bytes_returned: calls.iter().map(|call| call.bytes).sum(),
            restarts: restarts(recordings),
            timeouts: calls.iter().filter(|call| call.timed_out).count() as u64,
            human_inputs: by_people.count() as u64,
        }
    }
}

/// Processes that took over from one of the same program, which got no more input. Two that are
/// used side by side are not a restart.
fn restarts(recordings: &[Recording]) -> u64 {
    let mut lives = Vec::new();
    for recording in recordings {
        for speaker in recording.speakers().into_iter().flatten() {
            let own = recording.exchanges.iter().filter(|it| it.speaker.as_ref() == Some(speaker));
            let times: Vec<u64> = own.map(|exchange| exchange.act.at_ms).collect();
            lives.extend(times.first().zip(times.last()).map(|(&a, &b)| (a, b, &speaker.program)));
        }
    }
    lives.sort_by_key(|&(began, ..)| began);
    let took_over = |&index: &usize| {
        let (began, _, program) = lives[index];
        lives[..index].iter().any(|&(_, last_used, other)| other == program && last_used <= began)
    };
    (0..lives.len()).filter(took_over).count() as u64
}
