//! The Model Context Protocol on stdio. Only this module knows of rmcp.

pub mod calls;
pub mod host;
mod server;
mod transport;

pub use server::serve;
