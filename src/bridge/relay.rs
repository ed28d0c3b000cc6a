//! Has the kernel do what the holder asks, one request at a time.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::listings;
use super::message::Message;
use super::outputs::{self, Outputs};
use super::process::{Interrupts, KernelProcess};
use super::progress::Progress;
use super::question::Question;
use super::sockets::{Heard, Line, Sockets};
use super::step::Step;
use super::surroundings::{End, Happening, Request, Surroundings};
use crate::protocol::Language;
use crate::sys::process::Process;

/// A subscription takes a moment to reach the kernel, which broadcasts nothing to us until then.
const GREETING_PAUSE: Duration = Duration::from_millis(100);
const INTERRUPTED: &str = "KeyboardInterrupt";
/// Otherwise R quits at an interrupt that finds IRkernel in its own code, as when it draws a plot.
const R_SURVIVES_INTERRUPTS: &str = "if (base::is.null(base::getOption('interrupt'))) \
    base::options(interrupt = function() base::invokeRestart('resume'))";

pub struct Relay<'a> {
    around: &'a mut Surroundings,
    sockets: &'a mut Sockets,
    language: String,
    interrupts: Interrupts,
    /// A broadcast has come, so none will be missed.
    is_subscribed: bool,
    /// The header of the kernel's request for input, until that is answered or its cell ends.
    unanswered: Option<Value>,
    question: Option<Question>,
    questions: u64,
}

enum Event {
    Interrupt,
    Request(Request),
    Broadcast(Message),
    Direct(Message),
    Silence,
}

impl<'a> Relay<'a> {
    pub fn new(around: &'a mut Surroundings, sockets: &'a mut Sockets) -> Self {
        let interrupts = around.process.as_ref().map_or(Interrupts::Message, |it| it.interrupts);
        Self {
            around,
            sockets,
            language: String::new(),
            interrupts,
            is_subscribed: false,
            unanswered: None,
            question: None,
            questions: 0,
        }
    }

    fn is_joined(&self) -> bool {
        self.around.process.is_none()
    }

    fn describe_process(&self) -> Option<Process> {
        self.around.process.as_ref().and_then(KernelProcess::describe)
    }

    /// Waits for the kernel's first answer, and tells the holder that it is ready.
    pub async fn greet(&mut self, kernel: &str) -> Result<(), End> {
        self.sockets.request(Line::Shell, "kernel_info_request", json!({})).await;
        if self.is_joined() {
            // Its owner's cell may be running.
            self.sockets.request(Line::Control, "kernel_info_request", json!({})).await;
        }
        let info = loop {
            if let Event::Direct(reply) = self.next(None).await?
                && reply.kind() == "kernel_info_reply"
            {
                break reply.content;
            }
        };
        if let Some(process) = &mut self.around.process {
            process.forget_output();
            // IPython's sends all of that through the protocol as well.
            process.is_shown = info["implementation"] != "ipython";
        }
        match (info["implementation"].as_str(), self.is_joined()) {
            (Some("Deno kernel"), false) => self.interrupts = Interrupts::MessageWhileComputing,
            (Some("IRkernel"), false) => _ = self.execute(R_SURVIVES_INTERRUPTS, false).await?,
            (Some("IRkernel"), true) => self.interrupts = Interrupts::Never,
            _ => {}
        }
        let text = |member: &str| info["language_info"][member].as_str().unwrap_or_default();
        self.language = text("name").to_owned();
        let (name, version) = (self.language.clone(), text("version").to_owned());
        let mut ready = json!(Language { kernel: kernel.to_owned(), name, version });
        ready["kind"] = "ready_in".into();
        self.around.answer(0, ready).await;
        Ok(())
    }

    pub async fn serve(&mut self) -> End {
        loop {
            let served = match self.next(None).await {
                Ok(Event::Request(request)) => self.answer(request).await,
                Ok(Event::Broadcast(message)) => {
                    self.show_late(&message);
                    Ok(())
                }
                other => other.map(drop),
            };
            if let Err(end) = served {
                // The kernel would wait for ever. IPython takes this answer for the end of input.
                self.answer_question("\x04").await;
                return end;
            }
        }
    }

    async fn answer(&mut self, request: Request) -> Result<(), End> {
        let answer = match request.op.as_str() {
            "execute" if self.is_joined() && is_farewell(&request.code) => {
                let mut outputs = Outputs::default();
                outputs.error = Some("Refused".to_owned());
                outputs.notes.push("that would end its owner's kernel; close lets go".to_owned());
                outputs.report()
            }
            "execute" => self.execute(&request.code, true).await?.report(),
            "vars" => self.describe_variables(&request).await?,
            other => refusal(format!("A Jupyter kernel has no {other}.")),
        };
        self.around.answer(request.id, answer).await;
        Ok(())
    }

    async fn describe_variables(&mut self, request: &Request) -> Result<Value, End> {
        let Some(code) = listings::code(&self.language, request.name.as_deref()) else {
            let language = &self.language;
            return Ok(refusal(format!("vars does not know {language}. List them in a cell.")));
        };
        let mut outputs = self.execute(&code, false).await?;
        let text: String = outputs.take_text().trim_end().chars().take(request.max_chars).collect();
        Ok(match outputs.error {
            Some(error) => refusal(format!("Listing the variables failed with {error}. {text}")),
            None if text.is_empty() => refusal("There is no such variable. Leave name out.".into()),
            None => json!({ "kind": "done", "text": text }),
        })
    }

    /// The text of code that is not the caller's own `is_cell` is kept, and not shown.
    async fn execute(&mut self, code: &str, is_cell: bool) -> Result<Outputs, End> {
        let mut outputs = Outputs::default();
        if !self.await_turn().await? {
            outputs.error = Some(INTERRUPTED.to_owned());
            outputs.notes.push("it was not run: it was still waiting for its turn".to_owned());
            return Ok(outputs);
        }
        let content = json!({
            "code": code,
            "silent": false,
            // Otherwise IPython would file our value under the number of its owner's last cell.
            "store_history": is_cell,
            // Its owner's waiting cells outlive our errors.
            "stop_on_error": false,
            "allow_stdin": is_cell,
            "user_expressions": {},
        });
        let id = self.sockets.request(Line::Shell, "execute_request", content).await;
        let mut progress = Progress::default();
        while !progress.is_over() {
            self.advance(&id, &mut progress, &mut outputs).await?;
            if is_cell {
                outputs::write(outputs.take_text().as_bytes());
            }
        }
        self.unanswered = None;
        self.question = None;
        if let Some(process) = &mut self.around.process {
            process.forget_output();
        }
        progress.reply.iter().for_each(|reply| outputs.finish(reply));
        if is_cell {
            outputs::write(outputs.take_text().as_bytes());
        }
        if progress.is_dropped() || (progress.is_interrupted && outputs.error.is_some()) {
            outputs.error = Some(INTERRUPTED.to_owned());
        }
        Ok(outputs)
    }

    /// A request cannot be taken back, so none is left to wait behind somebody else's cell.
    /// Returns false at an interrupt.
    async fn await_turn(&mut self) -> Result<bool, End> {
        let mut is_free = !self.is_joined();
        while !(is_free && self.is_subscribed) {
            let id = self.sockets.request(Line::Shell, "kernel_info_request", json!({})).await;
            // If this has had to wait for a cell, another may have been queued behind it.
            let mut has_waited = false;
            let mut deadline = None;
            while deadline.is_none() || !self.is_subscribed {
                match self.next(deadline).await? {
                    Event::Interrupt => return Ok(false),
                    Event::Direct(reply) if reply.cause() == id => {
                        deadline = Some(Instant::now() + GREETING_PAUSE);
                    }
                    Event::Broadcast(message) => {
                        let is_of_a_cell = message.parent["msg_type"] == "execute_request";
                        has_waited |= is_of_a_cell && message.kind() == "status";
                        self.show_late(&message);
                    }
                    Event::Silence => break,
                    Event::Direct(_) | Event::Request(_) => {}
                }
            }
            is_free = !has_waited;
        }
        Ok(true)
    }

    /// Takes in the next thing that happens during the request `id`.
    async fn advance(
        &mut self,
        id: &str,
        progress: &mut Progress,
        outputs: &mut Outputs,
    ) -> Result<(), End> {
        let step = progress.step_to_interrupt();
        if step.is_some_and(|step| step.can_be_interrupted(self.describe_process())) {
            progress.wants_interrupt = false;
            progress.is_interrupted |= self.interrupt().await;
        }
        match self.next(progress.deadline()).await? {
            Event::Interrupt => {
                progress.wants_interrupt = true;
                if self.interrupts.end_questions() {
                    self.question = None;
                }
            }
            Event::Broadcast(message) if message.cause() == id => {
                if message.text("execution_state") == "idle" {
                    progress.idle_since = Some(Instant::now());
                }
                progress.step.get_or_insert_with(|| Step::announced_now(self.describe_process()));
                outputs.add(&message);
            }
            Event::Broadcast(message) => self.show_late(&message),
            Event::Direct(message) if message.kind() == "input_request" => {
                progress.step = Some(Step::announced_now(self.describe_process()));
                if !(progress.wants_interrupt && self.interrupts.end_questions()) {
                    self.questions += 1;
                    self.question = Question::ask(&message, self.questions).ok();
                }
                self.unanswered = Some(message.header);
            }
            Event::Direct(message) if message.cause() == id => progress.reply = Some(message),
            // A kernel drops broadcasts that a flood has queued, and the last may be among them.
            Event::Silence if progress.reply.is_some() => {
                outputs.notes.push("the kernel may have dropped some of its output".to_owned());
                progress.idle_since = Some(Instant::now());
            }
            Event::Direct(_) | Event::Request(_) | Event::Silence => {}
        }
        Ok(())
    }

    /// Returns false if the kernel cannot be interrupted as it is.
    async fn interrupt(&mut self) -> bool {
        match (self.interrupts, &self.around.process) {
            (Interrupts::Never, _) => return false,
            (Interrupts::Signal, Some(process)) => process.interrupt(),
            (Interrupts::MessageWhileComputing, Some(process)) if !process.is_computing().await => {
                return false;
            }
            _ => _ = self.sockets.request(Line::Control, "interrupt_request", json!({})).await,
        }
        true
    }

    async fn answer_question(&mut self, answer: &str) {
        self.question = None;
        if let Some(header) = self.unanswered.take() {
            self.sockets.answer(&header, answer).await;
        }
    }

    /// What an earlier cell's threads or timers print.
    fn show_late(&self, message: &Message) {
        if self.sockets.is_ours(message) || (!self.is_joined() && message.cause().is_empty()) {
            let mut outputs = Outputs::default();
            outputs.add(message);
            outputs::write(outputs.take_text().as_bytes());
        }
    }

    async fn next(&mut self, deadline: Option<Instant>) -> Result<Event, End> {
        loop {
            let typed = async {
                match &self.question {
                    Some(question) => question.answer().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                happening = self.around.next() => return Ok(match happening? {
                    Happening::Interrupt => Event::Interrupt,
                    Happening::Request(request) => Event::Request(request),
                }),
                line = typed => self.answer_question(&line).await,
                heard = self.sockets.hear() => return match heard {
                    Heard::Broadcast(message) => {
                        self.is_subscribed = true;
                        Ok(Event::Broadcast(message))
                    }
                    Heard::Direct(message) => Ok(Event::Direct(message)),
                    Heard::Gone => Err(End::Disconnected),
                },
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    return Ok(Event::Silence);
                }
            }
        }
    }
}

/// What a model types to leave a REPL.
fn is_farewell(code: &str) -> bool {
    let code = code.trim().trim_end_matches(';');
    let is_call = |name: &str| code.strip_prefix(name).is_some_and(|rest| rest.starts_with('('));
    ["exit", "quit"].contains(&code) || ["exit", "quit", "q"].into_iter().any(is_call)
}

fn refusal(reason: String) -> Value {
    json!({ "kind": "refused", "reason": reason })
}
