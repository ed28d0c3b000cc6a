//! `replhold attach`.

mod window;

use std::io::{IsTerminal, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use super::Place;
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::protocol::{Budget, Op, Response, frame};
use crate::store::Run;
use crate::sys::signals::{self, Signal};
use crate::sys::{self, Interest, descriptors};
use crate::{limits, refuse, tools};
use window::Window;

/// Ctrl-]
const DETACH_KEY: u8 = 0x1d;

#[derive(clap::Args)]
pub struct Attach {
    id: String,
    /// Only watch: no key reaches the session
    #[arg(long)]
    watch: bool,
    /// First give the session this terminal's size
    #[arg(long, conflicts_with = "watch")]
    resize: bool,
    #[command(flatten)]
    place: Place,
}

impl Attach {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.place.client_for(&self.id, "attach")?;
        let run = tools::find(&client, &self.id)?;
        let id = &self.id;
        if !client.describe(&run).await?.report.status.is_live() {
            refuse!("Session \"{id}\" has ended. `replhold logs {id}` shows its transcript.");
        }
        if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
            refuse!("attach needs a terminal. Without one, use `replhold logs -f {id}`.");
        }
        if self.resize {
            let fit = |count: usize, range: std::ops::RangeInclusive<u64>| {
                Some((count as u64).clamp(*range.start(), *range.end()) as u16)
            };
            let (columns, rows) = window::size();
            let op = Op::Resize {
                columns: fit(columns, limits::COLUMNS),
                rows: fit(rows, limits::ROWS),
            };
            client.call(run.clone(), op, Budget::default()).await?;
        }
        eprintln!("Attaching to {id}. Ctrl-] detaches.");
        self.view(&client, &run).doing(format_args!("stay attached to \"{id}\""))??;
        match run.is_live() {
            true => eprintln!("Detached from {id}; it goes on."),
            false => {
                eprintln!("Session {id} has ended. `replhold logs {id}` shows its transcript.")
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn view(&self, client: &Client, run: &Run) -> std::io::Result<Result<()>> {
        let mut holder = sys::socket::connect(&run.socket())?;
        let say = |holder: &mut UnixStream, op| {
            holder.write_all(
                &frame::encode(&client.request(op, Budget::default())).unwrap_or_default(),
            )
        };
        say(&mut holder, Op::Attach)?;
        let stopped = signals::watch(&[Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM])?;
        let mut resized = signals::watch(&[Signal::WINCH])?;
        let mut window = Window::open(self.watch)?;
        let (mut received, mut typed, mut buffer) = (Vec::new(), Vec::new(), [0; 16 << 10]);
        loop {
            let stdin = std::io::stdin();
            let mut ready = [
                Interest::new(&stdin, false),
                Interest::new(&holder, false),
                Interest::new(&resized, false),
                Interest::new(&stopped, false),
            ];
            sys::wait_for_events(&mut ready, None);
            let [keys, news, resize, stop] = ready.map(|interest| interest.read);
            if resize && resized.read(&mut buffer)? > 0 {
                window.redraw()?;
            }
            if news {
                let count = holder.read(&mut buffer).unwrap_or(0);
                received.extend_from_slice(&buffer[..count]);
                while let Some(response) = frame::take(&mut received).transpose() {
                    match response {
                        Ok(Response::Picture(picture)) => window.show(picture)?,
                        Ok(Response::Refused(reason)) => {
                            return Ok(Err(crate::error::Error::Advised(reason.wording(run.id()))));
                        }
                        Ok(_) => {}
                        Err(error) => return Ok(Err(error)),
                    }
                }
                if count == 0 {
                    return Ok(Ok(()));
                }
            }
            if keys {
                let count = descriptors::read(&stdin, &mut buffer).unwrap_or(0);
                let leaves =
                    |&key: &u8| key == DETACH_KEY || (self.watch && matches!(key, 0x03 | b'q'));
                let end = buffer[..count].iter().position(leaves);
                typed.extend_from_slice(&buffer[..end.unwrap_or(count)]);
                let input = take_whole_characters(&mut typed);
                if !self.watch && !input.is_empty() {
                    say(&mut holder, Op::Type { input })?;
                }
                if count == 0 || end.is_some() {
                    return Ok(Ok(()));
                }
            }
            if stop {
                return Ok(Ok(()));
            }
        }
    }
}

/// A paste may be read in pieces that split a character.
fn take_whole_characters(bytes: &mut Vec<u8>) -> String {
    let unfinished = std::str::from_utf8(bytes).err().filter(|error| error.error_len().is_none());
    let rest = bytes.split_off(unfinished.map_or(bytes.len(), |error| error.valid_up_to()));
    String::from_utf8_lossy(&std::mem::replace(bytes, rest)).into_owned()
}
