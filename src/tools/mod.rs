//! The tools, apart from any way of reaching them.
//!
//! ```text
//! JSON ─ catalog ─▶ Call + Caller ─ dispatch ─▶ Outcome ─ rendering ─▶ text or JSON
//! ```
//!
//! `terminal` and `kernel` are the core, and know nothing of sub-agents or the playbook. `dispatch`
//! puts `family` and `notices` around them.

mod allowance;
mod call;
mod caller;
mod catalog;
mod coercion;
mod dispatch;
mod endings;
mod family;
mod fields;
mod kernel;
pub mod library;
mod notices;
mod offer;
mod outcome;
mod paths;
mod playbook;
mod recap;
mod rendering;
mod schema;
mod sessions;
mod terminal;
mod text;
mod unused;

pub use allowance::Allowance;
pub use call::Call;
pub use caller::{Caller, CallerKind};
pub use catalog::{Catalog, Menu, Reach};
pub use dispatch::{run, run_within};
pub use family::{close_all, close_id, session_tree};
pub use offer::{OfferedTool, offer};
pub use outcome::{Outcome, SessionState};
pub use playbook::{PlaybookEditor, Stored, call as call_playbook};
pub use recap::Recap;
pub use rendering::refusal_as_json;
pub use sessions::find;
pub use terminal::listing::SessionRow;
pub use text::{age, megabytes, shorten};
