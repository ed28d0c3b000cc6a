//! What `install` and `doctor` say where an entry can do more than its host's own shell tool.

use std::path::Path;

use super::confinement::Confinement;
use super::flags::{Flags, SANDBOX};
use super::guards::{Guards, HostSandbox};
use super::site::Site;
use crate::sys;

pub struct Caution {
    pub text: String,
    /// A command that mends it.
    pub fix: Option<String>,
}

/// `flags` are those of the entry at `site`.
pub fn cautions(flags: &Flags, site: &Site, guards: &Guards) -> Vec<Caution> {
    let title = site.host.title();
    let confinement = Confinement::in_words(&flags.0).filter(|it| it.is_on());
    let mut cautions = Vec::new();
    cautions.extend(guards.sandbox.as_ref().map(|theirs| on_sandbox(confinement, site, theirs)));

    let mut add = |text| cautions.push(Caution { text, fix: None });
    if let Some(folder) = flags.workspace().filter(|_| confinement.is_some())
        && sys::user::home().is_some_and(|home| home.starts_with(Path::new(folder)))
    {
        add(format!("The workspace is {folder}, so confined sessions can change all your files."));
    }
    if let Some(path) = &guards.container {
        add(format!(
            "{title} runs in a sandbox as a whole ({}) and starts its servers there, so replhold \
             must be installed inside it too.",
            path.display()
        ));
    }
    if !guards.shell_rules.is_empty() {
        let paths: Vec<_> = guards.shell_rules.iter().map(|it| it.display().to_string()).collect();
        add(format!(
            "{title}'s shell rules ({}) do not apply to replhold's tools: a command that they deny \
             can run in a session. Do not approve these tools for good if you rely on those rules.",
            paths.join(", ")
        ));
    }
    if let Some(path) = &guards.hooks_turned_off {
        add(format!(
            "Hooks are off ({}), so the model is not reminded of its sessions after a compaction.",
            path.display()
        ));
    }
    for why in &guards.unreadable {
        add(format!("Whether {title} has a sandbox or shell rules is not known. {why}"));
    }
    cautions
}

fn on_sandbox(ours: Option<Confinement>, site: &Site, theirs: &HostSandbox) -> Caution {
    let is_on = theirs.describe(site.host);
    let tighten = Some(format!("{} {SANDBOX}", site.command("install")));
    let (network, fix) = match ours {
        None | Some(Confinement::Declined) => {
            let text = format!(
                "{is_on}, but replhold's tools are outside it and unconfined: they run commands as you."
            );
            return Caution { text, fix: tighten };
        }
        Some(Confinement::Offline) => ("have no network", None),
        Some(Confinement::Online) if theirs.allows_network => ("can use the network", None),
        Some(Confinement::Online) => ("can use all the network, unlike the host's shell", tighten),
    };
    let text = format!(
        "{is_on}. replhold's tools are outside it, so they run in replhold's own, which is looser: \
         sessions can read all your files, and change all of the workspace, even .git. They {network}."
    );
    Caution { text, fix }
}
