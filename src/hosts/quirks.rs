//! The limits that each host puts on a call: its defaults, or what its settings say of our server.

use std::path::Path;
use std::time::Duration;

use super::Host;
use super::registration::Registration;
use super::site::Site;
use crate::mcp::Quirks;
use crate::tools::Allowance;

/// Codex drops the middle of a longer result. The other hosts keep a long one in a file.
const CODEX_BYTES: usize = 11_900;
const CODEX_BYTES_IN_A_TOKEN: usize = 4;

/// `client` is the name by which the host has introduced itself.
pub fn quirks(client: &str, cwd: &Path) -> Quirks {
    let Some(host) = Host::of_client(client) else { return Quirks::default() };
    let sites = Site::all(host, cwd).unwrap_or_default();
    let found: Vec<_> = sites.iter().filter_map(|site| Registration::at(site).ok()).collect();
    let configured = |key: &str, seconds_each: f64| {
        let amount = found.iter().find_map(|it| it.fields()?[key].as_f64())?;
        Duration::try_from_secs_f64(amount * seconds_each).ok().filter(|time| !time.is_zero())
    };
    let seconds = |count| Some(Duration::from_secs(count));
    let time = match host {
        Host::Claude => configured("timeout", 0.001).or_else(claudes_variable),
        Host::Codex => configured("tool_timeout_sec", 1.0).or(seconds(300)),
        Host::Gemini => configured("timeout", 0.001).or(seconds(600)),
        Host::ClaudeDesktop => seconds(60),
        Host::Cursor | Host::Vscode => None,
    };
    let bytes = (host == Host::Codex).then(|| {
        let tokens =
            found.iter().find_map(|it| it.file.get(&["tool_output_token_limit"])?.as_u64());
        tokens
            .map_or(CODEX_BYTES, |tokens| (tokens as usize).saturating_mul(CODEX_BYTES_IN_A_TOKEN))
    });
    Quirks { allowance: Allowance { time, bytes }, cancels_silently: host == Host::Gemini }
}

fn claudes_variable() -> Option<Duration> {
    let milliseconds = std::env::var("MCP_TOOL_TIMEOUT").ok()?.parse().ok()?;
    Some(Duration::from_millis(milliseconds)).filter(|time| !time.is_zero())
}

/// Whether the host by this name may have started us in a folder that says nothing of its project.
pub fn may_start_elsewhere(client: &str) -> bool {
    !Host::of_client(client).is_some_and(Host::is_for_terminals)
}
