//! The program of a sub-agent's session. It runs the user's command with no shell between, keeps
//! its standard output as the answer, and holds it to its time limit whoever else has gone.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use super::outcome::AgentVerdict;
use super::{Agent, VARIABLE, closing, command};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::playbook::records;
use crate::protocol::{Budget, Op};
use crate::refuse;
use crate::store::{Run, files, now_ms};
use crate::sys::signals::{self, Signal};

const ANSWER_BYTES: usize = 64 << 20;
/// What the command left running may keep its output open for ever.
const LAST_WORDS: Duration = Duration::from_millis(200);
const NOT_FOUND: i32 = 127;

pub async fn supervise(client: &Client) -> Result<ExitCode> {
    let workspace = &client.workspace;
    let agent = std::env::var(VARIABLE).ok().and_then(|key| Agent::find(workspace, &key));
    let run = std::env::var(Run::VARIABLE).ok().map(|name| workspace.run_named(name));
    let Some((mut agent, run)) =
        agent.zip(run).filter(|(it, run)| it.record.id.as_str() == run.id())
    else {
        refuse!("This command is replhold's own. Start a sub-agent with `replhold agent start`.");
    };
    agent.note_run(run.clone())?;
    // These keys are for the command, which may well outlive them.
    signals::survive(&[Signal::INT, Signal::QUIT]).doing("catch signals")?;

    let left = Duration::from_millis(agent.record.deadline_ms.saturating_sub(now_ms()));
    let Ok(ended) = tokio::time::timeout(left, run_command(&agent)).await else {
        let seconds = agent.record.deadline_ms.saturating_sub(agent.record.started_ms) as f64 / 1e3;
        let fault = format!("was ended at its time limit of {seconds} s ([agent] time_limit)");
        eprintln!("\nreplhold: this sub-agent {fault}");
        let verdict = AgentVerdict { fault: Some(fault), ..AgentVerdict::default() };
        let _ = records::write(&agent.verdict_path(), &verdict);
        closing::close_dependants(client, &run).await;
        return client.call(run, Op::Close, Budget::default()).await.map(|_| ExitCode::FAILURE);
    };
    let (verdict, signal) = ended?;
    if let Some(kernel) = agent.kernel_run(workspace) {
        let _ = client.call(kernel, Op::Close, Budget::default()).await;
    }
    agent.clear_up(workspace);
    records::write(&agent.verdict_path(), &verdict)?;
    if let Some(signal) = signal {
        // The session ends as its command did, without a core file to replace the command's.
        signals::die_of(signal);
    }
    Ok(ExitCode::from(verdict.exit_code.map_or(1, |code| code as u8)))
}

/// Also returns the number of the signal that ended it.
async fn run_command(agent: &Agent) -> Result<(AgentVerdict, Option<i32>)> {
    let child = match spawn(agent) {
        Ok(child) => child,
        Err(error) => {
            let program = agent.record.command.first().map_or("", String::as_str);
            eprintln!("replhold: could not run {program:?}: {error}. Check the user's settings.");
            return Ok((
                AgentVerdict { exit_code: Some(NOT_FOUND), ..AgentVerdict::default() },
                None,
            ));
        }
    };
    let mut answer = AnswerFile::new(agent)?;
    let status = answer.collect(child).await.doing("follow the sub-agent")?;
    let verdict = AgentVerdict {
        exit_code: status.code(),
        signal: status.signal().map(signals::name),
        fault: answer.fault.filter(|_| status.success()),
    };
    Ok((verdict, status.signal()))
}

fn spawn(agent: &Agent) -> io::Result<Child> {
    let prompt = std::fs::read_to_string(agent.prompt_path())?;
    let mut arguments = command::arguments(agent, &prompt).into_iter();
    let mut command = Command::new(arguments.next().unwrap_or_default());
    if !["prompt", "prompt_file"].iter().any(|it| command::mentions(&agent.record.command, it)) {
        command.stdin(File::open(agent.prompt_path())?);
    }
    command.args(arguments).stdout(Stdio::piped()).spawn()
}

struct AnswerFile {
    file: File,
    bytes: usize,
    fault: Option<String>,
}

impl AnswerFile {
    fn new(agent: &Agent) -> Result<Self> {
        let file = files::open_for_appending(&agent.answer_path()).doing("store the answer")?;
        Ok(Self { file, bytes: 0, fault: None })
    }

    async fn collect(&mut self, mut child: Child) -> io::Result<ExitStatus> {
        let Some(mut output) = child.stdout.take() else { return child.wait().await };
        let copy = async {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = output.read(&mut buffer).await {
                self.add(&buffer[..count]);
            }
        };
        tokio::pin!(copy);
        tokio::select! {
            () = &mut copy => {}
            _ = child.wait() => drop(tokio::time::timeout(LAST_WORDS, copy).await),
        }
        child.wait().await
    }

    fn add(&mut self, bytes: &[u8]) {
        let mut terminal = io::stdout();
        let _ = terminal.write_all(bytes).and_then(|()| terminal.flush());
        self.bytes += bytes.len();
        if self.bytes > ANSWER_BYTES {
            self.fault = Some(format!("printed more than {} MB", ANSWER_BYTES >> 20));
        } else if let Err(error) = self.file.write_all(bytes) {
            self.fault = Some(format!("finished, but its answer could not be stored: {error}"));
        }
    }
}
