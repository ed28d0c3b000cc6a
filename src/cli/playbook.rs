//! `replhold playbook`: the tool's actions, and those that only a person may take.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use rustix::fs::FileType;
use serde_json::{Value, json};

use super::calling::into_object;
use super::place::Place;
use super::printing::{fit_for_stdout, say, visible};
use super::text::{read_file, read_stdin};
use crate::error::{Doing, Result};
use crate::playbook::exchange::{self, Shared};
use crate::playbook::{Edit, Entry, Kind, Playbook, Record};
use crate::protocol::Name;
use crate::tools::{self, Call, Caller, CallerKind, Catalog, Menu, PlaybookEditor, Stored};
use crate::wording::Audience;
use crate::{limits, refuse};

#[derive(clap::Args)]
#[command(mut_args(|option| option.global(true)))]
pub struct PlaybookCommand {
    #[command(subcommand)]
    action: DeskAction,
    #[command(flatten)]
    place: Place,
    /// How long an entry's checks may take
    #[arg(long, default_value_t = 30_000, value_name = "MS")]
    timeout_ms: u64,
}

#[derive(clap::Subcommand)]
enum DeskAction {
    /// List the entries
    List {
        #[arg(long)]
        kind: Option<Kind>,
    },
    /// Print an entry's text
    Get {
        name: String,
        /// [default: the latest]
        #[arg(long)]
        version: Option<u64>,
    },
    /// Store a new version, once it has passed its checks
    Put {
        name: String,
        #[arg(long)]
        kind: Option<Kind>,
        /// The lesson or the Python source [default: standard input]
        #[arg(long, allow_hyphen_values = true, conflicts_with = "file")]
        text: Option<String>,
        /// Take the text from this file; - is the standard input
        #[arg(long)]
        file: Option<PathBuf>,
        /// Python that this version and all later ones must pass; alone, it keeps an entry's text
        #[arg(long)]
        check: Option<String>,
        /// Store it only if this is still the latest version
        #[arg(long)]
        version: Option<u64>,
    },
    /// Delete an entry; its history and checks remain
    Delete { name: String },
    /// List an entry's versions, and the checks in force
    History { name: String },
    /// Make an earlier version's text the latest
    Rollback {
        name: String,
        /// [default: the one before the latest]
        #[arg(long)]
        version: Option<u64>,
    },
    /// Print a digest of the cells since the last review
    Review,
    /// Print every entry with its checks, as TOML
    Export,
    /// Store the entries of an export. This runs their code
    Import { file: PathBuf },
    /// Show the reviewer's proposals as diffs
    Proposals,
    /// Show a proposal's diff, and store it if you agree
    Accept { proposal: u64 },
    /// Discard a proposal
    Reject { proposal: u64 },
    /// Show a check, and stop requiring it if you agree
    Retire {
        name: String,
        /// Its number in the entry's history
        check: u64,
    },
}

impl PlaybookCommand {
    pub async fn run(self) -> Result<ExitCode> {
        let caller = Caller::new(self.place.client("cli")?, CallerKind::Person);
        let book = Playbook::of(&caller.client.workspace);
        let desk = Desk { book, editor: caller.editor()?, timeout_ms: self.timeout_ms };
        desk.act(self.action).await.map(|()| ExitCode::SUCCESS)
    }
}

struct Desk<'a> {
    book: Playbook,
    editor: PlaybookEditor<'a>,
    timeout_ms: u64,
}

impl Desk<'_> {
    async fn act(&self, action: DeskAction) -> Result<()> {
        match action {
            DeskAction::List { kind } => self.tool(json!({"action": "list", "kind": kind})).await?,
            DeskAction::Get { name, version } => {
                let entry = self.known(&name)?;
                let text = entry.at(version)?.1.edit.text.as_deref().unwrap_or_default();
                say(fit_for_stdout(text.strip_suffix('\n').unwrap_or(text).to_owned()));
            }
            DeskAction::Put { name, kind, text, file, check, version } => {
                let text = match file.as_deref().map(read_file).transpose()?.or(text) {
                    Some(text) => Some(text),
                    None => self.text_by_default(&name, check.is_some())?,
                };
                let put = json!({"action": "put", "name": name, "kind": kind, "text": text,
                    "check": check, "version": version});
                self.tool(put).await?;
            }
            DeskAction::Delete { name } => {
                self.tool(json!({"action": "delete", "name": name})).await?
            }
            DeskAction::History { name } => {
                self.tool(json!({"action": "history", "name": name})).await?
            }
            DeskAction::Rollback { name, version } => {
                self.tool(json!({"action": "rollback", "name": name, "version": version})).await?;
            }
            DeskAction::Review => self.tool(json!({"action": "review"})).await?,
            DeskAction::Export => self.export()?,
            DeskAction::Import { file } => self.import(exchange::read(&file)?).await?,
            DeskAction::Proposals => self.show_proposals()?,
            DeskAction::Accept { proposal } => {
                let Record { author, edit, .. } = self.book.proposal(proposal)?;
                let author = format!("{author}, accepted by {}", self.editor.author);
                let question = format!("Accept proposal {proposal}?");
                self.store_if_agreed(&self.book.entry(&edit.name)?, edit, author, &question)
                    .await?;
                self.book.settle(proposal)?;
            }
            DeskAction::Reject { proposal } => {
                self.book.proposal(proposal)?;
                self.book.settle(proposal)?;
                say(format_args!("rejected {proposal}"));
            }
            DeskAction::Retire { name, check } => {
                let (entry, author) = (self.known(&name)?, self.editor.author.clone());
                let question = format!("Retire check {check} of {name}?");
                self.store_if_agreed(&entry, entry.retire(check)?, author, &question).await?;
            }
        }
        Ok(())
    }

    fn known(&self, name: &str) -> Result<Entry> {
        self.book.known(&Name::parse("The name", name)?)
    }

    /// The text for a `put` with neither `--text` nor `--file`. `None` keeps the entry's own.
    fn text_by_default(&self, name: &str, has_check: bool) -> Result<Option<String>> {
        let entry = self.book.entry(&Name::parse("The name", name)?)?;
        if has_check && entry.present().is_some() {
            // A script that only adds a check may have anything on its standard input.
            if is_stdin_redirected() {
                eprintln!(
                    "replhold: {name} keeps its text. To read standard input, pass --file -."
                );
            }
            return Ok(None);
        }
        let text = if std::io::stdin().is_terminal() { String::new() } else { read_stdin()? };
        if text.trim().is_empty() {
            refuse!(
                "put needs the lesson or the Python source. Give it with --text, with --file, or \
                 on standard input."
            );
        }
        Ok(Some(text))
    }

    async fn tool(&self, mut arguments: Value) -> Result<()> {
        arguments["timeout_ms"] = self.timeout_ms.into();
        arguments["max_chars"] = (*limits::MAX_CHARS.end()).into();
        let call = Catalog::of(Menu::All).find("playbook")?.parse(into_object(arguments))?;
        if let Call::Playbook(call) = call {
            say(visible(
                &tools::call_playbook(&self.editor, call).await?.to_text(Audience::Person),
            ));
        }
        Ok(())
    }

    async fn store(
        &self,
        editor: &PlaybookEditor<'_>,
        edit: Edit,
        base: Option<u64>,
    ) -> Result<()> {
        let name = edit.name.clone();
        say(match editor.store(edit, base, self.timeout_ms).await? {
            Stored::Version(version) => format!("name={name} version={version}"),
            Stored::Proposal(number) => format!("name={name} proposal={number}"),
        });
        Ok(())
    }

    /// What is stored is what was shown: a version that comes in meanwhile stops it.
    async fn store_if_agreed(
        &self,
        entry: &Entry,
        edit: Edit,
        author: String,
        question: &str,
    ) -> Result<()> {
        say(self.describe(entry, &edit));
        if self.editor.actor.agent.is_some() || !std::io::stdin().is_terminal() {
            refuse!("Nothing was changed: this is for a person to confirm. Run it in a terminal.");
        }
        let mut answer = String::new();
        let mut terminal = std::io::stderr();
        write!(terminal, "{question} [y/N] ")
            .and_then(|()| std::io::stdin().read_line(&mut answer))
            .doing("ask")?;
        if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
            refuse!("Nothing was changed.");
        }
        let editor = PlaybookEditor { actor: self.editor.roster.actor()?, author, ..self.editor };
        self.store(&editor, edit, Some(entry.version())).await
    }

    fn describe(&self, entry: &Entry, edit: &Edit) -> String {
        let (change, kind) = (edit.change.as_str(), edit.kind.as_str());
        visible(format!("{change} {kind} {}\n{}", edit.name, entry.diff(edit)).trim_end())
    }

    /// What is sound is exported, even if the command then fails for what is not.
    fn export(&self) -> Result<()> {
        let exported = exchange::export(&self.book)?;
        say(fit_for_stdout(exported.text).trim_end());
        if !exported.damage.is_empty() {
            refuse!("{}", visible(&exported.damage.join("\n")));
        }
        Ok(())
    }

    fn show_proposals(&self) -> Result<()> {
        let waiting = self.book.proposals();
        if waiting.is_empty() {
            eprintln!("No proposal is waiting.");
        }
        for number in waiting {
            let Record { author, time, edit } = self.book.proposal(number)?;
            let diff = self.describe(&self.book.entry(&edit.name)?, &edit);
            say(format_args!("proposal {number}, by {author} at {time}: {diff}\n"));
        }
        Ok(())
    }

    /// A skill's check may call one that comes later in the file, so failures get another turn.
    async fn import(&self, mut waiting: Vec<Shared>) -> Result<()> {
        loop {
            let (count, mut refusals) = (waiting.len(), Vec::new());
            for shared in std::mem::take(&mut waiting) {
                if let Err(error) = self.import_one(&shared).await {
                    refusals.push(visible(error.wording().to(Audience::Person)));
                    waiting.push(shared);
                }
            }
            match waiting.len() {
                0 => return Ok(()),
                left if left == count => refuse!("{left} not imported.\n{}", refusals.join("\n")),
                _ => {}
            }
        }
    }

    async fn import_one(&self, Shared { name, kind, text, checks }: &Shared) -> Result<()> {
        let entry = self.book.entry(name)?;
        let edit = entry.put(Some(*kind), Some(text), checks.clone())?;
        if entry.diff(&edit).is_empty() {
            say(format_args!("name={name} version={} unchanged=true", entry.version()));
            return Ok(());
        }
        self.store(&self.editor, edit, None).await
    }
}

/// Whether standard input is a file or a pipe, as after `<` or `|`.
fn is_stdin_redirected() -> bool {
    rustix::fs::fstat(std::io::stdin()).is_ok_and(|stdin| {
        matches!(FileType::from_raw_mode(stdin.st_mode), FileType::RegularFile | FileType::Fifo)
    })
}
