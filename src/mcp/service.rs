//! What a server is to offer, and what it must allow for in the host that it talks to.

use crate::tools::{Allowance, Menu};

pub struct Service {
    pub menu: Menu,
    /// What its instructions say of its sandbox and of the live sessions.
    pub briefing: String,
    pub quirks_of: QuirksOf,
}

/// Finds a host's quirks from the name by which it introduces itself.
pub type QuirksOf = Box<dyn Fn(&str) -> Quirks + Send + Sync>;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Quirks {
    pub allowance: Allowance,
    /// When its user stops a call, it tells us nothing and throws the reply away.
    pub cancels_silently: bool,
}
