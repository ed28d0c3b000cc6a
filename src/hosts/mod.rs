//! Fitting into the user's machine: entries in MCP hosts' settings, and the checks of `doctor`.

pub mod doctor;
mod entry;
mod file;
mod json;
mod known;
mod own_command;
mod programs;
mod toml;

pub use entry::ServerEntry;
pub use known::Host;

use crate::error::Result;
use crate::refuse;
use file::SettingsFile;
use own_command::OwnCommand;

/// What hosts call our server.
const NAME: &str = "replhold";

/// Makes `host` start this program with `serve` and `flags`. Returns what to tell the user.
pub async fn install(host: Host, flags: Vec<String>) -> Result<Vec<String>> {
    let mut file = SettingsFile::of(host)?;
    let before = file.entry()?;
    let wanted = ServerEntry::for_this_program(host, flags, before.as_ref())?;
    let (title, path) = (host.title(), file.path.display().to_string());
    let headline = match &before {
        Some(before) if before.fulfils(&wanted) => {
            format!("{title} already has replhold, in {path}.")
        }
        // The hosts' own commands would drop what the user has added to the entry.
        Some(before) => {
            file.set(&wanted)?;
            format!("Updated replhold for {title}, in {path}.\n  It ran: {before}")
        }
        None => {
            let own = OwnCommand::find(host, &file);
            if let Some(own) = &own {
                own.add(&wanted).await?;
                file = SettingsFile::of(host)?;
            }
            // Gemini CLI's command cuts a variable's value short at an equals sign.
            if !file.entry()?.is_some_and(|entry| entry.fulfils(&wanted)) {
                file.set(&wanted)?;
            }
            let how = own.map(|own| format!(" with `{own} add`")).unwrap_or_default();
            format!("Added replhold to {title}{how}, in {path}.")
        }
    };
    let mut lines = vec![format!("{headline}\n  It runs: {wanted}")];
    lines.extend(wanted.remarks(host));
    lines.push(file.objection().unwrap_or_else(|| host.next_step().to_owned()));
    Ok(lines)
}

/// Sessions and their files stay. Returns what to tell the user.
pub async fn uninstall(host: Host) -> Result<String> {
    let mut file = SettingsFile::of(host)?;
    let (title, path) = (host.title(), file.path.display().to_string());
    if !file.has_entry() {
        return Ok(format!("{title} has no replhold in {path}. Nothing was changed."));
    }
    let own = OwnCommand::find(host, &file);
    match &own {
        Some(own) => own.remove().await?,
        None => file.remove()?,
    }
    file = SettingsFile::of(host)?;
    if file.has_entry() {
        refuse!("{path} still lists replhold. Quit {title}, then try again.");
    }
    let how = own.map(|own| format!(" with `{own} remove`")).unwrap_or_default();
    Ok(format!(
        "Removed replhold from {title}{how}, in {path}.\nLive sessions go on: `replhold close \
         --all` ends those of a workspace."
    ))
}
