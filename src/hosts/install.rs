//! Carries out the plan of an installation, and tells the user of each step as it is done.

use std::path::Path;

use super::cautions::cautions;
use super::own_command::OwnCommand;
use super::plan::{Installation, Plan};
use super::registration::Registration;
use super::site::{Scope, Site};
use super::{Confinement, DRY_RUN, Host, ServerEntry};
use crate::error::Result;

impl Installation {
    pub async fn run(&self, cwd: &Path, tell: fn(String)) -> Result<()> {
        let plan = Plan::of(self, cwd)?;
        tell(self.write_entry(&plan).await?);
        // The server is installed by now, so what goes with it is said whatever else fails.
        let extras = self.write_extras(&plan).map(|done| done.map(tell));
        self.remarks(&plan, cwd).into_iter().for_each(tell);
        extras?;
        tell(match Registration::at(&plan.site)?.objection() {
            _ if self.is_dry_run => DRY_RUN.to_owned(),
            Some(objection) => objection,
            None => self.host.next_step().to_owned(),
        });
        Ok(())
    }

    async fn write_entry(&self, Plan { site, before, wanted, .. }: &Plan) -> Result<String> {
        let title = self.host.title();
        if before.as_ref().is_some_and(|before| before.fulfils(wanted)) {
            return Ok(format!("{title} already has replhold, in {site}.\n  It runs: {wanted}"));
        }
        // The hosts' own commands would drop what the user has added to an entry.
        let own = OwnCommand::find(&Registration::at(site)?).filter(|_| before.is_none());
        if !self.is_dry_run {
            if let Some(own) = &own {
                own.add(wanted).await?;
            }
            // Codex's command cannot pass variables on, and Gemini CLI's cuts a value at an equals sign.
            let mut registration = Registration::at(site)?;
            if !registration.entry()?.is_some_and(|entry| entry.fulfils(wanted)) {
                registration.set(wanted)?;
                registration.file.save()?;
            }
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

    fn write_extras(&self, plan: &Plan) -> Result<Option<String>> {
        let Some((extras, change)) = plan.extras()? else { return Ok(None) };
        let verb = match self.is_bare {
            true => self.tense("Removed", "Would remove"),
            false => self.tense("Wrote", "Would write"),
        };
        let mut done = format!("{verb} {}.", extras.describe());
        if self.host == Host::Codex && !self.is_bare && change.changes_hook() {
            done += "\n  Codex runs the hook once you have trusted it, with /hooks.";
        }
        if !self.is_dry_run {
            change.apply()?;
        }
        Ok(Some(done))
    }

    fn remarks(&self, plan: &Plan, cwd: &Path) -> Vec<String> {
        let Plan { site, before, wanted, guards, .. } = plan;
        let mut remarks = wanted.remarks(site);
        remarks.extend(self.on_variables());
        let flags = wanted.flags().unwrap_or_default();
        remarks.extend(cautions(&flags, site, guards).into_iter().map(|caution| caution.text));
        remarks.extend(plan.sandbox_fault.as_ref().map(ToString::to_string));
        if let Some(before) = before {
            remarks.extend(on_replacing(before, wanted));
        }
        if plan.follows_host {
            let install = site.command("install");
            remarks.push(format!(
                "  For ssh or a database server: {install} --sandbox --allow-network\n  For no \
                 confinement: {install} --no-sandbox"
            ));
            if site.scope == Scope::Project {
                remarks.push("Whoever shares this entry needs Linux and bubblewrap.".to_owned());
            }
        }
        remarks.extend(overriding_entries(site, cwd));
        remarks
    }

    fn on_variables(&self) -> Option<String> {
        let (title, usual) = (self.host.title(), self.host.dropped_variables());
        let passed = self.passed_variables.iter().map(String::as_str);
        let names: Vec<&str> = usual.iter().copied().chain(passed).collect();
        let mut remark = format!(
            "{title} is to pass on {}. It withholds secrets unless you name them with --pass-env.",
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

fn on_replacing(before: &ServerEntry, wanted: &ServerEntry) -> Option<String> {
    let sandbox = |entry: &ServerEntry| Confinement::in_words(&entry.args).filter(|it| it.is_on());
    let remark = if before.flags().is_none() {
        "The earlier entry started replhold through another program, which this one leaves out. If \
         that kept sessions in a container or on another machine, put it back."
    } else if sandbox(before) != sandbox(wanted) {
        "Its confinement has changed, so it cannot reach sessions that are live now. They keep their \
         transactions: `replhold ls` lists them, and `replhold close` ends them."
    } else {
        return None;
    };
    Some(remark.to_owned())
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
