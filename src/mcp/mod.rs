//! The Model Context Protocol on stdio. Only this module knows of rmcp.

pub mod calls;
mod greeting;
mod hangup;
pub mod host;
mod lines;
mod outline;
mod parsing;
pub mod roots;
mod server;
mod service;
mod transport;
mod unseen;

pub use server::serve;
pub use service::{Quirks, Service};
