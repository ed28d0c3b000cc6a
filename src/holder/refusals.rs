//! Why a call that needs the program's attention did not get it.

use std::time::Duration;

use super::kernel::Kernel;
use super::session::{Life, Session};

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
