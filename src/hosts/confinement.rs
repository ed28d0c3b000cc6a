//! Whether an entry is confined where its host is, and what the user is told of that.

use super::flags::{ALLOW_NETWORK, Flags, NO_SANDBOX, SANDBOX};
use super::guards::{Guards, HostSandbox};
use super::site::Site;
use crate::error::Result;
use crate::{refuse, sandbox};

/// Something that the user should know, and what to do about it, if anything.
pub struct Caution {
    pub text: String,
    pub fix: Option<String>,
}

/// Adds `--sandbox` where the host's own is on, unless `flags` already decide.
/// Returns why it could not, if that is no reason to stop.
pub fn confine(flags: &mut Flags, site: &Site, guards: &Guards) -> Result<Option<String>> {
    let Some(theirs) = &guards.sandbox else { return Ok(None) };
    if flags.has(SANDBOX) || flags.has(NO_SANDBOX) {
        return Ok(None);
    }
    if let Err(why) = sandbox::bubblewrap(theirs.allows_network) {
        // A mere default would otherwise stop every installation on a system without bubblewrap.
        if theirs.source.is_none() {
            return Ok(Some(why.to_string()));
        }
        refuse!(
            "{}, and replhold's tools would be outside it. Nothing was changed.\n{why}\nTo install \
             replhold unconfined all the same: {} {NO_SANDBOX}",
            is_on(site, theirs),
            site.command("install")
        );
    }
    flags.add(SANDBOX);
    if theirs.allows_network {
        flags.add(ALLOW_NETWORK);
    }
    Ok(None)
}

/// `flags` are those of the entry at `site`.
pub fn cautions(flags: &Flags, site: &Site, guards: &Guards) -> Vec<Caution> {
    let (title, install) = (site.host.title(), site.command("install"));
    let mut cautions = Vec::new();
    let mut add = |text, fix| cautions.push(Caution { text, fix });
    match &guards.sandbox {
        Some(theirs) if flags.has(SANDBOX) => {
            let network = if flags.has(ALLOW_NETWORK) { "" } else { ", and have no network" };
            let text = format!(
                "{}. replhold's tools are outside it, so they run in replhold's own: sessions write \
                 only in the workspace, its .git and settings included{network}. They can read \
                 all your files.",
                is_on(site, theirs)
            );
            add(text, None);
        }
        Some(theirs) => {
            let text = format!(
                "{}, but replhold's tools are outside it and unconfined: they run commands as you.",
                is_on(site, theirs)
            );
            add(text, Some(format!("{install} {SANDBOX}")));
        }
        None => {}
    }
    if let Some(path) = &guards.container {
        let text = format!(
            "{title} runs in a sandbox as a whole ({}) and starts its servers there, so replhold \
             must be installed inside it too.",
            path.display()
        );
        add(text, None);
    }
    if !guards.shell_rules.is_empty() {
        let paths: Vec<_> = guards.shell_rules.iter().map(|it| it.display().to_string()).collect();
        let text = format!(
            "{title}'s shell rules ({}) do not apply to replhold's tools: a command that they deny \
             can run in a session. Do not approve these tools for good if you rely on those rules.",
            paths.join(", ")
        );
        add(text, None);
    }
    for why in &guards.unreadable {
        add(format!("Whether {title} has a sandbox or shell rules is not known. {why}"), None);
    }
    cautions
}

fn is_on(site: &Site, theirs: &HostSandbox) -> String {
    match &theirs.source {
        Some(path) => format!("{}'s sandbox is on ({})", site.host.title(), path.display()),
        None => format!("{}'s sandbox is on by default", site.host.title()),
    }
}
