//! Fitting into the user's machine: what is put in MCP hosts' settings, what those settings mean for
//! a server, and the checks of `doctor`.
//!
//! ```text
//! install ─▶ plan ─┬▶ registration ─▶ file ─▶ json, toml    our entry, at one `site`
//!        uninstall ┼▶ extras ─▶ hook                        the plugin, skills and hook
//!                  └▶ confinement, cautions ─▶ guards       the host's sandbox and shell rules
//! ```

mod cautions;
mod confinement;
pub mod doctor;
mod entry;
mod extras;
mod file;
mod flags;
mod guards;
mod hook;
mod install;
mod json;
mod known;
mod own_command;
mod plan;
mod programs;
mod quirks;
mod registration;
mod site;
mod toml;
mod uninstall;

pub use confinement::Confinement;
pub use entry::ServerEntry;
pub use known::Host;
pub use plan::Installation;
pub use quirks::{may_start_elsewhere, quirks};
pub use site::Scope;
pub use uninstall::Removal;

/// What hosts call our server.
const NAME: &str = "replhold";
/// Editors put the open folder in its place.
pub const PROJECT_VARIABLE: &str = "${workspaceFolder}";
const DRY_RUN: &str = "This was a dry run: nothing was changed.";
