//! Follows a database client's transaction from prompt to prompt.

use crate::holder::observer::Verdict;
use crate::programs::transactions::{ClientExchange, Dialect, Fate};
use crate::protocol::{Notice, PromptType, Report, Status, Transaction};
use crate::store::markup::Show;
use crate::store::transcript::{Position, Writer};
use crate::sys::process::{self, Pid};
use crate::terminal::prompts::PromptStyle;
use crate::terminal::typing;

/// The two ends of a long result hold any word on the transaction.
const OUTPUT_CHARS: usize = 100_000;
const INPUT_BYTES: usize = 1 << 20;

struct DatabaseClient {
    dialect: Dialect,
    pid: Option<Pid>,
    state: Option<Transaction>,
    /// Its prompt has been changed, and may no longer show the state.
    is_in_doubt: bool,
    is_at_prompt: bool,
    /// Where the exchange began, and what has been typed in it.
    since: Position,
    input: String,
}

#[derive(Default)]
pub struct Database {
    client: Option<DatabaseClient>,
    /// The latest exchange lost its connection in the middle of a transaction.
    was_reset: bool,
    /// How the latest transaction was lost, and where the transcript stood then.
    loss: Option<(Fate, Position)>,
}

impl Database {
    pub fn was_reset(&self) -> bool {
        self.was_reset
    }

    pub fn note_input(&mut self, typed: &str) {
        self.was_reset = false;
        if let Some(client) = self.client.as_mut().filter(|client| client.input.len() < INPUT_BYTES)
        {
            client.input.push_str(&typing::unquoted(typed));
            client.is_at_prompt = false;
        }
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
        let state = dialect.state(verdict.prompt(), tag);
        let client = self.client.get_or_insert_with(|| {
            let is_in_doubt =
                pid.is_some_and(|pid| dialect.arguments_hide_state(&process::arguments(pid)));
            DatabaseClient {
                dialect,
                pid,
                state,
                is_in_doubt,
                is_at_prompt: true,
                since: transcript.end(),
                input: String::new(),
            }
        });
        client.is_at_prompt = true;
        // Statements on the same line as an unfinished one have run, and may have moved the state.
        if verdict.reading.kind != Some(PromptType::Continuation) || state != client.state {
            self.conclude(state, tag.is_some(), transcript);
        }
    }

    /// The client is gone, and with it any transaction.
    pub fn end(&mut self, transcript: &Writer) {
        self.conclude(None, true, transcript);
        self.client = None;
    }

    fn conclude(&mut self, after: Option<Transaction>, is_tagged: bool, transcript: &Writer) {
        let Some(client) = &mut self.client else { return };
        let range = (std::mem::replace(&mut client.since, transcript.end()), transcript.end());
        let output = transcript.reader().excerpt(range, Show::Output, 0, OUTPUT_CHARS).abridged();
        let input = std::mem::take(&mut client.input);
        // Ctrl-C throws away what was typed before it.
        let input = input
            .rsplit_once('\x03')
            .filter(|_| output.trim().is_empty())
            .map_or(&*input, |(_, after)| after);
        let exchange = ClientExchange { before: client.state, input, output: &output, after };
        self.was_reset = client.dialect.is_reset(&exchange);
        let shows_state =
            is_tagged || matches!(after, Some(Transaction::Open | Transaction::Failed));
        client.is_in_doubt =
            !shows_state && (client.is_in_doubt || client.dialect.prompt_hides_state(&exchange));
        let fate =
            if client.is_in_doubt { Fate::NothingLost } else { client.dialect.fate(&exchange) };
        client.state = after.filter(|_| !client.is_in_doubt);
        if fate != Fate::NothingLost {
            self.loss = Some((fate, transcript.end()));
        }
    }

    /// Adds the transaction to a report on the output after `from`, and gives any note on it.
    pub fn describe(&self, report: &mut Report, from: Position) -> Option<Notice> {
        if self.client.is_none() && self.loss.is_none() {
            return None;
        }
        let at_prompt = |client: &&DatabaseClient| {
            client.is_at_prompt && matches!(report.status, Status::AwaitingInput | Status::Paused)
        };
        let state = self.client.as_ref().filter(at_prompt).and_then(|client| client.state);
        let has_ended = report.status == Status::Completed;
        let loss = self
            .loss
            .filter(|&(_, at)| at > from || (has_ended && at == from))
            .map(|(fate, _)| fate);
        report.transaction = match (loss, state) {
            (None, _) | (_, Some(Transaction::Open | Transaction::Failed)) => state,
            (Some(Fate::Unknown | Fate::CutOff), _) => None,
            (Some(_), _) => Some(Transaction::RolledBack),
        };
        match (loss?, state) {
            (Fate::CutOff, _) => Some(Notice::CommitCutOff),
            (Fate::Unknown, _) => Some(Notice::CommitUnknown),
            (_, Some(Transaction::Open | Transaction::Failed)) => Some(Notice::EarlierRolledBack),
            _ => has_ended.then_some(Notice::RolledBackAtEnd),
        }
    }
}
