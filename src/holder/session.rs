//! The machine, joined to the world: each event is stepped, and each effect carried out.

use std::collections::BTreeMap;
use std::time::Duration;

use super::closing::Closing;
use super::connections::Connections;
use super::console::Console;
use super::driver::KernelDriver;
use super::events::{ClientId, Delivery, Effect, Event, Extent};
use super::journal::Journal;
use super::kernel_link::KernelLink;
use super::launch::Launched;
use super::machine::{Machine, Phase};
use super::search::Search;
use super::{pausing, reply};
use crate::protocol::{Exit, Lines, Moment, Notice, Occupation, Remark, Response, Runtime, Status};
use crate::store::events::Logged;
use crate::store::{Ending, Reason, now_ms};
use crate::sys::process::{self, Pid, Signal};
use crate::sys::{Interest, clock};

/// Where orphans are not our children, no signal tells us that the last has gone.
const ORPHAN_CHECK: Duration = Duration::from_secs(60);

pub struct Session {
    pub connections: Connections,
    pub console: Console,
    pub journal: Journal,
    machine: Machine,
    kernel: Option<KernelLink>,
    searches: BTreeMap<ClientId, Search>,
    /// As the machine was last told.
    untyped: usize,
    /// Of the session's command.
    pid: Pid,
    exit: Option<Exit>,
    /// The processes that a pause has stopped, parents first.
    stopped: Vec<Pid>,
    closing: Option<Closing>,
}

impl Session {
    pub fn new(launched: Launched, mut connections: Connections) -> Self {
        let Launched { pid, cwd, listener, journal, console, kernel, .. } = launched;
        connections.listen_on(listener);
        let driver = kernel.as_ref().map(|kernel| {
            let mut driver = KernelDriver::new(kernel.saves_itself);
            driver.hears_interrupts_late = matches!(kernel.runtime, Runtime::Node { .. });
            driver
        });
        Self {
            connections,
            console,
            journal,
            machine: Machine::new(clock::now(), driver, cwd),
            kernel,
            searches: BTreeMap::new(),
            untyped: 0,
            pid,
            exit: None,
            stopped: Vec::new(),
            closing: None,
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The process that waits for its next cell, if this is a kernel between cells.
    pub fn idle_kernel(&self) -> Option<Pid> {
        self.machine.phase().is_between_cells().then_some(self.pid)
    }

    /// Records what a thread has printed since the last cell, so that it is not the next one's.
    pub fn record_between_cells(&mut self) {
        if self.machine.phase().is_between_cells() {
            let recorded = self.record(Extent::ToCursor);
            self.feed(recorded);
        }
    }

    fn record(&mut self, extent: Extent) -> Event {
        self.console.record(extent);
        let is_full_screen = self.console.screen().is_full_screen();
        Event::Recorded { end: self.console.transcript().end(), is_full_screen }
    }

    pub fn is_kernel(&self) -> bool {
        self.kernel.is_some()
    }

    pub fn kernel_interest(&self) -> Option<Interest> {
        self.kernel.as_ref()?.interest()
    }

    /// When [`Self::advance`] next has something to do, if nothing else happens.
    pub fn due(&self, now: Moment) -> Option<Moment> {
        let has_ended = matches!(self.machine.phase(), Phase::Ended(_));
        let timers = [
            self.machine.due(),
            self.console.due(self.machine.watching_since().is_some()),
            self.connections.due(),
            self.closing.as_ref().map(|closing| now + closing.pause()),
            has_ended.then(|| now + ORPHAN_CHECK),
        ];
        timers.into_iter().flatten().min()
    }

    /// Does whatever has become due.
    pub fn advance(&mut self, now: Moment) {
        self.console.advance(now);
        self.advance_closing();
        let is_due = self.console.is_look_due(now, self.machine.next_step());
        match self.machine.watching_since() {
            Some(_) if is_due || self.machine.due().is_some_and(|due| due <= now) => {
                let looked = self.look();
                self.feed(looked);
            }
            // The console answers a pager itself.
            None if is_due && self.console.has_pager() => {
                drop(self.console.look(Duration::ZERO, None))
            }
            Some(_) | None => {}
        }
        let matched = self.searches.extract_if(.., |_, search| search.has_matched(&self.console));
        for (client, _) in matched.collect::<Vec<_>>() {
            self.feed(Event::Matched(client));
        }
        self.feed(Event::Tick);
        self.journal.events().flush();
    }

    pub fn feed(&mut self, event: Event) {
        if let Event::HungUp(client) = event {
            self.searches.remove(&client);
        }
        if self.untyped != self.console.untyped() {
            self.untyped = self.console.untyped();
            self.feed(Event::Untyped(self.untyped));
        }
        for effect in self.machine.step(clock::now(), event) {
            if let Some(next) = self.perform(effect) {
                self.feed(next);
            }
        }
    }

    fn perform(&mut self, effect: Effect) -> Option<Event> {
        match effect {
            Effect::Submit(keystrokes) => self.console.submit(keystrokes),
            Effect::Type(keystrokes) => self.console.type_keys(keystrokes),
            Effect::StopTyping => self.console.stop_typing(),
            Effect::Interrupt => self.interrupt(),
            Effect::Look => return Some(self.look()),
            Effect::Record(extent) => return Some(self.record(extent)),
            Effect::Search { client, pattern, spans } => {
                self.searches.insert(client, Search::new(pattern, spans));
            }
            Effect::AskKernel { id, task } => {
                self.kernel.as_mut()?.ask(id, task, &mut self.console)
            }
            Effect::Pause(client) => match pausing::pause(self.console.foreground()) {
                Ok(stopped) => {
                    self.stopped = stopped;
                    self.console.drain();
                    return Some(Event::Paused);
                }
                Err(refusal) => return Some(Event::Failed(client, refusal)),
            },
            Effect::Resume => pausing::resume(&std::mem::take(&mut self.stopped)),
            Effect::Resize(client, size) => {
                let cause = self.console.resize(size).err()?.to_string();
                return Some(Event::Failed(client, Notice::ResizeFailed { cause }));
            }
            Effect::Close { reason, is_idle_kernel } => self.begin_closing(reason, is_idle_kernel),
            Effect::Acknowledge { client, is_queued } => {
                let response = if is_queued { Response::Queued } else { Response::Underway };
                self.connections.respond(client, response);
            }
            Effect::Refuse(client, notice) => self.refuse(client, notice),
            Effect::Deliver(delivery) => self.deliver(*delivery),
            Effect::Summarize(client, known) => {
                let mut summary = reply::summary(*known, &mut self.console, self.journal.run());
                if let Some(kernel) = &self.kernel {
                    summary.variables.clone_from(&kernel.variables);
                }
                self.connections.respond(client, Response::Summary(summary.into()));
            }
            Effect::Log { caller, event } => self.journal.events().append(&caller, event),
            Effect::LogInput { caller, text, raw_keys } => {
                let raw = raw_keys.is_some();
                let text = self.console.loggable(text, raw);
                let event = Logged::Input { raw, text, keys: raw_keys.unwrap_or_default() };
                self.journal.events().append(&caller, event);
            }
            Effect::SaveProgress(delivered) => self.journal.save_delivered(delivered),
        }
        None
    }

    fn look(&mut self) -> Event {
        let now = clock::now();
        let watched = now.since(self.machine.watching_since().unwrap_or(now));
        Event::Looked(self.console.look(watched, self.machine.next_step()))
    }

    pub fn refuse(&mut self, client: ClientId, notice: Notice) {
        let remark = Remark::new(notice, self.journal.run().id());
        self.connections.respond(client, Response::Refused(remark));
    }

    fn deliver(&mut self, delivery: Delivery) {
        let client = delivery.client;
        let caller = delivery.caller.clone();
        let status = delivery.state.status;
        let evidence = delivery.evidence.map(|evidence| evidence.as_str().to_owned());
        let pid = delivery.pid.or((status == Status::Idle).then_some(self.pid));
        let last = self.console.transcript().end().line;
        let lines =
            Lines { first: delivery.spans.first().map_or(last, |(from, _)| from.line), last };

        self.searches.remove(&client);
        let mut report = reply::report(delivery, &mut self.console, self.journal.run().id());
        if report.status == Status::Running {
            report.doing = self.doing();
        }
        // Whoever hears that a session has ended may read its log at once.
        if matches!(self.machine.phase(), Phase::Ended(_)) {
            self.journal.events().flush();
        }
        self.connections.respond(client, Response::Report(report.into()));
        // After the reply, and before the next input, which may change what program this is.
        let program =
            pid.and_then(|pid| self.console.programs().public_name(&process::arguments(pid)));
        let event = Logged::Reply { status, evidence, pid, lines };
        self.journal.events().append_naming(&caller, event, program);
    }

    pub fn hear_kernel(&mut self, ready: &Interest) {
        let Some(kernel) = &mut self.kernel else { return };
        for event in kernel.receive(ready, &mut self.console) {
            self.feed(event);
        }
    }

    /// Collects the children that have ended. If one is the command, so has the session.
    pub fn reap(&mut self) {
        while let Some((pid, exit)) = process::reap() {
            if pid == self.pid && self.exit.is_none() {
                self.exit = Some(exit);
                if self.closing.is_none() {
                    self.end(Reason::Exited, Vec::new());
                }
            }
        }
    }

    fn interrupt(&mut self) {
        match self.kernel.as_ref().map(|kernel| (&kernel.runtime, kernel.is_working)) {
            // Its cells may leave the terminal raw, where Ctrl-C is only a key.
            Some((Runtime::Node { .. }, _)) if !self.console.sends_signals() => {
                process::signal_group(self.pid, Signal::INT);
            }
            // The bridge has nothing to stop, and might take the interrupt for the next cell's.
            Some((Runtime::Kernelspec { .. } | Runtime::Joined { .. }, false)) => {}
            _ => self.console.interrupt(),
        }
    }

    /// Why the program is busy. The bridge only ever waits, so it is the kernel that counts.
    fn doing(&mut self) -> Option<Occupation> {
        match self.kernel.as_ref().map(|kernel| &kernel.runtime) {
            Some(Runtime::Joined { .. }) => None,
            Some(Runtime::Kernelspec { .. }) => {
                let foreground = self.console.foreground();
                foreground.tree().refresh();
                let kernel = foreground.descendants_of(self.pid).find(|it| it.group != self.pid)?;
                let group = kernel.group;
                foreground.doing(group)
            }
            _ => self.console.doing(),
        }
    }

    fn begin_closing(&mut self, reason: Reason, is_idle_kernel: bool) {
        if is_idle_kernel && let Some(kernel) = &mut self.kernel {
            kernel.hang_up();
        }
        let spared = is_idle_kernel.then_some(self.pid);
        self.closing = Some(Closing::begin(reason, self.exit.is_none(), &mut self.console, spared));
    }

    fn advance_closing(&mut self) {
        let Some(closing) = &mut self.closing else { return };
        let Some(notes) = closing.advance(&mut self.console) else { return };
        let reason = closing.reason;
        if closing.was_alive
            && reason == Reason::Closed
            && let Some(kernel) = &self.kernel
        {
            kernel.discard_automatic();
        }
        self.reap();
        self.closing = None;
        self.end(reason, notes);
    }

    fn end(&mut self, reason: Reason, notes: Vec<Notice>) {
        self.console.finish();
        let held_writes = self.machine.fate_of_held_writes();
        let ending = Ending { exit: self.exit.clone(), reason, at_ms: now_ms(), held_writes };
        self.journal.save_ending(ending.clone());
        self.feed(Event::Ended { ending, notes });
    }

    /// Whether nothing is left for a holder to hold.
    pub fn is_over(&mut self) -> bool {
        let Phase::Ended(ending) = self.machine.phase() else { return false };
        let tree = self.console.foreground().tree();
        let has_children = ending.reason == Reason::Exited && {
            tree.refresh();
            !tree.is_empty()
        };
        !has_children && !self.machine.has_loans() && !self.connections.has_unsent()
    }

    pub fn retire(mut self) {
        self.console.finish();
        self.journal.retire();
    }
}
