//! Adding replhold to a host. Everything that can be refused is worked out before anything is written.

use std::path::Path;

use super::confinement::{self, Caution};
use super::extras::{Extras, ExtrasChange};
use super::flags::{ALLOW_NETWORK, Flags, NO_SANDBOX, NO_SUMMARY, SANDBOX};
use super::guards::Guards;
use super::own_command::OwnCommand;
use super::registration::Registration;
use super::site::{Scope, Site};
use super::{DRY_RUN, Host, ServerEntry};
use crate::error::Result;
use crate::refuse;

pub struct Installation {
    pub host: Host,
    pub scope: Scope,
    /// For `serve`. With none, those of an earlier entry stay: reinstalling must not lift a sandbox.
    pub flags: Vec<String>,
    /// Whether to confine the server, if the user has said.
    pub is_confined: Option<bool>,
    /// Only the server, with no skills and no hook.
    pub is_bare: bool,
    /// Variables that the host would withhold from the server.
    pub passed_variables: Vec<String>,
    pub is_dry_run: bool,
}

impl Installation {
    /// Returns what to tell the user.
    pub async fn run(&self, cwd: &Path) -> Result<Vec<String>> {
        let site = Site::chosen(self.host, self.scope, cwd)?;
        if !self.passed_variables.is_empty() && self.host.dropped_variables().is_empty() {
            refuse!(
                "{} withholds no variables from servers. Leave out --pass-env.",
                self.host.title()
            );
        }
        let mut registration = Registration::at(&site)?;
        let before = registration.entry()?;
        let extras = Extras::of(&site)?;
        let guards = Guards::of(self.host, cwd)?;

        let mut flags = self.serve_flags(&site, before.as_ref())?;
        let why_unconfined = confinement::confine(&mut flags, &site, &guards)?;
        // The plugin's hook says the same at the same moment.
        if self.host == Host::Claude && extras.is_some() && !self.is_bare {
            flags.add(NO_SUMMARY);
        }
        let wanted = ServerEntry::for_this_program(
            &site,
            flags.clone(),
            &self.passed_variables,
            before.as_ref(),
        )?;
        let plan_extras = |extras: &Extras| -> Result<ExtrasChange> {
            if self.is_bare { extras.remove() } else { extras.install(&wanted) }
        };
        let change = extras.as_ref().map(plan_extras).transpose()?;

        let mut lines = vec![self.register(&mut registration, before.as_ref(), &wanted).await?];
        if let Some((extras, change)) = extras.zip(change).filter(|(_, change)| change.is_needed())
        {
            lines.push(self.describe_extras(&extras, &change));
            if !self.is_dry_run {
                // Planned again, since the hook may share its file with the entry.
                plan_extras(&extras)?.apply()?;
            }
        }
        lines.extend(wanted.remarks(&site));
        lines.extend(self.variables_remark());
        for Caution { text, .. } in confinement::cautions(&flags, &site, &guards) {
            lines.push(text);
        }
        lines.extend(why_unconfined);
        let was_confined = before.and_then(|it| it.flags()).is_some_and(|it| it.has(SANDBOX));
        if flags.has(SANDBOX) && !was_confined {
            lines.push(format!(
                "Confined sessions are apart from all others. For ssh or a database server, add \
                 `-- {SANDBOX} {ALLOW_NETWORK}`; for no confinement, {NO_SANDBOX}."
            ));
        }
        lines.extend(overriding_entries(&site, cwd));
        lines.push(match registration.objection() {
            _ if self.is_dry_run => DRY_RUN.to_owned(),
            Some(objection) => objection,
            None => self.host.next_step().to_owned(),
        });
        Ok(lines)
    }

    fn serve_flags(&self, site: &Site, before: Option<&ServerEntry>) -> Result<Flags> {
        let earlier = before.and_then(ServerEntry::flags).unwrap_or_default();
        let mut flags = Flags::new(&self.flags);
        flags.make_workspace_absolute(self.host)?;
        let is_contrary =
            self.is_confined.is_some_and(|is| flags.has(if is { NO_SANDBOX } else { SANDBOX }));
        if is_contrary {
            refuse!("Give only one of {SANDBOX} and {NO_SANDBOX}.");
        }
        if self.flags.is_empty() {
            flags = earlier;
            if self.host == Host::Claude {
                flags.remove(NO_SUMMARY);
            }
        } else if earlier.has(NO_SANDBOX) && !flags.has(SANDBOX) {
            flags.add(NO_SANDBOX);
        }
        flags.add_default_workspace(site)?;
        match self.is_confined {
            Some(true) => {
                flags.remove(NO_SANDBOX);
                flags.add(SANDBOX);
                crate::sandbox::bubblewrap(flags.has(ALLOW_NETWORK))?;
            }
            Some(false) => {
                flags.remove(SANDBOX);
                flags.remove(ALLOW_NETWORK);
                flags.add(NO_SANDBOX);
            }
            None => {}
        }
        Ok(flags)
    }

    async fn register(
        &self,
        registration: &mut Registration,
        before: Option<&ServerEntry>,
        wanted: &ServerEntry,
    ) -> Result<String> {
        let (title, site) = (self.host.title(), registration.site.clone());
        if before.is_some_and(|before| before.fulfils(wanted)) {
            return Ok(format!("{title} already has replhold, in {site}.\n  It runs: {wanted}"));
        }
        // The hosts' own commands would drop what the user has added to an entry.
        let own = OwnCommand::find(registration).filter(|_| before.is_none());
        if let Some(own) = own.as_ref().filter(|_| !self.is_dry_run) {
            own.add(wanted).await?;
            *registration = Registration::at(&site)?;
        }
        // Codex's command cannot pass variables on, and Gemini CLI's cuts a value at an equals sign.
        if !registration.entry()?.is_some_and(|entry| entry.fulfils(wanted)) {
            registration.set(wanted)?;
        }
        if !self.is_dry_run {
            registration.file.save()?;
        }
        let how = own.map(|own| format!(" with `{own} add`")).unwrap_or_default();
        Ok(match before {
            Some(before) => format!(
                "{} replhold for {title}, in {site}.\n  It ran: {before}\n  It runs: {wanted}",
                self.tense("Updated", "Would update")
            ),
            None => format!(
                "{} replhold to {title}{how}, in {site}.\n  It runs: {wanted}",
                self.tense("Added", "Would add")
            ),
        })
    }

    fn describe_extras(&self, extras: &Extras, change: &ExtrasChange) -> String {
        if self.is_bare {
            return format!("{} {}.", self.tense("Removed", "Would remove"), extras.describe());
        }
        let mut line = format!("{} {}.", self.tense("Wrote", "Would write"), extras.describe());
        if self.host == Host::Codex && change.changes_hook() {
            line += "\n  Codex runs the hook once you have trusted it, with /hooks.";
        }
        line
    }

    fn variables_remark(&self) -> Option<String> {
        let (title, usual) = (self.host.title(), self.host.dropped_variables());
        let passed = self.passed_variables.iter().map(String::as_str);
        let names: Vec<&str> = usual.iter().copied().chain(passed).collect();
        let mut remark = format!(
            "{title} is to pass on {}. It withholds secrets such as PGPASSWORD, unless you name them \
             with --pass-env.",
            names.join(", ")
        );
        if self.host == Host::Gemini && !self.passed_variables.is_empty() {
            remark +=
                " A later `gemini mcp add` or `remove` writes their values into its settings.";
        }
        (!names.is_empty()).then_some(remark)
    }

    fn tense(&self, done: &'static str, planned: &'static str) -> &'static str {
        if self.is_dry_run { planned } else { done }
    }
}

/// The entries that the host will use in `cwd`, in place of the one at `site`.
fn overriding_entries(site: &Site, cwd: &Path) -> Vec<String> {
    let sites = Site::all(site.host, cwd).unwrap_or_default();
    let earlier = sites.iter().take_while(|other| *other != site);
    let listed = earlier.filter(|other| Registration::at(other).is_ok_and(|it| it.exists()));
    let remark = |other: &Site| {
        let uninstall = other.command("uninstall");
        format!("In this project, the entry in {other} is used instead. `{uninstall}` removes it.")
    };
    listed.map(remark).collect()
}
