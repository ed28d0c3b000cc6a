//! The limits that each host puts on a call: its defaults, or what its settings say of our server.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::Host;
use super::registration::Registration;
use super::site::{Scope, Site};
use crate::mcp::Quirks;
use crate::tools::Allowance;

/// Codex drops the middle of a longer result. The other hosts keep a long one in a file.
const CODEX_BYTES: usize = 11_900;
const CODEX_BYTES_IN_A_TOKEN: usize = 4;

/// `client` is the name by which the host has introduced itself.
pub fn quirks(client: &str, cwd: &Path) -> Quirks {
    let Some(host) = Host::of_client(client) else { return Quirks::default() };
    let sites = Site::all(host, cwd).unwrap_or_default();
    let found = sites.iter().filter_map(|site| Registration::at(site).ok());
    let (projects, users): (Vec<_>, _) = found.partition(|it| it.site.scope == Scope::Project);
    let own = users.iter().map(configured).fold(Allowance::default(), or);
    let mut allowance = or(own, defaults(host));
    // We cannot tell whether the host trusts a project's settings, so the lower limit is kept.
    for theirs in projects.iter().map(configured) {
        allowance.time = allowance.time.into_iter().chain(theirs.time).min();
        allowance.bytes = allowance.bytes.into_iter().chain(theirs.bytes).min();
    }
    Quirks { allowance, cancels_silently: host == Host::Gemini }
}

fn or(first: Allowance, second: Allowance) -> Allowance {
    Allowance { time: first.time.or(second.time), bytes: first.bytes.or(second.bytes) }
}

fn defaults(host: Host) -> Allowance {
    let time = match host {
        Host::Claude => claudes_variable(),
        Host::Codex => Some(Duration::from_secs(300)),
        Host::Gemini => Some(Duration::from_secs(600)),
        Host::ClaudeDesktop => Some(Duration::from_secs(60)),
        Host::Cursor | Host::Vscode => None,
    };
    Allowance { time, bytes: (host == Host::Codex).then_some(CODEX_BYTES) }
}

/// A limit within which no call could be answered is taken for a mistake.
fn configured(registration: &Registration) -> Allowance {
    let number = |key: &str| registration.fields()?[key].as_f64();
    let seconds = match registration.site.host {
        Host::Codex => number("tool_timeout_sec"),
        _ => number("timeout").map(|milliseconds| milliseconds / 1000.0),
    };
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let tokens = registration.file.get(&["tool_output_token_limit"]).and_then(Value::as_u64);
    let bytes = tokens.map(|tokens| (tokens as usize).saturating_mul(CODEX_BYTES_IN_A_TOKEN));
    Allowance {
        time: time.filter(|time| *time >= Duration::from_secs(1)),
        bytes: bytes.filter(|bytes| *bytes >= 1_000),
    }
}

fn claudes_variable() -> Option<Duration> {
    let milliseconds = std::env::var("MCP_TOOL_TIMEOUT").ok()?.parse().ok()?;
    Some(Duration::from_millis(milliseconds)).filter(|time| !time.is_zero())
}

/// Whether the host by this name may have started us in a folder that says nothing of its project.
pub fn may_start_elsewhere(client: &str) -> bool {
    !Host::of_client(client).is_some_and(Host::is_for_terminals)
}
