//! The Model Context Protocol on stdio. Only this module knows of rmcp.

pub mod calls;
mod envelope;
mod hangup;
pub mod host;
mod lines;
mod parsing;
mod server;
mod transport;

pub use server::serve;
