//! Follows a database client's transaction from prompt to prompt.

use std::rc::Rc;

use crate::holder::observer::Verdict;
use crate::programs::Profile;
use crate::programs::transactions::{ClientExchange, Dialect, Fate, Parting, Standing, is_inside};
use crate::protocol::{Notice, PromptType, Report, Status, Transaction};
use crate::store::markup::Show;
use crate::store::now_ms;
use crate::store::transcript::{Position, Writer};
use crate::sys::process::{self, Pid};
use crate::terminal::prompts::PromptStyle;
use crate::terminal::typing;

/// The two ends of a long result hold any word on the transaction.
const OUTPUT_CHARS: usize = 100_000;
const INPUT_BYTES: usize = 1 << 20;
const INTERRUPT: char = '\x03';

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    AtPrompt,
    Running,
    /// A statement is reading its data from the terminal.
    TakingData,
}

struct DatabaseClient {
    profile: Rc<Profile>,
    dialect: Dialect,
    pid: Option<Pid>,
    arguments: Vec<String>,
    standing: Standing,
    /// When its transaction began, if it has one.
    began_ms: Option<u64>,
    /// Its prompt has been changed, and may no longer show the state.
    is_in_doubt: bool,
    stage: Stage,
    /// Where the exchange began, what has been typed in it, and when that last was.
    since: Position,
    input: String,
    typed_ms: u64,
    /// Some of that input may have run.
    may_have_run: bool,
}

#[derive(Clone, Copy)]
struct Loss {
    fate: Fate,
    /// Where the transcript stood then.
    at: Position,
    is_by_exit: bool,
}

#[derive(Default)]
pub struct Database {
    client: Option<DatabaseClient>,
    /// The latest exchange lost its connection.
    was_reset: bool,
    /// Whether it failed, if the client has said.
    failed: Option<bool>,
    /// How the latest transaction was lost.
    loss: Option<Loss>,
    /// How the client will go, if we are ending it.
    closing: Option<Parting>,
}

impl Database {
    pub fn was_reset(&self) -> bool {
        self.was_reset
    }

    pub fn failed(&self) -> Option<bool> {
        self.failed
    }

    /// The client's exit will be our doing.
    pub fn note_closing(&mut self, parting: Parting) {
        self.closing = Some(parting);
    }

    /// What was found of the latest exchange says nothing of the next input.
    pub fn forget_exchange(&mut self) {
        (self.was_reset, self.failed) = (false, None);
    }

    pub fn note_input(&mut self, typed: &str) {
        self.forget_exchange();
        let Some(client) = self.client.as_mut().filter(|it| it.stage != Stage::TakingData) else {
            return;
        };
        let typed = typing::unquoted(typed).replace('\r', "\n");
        client.may_have_run |= client.dialect.may_run(&typed);
        if client.input.len() < INPUT_BYTES {
            client.input.push_str(&typed);
        }
        (client.stage, client.typed_ms) = (Stage::Running, now_ms());
    }

    /// The program waits, and the transcript holds all that it printed.
    pub fn observe(&mut self, verdict: &Verdict, transcript: &Writer) {
        let pid = verdict.pid();
        if self.client.as_ref().is_some_and(|client| {
            client.pid != pid && client.pid.and_then(process::describe).is_none()
        }) {
            self.end(transcript);
        }
        let tag = verdict.cursor.tag.as_deref();
        let is_own_prompt =
            tag.is_some() || verdict.profile.find_prompt(verdict.prompt()).is_some();
        let Some(dialect) =
            verdict.profile.transactions.filter(|_| is_own_prompt && !verdict.editing)
        else {
            return;
        };
        // The first one is suspended, and its transaction with it.
        self.client.take_if(|client| client.pid != pid);
        if dialect.takes_data(verdict.prompt(), tag) {
            if let Some(client) = &mut self.client {
                client.stage = Stage::TakingData;
            }
            return;
        }
        let standing = dialect.standing(verdict.prompt(), tag);
        let client = self.client.get_or_insert_with(|| {
            let arguments = pid.map(process::arguments).unwrap_or_default();
            DatabaseClient {
                profile: verdict.profile.clone(),
                dialect,
                pid,
                is_in_doubt: dialect.arguments_hide_state(&arguments),
                arguments,
                standing: standing.clone(),
                began_ms: None,
                stage: Stage::AtPrompt,
                since: transcript.end(),
                input: String::new(),
                typed_ms: now_ms(),
                may_have_run: false,
            }
        });
        client.stage = Stage::AtPrompt;
        if verdict.reading.kind != Some(PromptType::Continuation) {
            self.conclude(standing, Parting::AtFirstPrompt, transcript);
        } else if client.may_have_run {
            // Statements on the same line as an unfinished one have run.
            self.conclude(standing, Parting::AtContinuation, transcript);
        }
    }

    /// The client is gone, and with it any transaction.
    pub fn end(&mut self, transcript: &Writer) {
        let parting = self.closing.unwrap_or(Parting::Exited);
        self.conclude(Standing::default(), parting, transcript);
        (self.client, self.failed) = (None, None);
    }

    fn conclude(&mut self, after: Standing, parting: Parting, transcript: &Writer) {
        let Some(client) = &mut self.client else { return };
        let range = (std::mem::replace(&mut client.since, transcript.end()), transcript.end());
        let reader = transcript.reader();
        let excerpt = reader.excerpt(range, Show::Output, 0, OUTPUT_CHARS);
        let typed = std::mem::take(&mut client.input);
        let is_partial = excerpt.cut.is_some() || typed.contains(INTERRUPT);
        let output = excerpt.abridged();
        // At a prompt, Ctrl-C throws away what was typed before it.
        let input = match typed.rsplit_once(INTERRUPT) {
            Some((_, rest)) if output.trim().is_empty() => rest.to_owned(),
            _ => typed.replace(INTERRUPT, ""),
        };
        let after = client.dialect.believed(&client.standing, &input, &output, after);
        let exchange = ClientExchange {
            before: client.standing.clone(),
            input: &input,
            output: &output,
            is_partial,
            error_lines: reader.count_output(range, |line| client.profile.is_error(line)),
            after: after.clone(),
            parting,
            arguments: &client.arguments,
        };
        let finding = client.dialect.judge(&exchange);
        let has_gone = parting.has_gone();
        let shows_state = has_gone || after.tag.is_some() || is_inside(after.state);
        client.is_in_doubt =
            !shows_state && (client.is_in_doubt || client.dialect.prompt_hides_state(&exchange));
        if finding.fate != Fate::NothingLost && !client.is_in_doubt {
            self.loss = Some(Loss { fate: finding.fate, at: range.1, is_by_exit: has_gone });
        }
        // A second look at the same prompt has nothing to add.
        if !typed.is_empty() {
            // The client's word is of the statement, and not of writing out its result.
            let is_unsigned = |line| client.profile.errors.iter().any(|it| it.unsigned.is_in(line));
            self.failed = finding.failed.map(|failed| failed || output.lines().any(is_unsigned));
            self.was_reset = finding.is_reset;
        }
        let began_ms = client.began_ms.filter(|_| !finding.may_have_ended);
        client.began_ms = is_inside(after.state).then(|| began_ms.unwrap_or(client.typed_ms));
        client.standing = Standing { state: after.state.filter(|_| !client.is_in_doubt), ..after };
        (client.input, client.may_have_run) = (finding.unfinished, false);
    }

    /// The transaction that the client is in, also while a statement runs, and when it began.
    pub fn held(&self) -> Option<(Transaction, u64)> {
        let client = self.client.as_ref().filter(|client| !client.is_in_doubt)?;
        let state = match client.stage {
            Stage::AtPrompt => client.standing.state,
            _ => client.dialect.state_during(client.standing.state, &client.input),
        };
        let is_alive = client.pid.and_then(process::describe).is_some();
        (is_alive && is_inside(state))
            .then_some((state?, client.began_ms.unwrap_or(client.typed_ms)))
    }

    /// Adds the transaction to a report on the output after `from`, and gives any note on it.
    pub fn describe(&self, report: &mut Report, from: Position) -> Option<Notice> {
        // A kernel speaks for itself.
        if self.client.is_none() && self.loss.is_none() {
            return None;
        }
        let is_waiting = matches!(report.status, Status::AwaitingInput | Status::Paused);
        let client = self.client.as_ref().filter(|it| it.stage == Stage::AtPrompt && is_waiting);
        let state = client.and_then(|client| client.standing.state);
        report.transaction_since_ms = client.and_then(|client| client.began_ms);
        let has_ended = report.status == Status::Completed;
        // An exit need print nothing.
        let is_news = |it: &Loss| it.at > from || (has_ended && it.is_by_exit && it.at == from);
        let loss = self.loss.filter(is_news).map(|loss| loss.fate);
        report.transaction = match loss {
            _ if is_inside(state) => state,
            None => state,
            Some(Fate::Unknown | Fate::CutOff | Fate::Unseen) => None,
            Some(_) => Some(Transaction::RolledBack),
        };
        match loss? {
            Fate::CutOff => Some(Notice::CommitCutOff),
            Fate::Unknown => Some(Notice::CommitUnknown),
            Fate::Unseen => None,
            _ if is_inside(state) => Some(Notice::EarlierRolledBack),
            _ => has_ended.then_some(Notice::RolledBackAtEnd),
        }
    }
}
