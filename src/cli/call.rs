//! `replhold call`: any tool, with the arguments that a model would give it.

use std::process::ExitCode;

use serde_json::{Map, Value};

use super::calling::CallOptions;
use super::text::text_or_stdin;
use crate::error::Result;
use crate::refuse;
use crate::tools::shorten;

#[derive(clap::Args)]
pub struct AnyCall {
    /// shell_exec, shell_send, shell_send_raw, session_read, session_list, session_control,
    /// kernel_exec, kernel_state or playbook
    tool: String,
    /// A list or an object is given as JSON; a value of - is the standard input
    #[arg(value_name = "KEY=VALUE")]
    arguments: Vec<String>,
    #[command(flatten)]
    options: CallOptions,
}

impl AnyCall {
    pub async fn run(self) -> Result<ExitCode> {
        let id = self.arguments.iter().find_map(|pair| pair.strip_prefix("session_id="));
        // A session that is yet to start is in no sandbox, whatever is there under its id.
        let id = id.filter(|_| self.tool != "shell_exec");
        self.options.call(&self.tool, id, || self.parse_arguments()).await
    }

    /// Every value is a string, which the tool's schema then gives its type.
    fn parse_arguments(&self) -> Result<Value> {
        let mut given = Map::new();
        for pair in &self.arguments {
            let Some((key, value)) = pair.split_once('=') else {
                refuse!(
                    "{:?} is not KEY=VALUE. Name each argument, and quote one that has spaces.",
                    shorten(pair, 60)
                );
            };
            if given.insert(key.to_owned(), text_or_stdin(Some(value))?.into()).is_some() {
                refuse!("{key} is given twice. Give it once; a list goes in JSON.");
            }
        }
        Ok(given.into())
    }
}
