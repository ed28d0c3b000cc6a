//! For a host that throws away the reply to a cancelled call without telling us.
//!
//! A model makes no call until its earlier ones have returned. So a call that is still waiting when
//! a much later one comes for its session has been given up, and must not take the output. A call
//! that was answered first has taken it already, and all that we can do is say where it is.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::broadcast;

use crate::agents::DEFAULT_KERNEL;
use crate::protocol::Name;
use crate::tools::{Call, Outcome};

/// Nobody cancels a call sooner than this, and calls that were made together are closer than this.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// Which session a call is for, as far as its arguments tell.
#[derive(Clone, PartialEq)]
enum Aim {
    Named(Name),
    /// Whichever is the caller's only live one.
    OnlyLive,
    DefaultKernel,
    /// One that it starts, under an id that is yet to be made up.
    New,
}

#[derive(Clone)]
pub struct Arrival {
    session: Aim,
    at: Instant,
    /// It is what a model would do on being told that its last call was cancelled.
    is_checking: bool,
}

pub struct Unseen {
    arrivals: broadcast::Sender<Arrival>,
    /// By run, the line at which the output of a reply that may have been thrown away starts.
    doubtful: Mutex<HashMap<String, u64>>,
}

impl Default for Unseen {
    fn default() -> Self {
        Self { arrivals: broadcast::Sender::new(64), doubtful: Mutex::default() }
    }
}

impl Unseen {
    /// `None` for a call that is about no session.
    pub fn announce(&self, call: &Call) -> Option<Arrival> {
        let session = match (call, call.session_id()) {
            (Call::SessionList(_) | Call::Playbook(_), _) => return None,
            (_, Some(id)) if id.as_str() == DEFAULT_KERNEL => Aim::DefaultKernel,
            (_, Some(id)) => Aim::Named(id.clone()),
            (Call::ShellExec(_), None) => Aim::New,
            (Call::KernelExec(_) | Call::KernelState(_), None) => Aim::DefaultKernel,
            (_, None) => Aim::OnlyLive,
        };
        let is_checking = match call {
            Call::SessionRead(read) => read.grep.is_none() && read.from_line.is_none(),
            other => matches!(other, Call::SessionControl(_)),
        };
        let arrival = Arrival { session, at: Instant::now(), is_checking };
        let _ = self.arrivals.send(arrival.clone());
        Some(arrival)
    }

    /// Returns once a later call shows that the host has given up on this one.
    pub async fn superseded(&self, call: &Arrival) {
        let mut arrivals = self.arrivals.subscribe();
        while !arrivals.recv().await.is_ok_and(|later| later.supersedes(call)) {}
    }

    pub fn note_reply(&self, call: &Arrival, outcome: &mut Outcome) {
        let Some(state) = &outcome.state else { return };
        let mut doubtful = self.doubtful.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = doubtful.remove(state.run.name());
        if let Some(line) = state.first_line
            && call.at.elapsed() >= REACTION_TIME
            && !outcome.output.head.is_empty()
        {
            doubtful.insert(state.run.name().to_owned(), line);
        }
        if let Some(line) = earlier.filter(|_| call.is_checking) {
            outcome.note(format!(
                "if your last call on this session was cancelled, its output is at session_read \
                 from_line={line}"
            ));
        }
    }
}

impl Arrival {
    fn supersedes(&self, earlier: &Self) -> bool {
        let may_be_the_same = match (&self.session, &earlier.session) {
            (Aim::New, _) | (Aim::DefaultKernel, Aim::OnlyLive) => false,
            (Aim::OnlyLive, _) | (_, Aim::OnlyLive) => true,
            (ours, theirs) => ours == theirs,
        };
        may_be_the_same && self.at.duration_since(earlier.at) >= REACTION_TIME
    }
}
