//! What an installation is to write. Working it out changes nothing, and makes the refusals.

use std::path::Path;

use super::confinement::{Confinement, Voices};
use super::extras::{Extras, ExtrasChange};
use super::flags::{Flags, NO_SANDBOX, NO_SUMMARY, SANDBOX};
use super::guards::Guards;
use super::registration::Registration;
use super::site::{Scope, Site};
use super::{Host, ServerEntry};
use crate::error::{Error, Result};
use crate::{refuse, sandbox};

/// What the user has asked for.
pub struct Installation {
    pub host: Host,
    pub scope: Scope,
    /// For `serve`. With none, those of an earlier entry stay.
    pub flags: Vec<String>,
    pub confinement: Option<Confinement>,
    /// Only the server, with no skills and no hook.
    pub is_bare: bool,
    /// Variables that the host would withhold from the server.
    pub passed_variables: Vec<String>,
    pub is_dry_run: bool,
}

pub struct Plan {
    pub site: Site,
    pub before: Option<ServerEntry>,
    pub wanted: ServerEntry,
    pub guards: Guards,
    /// The host's own sandbox is the only reason why the server is confined.
    pub follows_host: bool,
    /// Why bubblewrap does not work here, where that matters but does not stop the installation.
    pub sandbox_fault: Option<Error>,
    is_bare: bool,
}

impl Plan {
    pub fn of(asked: &Installation, cwd: &Path) -> Result<Self> {
        let host = asked.host;
        let site = Site::chosen(host, asked.scope, cwd)?;
        if !asked.passed_variables.is_empty() && host.dropped_variables().is_empty() {
            refuse!("{} withholds no variables from servers. Leave out --pass-env.", host.title());
        }
        let mut registration = Registration::at(&site)?;
        let before = registration.entry()?;
        let guards = Guards::of(host, cwd)?;

        let voices = voices(asked, &site, &guards, cwd)?;
        let mut confinement = voices.decide();
        let mut follows_host = confinement != Voices { host: None, ..voices }.decide();
        let tried = confinement.filter(|it| it.is_on());
        let sandbox_fault =
            tried.and_then(|it| sandbox::bubblewrap(it == Confinement::Online).err());
        if follows_host && let Some(fault) = &sandbox_fault {
            refuse_unless_default(&site, &guards, fault)?;
            (confinement, follows_host) = (None, false);
        }

        let mut flags = flags(asked, &site, before.as_ref(), &guards)?;
        if let Some(confinement) = confinement {
            confinement.put_in(&mut flags);
        }
        let wanted =
            ServerEntry::for_this_program(&site, flags, &asked.passed_variables, before.as_ref())?;
        if !before.as_ref().is_some_and(|before| before.fulfils(&wanted)) {
            registration.set(&wanted)?;
        }
        let is_bare = asked.is_bare;
        let plan = Self { site, before, wanted, guards, follows_host, sandbox_fault, is_bare };
        plan.extras()?;
        Ok(plan)
    }

    /// From the files as they are now, since the hook may share one with the entry.
    pub fn extras(&self) -> Result<Option<(Extras, ExtrasChange)>> {
        let Some(extras) = Extras::of(&self.site)? else { return Ok(None) };
        let change = if self.is_bare { extras.remove()? } else { extras.install(&self.wanted)? };
        Ok(change.is_needed().then_some((extras, change)))
    }
}

fn voices(asked: &Installation, site: &Site, guards: &Guards, cwd: &Path) -> Result<Voices> {
    let in_flags = Confinement::in_words(&asked.flags);
    if asked.confinement.zip(in_flags).is_some_and(|(one, other)| one != other) {
        refuse!("Give only one of {SANDBOX} and {NO_SANDBOX}, on only one side of the --.");
    }
    let mut own_and_wider =
        Site::all(site.host, cwd)?.into_iter().skip_while(|other| other != site);
    let in_force =
        own_and_wider.find_map(|at| Some((Registration::at(&at).ok()?.entry().ok()??, at)));
    // That the user declined it for a wider scope says nothing of this one.
    let earlier = in_force.as_ref().and_then(|(entry, at)| {
        Confinement::in_words(&entry.args).filter(|it| at == site || it.is_on())
    });
    Ok(Voices {
        command_line: asked.confinement.or(in_flags),
        earlier,
        host: guards.sandbox.as_ref().map(|it| Confinement::with_network(it.allows_network)),
        is_earlier_foreign: in_force.is_some_and(|(_, at)| at.scope == Scope::Project),
    })
}

/// A sandbox that is only a host's default would stop every installation that lacks bubblewrap.
fn refuse_unless_default(site: &Site, guards: &Guards, fault: &Error) -> Result<()> {
    match &guards.sandbox {
        Some(theirs) if theirs.source.is_some() => refuse!(
            "{}, and replhold's tools would be outside it. Nothing was changed.\n{fault}\nTo install \
             replhold unconfined all the same: {} {NO_SANDBOX}",
            theirs.describe(site.host),
            site.command("install")
        ),
        _ => Ok(()),
    }
}

fn flags(
    asked: &Installation,
    site: &Site,
    before: Option<&ServerEntry>,
    guards: &Guards,
) -> Result<Flags> {
    let mut flags = Flags::new(&asked.flags);
    flags.make_workspace_absolute(site.host)?;
    if asked.flags.is_empty() {
        flags = before.and_then(ServerEntry::flags).unwrap_or_default();
    }
    flags.add_default_workspace(site)?;
    if site.host == Host::Claude {
        // The plugin's hook says the same at the same moment.
        if !asked.is_bare && site.scope != Scope::Local && guards.hooks_turned_off.is_none() {
            flags.add(NO_SUMMARY);
        } else if asked.flags.is_empty() {
            flags.remove(NO_SUMMARY);
        }
    }
    Ok(flags)
}
