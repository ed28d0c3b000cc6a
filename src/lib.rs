//! replhold keeps interactive programs alive between an agent's tool calls.
//!
//! The library exists for the binary and the fuzzers; the stable interfaces are the tools and the
//! command line. Imports point down this list, and only `cli` starts a holder.

mod cli;

mod eval;
mod hosts;

mod mcp;

mod tools;

mod agents;

mod databases;
mod playbook;
mod stacks;

mod client;
mod sandbox;

mod bridge;
mod holder;

mod kernel;

mod programs;

mod terminal;

mod store;

mod sys;

mod protocol;

mod error;
mod limits;
mod wording;

#[cfg(test)]
mod testing;

pub use cli::main;

/// The parsers that `fuzz/` has targets for.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    pub use crate::programs::blocks;
    pub use crate::protocol::{Budget, Op, Request, Response, VERSION, frame};
    pub use crate::store::{markup, transcript};
    pub use crate::terminal::{keys, marks, screen, typing};
}
