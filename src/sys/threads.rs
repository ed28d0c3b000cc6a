//! Another process's threads, as far as the system shows them without stopping it.

pub use super::os::inspection::{
    attach_obstacle, executable, has_open, signal_state, signal_thread, sleeps, threads,
};
pub use super::types::{AttachObstacle, Thread, ThreadWait};
