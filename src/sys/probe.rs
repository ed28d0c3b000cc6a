//! What the threads of a process are doing, as far as the system will tell.

pub use super::os::Probe;
pub use super::types::Activity;
