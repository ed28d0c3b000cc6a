//! `replhold demo`: real calls to a real server, in a temporary folder that goes afterwards.

mod stage;
mod story;

use std::process::ExitCode;
use std::time::Duration;

use crate::error::{Doing, Result};
use crate::refuse;
use crate::sys::programs;
use crate::sys::signals::{self, Caught, Signal};
use stage::Stage;

const SIGNAL_POLL: Duration = Duration::from_millis(20);

pub async fn run() -> Result<ExitCode> {
    if programs::on_path("python3", &programs::search_path()).is_none() {
        refuse!(
            "The demo needs python3, and there is none on the PATH. Install Python 3.9 or later."
        );
    }
    let stopping = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];
    let caught = Caught::among(&stopping).doing("handle signals")?;

    let stage = Stage::new()?;
    let outcome = tokio::select! {
        outcome = story::tell(&stage) => outcome,
        () = arrival(&caught) => Ok(()),
    };
    let cleared = stage.clear().await;
    if caught.peek() != 0 && cleared.is_ok() {
        signals::die_of(caught.peek() as i32);
    }
    outcome.and(cleared).map(|()| ExitCode::SUCCESS)
}

async fn arrival(caught: &Caught) {
    while caught.peek() == 0 {
        tokio::time::sleep(SIGNAL_POLL).await;
    }
}
