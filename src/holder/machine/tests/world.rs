//! Plays everything around the machine, and keeps a record of what the machine did to it.

use std::time::Duration;

use crate::holder::driver::KernelDriver;
use crate::holder::events::*;
use crate::holder::machine::Machine;
use crate::kernel::Task;
use crate::programs::blocks::{Blocks, Situation};
use crate::protocol::{Budget, KernelOp, KernelReport, Moment, Notice, PromptType};
use crate::store::transcript::Position;
use crate::store::{Ending, Reason};
use crate::terminal::readiness::Evidence;
use crate::terminal::typing::{Editor, InputLine};

pub const TIMEOUT_MS: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asks {
    Command,
    Confirmation,
    Password,
}

/// One wait of the program. No two have the same serial number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ProgramWait {
    pub serial: u64,
    pub asks: Asks,
}

pub struct Typing {
    pub line: String,
    /// A cell goes to no wait.
    pub at: Option<ProgramWait>,
    pub time: Moment,
}

#[derive(Debug)]
pub enum Answered {
    Reply(Box<Delivery>),
    Refusal(Notice),
    Summary,
}

pub struct CallRecord {
    pub origin: Origin,
    pub answer: Option<Answered>,
    /// When it was answered, and what the program was waiting at if the answer told of that.
    pub told: Option<(Moment, Option<ProgramWait>)>,
    pub is_acknowledged: bool,
    /// Its sender has the answer.
    pub has_arrived: bool,
    pub has_hung_up: bool,
}

pub struct World {
    machine: Machine,
    pub now: Moment,
    pub wait: Option<ProgramWait>,
    waits: u64,
    /// How many lines the program has printed. Each is one byte long.
    pub printed: u64,
    /// The kernel's request, and its cell.
    kernel_request: Option<(u64, Option<u64>)>,
    pub typed: Vec<Typing>,
    /// By client: each call has a connection of its own.
    pub calls: Vec<CallRecord>,
    pub saved_progress: u64,
    /// A pause then fails.
    pub is_under_debugger: bool,
}

impl World {
    pub fn terminal() -> Self {
        let mut world = Self::with(None);
        world.program_waits(Asks::Command);
        world
    }

    pub fn kernel() -> Self {
        Self::kernel_with(KernelDriver::new(true))
    }

    pub fn kernel_with(driver: KernelDriver) -> Self {
        let mut world = Self::with(Some(driver));
        world.kernel_request = Some((0, None));
        world.kernel_answers();
        world
    }

    fn with(kernel: Option<KernelDriver>) -> Self {
        let now = Moment::default();
        Self {
            machine: Machine::new(now, kernel, String::new()),
            now,
            wait: None,
            waits: 0,
            printed: 0,
            kernel_request: None,
            typed: Vec::new(),
            calls: Vec::new(),
            saved_progress: 0,
            is_under_debugger: false,
        }
    }

    // The callers.

    /// A call that `sender` has just written. It reaches the holder with [`Self::arrive`].
    pub fn write(&mut self, sender: &str) -> usize {
        self.now = self.now + Duration::from_micros(1);
        let origin = Origin {
            client: ClientId(self.calls.len() as u64),
            caller: sender.to_owned(),
            sender: Sender(sender.to_owned()),
            written: self.now,
            arrived: self.now,
            budget: Budget { timeout_ms: TIMEOUT_MS, ..Budget::default() },
        };
        self.calls.push(CallRecord {
            origin,
            answer: None,
            told: None,
            is_acknowledged: false,
            has_arrived: false,
            has_hung_up: false,
        });
        self.calls.len() - 1
    }

    /// The same for a call that is written at one stroke with the one before it.
    pub fn write_together(&mut self, sender: &str) -> usize {
        let call = self.write(sender);
        if call > 0 && self.calls[call - 1].origin.caller == sender {
            self.calls[call].origin.written = self.calls[call - 1].origin.written;
        }
        call
    }

    pub fn arrive(&mut self, call: usize, ask: Ask) {
        self.calls[call].origin.arrived = self.now + Duration::from_micros(1);
        self.feed(Event::Asked(self.calls[call].origin.clone(), ask));
    }

    pub fn ask(&mut self, sender: &str, ask: Ask) -> usize {
        let call = self.write(sender);
        self.arrive(call, ask);
        self.pass(0);
        call
    }

    pub fn send(&mut self, sender: &str, input: &str) -> usize {
        self.ask(sender, Ask::Send(input.to_owned(), Default::default()))
    }

    pub fn cell(&mut self, sender: &str, code: &str) -> usize {
        self.ask(sender, Ask::Kernel(KernelOp::Execute { code: code.to_owned(), cell: None }))
    }

    /// Reads, and passes the reply on.
    pub fn read(&mut self, sender: &str) -> usize {
        let call = self.ask(sender, Ask::Read { wait_for: None, screen: false });
        self.confirm(call);
        call
    }

    pub fn confirm(&mut self, call: usize) {
        let record = &mut self.calls[call];
        if matches!(record.answer, Some(Answered::Reply(_)))
            && !record.has_arrived
            && !record.has_hung_up
        {
            record.has_arrived = true;
            self.feed(Event::Delivered { client: ClientId(call as u64), with_output: true });
        }
    }

    pub fn hang_up(&mut self, call: usize) {
        self.calls[call].has_hung_up = true;
        self.feed(Event::HungUp(ClientId(call as u64)));
    }

    // The program.

    pub fn program_prints(&mut self) {
        self.printed += 1;
    }

    /// It may have been waiting already, at a question that has now timed out.
    pub fn program_waits(&mut self, asks: Asks) {
        self.program_prints();
        self.waits += 1;
        self.wait = Some(ProgramWait { serial: self.waits, asks });
    }

    pub fn program_ends(&mut self) {
        self.wait = None;
        let ending = Ending { exit: None, reason: Reason::Exited, at_ms: 0, held_writes: None };
        self.feed(Event::Ended { ending, notes: Vec::new() });
    }

    pub fn kernel_answers(&mut self) {
        let Some((id, cell)) = self.kernel_request.take() else { return };
        self.wait = None;
        let result = Ok(KernelReport { cell, ..KernelReport::default() });
        let answer = KernelAnswer { id, result, notes: Vec::new(), restored_cell: None };
        self.feed(Event::KernelAnswered { answer, end: self.end() });
    }

    /// Lets time pass, and then does what the holder's loop does.
    pub fn pass(&mut self, milliseconds: u64) {
        self.now = self.now + Duration::from_millis(milliseconds);
        if self.machine.watching_since().is_some() {
            self.feed(self.look());
        }
        self.feed(Event::Tick);
    }

    // The holder.

    fn end(&self) -> Position {
        Position { offset: self.printed, line: self.printed + 1 }
    }

    fn look(&self) -> Event {
        let Some(ProgramWait { serial, asks }) = self.wait else {
            return Event::Looked(Sight::Busy);
        };
        let text = format!("{asks:?}: ");
        let line = InputLine {
            editor: Editor::Kernel,
            accepts_paste: false,
            is_indented: false,
            room: 80,
        };
        let prompt = Prompt {
            prompt_type: (asks == Asks::Password).then_some(PromptType::Password),
            question: (asks != Asks::Command).then(|| text.clone()),
            evidence: Evidence::BlockedOnTerminal,
            spot: Spot { linefeeds: serial, line: text.clone(), ..Spot::default() },
            text,
            is_full_screen: false,
            editing: false,
            is_familiar: true,
            situation: Situation {
                is_declared: false,
                labels_output: false,
                blocks: Blocks::LineByLine,
                at_first_prompt: false,
                continuing: false,
                is_repl: false,
                line,
            },
            connection_was_reset: false,
            program: String::new(),
            is_pager: false,
            aftermath: Default::default(),
        };
        Event::Looked(Sight::Ready { prompt: prompt.into(), end: self.end() })
    }

    pub fn feed(&mut self, event: Event) {
        self.now = self.now + Duration::from_micros(1);
        for effect in self.machine.step(self.now, event) {
            match effect {
                Effect::Submit(Keystrokes { keys, .. }) => self.take_input(keys.trim_end()),
                Effect::AskKernel { id, task: Task::Cell { number, source, .. } } => {
                    let code = source.code;
                    assert_eq!(self.kernel_request.replace((id, Some(number))), None);
                    self.wait = None;
                    self.take_input(&code);
                }
                Effect::AskKernel { id, .. } => {
                    assert_eq!(self.kernel_request.replace((id, None)), None)
                }
                Effect::Interrupt => self.wait = None,
                Effect::Look => self.feed(self.look()),
                Effect::Record(_) => {
                    self.feed(Event::Recorded { end: self.end(), is_full_screen: false })
                }
                Effect::Pause(client) if self.is_under_debugger => {
                    let refusal = Notice::RunsUnderDebugger { pid: 1, name: String::new() };
                    self.feed(Event::Failed(client, refusal));
                }
                Effect::Pause(_) => self.feed(Event::Paused),
                Effect::Type(_) => self.wait = None,
                Effect::Summarize(client, _) => self.answer(client, Answered::Summary),
                Effect::Acknowledge { client, .. } => {
                    self.calls[client.0 as usize].is_acknowledged = true
                }
                Effect::Refuse(client, notice) => self.answer(client, Answered::Refusal(notice)),
                Effect::Deliver(delivery) => {
                    self.answer(delivery.client, Answered::Reply(delivery))
                }
                Effect::SaveProgress(position) => self.saved_progress = position.offset,
                _ => {}
            }
        }
    }

    fn take_input(&mut self, line: &str) {
        self.typed.push(Typing { line: line.to_owned(), at: self.wait.take(), time: self.now });
    }

    fn answer(&mut self, client: ClientId, answer: Answered) {
        let record = &mut self.calls[client.0 as usize];
        assert!(record.answer.is_none() && !record.has_hung_up, "{client:?} got {answer:?}");
        record.told = match &answer {
            Answered::Reply(reply) => Some((self.now, reply.evidence.and(self.wait))),
            Answered::Refusal(Notice::UnseenQuestion { .. } | Notice::QuestionHasGone { .. }) => {
                Some((self.now, self.wait))
            }
            Answered::Summary if self.machine.phase().is_at_question() => {
                Some((self.now, self.wait))
            }
            Answered::Refusal(_) | Answered::Summary => None,
        };
        record.has_arrived = !matches!(answer, Answered::Reply(_));
        record.answer = Some(answer);
    }

    // What happened.

    pub fn lines(&self) -> Vec<&str> {
        self.typed.iter().map(|typing| typing.line.as_str()).collect()
    }

    pub fn refusal(&self, call: usize) -> Option<&Notice> {
        match &self.calls[call].answer {
            Some(Answered::Refusal(notice)) => Some(notice),
            _ => None,
        }
    }

    pub fn reply(&self, call: usize) -> Option<&Delivery> {
        match &self.calls[call].answer {
            Some(Answered::Reply(delivery)) => Some(delivery),
            _ => None,
        }
    }

    /// The lines in a call's reply, counted from 0.
    pub fn output(&self, call: usize) -> Vec<u64> {
        let spans = self.reply(call).into_iter().flat_map(|reply| &reply.spans);
        spans.flat_map(|(from, to)| from.offset..to.offset).collect()
    }
}
