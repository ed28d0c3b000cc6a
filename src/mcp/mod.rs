//! The Model Context Protocol on stdio. Only this module knows of rmcp.

pub mod calls;
mod greeting;
mod hangup;
pub mod host;
mod lines;
mod outline;
mod parsing;
mod quirks;
pub mod roots;
mod server;
mod transport;
mod unseen;

pub use quirks::Quirks;
pub use server::{Service, serve};
