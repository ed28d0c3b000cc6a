//! Removing replhold from a host. Sessions and their files stay.

use std::path::Path;

use super::extras::Extras;
use super::own_command::OwnCommand;
use super::registration::Registration;
use super::site::{Scope, Site};
use super::{DRY_RUN, Host, NAME};
use crate::error::Result;
use crate::refuse;

pub struct Removal {
    pub host: Host,
    /// Without one, it is every scope that applies in the current folder.
    pub scope: Option<Scope>,
    pub is_dry_run: bool,
}

impl Removal {
    /// Returns what to tell the user.
    pub async fn run(&self, cwd: &Path) -> Result<Vec<String>> {
        let all = Site::all(self.host, cwd)?;
        let main = Site::chosen(self.host, self.scope.unwrap_or_default(), cwd)?;
        // A first pass that writes nothing, so that an unusable file stops it before it has begun.
        let (mut sites, mut lines, mut passed_over) = (Vec::new(), Vec::new(), Vec::new());
        for site in all.iter().filter(|site| self.scope.is_none_or(|scope| scope == site.scope)) {
            match remove(site, true).await {
                Ok(planned) => {
                    sites.push(site);
                    lines.extend(planned);
                }
                // The user may only happen to be in this project.
                Err(error) if self.scope.is_none() && site.scope == Scope::Project => {
                    passed_over.push(format!("This project's settings were passed over. {error}"));
                }
                Err(error) => return Err(error),
            }
        }
        if lines.is_empty() {
            let title = self.host.title();
            lines.push(format!("{title} has no replhold in {main}. Nothing was changed."));
        } else if self.is_dry_run {
            lines.push(DRY_RUN.to_owned());
        } else {
            lines.clear();
            for site in sites {
                lines.extend(remove(site, false).await?);
            }
            lines.push(
                "Live sessions go on: `replhold close --all` ends those of a workspace.".into(),
            );
        }
        lines.extend(passed_over);
        if self.host == Host::Claude && self.scope.is_none() {
            lines.extend(in_other_projects(&main, &all)?);
        }
        Ok(lines)
    }
}

async fn remove(site: &Site, is_dry_run: bool) -> Result<Vec<String>> {
    let verb = if is_dry_run { "Would remove" } else { "Removed" };
    let mut lines = Vec::new();
    let mut registration = Registration::at(site)?;
    if registration.exists() {
        let own = OwnCommand::find(&registration);
        if own.is_none() {
            registration.remove()?;
        }
        if !is_dry_run {
            carry_out(registration, own.as_ref()).await?;
        }
        let how = own.map(|own| format!(" with `{own} remove`")).unwrap_or_default();
        lines.push(format!("{verb} replhold from {}{how}, in {site}.", site.host.title()));
    }
    if let Some(extras) = Extras::of(site)? {
        let change = extras.remove()?;
        if change.is_needed() {
            lines.push(format!("{verb} {}.", extras.describe()));
        }
        if !is_dry_run {
            change.apply()?;
        }
    }
    Ok(lines)
}

async fn carry_out(mut edited: Registration, own: Option<&OwnCommand>) -> Result<()> {
    match own {
        Some(own) => own.remove().await?,
        None => edited.file.save()?,
    }
    let site = &edited.site;
    if Registration::at(site)?.exists() {
        refuse!("{site} still lists replhold. Quit {}, then try again.", site.host.title());
    }
    if site.scope == Scope::Project {
        edited.file.delete_if_empty()?;
        // This fails, as it should, unless the folder is empty.
        let _ = site.folder()?.map(std::fs::remove_dir);
    }
    Ok(())
}

/// Claude Code's entries of local scope are all in one file, so those of other projects are known.
fn in_other_projects(users: &Site, here: &[Site]) -> Result<Option<String>> {
    let file = Registration::at(users)?.file;
    let projects = file.get(&["projects"]).and_then(|projects| projects.as_object());
    let others: Vec<&str> = projects
        .into_iter()
        .flatten()
        .filter(|(_, settings)| settings[users.host.servers_key()].get(NAME).is_some())
        .map(|(project, _)| project.as_str())
        .filter(|project| !here.iter().any(|site| site.project == Path::new(project)))
        .collect();
    Ok((!others.is_empty()).then(|| {
        format!(
            "These projects have entries of their own; run this there too: {}",
            others.join(", ")
        )
    }))
}
