//! Which of a caller's sessions have ended without its hearing of it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::store::Run;

/// A check takes some microseconds a session, so this keeps checks to a small share of the time.
const PAUSE_PER_SESSION: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Endings(Mutex<Heard>);

#[derive(Default)]
struct Heard {
    /// By id, the runs that were live in their latest reply to this caller.
    live: BTreeMap<String, Run>,
    /// By id, those whose last output it has had.
    read: BTreeMap<String, Run>,
    next_check: Option<Instant>,
}

impl Endings {
    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The caller gets a reply about `run`.
    pub fn note(&self, run: &Run, is_live: bool) {
        let mut heard = self.heard();
        let Heard { live, read, .. } = &mut *heard;
        let (to, from) = if is_live { (live, read) } else { (read, live) };
        if to.get(run.id()) != Some(run) {
            from.remove(run.id());
            to.insert(run.id().to_owned(), run.clone());
        }
    }

    /// Whether the caller has had the reply that told of its end.
    pub fn was_read(&self, run: &Run) -> bool {
        self.heard().read.get(run.id()) == Some(run)
    }

    /// The ids of those that have ended since it last heard of them, apart from `except`.
    pub fn take(&self, except: Option<&str>) -> Vec<String> {
        let mut heard = self.heard();
        let now = Instant::now();
        if heard.next_check.is_some_and(|next| now < next) {
            return Vec::new();
        }
        heard.next_check = Some(now + PAUSE_PER_SESSION * heard.live.len() as u32);
        let ended =
            heard.live.extract_if(.., |id, run| Some(id.as_str()) != except && !run.is_live());
        ended.map(|(id, _)| id).collect()
    }
}
