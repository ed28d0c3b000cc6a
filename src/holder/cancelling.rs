//! Cancelling the statements of a session's database clients, before the clients are ended.
//!
//! A server goes on with a statement whose client has died, and commits it. SIGINT makes the client
//! cancel it, but also go on to the next statement of its line. So a client is interrupted only on
//! a leash, which holds it before it sends another, or if no other can follow.

use std::rc::Rc;
use std::time::Duration;

use super::console::Console;
use super::events::{Extent, Sight};
use crate::programs::{Profile, program_name};
use crate::protocol::{Moment, Notice};
use crate::store::transcript::Position;
use crate::sys::process::{self, Pid, Process, Signal, State};
use crate::sys::{Leash, clock};

/// A cancel takes a new connection to the server.
const PATIENCE: Duration = Duration::from_secs(2);

/// A client that may be running a statement, or the relay that it is behind.
struct BusyClient {
    pid: Pid,
    profile: Rc<Profile>,
    /// The processes above it, the nearest first, apart from relays. They could run more.
    parents: Vec<Pid>,
    /// The relays above it, which pass on its keys and its output.
    relays: Vec<Pid>,
    is_remote: bool,
    has_prompted: bool,
    /// Nothing would run after its statement.
    is_last: bool,
}

struct Attempt {
    client: BusyClient,
    leash: Option<Leash>,
    is_over: bool,
}

pub struct Cancelling {
    deadline: Moment,
    /// Where the transcript stood when the clients were interrupted.
    since: Position,
    attempts: Vec<Attempt>,
    /// Some client could not be interrupted.
    has_left_one: bool,
    /// The statement is in a transaction that nothing will commit.
    is_uncommitted: bool,
}

impl Cancelling {
    /// `None` if no statement is running, as of the latest scan of the session's processes.
    pub fn begin(console: &mut Console) -> Option<Self> {
        let clients = busy_clients(console);
        if clients.is_empty() {
            return None;
        }
        console.discard_input();
        console.record(Extent::ToCursor);
        let mut cancelling = Self {
            deadline: clock::now() + PATIENCE,
            since: console.transcript().end(),
            attempts: Vec::new(),
            has_left_one: false,
            is_uncommitted: clients.iter().all(|client| client.has_prompted)
                && console.held_transaction().is_some(),
        };
        for client in clients {
            match interrupt(client, console) {
                Some(attempt) => cancelling.attempts.push(attempt),
                None => cancelling.has_left_one = true,
            }
        }
        Some(cancelling)
    }

    /// Returns whether there is no more to wait for.
    pub fn advance(&mut self, console: &mut Console) -> bool {
        for attempt in self.attempts.iter_mut().filter(|attempt| !attempt.is_over) {
            let has_exited = |pid| process::describe(pid).is_none_or(|it| it.state == State::Dead);
            attempt.is_over = attempt.leash.as_mut().is_some_and(Leash::advance)
                || has_exited(attempt.client.pid)
                || (attempt.client.has_prompted && is_back(console));
        }
        self.attempts.iter().all(|attempt| attempt.is_over) || clock::now() >= self.deadline
    }

    /// What is to be said of the statements.
    pub fn note(&self, console: &mut Console) -> Option<Notice> {
        console.drain();
        console.record(Extent::ToCursor);
        let (reader, range) =
            (console.transcript().reader(), (self.since, console.transcript().end()));
        let profiles = || self.attempts.iter().map(|attempt| &attempt.client.profile);
        let is_loss =
            |line: &str| profiles().flat_map(|it| &it.server).any(|it| it.lost.is_in(line));
        let is_answered = !self.has_left_one
            && self.attempts.iter().all(|attempt| attempt.is_over)
            && reader.count_output(range, is_loss) == 0;
        // The server's error is the proof, in whatever language.
        let errors = reader.count_output(range, |line| profiles().any(|it| it.is_error(line)));
        if !is_answered {
            Some(Notice::StatementLeftRunning { may_commit: !self.is_uncommitted })
        } else if errors >= self.attempts.len() {
            console.note_cancelled();
            Some(Notice::StatementCancelled)
        } else {
            (!self.is_uncommitted).then_some(Notice::CancelUnconfirmed)
        }
    }

    /// For when the session's processes have been told to end.
    pub fn release(self) {
        for Attempt { client, leash, .. } in self.attempts {
            // Let go of, it would send the statement at which it is held.
            if leash.is_some() {
                process::signal(client.pid, Signal::KILL);
            }
            for parent in client.parents {
                process::signal(parent, Signal::CONT);
            }
        }
    }
}

fn is_back(console: &mut Console) -> bool {
    console.shows_client_prompt()
        && matches!(console.look(Duration::MAX, None), Sight::Ready { .. })
}

fn interrupt(client: BusyClient, console: &mut Console) -> Option<Attempt> {
    client.profile.server.as_ref().filter(|server| server.cancels)?;
    let may_leash = !client.is_remote && console.foreground().has_probe();
    let leash = may_leash.then(|| Leash::attach(client.pid)).flatten();
    if leash.is_none() && !client.is_last {
        return None;
    }
    for &parent in client.parents.iter().rev() {
        process::signal(parent, Signal::STOP);
    }
    // The key reaches one that is on another machine, or another user's.
    if client.is_remote || !process::signal(client.pid, Signal::INT) {
        console.press_interrupt_key();
    }
    for &paused in [client.pid].iter().chain(&client.relays) {
        process::signal(paused, Signal::CONT);
    }
    Some(Attempt { client, leash, is_over: false })
}

fn busy_clients(console: &mut Console) -> Vec<BusyClient> {
    let programs = console.shared_programs();
    let profile_of = |process: &Process| programs.named(&program_name(&process.name));
    // One that waits for a shell or an editor runs no statement. A child alone proves nothing,
    // since it may be reading the client's output.
    let waiting = console.foreground().waiting_for_children(|it| profile_of(it).server.is_some());
    let tree = &*console.foreground().tree();
    let is_candidate = |it: &&Process| match profile_of(it) {
        profile if profile.relay => true,
        profile => profile.server.is_some() && !waiting.contains(&it.pid),
    };
    let mut lineages: Vec<Vec<Process>> =
        tree.members().filter(is_candidate).map(|it| tree.lineage(it).cloned().collect()).collect();
    if lineages.is_empty() {
        return Vec::new();
    }
    // A relay stands for a client only where we cannot see the client itself.
    let is_client = |it: &&Process| profile_of(it).server.is_some();
    let above: Vec<Pid> = (tree.members().filter(is_client))
        .flat_map(|it| tree.lineage(it).skip(1).map(|up| up.pid))
        .collect();
    lineages.retain(|lineage| is_client(&&lineage[0]) || !above.contains(&lineage[0].pid));

    console.drain();
    let busy = |lineage: Vec<Process>| {
        let (process, own) = (&lineage[0], profile_of(&lineage[0]));
        let pids_above = |are_relays: bool| {
            let above = lineage[1..].iter().filter(|it| profile_of(it).relay == are_relays);
            above.map(|it| it.pid).collect::<Vec<Pid>>()
        };
        let relays = pids_above(true);
        let prompted = console
            .prompted_client()
            .filter(|it| it.pid == process.pid || relays.contains(&it.pid));
        let (profile, is_last, input) = match prompted {
            Some(client) if !client.has_line() || console.shows_client_prompt() => return None,
            Some(client) => {
                let is_last = !client.profile.server.as_ref()?.goes_on.is_in(&client.statement);
                (&client.profile, is_last, vec![client.input.clone()])
            }
            None if console.waits_at_prompt(process) => return None,
            None => {
                let arguments = process::arguments(process.pid);
                let profile = if own.relay { programs.client_among(&arguments)? } else { own };
                // Without a terminal, a relay would take the interrupt as meant for itself.
                let is_last = !own.relay && profile.server.as_ref()?.runs_one_statement(&arguments);
                (profile, is_last, arguments)
            }
        };
        let server = profile.server.as_ref()?;
        (!input.iter().any(|text| server.ends_with_client.is_in(text))).then(|| BusyClient {
            pid: process.pid,
            profile: profile.clone(),
            parents: pids_above(false),
            relays,
            is_remote: own.relay,
            has_prompted: prompted.is_some(),
            is_last,
        })
    };
    let mut clients: Vec<BusyClient> = lineages.into_iter().filter_map(busy).collect();
    // One that was stopped as another's parent could not cancel its own statement.
    let pids: Vec<Pid> = clients.iter().map(|client| client.pid).collect();
    for client in &mut clients {
        client.parents.retain(|parent| !pids.contains(parent));
    }
    clients
}
