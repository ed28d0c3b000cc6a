//! `replhold db`.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use crate::databases::{Database, Surroundings};
use crate::error::{Doing, Result};
use crate::programs::Programs;
use crate::store::{Home, Run, Workspace};

#[derive(clap::Args)]
pub struct Db {
    /// A name in the settings, or a SQLite or DuckDB file
    name: Option<String>,
    /// For the client, such as -c 'select 1'
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Db {
    /// Becomes the client, so that a session that runs this command is that client's.
    pub fn run(self) -> Result<ExitCode> {
        let home = Home::find()?;
        let cwd = std::env::current_dir().doing("find the current folder")?;
        let around = Surroundings { cwd: &cwd, variables: &Surroundings::own_variables() };
        let client = Database::find(&home, &self.name.unwrap_or_default(), &around)?.client()?;
        if !client.unkept.is_empty() {
            eprintln!("replhold: this client cannot keep {}.", client.unkept.join(" or "));
        }
        let mut words = vec![client.program.to_string_lossy().into_owned()];
        words.extend(client.arguments.into_iter().chain(self.arguments));

        let (programs, _faults) = Programs::load(&home);
        let run = std::env::var_os(Run::VARIABLE);
        let run = run.map(|name| Workspace::around(home, &cwd).run_named(name));
        let in_session = run.and_then(|run| programs.nested_command(&words, run.folder()));
        let mut command = in_session.unwrap_or_else(|| {
            let mut command = Command::new(&client.program);
            command.args(&words[1..]);
            command
        });
        Err(command.envs(client.variables).exec()).doing(format_args!("start {}", words[0]))
    }
}
