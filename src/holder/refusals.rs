//! Why a call that needs the program's attention did not get it.

use std::time::Duration;

use super::kernel::Kernel;
use super::session::{Life, Session};
use super::watch::Verdict;
use crate::terminal::prompts::{Likeness, asks_for_confirmation};

/// For input to the terminal.
pub fn not_sent(session: &Session, waited: Duration) -> String {
    let id = session.run.id();
    match &session.life {
        Life::Live if session.is_idle_kernel() => format!(
            "Nothing was sent: session \"{id}\" is a kernel between cells, and reads no input. Use \
             kernel_exec."
        ),
        Life::Live => format!(
            "Nothing was sent: session \"{id}\" was still busy after {} ms. Wait with session_read, \
             stop it with session_control interrupt, or type anyway with shell_send_raw.",
            waited.as_millis()
        ),
        Life::Paused(_) => {
            format!(
                "Nothing was done: session \"{id}\" is paused. Use session_control resume first."
            )
        }
        Life::Ended(ending) => ending.refusal(id),
        Life::Closing(_) => format!("Nothing was done: session \"{id}\" is being closed."),
    }
}

/// For a request to the kernel.
pub fn not_run(session: &Session, waited: Duration) -> String {
    if !session.is_live() {
        return not_sent(session, waited);
    }
    let cell = session.kernel.as_ref().and_then(Kernel::running_cell);
    let with = cell.map_or_else(String::new, |number| format!(" with cell {number}"));
    let way_out = match session.watch.earlier() {
        Some(_) => "It waits for input: answer with shell_send",
        None => "Wait with session_read",
    };
    format!(
        "Nothing was run: kernel \"{}\" was still busy{with} after {} ms. {way_out}, or stop it with \
         session_control interrupt, which keeps the variables.",
        session.run.id(),
        waited.as_millis()
    )
}

/// Why input that was sent blind must not be typed at this prompt, if it must not.
pub fn unfit_prompt(session: &Session, verdict: &Verdict) -> Option<String> {
    let (id, prompt) = (session.run.id(), verdict.prompt());
    let is_on_a_line = !session.screen.is_full_screen();
    if session.person_is_typing
        && verdict.editing
        && is_on_a_line
        && verdict.reading.likeness != Likeness::Familiar
    {
        return Some(format!(
            "Nothing was sent: a person is in the middle of a line in session \"{id}\". Wait with \
             session_read wait_for=\".\", or clear the line with shell_send_raw keys [\"ctrl-u\"]."
        ));
    }
    let is_weighty = verdict.is_password() || asks_for_confirmation(prompt);
    (is_weighty && session.has_had_input && !session.known_to_wait).then(|| {
        format!(
            "Nothing was sent: session \"{id}\" now asks {prompt:?}, which you have not seen. Send \
             again if your input is the answer; session_read has the output before it."
        )
    })
}
