//! A cell's request for input, asked on the terminal.

use std::io;
use std::os::fd::AsFd;

use tokio::net::unix::pipe::Receiver;

use super::message::Message;
use super::outputs;
use crate::sys::descriptors;
use crate::sys::tty::NoEcho;
use crate::terminal::marks::COMMAND;

pub struct Question {
    /// Its place among the session's questions.
    number: u64,
    /// Only waited on. It stays blocking, as other processes share it.
    terminal: Receiver,
    _no_echo: Option<NoEcho>,
}

impl Question {
    pub fn ask(request: &Message, number: u64) -> io::Result<Self> {
        let is_password = request.content["password"] == true;
        let _no_echo = is_password.then(NoEcho::enter).transpose()?;
        let terminal =
            Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
        let prompt = request.text("prompt");
        let (upper, last) = prompt.split_at(prompt.rfind('\n').map_or(0, |at| at + 1));
        outputs::write(format!("{upper}{}{last}", mark(number, "ready;plain=1")).as_bytes());
        Ok(Self { number, terminal, _no_echo })
    }

    /// Nothing is lost if this is cancelled, since the terminal gives a line at a time.
    pub async fn answer(&self) -> String {
        let mut line = [0; 1 << 13];
        let _ = self.terminal.readable().await;
        let count = descriptors::read(&self.terminal, &mut line).unwrap_or(0);
        String::from_utf8_lossy(&line[..count]).trim_end_matches('\n').to_owned()
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        outputs::write(mark(self.number, "left;").as_bytes());
    }
}

fn mark(number: u64, step: &str) -> String {
    let token = std::env::var("REPLHOLD_MARK").unwrap_or_default();
    format!("\x1b]{COMMAND}{token};{}.0;{number};{step}\x07", std::process::id())
}
