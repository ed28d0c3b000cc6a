//! The state folder: workspaces, their runs, and what each run stores. `docs/formats.md` has
//! the layout.

pub mod events;
pub mod files;
mod live;
mod lock;
pub mod markup;
mod run;
pub mod settings;
pub mod transcript;
mod workspace;

pub use run::{Ending, KernelMeta, Meta, Progress, Reason, Run};
pub use workspace::{CHECKPOINT_EXTENSION, Home, Workspace, project_root};

/// The version of everything in a run's folder.
pub const FORMAT: u32 = 1;

pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}
