//! The Model Context Protocol on stdio. Only this module knows of rmcp.

pub mod calls;
mod hangup;
pub mod host;
mod lines;
mod outline;
mod parsing;
mod server;
mod transport;

pub use server::serve;
