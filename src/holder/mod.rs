//! The holder: one small detached process that owns one session.
//!
//! It runs a single-threaded loop that sleeps until the terminal, a client or a child has news,
//! or a timer is due. An idle session has one timer, its expiry.
//!
//! ```text
//! descriptors ─▶ this loop ─▶ Event ─▶ machine ─▶ Effect ─▶ session ─▶ console, kernel, clients
//!                               ▲                              │
//!                               └────── what a look found ─────┘
//! ```

mod cancelling;
mod closing;
mod connections;
mod console;
mod driver;
mod events;
mod expiry;
mod journal;
mod kernel_command;
mod kernel_link;
mod launch;
mod machine;
mod observer;
mod outbox;
mod pausing;
mod reply;
mod request;
mod search;
mod session;
mod viewers;
mod wire;

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::error::{Doing, Result};
use crate::protocol::{Moment, Notice, Op, Remark, Request, Response};
use crate::store::events::Logged;
use crate::sys::lifeline::Lifeline;
use crate::sys::process::Signal;
use crate::sys::{self, Interest, clock};
use connections::{Connections, Incoming};
use events::{Ask, ClientId, Event};
use expiry::Expiry;
use machine::Phase;
use session::Session;
use viewers::Viewers;

/// Becomes a holder, and serves the session that the first request describes until it is over.
pub fn run() -> Result<()> {
    let first = sys::detach::become_holder().doing("detach")?;
    // Caught, SIGXFSZ makes a write past the file size limit an error like a full disk.
    let caught = [Signal::CHILD, Signal::USR1, Signal::XFSZ];
    let signals = sys::signals::watch(&caught).doing("catch signals")?;
    let mut connections = Connections::default();
    let (client, request) = connections.await_first(first)?;
    let Op::Start(launch) = &request.op else {
        connections.respond(client, Response::Refused(Remark::new(Notice::Unsupported, "")));
        return Ok(());
    };
    let patience = Duration::from_millis(request.budget.timeout_ms);
    let started = request::conditions(&launch.terms)
        .and_then(|conditions| Ok((conditions, launch::start(launch, &request.caller, patience)?)));
    let (conditions, launched) = match started {
        Ok(started) => started,
        Err(error) => {
            connections.respond(client, Response::Refused(error.wording().into()));
            return Ok(());
        }
    };
    connections.respond(client, Response::Started(launched.journal.run().name().to_owned()));
    let mut holder = Holder {
        expiry: Expiry::new(launched.settings.idle_expiry, clock::now()),
        session: Session::new(launched, connections),
        viewers: Viewers::default(),
        lifeline: Lifeline::inherited(),
        signals,
    };
    let origin = request::origin(client, &request, clock::now());
    holder.session.feed(Event::Asked(origin, Ask::Start(launch.input.clone(), conditions)));
    if holder.lifeline.as_mut().is_some_and(Lifeline::is_cut) {
        holder.lose_lifeline();
    }
    holder.serve();
    Ok(())
}

struct Holder {
    session: Session,
    viewers: Viewers,
    expiry: Expiry,
    lifeline: Option<Lifeline>,
    signals: UnixStream,
}

impl Holder {
    fn serve(mut self) {
        loop {
            self.advance(clock::now());
            if self.session.is_over() {
                return self.session.retire();
            }
            self.sleep();
        }
    }

    fn advance(&mut self, now: Moment) {
        self.session.advance(now);
        let has_ended = matches!(self.session.machine().phase(), Phase::Ended(_));
        let Session { console, connections, .. } = &mut self.session;
        self.viewers.advance(now, console.screen(), has_ended, connections);
        if self.expiry_due().is_some_and(|due| due <= now) {
            let waiter = match self.session.is_kernel() {
                true => self.session.idle_kernel(),
                false => expiry::waiter(&mut self.session.console),
            };
            if self.expiry.has_expired(now, waiter, &mut self.session.console) {
                self.session.feed(Event::Expired);
            }
        }
    }

    fn expiry_due(&self) -> Option<Moment> {
        let machine = self.session.machine();
        let is_unattended = !machine.has_calls() && self.viewers.is_empty();
        (is_unattended && machine.phase().is_live()).then(|| self.expiry.due(&self.session.console))
    }

    /// Waits for something to happen, and takes it in.
    fn sleep(&mut self) {
        let now = clock::now();
        let timers = [self.session.due(now), self.viewers.due(), self.expiry_due()];
        let timeout = timers.into_iter().flatten().min().map(|due| due.since(now));
        let own = [
            self.session.console.interest(),
            self.lifeline.as_ref().and_then(Lifeline::interest),
            self.session.kernel_interest(),
            Some(Interest::new(&self.signals, false)),
        ];
        let clients = self.session.connections.interests();
        let mut interests: Vec<Interest> = own.into_iter().flatten().chain(clients).collect();
        sys::wait_for_events(&mut interests, timeout);

        let mut ready = interests.iter();
        let [terminal, lifeline, kernel, signals] = own.map(|own| own.and_then(|_| ready.next()));
        if terminal.is_some_and(|terminal| terminal.read) {
            self.session.console.read_available();
        }
        if lifeline.is_some_and(|lifeline| lifeline.read) {
            self.lose_lifeline();
        }
        if let Some(kernel) = kernel {
            self.session.hear_kernel(kernel);
        }
        if signals.is_some_and(|signals| signals.read) {
            while self.signals.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
            self.session.reap();
            self.restore_socket();
        }
        for (client, incoming) in self.session.connections.receive(clock::now(), ready.as_slice()) {
            match incoming {
                Incoming::Request(request) => self.handle(client, request),
                Incoming::Gone => {
                    self.viewers.remove(client);
                    self.session.feed(Event::HungUp(client));
                }
            }
        }
    }

    fn handle(&mut self, client: ClientId, request: Request) {
        let now = clock::now();
        if !matches!(request.op, Op::Describe { .. } | Op::Delivered | Op::ResultsDelivered) {
            self.expiry.touch(now);
        }
        let origin = request::origin(client, &request, now);
        match request.op {
            Op::Attach => self.viewers.add(client),
            Op::Type { input } => self.type_for_viewer(client, &request.caller, input),
            op => match request::event(origin, op, self.session.console.screen()) {
                Ok(Some(event)) => {
                    if matches!(event, Event::Asked(_, Ask::Kernel(_))) {
                        self.session.record_between_cells();
                    }
                    if matches!(event, Event::Asked(..)) {
                        self.session.console.look_soon();
                    }
                    self.session.feed(event);
                }
                Ok(None) => self.session.refuse(client, Notice::Unsupported),
                Err(error) => {
                    let refusal = Response::Refused(error.wording().into());
                    self.session.connections.respond(client, refusal);
                }
            },
        }
    }

    /// What a person's keys were is never logged: passwords are why people attach.
    fn type_for_viewer(&mut self, client: ClientId, caller: &str, keys: String) {
        let Some(begins_line) = self.viewers.note_keys(client, &keys) else { return };
        if begins_line && self.session.machine().phase().is_live() {
            let event = Logged::Input { raw: true, text: None, keys: Vec::new() };
            self.session.journal.events().append(caller, event);
        }
        self.session.feed(Event::PersonTyped(keys));
    }

    /// The session of an ephemeral server ends with it.
    fn lose_lifeline(&mut self) {
        if let Some(cut) = self.lifeline.take() {
            cut.remove();
            self.session.feed(Event::Orphaned);
        }
    }

    /// A client that finds the lock held but the socket deleted sends SIGUSR1.
    fn restore_socket(&mut self) {
        let path = self.session.journal.run().socket();
        if !path.exists()
            && let Ok(listener) = sys::socket::listen(&path)
        {
            self.session.connections.listen_on(listener);
        }
    }
}
