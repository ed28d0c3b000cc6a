//! The calls that are waiting on the session, and when each is answered.

use std::time::{Duration, Instant};

use super::awaited::Awaited;
use super::connections::{Client, Connections};
use super::kernel::{self, Kernel};
use super::refusals::{not_run, not_sent, unfit_prompt};
use super::report::{self, Wanted};
use super::session::{Life, Look, Session};
use super::turn::Turn;
use super::watch::Verdict;
use crate::protocol::{KernelOp, Response, Status};
use crate::store::events::Event;
use crate::store::transcript::Position;
use crate::terminal::readiness::{Evidence, SILENCE};

/// After `wait_for` matches, a prompt or an exit often follows at once, and is worth reporting.
const AFTER_MATCH: Duration = Duration::from_millis(20);
/// A shell passes through the same state, briefly, whenever a job is suspended.
const STALL: Duration = Duration::from_millis(300);

pub enum Goal {
    /// To take a turn with this input.
    Turn(String),
    /// To take a turn at the kernel.
    KernelTurn(KernelOp),
    /// The kernel is working for this call.
    KernelAnswer,
    /// The turn is this call's.
    EndOfTurn,
    /// To have raw input typed, and then to log it.
    Typed {
        text: String,
        keys: Vec<String>,
        bytes: usize,
        could_show: bool,
    },
    Ready,
    Read {
        awaited: Option<Awaited>,
        was_known_to_wait: bool,
    },
    Interrupted,
    Closed,
    Summary,
}

pub struct Call {
    pub client: Client,
    pub caller: String,
    pub goal: Goal,
    pub began: Instant,
    pub deadline: Instant,
    pub from: Position,
    pub max_chars: usize,
    pub screen: bool,
}

impl Call {
    fn is_met_by(&self, verdict: &Verdict, last_input: Instant) -> bool {
        let is_weak = matches!(verdict.evidence, Evidence::Silence | Evidence::Settled);
        match &self.goal {
            Goal::Turn(_) | Goal::KernelTurn(_) | Goal::Closed => false,
            // Its caller knows that it waits, or doubts it, and expects output all the same.
            Goal::Read { awaited: Some(awaited), was_known_to_wait } => {
                let is_news = !was_known_to_wait || (last_input > self.began && !verdict.editing);
                // At a password prompt it is waiting for a person to answer it.
                let names_prompt =
                    awaited.matches(verdict.prompt()) && (is_news || !verdict.is_password());
                names_prompt || (is_news && !is_weak)
            }
            // Whoever reads on after a guess from silence wants to wait, not to hear it again.
            Goal::Read { .. } => {
                verdict.evidence != Evidence::Silence || self.began.elapsed() >= SILENCE
            }
            _ => true,
        }
    }
}

#[derive(Default)]
pub struct Calls {
    waiting: Vec<Call>,
    turn: Option<Turn>,
    /// The outcome of the latest look, if it found the program waiting.
    verdict: Option<Box<Verdict>>,
    stalled_since: Option<Instant>,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.turn.is_none()
    }

    pub fn add(&mut self, call: Call) {
        self.waiting.push(call);
    }

    pub fn due(&self, session: &Session) -> Option<Instant> {
        let look = (session.is_live() && !session.is_idle_kernel() && !self.is_empty())
            .then(|| session.watch.next_look());
        self.waiting.iter().map(|call| call.deadline).chain(look).min()
    }

    /// The client has hung up: its call is cancelled, and its last reply may not have arrived.
    pub fn abandon(&mut self, client: Client, session: &mut Session) {
        session.take_back(client);
        for call in self.take(|call| call.client == client) {
            self.stop_typing_for(&call, session, "the call was cancelled");
        }
    }

    /// Drops all input that has not been typed.
    pub fn abort_turn(&mut self, session: &mut Session, because: &str) {
        if let Some(turn) = self.turn.take() {
            turn.abort(session, because);
        }
    }

    pub fn advance(&mut self, session: &mut Session, clients: &mut Connections) {
        if self.is_empty() {
            return;
        }
        self.verdict = None;
        match session.life {
            Life::Live if session.is_idle_kernel() => self.on_idle(session, clients),
            Life::Live => self.look(session, clients),
            Life::Closing(_) => {}
            Life::Paused(_) | Life::Ended(_) => {
                if matches!(session.life, Life::Ended(_)) {
                    self.abort_turn(session, "the program ended");
                }
                self.answer(session, clients, |_| true);
            }
        }
        let now = Instant::now();
        self.answer(session, clients, |call| call.deadline <= now);
    }

    fn look(&mut self, session: &mut Session, clients: &mut Connections) {
        if let Some(turn) = &mut self.turn {
            turn.keep_typing(session);
        }
        let now = Instant::now();
        if self.due(session).is_some_and(|due| due <= now) {
            let began = self.waiting.iter().map(|call| call.began).min().unwrap_or(now);
            let look = session.look(now - began.max(session.watch.last_input()));
            let since = self.stalled_since.take().unwrap_or(now);
            match look {
                Look::Ready(verdict) if !self.turn.as_ref().is_some_and(Turn::awaits_read) => {
                    self.on_ready(verdict, session, clients);
                }
                Look::Stalled if now - since >= STALL => {
                    self.answer(session, clients, |call| {
                        !matches!(call.goal, Goal::Turn(_) | Goal::KernelTurn(_))
                    });
                }
                Look::Stalled => self.stalled_since = Some(since),
                Look::Ready(_) | Look::Busy => {}
            }
        }
        self.check_awaited(session);
    }

    fn check_awaited(&mut self, session: &Session) {
        for call in &mut self.waiting {
            if let Goal::Read { awaited: Some(awaited), .. } = &mut call.goal
                && awaited.has_appeared(session)
            {
                call.deadline = call.deadline.min(Instant::now() + AFTER_MATCH);
                call.goal = Goal::Ready;
            }
        }
    }

    fn on_ready(
        &mut self,
        verdict: Box<Verdict>,
        session: &mut Session,
        clients: &mut Connections,
    ) {
        match &mut self.turn {
            Some(turn) => {
                if turn.advance(session, &verdict) {
                    return;
                }
            }
            None => {
                session.screen.stop_hiding();
                session.settle_at(&verdict);
            }
        }
        let finished = self.turn.take();
        self.verdict = Some(verdict.clone());
        finished.into_iter().for_each(|turn| turn.finish(session));
        let last_input = session.watch.last_input();
        self.answer(session, clients, |call| call.is_met_by(&verdict, last_input));

        if let Some(reason) = unfit_prompt(session, &verdict) {
            for call in self.take(|call| matches!(call.goal, Goal::Turn(_))) {
                clients.respond(call.client, &Response::Refused(reason.clone().into()));
                session.known_to_wait = true;
            }
        }
        let next = self.waiting.iter_mut().find(|call| matches!(call.goal, Goal::Turn(_)));
        if let Some(call) = next
            && let Goal::Turn(input) = std::mem::replace(&mut call.goal, Goal::EndOfTurn)
        {
            call.from = session.delivery.unclaimed();
            self.turn.insert(Turn::new(call.caller.clone(), &input)).advance(session, &verdict);
            self.verdict = None;
        }
    }

    /// The kernel is between cells.
    fn on_idle(&mut self, session: &mut Session, clients: &mut Connections) {
        self.abort_turn(session, "the cell had ended");
        self.check_awaited(session);
        self.answer(session, clients, |call| match call.goal {
            Goal::KernelTurn(_) | Goal::Closed => false,
            Goal::Read { awaited: Some(_), was_known_to_wait } => !was_known_to_wait,
            _ => true,
        });
        let next = self.waiting.iter_mut().find(|call| matches!(call.goal, Goal::KernelTurn(_)));
        if let Some(call) = next.filter(|_| session.kernel.as_ref().is_some_and(Kernel::is_free))
            && let Goal::KernelTurn(op) = std::mem::replace(&mut call.goal, Goal::KernelAnswer)
        {
            (call.from, call.began) = (session.delivery.unclaimed(), Instant::now());
            kernel::begin(session, op, call.max_chars);
            if let Some(number) = session.kernel.as_ref().and_then(Kernel::running_cell) {
                session.events.append(&call.caller, Event::Cell { number });
            }
        }
    }

    fn take(&mut self, chosen: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.waiting.extract_if(.., |call| chosen(call)).collect()
    }

    fn answer(
        &mut self,
        session: &mut Session,
        clients: &mut Connections,
        chosen: impl Fn(&Call) -> bool,
    ) {
        let mut calls = self.take(chosen);
        // What was not sent is news for whoever sent it, and notes go with the first reply.
        calls.sort_by_key(|call| !matches!(call.goal, Goal::EndOfTurn | Goal::Typed { .. }));
        for call in calls {
            let because = match session.life {
                Life::Live => "the program was not ready for more in time",
                Life::Paused(_) => "the session was paused",
                Life::Closing(_) | Life::Ended(_) => "the program ended",
            };
            self.stop_typing_for(&call, session, because);
            let verdict = self.verdict.as_deref();
            let response = match call.goal {
                Goal::Turn(_) => Response::Refused(not_sent(session, call.began.elapsed()).into()),
                Goal::KernelTurn(_) => {
                    Response::Refused(not_run(session, call.began.elapsed()).into())
                }
                Goal::KernelAnswer
                    if let Some(refusal) = session
                        .kernel
                        .as_mut()
                        .and_then(|kernel| kernel.results.take_refusal(call.began)) =>
                {
                    Response::Refused(refusal.into())
                }
                Goal::Summary => Response::Summary(report::summary(session, verdict).into()),
                _ => {
                    reply(call, session, verdict, clients);
                    continue;
                }
            };
            clients.respond(call.client, &response);
        }
    }

    fn stop_typing_for(&mut self, call: &Call, session: &mut Session, because: &str) {
        match &call.goal {
            Goal::EndOfTurn => {
                self.turn = self.turn.take().and_then(|turn| turn.cut_short(session, because))
            }
            Goal::Typed { text, keys, bytes, could_show } => {
                let types = |other: &Call| matches!(other.goal, Goal::Typed { .. });
                let is_shared = self.turn.is_some() || self.waiting.iter().any(types);
                let untyped = if is_shared { 0 } else { session.typist.give_up() };
                if untyped > 0 {
                    let typed = bytes.saturating_sub(untyped);
                    session
                        .notes
                        .push(format!("only {typed} of {bytes} bytes were sent: {because}"));
                }
                log_raw_input(session, &call.caller, text, keys, *could_show && untyped == 0);
            }
            _ => {}
        }
    }
}

fn reply(call: Call, session: &mut Session, verdict: Option<&Verdict>, clients: &mut Connections) {
    let Call { client, from, began, max_chars, screen, .. } = call;
    let (mut report, event) =
        report::report(session, verdict, Wanted { client, from, began, max_chars, screen });
    if report.status == Status::Running {
        let group = session.pty.foreground_group().unwrap_or_default();
        report.notes.extend(session.foreground.stalled_note(group).map(Into::into));
        if matches!(call.goal, Goal::Interrupted) {
            let note = "the interrupt did not stop it. Wait with session_read, interrupt again, or \
                        end it with session_control close";
            report.notes.push(note.to_owned().into());
        }
    }
    session.known_to_wait = matches!(report.status, Status::AwaitingInput | Status::Idle);
    clients.respond(client, &Response::Report(report.into()));
    session.events.append(&call.caller, event);
    // Before the next input, which may change what program the waiting process is.
    session.events.flush();
}

fn log_raw_input(
    session: &mut Session,
    caller: &str,
    text: &str,
    keys: &[String],
    could_show: bool,
) {
    let is_on_screen =
        || session.screen.is_full_screen() && session.screen.picture().contains(text.trim());
    let was_shown = could_show && (is_on_screen() | session.screen.take_all_was_shown());
    let keys = keys.iter().filter(|key| !crate::terminal::keys::is_text(key)).cloned().collect();
    let text = (was_shown || text.trim().is_empty()).then(|| text.to_owned());
    session.events.append(caller, Event::Input { raw: true, text, keys });
}
