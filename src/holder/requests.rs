//! What each request does as it arrives.

use std::time::{Duration, Instant};

use super::awaited::Awaited;
use super::calls::{Call, Goal};
use super::connections::Client;
use super::refusals::not_sent;
use super::session::Life;
use super::{Holder, pausing};
use crate::error::{Doing, Error, Result};
use crate::protocol::{KernelOp, Op, Request, Response, compile_pattern};
use crate::store::Reason;
use crate::store::events::Event;
use crate::terminal::keys;
use crate::terminal::screen::{Expected, Size};
use crate::{limits, refuse};

/// Long enough to tell a program that waits from one that works.
const GLANCE: Duration = Duration::from_millis(20);
/// Long enough for a program to redraw itself at a new size.
const REDRAW: Duration = Duration::from_millis(500);
/// Closing gives up on stubborn processes well before this.
const CLOSING: Duration = Duration::from_secs(10);

impl Holder {
    pub(super) fn handle(&mut self, client: Client, request: Request) {
        match request.op {
            Op::Delivered => return self.session.confirm(client),
            Op::ResultsDelivered => {
                self.session.delivery.take_back(client);
                return self.session.confirm(client);
            }
            Op::Attach => return self.viewers.add(client),
            Op::Type { ref input } => {
                self.expiry.touch();
                return self.viewers.type_for(client, &request.caller, input, &mut self.session);
            }
            Op::Describe => {}
            _ => self.expiry.touch(),
        }
        let mut call = self.call(client, &request);
        match self.start(request.op, &mut call) {
            Ok(()) => self.calls.add(call),
            Err(error) => {
                self.connections.respond(client, &Response::Refused(error.to_string().into()))
            }
        }
    }

    /// Makes the request that started the session wait like any other.
    pub(super) fn begin_waiting(&mut self, client: Client, request: Request) {
        self.calls.add(self.call(client, &request));
    }

    fn call(&self, client: Client, Request { caller, budget, .. }: &Request) -> Call {
        let began = Instant::now();
        Call {
            client,
            caller: caller.clone(),
            goal: Goal::Ready,
            began,
            deadline: began
                + Duration::from_millis(budget.timeout_ms.min(*limits::TIMEOUT_MS.end())),
            from: self.session.delivery.unclaimed(),
            max_chars: budget.max_chars.clamp(1, *limits::MAX_CHARS.end() as usize),
            screen: false,
        }
    }

    fn start(&mut self, op: Op, call: &mut Call) -> Result<()> {
        self.session.watch.look_now();
        let at_most = |limit: Duration| call.deadline.min(call.began + limit);
        let action = match op {
            Op::Send { input } => {
                call.goal = Goal::Turn(input);
                return Ok(());
            }
            Op::Kernel(op) if self.session.kernel.is_some() && op != KernelOp::Unknown => {
                call.goal = Goal::KernelTurn(op);
                return Ok(());
            }
            Op::Raw { input, keys } => return self.type_raw(input, keys, call),
            Op::Read { wait_for, screen } => {
                let pattern =
                    wait_for.map(|pattern| compile_pattern("wait_for", &pattern)).transpose()?;
                if screen && pattern.is_none() {
                    call.deadline = at_most(GLANCE);
                }
                let awaited = pattern.map(|pattern| Awaited::new(pattern, call.from));
                call.goal = Goal::Read { awaited, was_known_to_wait: self.session.known_to_wait };
                call.screen = screen;
                return Ok(());
            }
            Op::Describe => {
                (call.goal, call.deadline) = (Goal::Summary, call.began + GLANCE);
                return Ok(());
            }
            Op::Interrupt => {
                call.goal = Goal::Interrupted;
                self.interrupt().map(|()| "interrupt")
            }
            Op::Pause => self.pause().map(|()| "pause"),
            Op::Resume => {
                self.resume();
                Ok("resume")
            }
            Op::Resize { columns, rows } => {
                call.deadline = at_most(REDRAW);
                self.resize(columns, rows).map(|()| "resize")
            }
            Op::Close => {
                (call.goal, call.deadline) = (Goal::Closed, call.began + CLOSING);
                self.calls.abort_turn(&mut self.session, "the session was closed");
                self.session.close(Reason::Closed);
                Ok("close")
            }
            Op::Start(_)
            | Op::Kernel(_)
            | Op::Delivered
            | Op::ResultsDelivered
            | Op::Attach
            | Op::Type { .. }
            | Op::Unknown => {
                refuse!(
                    "This session was started by an older replhold, which cannot do that. Close it and \
                 start it again."
                )
            }
        }?;
        self.session.events.append(&call.caller, Event::Control { action: action.to_owned() });
        Ok(())
    }

    fn require_live(&self) -> Result<()> {
        match self.session.is_live() {
            true => Ok(()),
            false => Err(Error::Refused(not_sent(&self.session, Duration::ZERO))),
        }
    }

    fn type_raw(&mut self, text: String, keys: Vec<String>, call: &mut Call) -> Result<()> {
        let application = self.session.screen.uses_application_keys();
        let pressed = keys.iter().map(|key| keys::encode(key, application));
        let input = text.clone() + &pressed.collect::<Result<String>>()?;
        if input.is_empty() {
            return Ok(());
        }
        self.require_live()?;
        if self.session.is_idle_kernel() {
            return Err(Error::Refused(not_sent(&self.session, Duration::ZERO)));
        }
        let lines = text.split_terminator(['\r', '\n']);
        let echo = lines.map(|line| Expected::Line(line.to_owned())).collect();
        self.session.screen.take_all_was_shown();
        // Lines typed ahead may meet a password prompt that we never see.
        let is_one_line = !text.trim_end().contains(['\r', '\n']);
        let could_show = self.session.type_input(&input, echo, false) && is_one_line;
        call.goal = Goal::Typed { text, keys, bytes: input.len(), could_show };
        Ok(())
    }

    /// Presses Ctrl-C, which a program in raw mode may handle in its own way.
    fn interrupt(&mut self) -> Result<()> {
        if matches!(self.session.life, Life::Ended(_)) {
            return Ok(());
        }
        self.require_live()?;
        self.calls.abort_turn(&mut self.session, "the session was interrupted");
        let session = &mut self.session;
        // Otherwise the key would queue behind input that the program is not reading.
        session.typist.give_up();
        session.pty.discard_unread_input();
        let key = char::from(session.pty.modes().interrupt_key);
        let key = if key.is_ascii_control() && key != '\0' { key } else { '\x03' };
        session.type_input(&key.to_string(), vec![Expected::Line("^C".to_owned())], false);
        Ok(())
    }

    fn pause(&mut self) -> Result<()> {
        if !matches!(self.session.life, Life::Paused(_)) {
            self.require_live()?;
            self.session.life = Life::Paused(pausing::pause(&mut self.session.foreground)?);
            self.session.drain();
        }
        Ok(())
    }

    fn resume(&mut self) {
        if let Life::Paused(stopped) = &self.session.life {
            pausing::resume(stopped);
            self.session.life = Life::Live;
        }
    }

    fn resize(&mut self, columns: Option<u16>, rows: Option<u16>) -> Result<()> {
        let now = self.session.screen.size();
        let size = Size { columns: columns.unwrap_or(now.columns), rows: rows.unwrap_or(now.rows) };
        if !limits::COLUMNS.contains(&size.columns.into())
            || !limits::ROWS.contains(&size.rows.into())
        {
            refuse!("A terminal cannot have {} columns and {} rows.", size.columns, size.rows);
        }
        self.require_live()?;
        self.session.drain();
        self.session.screen.resize(size);
        self.session.watch.note_write();
        self.session.pty.resize(size.columns, size.rows).doing("resize the terminal")
    }
}
