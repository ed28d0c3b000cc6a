//! The holder: one small detached process that owns one session.
//!
//! It runs a single-threaded loop that sleeps until the terminal, a client or a child has news,
//! or a timer is due. An idle session has one timer, its expiry.
//!
//! ```text
//! connections ─▶ calls ─▶ turn ─▶ session ─▶ typist ─▶ PTY ─▶ screen ─▶ transcript
//!                  ▲                  │
//!                  └──── verdict ──── watch ◀── foreground (the operating system's word)
//! ```

mod awaited;
mod calls;
mod closing;
mod connections;
mod database;
mod delivery;
mod environment;
mod expiry;
mod foreground;
mod kernel;
mod launch;
mod pausing;
mod refusals;
mod report;
mod requests;
mod session;
mod turn;
mod typist;
mod viewers;
mod watch;
mod wire;

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use signal_hook::consts::{SIGCHLD, SIGUSR1, SIGXFSZ};

use crate::error::{Doing, Result};
use crate::protocol::{Op, Response};
use crate::store::Reason;
use crate::sys::lifeline::Lifeline;
use crate::sys::{self, Interest};
use calls::Calls;
use connections::{Connections, Incoming};
use expiry::Expiry;
use session::Session;
use viewers::Viewers;

/// Becomes a holder, and serves the session that the first request describes until it is over.
pub fn run() -> Result<()> {
    let first = sys::detach::become_holder().doing("detach")?;
    // Caught, SIGXFSZ makes a write past the file size limit an error like a full disk.
    let signals = sys::on_signals(&[SIGCHLD, SIGUSR1, SIGXFSZ]).doing("catch signals")?;
    let mut connections = Connections::default();
    let (client, request) = connections.await_first(first)?;
    let Op::Start(launch) = &request.op else { return Ok(()) };
    let (session, listener) = match launch::start(launch, &request.caller) {
        Ok(started) => started,
        Err(error) => {
            connections.respond(client, &Response::Refused(error.to_string().into()));
            return Ok(());
        }
    };
    connections.listen_on(listener);
    connections.respond(client, &Response::Started(session.run.name().to_owned()));
    let expiry = Expiry::new(session.settings.idle_expiry);
    let mut holder = Holder {
        session,
        connections,
        calls: Calls::default(),
        viewers: Viewers::default(),
        expiry,
        signals,
        lifeline: Lifeline::inherited(),
    };
    holder.begin_waiting(client, request);
    holder.check_lifeline();
    holder.serve();
    Ok(())
}

struct Holder {
    session: Session,
    connections: Connections,
    calls: Calls,
    viewers: Viewers,
    expiry: Expiry,
    lifeline: Option<Lifeline>,
    signals: UnixStream,
}

impl Holder {
    fn serve(mut self) {
        loop {
            self.advance();
            if self.session.is_over() && self.calls.is_empty() && !self.connections.has_unsent() {
                return self.session.retire();
            }
            self.sleep();
        }
    }

    fn advance(&mut self) {
        self.session.advance();
        self.calls.advance(&mut self.session, &mut self.connections);
        self.session.events.flush();
        self.viewers.advance(&self.session, &mut self.connections);
        if self.is_unattended() {
            self.expiry.advance(&mut self.session);
        }
    }

    fn is_unattended(&self) -> bool {
        self.calls.is_empty() && self.viewers.is_empty()
    }

    /// The session of an ephemeral server ends with it.
    fn check_lifeline(&mut self) {
        if let Some(cut) = self.lifeline.take_if(Lifeline::is_cut) {
            cut.remove();
            self.session.close(Reason::Closed);
        }
    }

    /// Waits for something to happen, and takes it in.
    fn sleep(&mut self) {
        let expiry = self.is_unattended().then(|| self.expiry.due(&self.session));
        let timers =
            [self.session.due(), self.calls.due(&self.session), self.viewers.due(), expiry];
        let due = timers.into_iter().flatten().min();
        let terminal = self.session.interest();
        let mut interests = vec![Interest::new(&self.signals, false)];
        interests.extend(terminal);
        let (lifeline, lifeline_at) =
            (self.lifeline.as_ref().and_then(Lifeline::interest), interests.len());
        interests.extend(lifeline);
        let channel = self.session.kernel.as_ref().and_then(kernel::Kernel::interest);
        interests.extend(channel);
        let own = interests.len();
        interests.extend(self.connections.interests());
        let timeout = due.map(|due| due.saturating_duration_since(Instant::now()));
        sys::wait_for_events(&mut interests, timeout);

        if terminal.is_some() && interests[1].read {
            self.session.sip();
        }
        if lifeline.is_some() && interests[lifeline_at].read {
            self.check_lifeline();
        }
        if channel.is_some() {
            kernel::receive(&mut self.session, &interests[own - 1]);
        }
        if interests[0].read {
            while self.signals.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
            self.session.reap();
            self.restore_socket();
        }
        for (client, incoming) in self.connections.receive(&interests[own..]) {
            match incoming {
                Incoming::Request(request) => self.handle(client, request),
                Incoming::Gone => {
                    self.viewers.remove(client);
                    self.calls.abandon(client, &mut self.session);
                }
            }
        }
    }

    /// A client that finds the lock held but the socket deleted sends SIGUSR1.
    fn restore_socket(&mut self) {
        let path = self.session.run.socket();
        if !path.exists()
            && let Ok(listener) = sys::socket::listen(&path)
        {
            self.connections.listen_on(listener);
        }
    }
}
