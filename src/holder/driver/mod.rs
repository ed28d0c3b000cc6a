//! The two ways to give a session work. Both take it from the machine's one queue, and like the
//! machine they do no I/O.

mod kernel;
mod terminal;
mod turn;

pub use kernel::{Concluded, KernelDriver};
pub use terminal::TerminalDriver;
