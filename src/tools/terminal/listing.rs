//! `session_list`, and the rows that `replhold ls` shows too.

use futures_util::{StreamExt, stream};

use crate::client::Client;
use crate::error::{Error, Result};
use crate::programs::passwords;
use crate::protocol::{Budget, Summary, Transaction};
use crate::store::{Meta, Run};
use crate::tools::fields::Fields;
use crate::tools::outcome::Outcome;
use crate::tools::text::{age, megabytes, shorten};

/// Sessions that ended by themselves stay listed for their output, but only the latest.
const ENDED_ROWS: usize = 10;
const AT_ONCE: usize = 64;

pub struct SessionRow {
    pub id: String,
    /// A live session is listed even if this cannot be read, so that it can be found and closed.
    pub meta: Result<Meta>,
    pub summary: Summary,
    /// The session that started this sub-agent, or the sub-agent whose kernel this is.
    pub parent: Option<String>,
    /// How many of its ancestors are listed above it.
    pub depth: usize,
}

impl SessionRow {
    /// What is wrong with its records, if anything is.
    pub fn damage(&self) -> Option<String> {
        let error = self.meta.as_ref().err()?;
        Some(format!("session \"{}\" is live and can be closed, but is damaged. {error}", self.id))
    }

    /// Its transaction, where there is something to say of one.
    pub fn transaction(&self) -> Option<Transaction> {
        self.summary.report.transaction.filter(|state| *state != Transaction::None)
    }

    fn with_transaction(&self, fields: Fields) -> Fields {
        fields
            .maybe("transaction", self.transaction().map(Transaction::as_str))
            .maybe("transaction_age", self.summary.report.transaction_since_ms.map(age))
    }

    fn brief(&self) -> String {
        let transaction = self.with_transaction(Fields::default());
        let line = format!("{} {} {transaction}", self.id, self.summary.report.status.as_str());
        line.trim_end().to_owned()
    }

    fn fields(&self) -> Fields {
        let meta = self.meta.as_ref().ok();
        let last_line = shorten(&self.summary.last_line, 80);
        self.with_transaction(Fields::of_status(&self.id, &self.summary.report))
            .maybe("parent", self.parent.as_deref())
            .maybe("pid", meta.map(|meta| meta.pid))
            .maybe("age", meta.map(|meta| age(meta.started_ms)))
            .maybe("memory", megabytes(self.summary.memory_bytes))
            .maybe("command", meta.map(|meta| shorten(&meta.command, 60)))
            .flag("damaged", meta.is_none())
            .maybe("last_line", Some(last_line).filter(|line| !line.is_empty()))
    }
}

/// Asks many holders at a time, and returns their answers in order.
pub async fn for_each<T, F: Future>(items: Vec<T>, ask: impl FnMut(T) -> F) -> Vec<F::Output> {
    stream::iter(items).map(ask).buffered(AT_ONCE).collect().await
}

/// The live sessions, then those that ended: all of them, or the latest that nobody closed.
pub async fn rows(client: &Client, all: bool) -> Result<Vec<SessionRow>> {
    client.free_descriptors();
    let runs = client.workspace.try_sessions()?.into_iter().map(|(_, run)| run);
    let (live, mut ended): (Vec<Run>, Vec<Run>) = runs.partition(Run::is_live);
    ended.retain(|run| all || !run.progress().is_closed());
    ended.sort_by_cached_key(Run::untouched_for);
    if !all {
        ended.truncate(ENDED_ROWS);
    }

    // The files are read first, since asking the holders may take every descriptor that is left.
    let mut listed = Vec::new();
    for run in live.into_iter().chain(ended) {
        let meta =
            run.meta().map(|meta| Meta { command: passwords::masked(&meta.command), ..meta });
        if meta.is_ok() || run.is_live() {
            listed.push((run, meta));
        }
    }
    let unreachable = |error: Error| Summary { last_line: error.to_string(), ..Summary::default() };
    let row = |(run, meta): (Run, Result<Meta>)| async move {
        let mut summary = client.describe(&run).await.unwrap_or_else(unreachable);
        // In a shell it may be the command that is running.
        summary.last_line = passwords::masked(&summary.last_line);
        SessionRow { id: run.id().to_owned(), meta, summary, parent: None, depth: 0 }
    };
    Ok(for_each(listed, row).await)
}

pub fn outcome(rows: &[SessionRow]) -> Outcome {
    let fields = Fields::default().with("sessions", rows.len());
    let mut outcome = Outcome::listing(fields, rows.iter().map(SessionRow::fields).collect());
    if outcome.output.head.len() > Budget::default().max_chars {
        outcome.output.head = rows.iter().map(SessionRow::brief).collect::<Vec<_>>().join("\n");
        outcome.note("too many for details; `replhold ls` shows them".to_owned());
    }
    for damage in rows.iter().filter_map(SessionRow::damage) {
        outcome.note(damage);
    }
    outcome
}
