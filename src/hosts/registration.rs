//! Our entry in one list of a host's servers.

use serde::Deserialize;
use serde_json::Value;

use super::file::SettingsFile;
use super::site::Site;
use super::{Host, NAME, ServerEntry};
use crate::error::{Error, Result};

pub struct Registration {
    pub site: Site,
    pub file: SettingsFile,
}

impl Registration {
    pub fn at(site: &Site) -> Result<Self> {
        let file = SettingsFile::open(&site.path)?;
        file.require_objects(&site.servers_keys(), "servers")?;
        Ok(Self { site: site.clone(), file })
    }

    pub fn servers(&self) -> Option<&Value> {
        self.file.get(&self.site.servers_keys())
    }

    /// The entry as it is written, with whatever the user has added to it.
    pub fn fields(&self) -> Option<&Value> {
        self.servers()?.get(NAME)
    }

    pub fn exists(&self) -> bool {
        self.fields().is_some()
    }

    pub fn entry(&self) -> Result<Option<ServerEntry>> {
        self.fields().map(ServerEntry::deserialize).transpose().map_err(|error| {
            Error::Refused(format!(
                "{} has a \"{NAME}\" that is not a command to run ({error}). Nothing was changed. \
                 Rename it, or remove it with `{}`.",
                self.site,
                self.site.command("uninstall")
            ))
        })
    }

    /// Why the host will not start the server, although the file lists it.
    pub fn objection(&self) -> Option<String> {
        let (host, path) = (self.site.host, self.site.path.display());
        if matches!(host, Host::Claude | Host::ClaudeDesktop)
            && let Some(line) = self.file.first_line_beyond_json()
        {
            let title = host.title();
            return Some(format!(
                "{title} takes no comments or trailing commas: remove the one on line {line} of {path}."
            ));
        }
        (self.fields()?.get("enabled") == Some(&Value::Bool(false)))
            .then(|| format!("It is switched off: remove its \"enabled\" setting in {path}."))
    }

    /// Keeps whatever else the user has put in our entry.
    pub fn set(&mut self, entry: &ServerEntry) -> Result<()> {
        self.site.require_inside(&self.site.path)?;
        self.file.set(&entry_keys(&self.site), entry.fields(self.site.host).into())
    }

    pub fn remove(&mut self) -> Result<()> {
        self.site.require_inside(&self.site.path)?;
        self.file.remove(&entry_keys(&self.site))
    }
}

fn entry_keys(site: &Site) -> Vec<&str> {
    let mut keys = site.servers_keys();
    keys.push(NAME);
    keys
}
