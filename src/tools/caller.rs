//! Who is calling. It is built at the edge, and is all that lasts from one call to the next.

use std::sync::atomic::{AtomicBool, Ordering};

use super::playbook::{Editor, ReviewInterval};
use crate::agents::Party;
use crate::agents::roster::Roster;
use crate::client::Client;
use crate::error::Result;
use crate::protocol::Name;
use crate::store::Run;
use crate::wording::Audience;
use crate::{refuse, sys};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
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
    pub role: Role,
    pub(super) review_interval: ReviewInterval,
    is_introduction_owed: AtomicBool,
}

impl Caller {
    pub fn new(mut client: Client, role: Role) -> Self {
        if role == Role::Library
            && let Some(kernel) = client.enclosing_run()
        {
            client.speak_for(&kernel);
        }
        Self {
            roster: Roster::of(&client),
            client,
            role,
            review_interval: ReviewInterval::default(),
            is_introduction_owed: AtomicBool::new(role == Role::Model),
        }
    }

    pub fn audience(&self) -> Audience {
        match self.role {
            Role::Model | Role::Library => Audience::Model,
            Role::Person => Audience::Person,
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

    pub(super) fn party(&self) -> Result<Party> {
        match self.role {
            Role::Model | Role::Person => self.roster.party(),
            Role::Library => {
                let kernel = Name::try_from(self.own_kernel()?.id().to_owned())?;
                Ok(Party { kernel, agent: self.roster.current() })
            }
        }
    }

    /// This caller, as the playbook knows it.
    pub fn editor(&self) -> Result<Editor<'_>> {
        let party = self.party()?;
        let author = match (&party.agent, self.role) {
            (Some(agent), _) => format!("agent:{}", agent.record.id),
            (None, Role::Model) => "agent".to_owned(),
            (None, Role::Library) => format!("kernel:{}", party.kernel),
            (None, Role::Person) => match sys::user::account() {
                Some(account) => format!("user:{}", account.name.display()),
                None => "user".to_owned(),
            },
        };
        Ok(Editor { client: &self.client, roster: &self.roster, party, author })
    }
}
