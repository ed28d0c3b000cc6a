//! A Jupyter kernel that the bridge has started.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use regex::{Captures, Regex};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

use crate::error::{Doing, Result};
use crate::kernel::kernelspecs::{self, Kernelspec};
use crate::refuse;
use crate::sys::process::{self, Pid, Process, Signal};
use crate::sys::programs::search_path;

const KEPT_BYTES: usize = 1500;
const COMPUTING_SAMPLE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum Interrupts {
    Signal,
    Message,
    /// Deno's kernel dies of the signal, and hangs for good if the message finds it waiting.
    MessageWhileComputing,
    /// Somebody else's IRkernel, which ignores the message and is not ours to signal.
    Never,
}

impl Interrupts {
    /// Otherwise a question stays open at an interrupt, so that it can still be answered.
    pub fn end_questions(self) -> bool {
        matches!(self, Self::Signal | Self::Message)
    }
}

pub struct KernelProcess {
    child: Child,
    /// It leads a group of its own, so that only the bridge hears the terminal's Ctrl-C.
    group: Pid,
    output: Option<pipe::Receiver>,
    connection_file: PathBuf,
    /// As its kernelspec asks.
    pub interrupts: Interrupts,
    /// Whether what it writes past Jupyter's protocol is shown at once, or only if it dies.
    pub is_shown: bool,
    unshown: Vec<u8>,
}

impl KernelProcess {
    pub fn start(folder: &Path, connection_file: PathBuf) -> Result<Self> {
        let spec = Kernelspec::read(folder)?;
        let filled = |word: &String| {
            word.replace("{connection_file}", &connection_file.to_string_lossy())
                .replace("{resource_dir}", &folder.to_string_lossy())
        };
        let words: Vec<String> = spec.argv.iter().map(filled).collect();
        let Some((program, arguments)) = words.split_first() else {
            refuse!("The kernelspec in {} has an empty argv. Install it again.", folder.display());
        };
        let (reader, writer) = std::io::pipe().doing("start the kernel")?;
        let mut command = Command::new(program);
        command.args(arguments).process_group(0).stdin(Stdio::null());
        command.stdout(writer.try_clone().doing("start the kernel")?).stderr(writer);
        let path = kernelspecs::programs_folder(folder).into_iter().chain(search_path());
        command.envs(std::env::join_paths(path).map(|path| ("PATH", path)));
        command.envs(spec.env.iter().map(|(name, value)| (name, with_variables(value))));
        command.env("JPY_PARENT_PID", std::process::id().to_string());
        process::die_with_parent(command.as_std_mut());
        let child = command.spawn().doing(format_args!("run {program}, as its kernelspec says"))?;
        let output = pipe::Receiver::from_owned_fd(OwnedFd::from(reader));
        Ok(Self {
            group: child.id().unwrap_or_default() as Pid,
            child,
            output: Some(output.doing("start the kernel")?),
            connection_file,
            interrupts: match spec.interrupt_mode {
                Some(mode) if mode.eq_ignore_ascii_case("message") => Interrupts::Message,
                _ => Interrupts::Signal,
            },
            is_shown: false,
            unshown: Vec::new(),
        })
    }

    /// Passes its output on until it ends. Nothing is lost if this is cancelled.
    pub async fn ending(&mut self) -> Option<ExitStatus> {
        loop {
            let readable = async {
                match &self.output {
                    Some(output) => output.readable().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                status = self.child.wait() => return status.ok(),
                _ = readable => self.pass_output(),
            }
            // A flood must not keep an interrupt waiting.
            tokio::task::yield_now().await;
        }
    }

    /// As much as a pipe holds.
    pub fn pass_output(&mut self) {
        let mut bytes = [0; 1 << 16];
        match self.output.as_ref().map(|output| output.try_read(&mut bytes)) {
            Some(Ok(0)) => self.output = None,
            Some(Ok(count)) if self.is_shown => super::outputs::write(&bytes[..count]),
            Some(Ok(count)) => {
                self.unshown.extend(&bytes[..count]);
                self.unshown.drain(..self.unshown.len().saturating_sub(KEPT_BYTES));
            }
            Some(Err(_)) | None => {}
        }
    }

    pub fn forget_output(&mut self) {
        self.pass_output();
        self.unshown.clear();
    }

    pub fn show_last_words(&mut self) {
        self.pass_output();
        super::outputs::write(&std::mem::take(&mut self.unshown));
    }

    pub fn describe(&self) -> Option<Process> {
        process::describe(self.group)
    }

    pub async fn is_computing(&self) -> bool {
        let used = || self.describe().map(|it| it.cpu).unwrap_or_default();
        let before = used();
        tokio::time::sleep(COMPUTING_SAMPLE).await;
        used() > before + COMPUTING_SAMPLE / 20
    }

    pub fn interrupt(&self) {
        process::signal_group(self.group, Signal::INT);
    }
}

impl Drop for KernelProcess {
    fn drop(&mut self) {
        // Once it has been waited for, its number may be another's.
        if self.child.id().is_some() {
            process::signal_group(self.group, Signal::KILL);
        }
        let _ = std::fs::remove_file(&self.connection_file);
    }
}

/// With `${NAME}` and `$NAME` filled in, where they are set.
fn with_variables(value: &str) -> String {
    let Ok(reference) = Regex::new(r"\$\{(\w+)\}|\$(\w+)") else { return value.to_owned() };
    let setting = |found: &Captures| {
        let (whole, [name]) = found.extract();
        std::env::var(name).unwrap_or_else(|_| whole.to_owned())
    };
    reference.replace_all(value, setting).into_owned()
}
