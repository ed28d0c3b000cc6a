//! Keeps one caller's calls on one session in the order in which they were written.
//!
//! Calls run side by side, each on a connection of its own, so a short one could overtake one that
//! is long or has a kernel to start first. Each call therefore takes a [`Ticket`] as it arrives,
//! and waits until every earlier call on its session is at least in the holder's queue.
//!
//! That is enough for a send or a cell, which joins the same queue. Any other call acts at once, so
//! it waits longer for the calls that were written together with it. It does not wait for those
//! written well before it: it may be just what they are waiting for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use tokio::sync::watch;

use crate::protocol::{Moment, Name};
use crate::sys::clock;

/// Calls with less than this between them were written together.
const TOGETHER: Duration = Duration::from_millis(50);

/// Which sessions a call acts on.
#[derive(Debug, Clone, PartialEq)]
pub enum SessionClaim {
    NoSession,
    /// It may turn out to be any.
    Unknown,
    /// One that is about to be given an unused id, which no earlier call can have meant.
    NewSession,
    Sessions(Vec<Name>),
}

impl SessionClaim {
    pub fn session(id: Name) -> Self {
        Self::Sessions(vec![id])
    }

    fn must_follow(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::NoSession | Self::NewSession, _) | (_, Self::NoSession) => false,
            (Self::Unknown, _) | (_, Self::Unknown | Self::NewSession) => true,
            (Self::Sessions(ours), Self::Sessions(theirs)) => {
                ours.iter().any(|id| theirs.contains(id))
            }
        }
    }
}

/// How far a call's last request has come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Pending,
    /// It is in the holder's queue.
    Queued,
    /// It has had its effect, or has had some time to.
    Underway,
    /// No ticket that is still open has come so far.
    Ended,
}

struct OpenTicket {
    claim: SessionClaim,
    stage: Stage,
}

#[derive(Default)]
struct OpenTickets {
    issued: u64,
    by_number: BTreeMap<u64, OpenTicket>,
    /// The first of the latest calls that were written together, and when the last was taken in.
    batch: (u64, Moment),
}

impl OpenTickets {
    /// The oldest of the `earlier` tickets that the next one must follow, and that has not reached
    /// `stage`.
    fn obstacle(&self, earlier: Range<u64>, stage: Stage) -> Option<u64> {
        let own = self.by_number.get(&earlier.end)?;
        let mut earlier = self.by_number.range(earlier);
        let is_in_the_way =
            |other: &OpenTicket| other.stage < stage && own.claim.must_follow(&other.claim);
        earlier.find(|(_, other)| is_in_the_way(other)).map(|(number, _)| *number)
    }
}

/// One caller's tickets.
#[derive(Clone, Default)]
pub struct Tickets(watch::Sender<OpenTickets>);

impl Tickets {
    /// Until it is given a claim or released, the ticket holds up all later ones.
    pub fn take(&self, arrived: Moment) -> Ticket {
        let mut ticket = Ticket { open: self.0.clone(), number: 0, batch: 0, arrived };
        self.0.send_if_modified(|open| {
            open.issued += 1;
            let (first, last_taken) = open.batch;
            ticket.number = open.issued;
            ticket.batch = if arrived.since(last_taken) < TOGETHER { first } else { open.issued };
            open.batch = (ticket.batch, clock::now());
            let opened = OpenTicket { claim: SessionClaim::Unknown, stage: Stage::Pending };
            open.by_number.insert(open.issued, opened);
            // A new ticket is behind everyone, so nobody need be woken.
            false
        });
        ticket
    }
}

pub struct Ticket {
    open: watch::Sender<OpenTickets>,
    number: u64,
    /// The number of the first call that was written together with it.
    batch: u64,
    /// When its call reached this process.
    pub arrived: Moment,
}

impl Ticket {
    pub fn claim(&self, claim: SessionClaim) {
        self.change(|own| own.claim = claim);
    }

    pub(super) fn note_queued(&self) {
        self.change(|own| own.stage = Stage::Queued);
    }

    /// Lets later calls go ahead.
    pub fn release(&self) {
        self.change(|own| own.stage = Stage::Underway);
    }

    /// Waits for the earlier calls that this one must follow to be queued. Returns false if one of
    /// them has kept it waiting for all of `patience`.
    pub async fn wait(&self, patience: Duration) -> bool {
        self.wait_until(0, Stage::Queued, patience).await
    }

    /// The same for those that were written together with it, and for a later stage.
    pub async fn wait_for_batch(&self, stage: Stage, patience: Duration) -> bool {
        self.wait_until(self.batch, stage, patience).await
    }

    /// The same, for a request that was queued and then turned away, and is to be made again. The
    /// earlier ones may be about to do likewise, so they must first end.
    pub async fn wait_again(&self, patience: Duration) -> bool {
        self.change(|own| own.stage = Stage::Pending);
        self.wait_until(0, Stage::Ended, patience).await
    }

    async fn wait_until(&self, first: u64, stage: Stage, patience: Duration) -> bool {
        let find = |open: &OpenTickets| open.obstacle(first..self.number, stage);
        loop {
            let obstacle = find(&self.open.borrow());
            if obstacle.is_none() {
                return true;
            }
            let mut changes = self.open.subscribe();
            let cleared = changes.wait_for(|open| find(open) != obstacle);
            if tokio::time::timeout(patience, cleared).await.is_err() {
                return false;
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut OpenTicket)) {
        self.change_all(|open| {
            if let Some(own) = open.by_number.get_mut(&self.number) {
                change(own);
            }
        });
    }

    /// Waking costs something even when nobody waits, which is the usual case.
    fn change_all(&self, change: impl FnOnce(&mut OpenTickets)) {
        self.open.send_if_modified(|open| {
            change(open);
            self.open.receiver_count() > 0
        });
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.change_all(|open| drop(open.by_number.remove(&self.number)));
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn on(ids: &[&str]) -> SessionClaim {
        SessionClaim::Sessions(ids.iter().map(|id| Name::parse("id", id).unwrap()).collect())
    }

    fn ticket(tickets: &Tickets, claim: SessionClaim) -> Ticket {
        let ticket = tickets.take(Moment::default());
        ticket.claim(claim);
        ticket
    }

    async fn may_go(ticket: &Ticket) -> bool {
        ticket.wait(Duration::ZERO).await
    }

    #[rstest]
    #[case::same_session(on(&["a"]), on(&["a"]), true)]
    #[case::other_session(on(&["a"]), on(&["b"]), false)]
    #[case::the_copy_that_a_fork_makes(on(&["a", "b"]), on(&["b"]), true)]
    #[case::a_listing(SessionClaim::NoSession, SessionClaim::Unknown, false)]
    #[case::earlier_one_has_no_id_yet(SessionClaim::Unknown, on(&["a"]), true)]
    #[case::later_one_has_no_id_yet(on(&["a"]), SessionClaim::Unknown, true)]
    #[case::a_made_up_id_may_be_guessed(SessionClaim::NewSession, on(&["cat"]), true)]
    #[case::new_sessions_start_side_by_side(
        SessionClaim::NewSession,
        SessionClaim::NewSession,
        false
    )]
    #[tokio::test]
    async fn a_later_call_waits(
        #[case] earlier: SessionClaim,
        #[case] later: SessionClaim,
        #[case] waits: bool,
    ) {
        let tickets = Tickets::default();
        let earlier = ticket(&tickets, earlier);
        let later = ticket(&tickets, later);
        assert!(may_go(&earlier).await);
        assert_eq!(may_go(&later).await, !waits);
        drop(earlier);
        assert!(may_go(&later).await);
    }

    #[tokio::test]
    async fn a_cancelled_call_does_not_let_the_next_overtake_the_first() {
        let tickets = Tickets::default();
        let first = ticket(&tickets, on(&["a"]));
        let cancelled = ticket(&tickets, on(&["a"]));
        let last = ticket(&tickets, on(&["a"]));
        drop(cancelled);
        assert!(!may_go(&last).await);
        first.release();
        assert!(may_go(&last).await);
    }

    #[rstest]
    #[case::written_together(Duration::ZERO, true)]
    #[case::written_later(Duration::from_secs(60), false)]
    #[tokio::test]
    async fn a_queued_call_holds_up_only_its_batch(#[case] gap: Duration, #[case] waits: bool) {
        let tickets = Tickets::default();
        let arrived = clock::now();
        let queued = tickets.take(arrived);
        queued.note_queued();
        let later = tickets.take(arrived + gap);
        assert!(may_go(&later).await);
        assert_eq!(later.wait_for_batch(Stage::Underway, Duration::ZERO).await, !waits);
        queued.release();
        assert!(later.wait_for_batch(Stage::Underway, Duration::ZERO).await);
    }

    #[tokio::test]
    async fn a_request_that_is_made_again_keeps_its_place() {
        let tickets = Tickets::default();
        let first = ticket(&tickets, on(&["a"]));
        let second = ticket(&tickets, on(&["a"]));
        let third = ticket(&tickets, on(&["a"]));
        first.release();
        second.release();
        assert!(!second.wait_again(Duration::ZERO).await);
        assert!(!may_go(&third).await);
        drop(first);
        assert!(second.wait_again(Duration::ZERO).await);
    }

    #[tokio::test]
    async fn a_waiting_call_wakes_when_the_earlier_turns_out_to_mean_another_session() {
        let tickets = Tickets::default();
        let earlier = ticket(&tickets, SessionClaim::Unknown);
        let later = ticket(&tickets, on(&["a"]));
        let resolve = async { earlier.claim(on(&["b"])) };
        let (went, ()) = tokio::join!(biased; later.wait(Duration::from_secs(60)), resolve);
        assert!(went);
    }
}
