//! replhold keeps interactive programs alive between an agent's tool calls.
//!
//! The library exists for the binary and its tests; the stable interfaces are the tools and the
//! command line. Imports point down this list, and only `cli` starts a holder.

pub mod cli;

pub mod eval;

pub mod hosts;

pub mod mcp;

pub mod tools;

pub mod agents;

pub mod playbook;

pub mod client;

pub mod sandbox;

pub mod holder;

pub mod kernel;

pub mod terminal;

pub mod store;

pub mod sys;

pub mod protocol;

pub mod error;
pub mod limits;
pub mod wording;
