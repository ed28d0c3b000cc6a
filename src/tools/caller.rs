//! Who is calling. It is built at the edge, and is all that lasts from one call to the next.

use std::sync::atomic::{AtomicBool, Ordering};

use super::endings::Endings;
use super::playbook::{PlaybookEditor, ReviewInterval};
use crate::agents::Actor;
use crate::agents::roster::Roster;
use crate::client::Client;
use crate::error::Result;
use crate::protocol::Name;
use crate::store::Run;
use crate::wording::Audience;
use crate::{refuse, sys};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CallerKind {
    /// Behind an MCP host.
    Model,
    /// At the command line.
    Person,
    /// A kernel's code, through `import replhold`.
    Library,
}

pub struct Caller {
    pub client: Client,
    pub roster: Roster,
    pub kind: CallerKind,
    pub(super) review_interval: ReviewInterval,
    pub(super) endings: Endings,
    is_introduction_owed: AtomicBool,
}

impl Caller {
    pub fn new(mut client: Client, kind: CallerKind) -> Self {
        if kind == CallerKind::Library
            && let Some(kernel) = client.enclosing_run()
        {
            client.speak_for(&kernel);
        }
        Self {
            roster: Roster::of(&client),
            client,
            kind,
            review_interval: ReviewInterval::default(),
            endings: Endings::default(),
            is_introduction_owed: AtomicBool::new(kind == CallerKind::Model),
        }
    }

    pub fn audience(&self) -> Audience {
        match self.kind {
            CallerKind::Model | CallerKind::Library => Audience::Model,
            CallerKind::Person => Audience::Person,
        }
    }

    /// True the first time that a model asks, and never again.
    pub(super) fn take_introduction(&self) -> bool {
        self.is_introduction_owed.swap(false, Ordering::Relaxed)
    }

    /// The kernel whose code is calling.
    pub(super) fn own_kernel(&self) -> Result<Run> {
        match self.client.enclosing_run() {
            Some(run) => Ok(run),
            None => refuse!("{} is not set: this is not a kernel.", Run::VARIABLE),
        }
    }

    pub(super) fn actor(&self) -> Result<Actor> {
        match self.kind {
            CallerKind::Model | CallerKind::Person => self.roster.actor(),
            CallerKind::Library => {
                let kernel = Name::try_from(self.own_kernel()?.id().to_owned())?;
                Ok(Actor { kernel, agent: self.roster.current() })
            }
        }
    }

    /// This caller, as the playbook knows it.
    pub fn editor(&self) -> Result<PlaybookEditor<'_>> {
        let actor = self.actor()?;
        let author = match (&actor.agent, self.kind) {
            (Some(agent), _) => format!("agent:{}", agent.record.id),
            (None, CallerKind::Model) => "agent".to_owned(),
            (None, CallerKind::Library) => format!("kernel:{}", actor.kernel),
            (None, CallerKind::Person) => match sys::user::account() {
                Some(account) => format!("user:{}", account.name.display()),
                None => "user".to_owned(),
            },
        };
        Ok(PlaybookEditor { client: &self.client, roster: &self.roster, actor, author })
    }
}
