//! The tools by name, and what a server says of itself.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::call::Call;
use super::{coercion, schema};
use crate::error::{Error, Result};
use crate::refuse;

const TERMINAL_INSTRUCTIONS: &str = "\
For a REPL, debugger, database client or other interactive program, start it with shell_exec and \
a session_id, then use shell_send. ";
const KERNEL_INSTRUCTIONS: &str = "\
For Python work, and SQL through replhold.db, use kernel_exec: keep data in its variables and print only what you need. ";
const COMMON_INSTRUCTIONS: &str = "\
Sessions stay alive between calls and across restarts. A call returns as soon as the program \
waits for input or ends, so never sleep or poll. A reply's first line is its state; the rest is \
the new output. status=running means the wait ran out and nothing was killed: go on with \
session_read, or stop it with session_control interrupt. sure=false means the status is a guess. \
Long output is cut, but session_read grep searches all of it. Other agents in this workspace \
share these sessions (session_list). Close yours when done.";

/// Which tools a server offers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Menu {
    #[default]
    All,
    /// The kernel's tools, and those needed to answer, wait for and stop a cell
    Kernel,
    /// All but the kernel's tools
    Terminal,
    /// For `import replhold`
    #[value(hide = true)]
    Library,
}

impl Menu {
    pub fn instructions(self) -> String {
        let parts = [
            (Self::Terminal, TERMINAL_INSTRUCTIONS),
            (Self::Kernel, KERNEL_INSTRUCTIONS),
            (Self::All, COMMON_INSTRUCTIONS),
        ];
        parts.into_iter().filter(|(menu, _)| self.has(*menu)).map(|(_, text)| text).collect()
    }

    fn has(self, part: Self) -> bool {
        matches!(self, Self::All | Self::Library) || part == Self::All || self == part
    }
}

/// The tools of one menu.
pub struct Catalog(Vec<Tool>);

impl Catalog {
    pub fn of(menu: Menu) -> Self {
        use Menu::{All, Kernel, Terminal};
        use Reach::{ActsOnSessions, Reads};
        let mut tools = vec![
            Tool::new("shell_exec", "Start a session", Terminal, Call::ShellExec).main(),
            Tool::new("shell_send", "Send input", All, Call::ShellSend).main(),
            Tool::new("shell_send_raw", "Press keys", Terminal, Call::ShellSendRaw),
            Tool::new("session_read", "Read output", All, Call::SessionRead).main().only(Reads),
            Tool::new("session_list", "List sessions", All, Call::SessionList).main().only(Reads),
            Tool::new("session_control", "Control a session", All, Call::SessionControl)
                .main()
                .only(ActsOnSessions),
            Tool::new("kernel_exec", "Run a cell", Kernel, Call::KernelExec).main(),
            Tool::new("kernel_state", "Manage a kernel", Kernel, Call::KernelState),
            Tool::new("playbook", "Playbook", Kernel, Call::Playbook),
        ];
        tools.retain(|tool| menu.has(tool.menu));
        Self(tools)
    }

    pub fn tools(&self) -> &[Tool] {
        &self.0
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.iter().map(|tool| tool.name).collect()
    }

    pub fn find(&self, name: &str) -> Result<&Tool> {
        match self.0.iter().find(|tool| tool.name == name) {
            Some(tool) => Ok(tool),
            None => {
                let shown: String = name.chars().take(80).collect();
                refuse!(
                    "There is no tool {shown:?} here. The tools are {}.",
                    self.names().join(", ")
                )
            }
        }
    }
}

type Parser = dyn Fn(Value) -> serde_json::Result<Call> + Send + Sync;

/// How much a tool can do, by which a host decides whether to ask its user first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Reads,
    /// It may end a session's work, but runs no code of the caller's.
    ActsOnSessions,
    /// That includes a playbook's checks, and the cells that are imported or replayed.
    RunsCode,
}

pub struct Tool {
    pub name: &'static str,
    /// For a person who is asked to approve a call.
    pub title: &'static str,
    pub reach: Reach,
    /// A host that hides tools until the model searches for them should still show this one.
    pub is_main: bool,
    menu: Menu,
    schema: Value,
    parser: Box<Parser>,
}

impl Tool {
    fn new<Arguments>(
        name: &'static str,
        title: &'static str,
        menu: Menu,
        variant: fn(Arguments) -> Call,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + 'static,
    {
        let parser = Box::new(move |given| serde_json::from_value(given).map(variant));
        let schema = schema::generate::<Arguments>();
        Self { name, title, reach: Reach::RunsCode, is_main: false, menu, schema, parser }
    }

    fn only(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    fn main(self) -> Self {
        Self { is_main: true, ..self }
    }

    pub(super) fn description(&self) -> &str {
        self.schema["description"].as_str().unwrap_or_default()
    }

    pub(super) fn published_schema(&self) -> Map<String, Value> {
        schema::published(&self.schema)
    }

    pub fn argument_names(&self) -> Vec<&str> {
        coercion::argument_names(&self.schema)
    }

    pub fn parse(&self, given: Map<String, Value>) -> Result<Call> {
        let checked = coercion::coerce(self.name, &self.schema, given)?;
        (self.parser)(checked.into()).map_err(|error| Error::Refused(error.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case("session_read", json!({"timeout_ms": -1}), "from 0 to 86400000")]
    #[case("session_read", json!({"max_chars": 0}), "from 1 to 1000000")]
    #[case("session_read", json!({"from_char": 0}), "of at least 1")]
    #[case("session_read", json!({"session_id": "a/b"}), r#"session_id "a/b" is not valid"#)]
    #[case("session_control", json!({"action": "resize", "rows": 1}), "from 2 to 500")]
    #[case("session_list", json!({"all": true}), "It takes none.")]
    #[case("shell_send_raw", json!({"keys": vec!["a"; 1001]}), "up to 1000")]
    #[case("shell_exec", json!({"command": "", "env": {"A": "\0"}}), "up to 100000 bytes")]
    #[case("playbook", json!({"action": "list", "kind": "x"}), "instruction, skill, agent, not")]
    fn a_fields_limits_are_enforced(#[case] tool: &str, #[case] given: Value, #[case] says: &str) {
        let given = serde_json::from_value(given).unwrap();
        let refusal = Catalog::of(Menu::All).find(tool).unwrap().parse(given).err().unwrap();
        assert!(refusal.to_string().contains(says), "{refusal}");
    }
}
