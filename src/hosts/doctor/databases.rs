//! The named databases. None is connected to.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{Finding, Grade};
use crate::databases::{Database, Surroundings};
use crate::store::Home;

const TOPIC: &str = "databases";

pub fn check(home: &Home) -> Vec<Finding> {
    let around = Surroundings { cwd: Path::new("/"), variables: &Surroundings::own_variables() };
    let mut findings = Vec::new();
    let mut usable = Vec::new();
    let mut holds_password = false;
    for (name, entry) in home.settings().unwrap_or_default().database.entries() {
        let is_in_file = entry.as_ref().is_ok_and(|entry| entry.url_env.is_none());
        match Database::named(home, &name, &entry, &around) {
            Ok(database) => {
                holds_password |= is_in_file && database.address.has_password();
                usable.push(name + if database.read_only { " (read-only)" } else { "" });
            }
            // A host may have the variable that this shell lacks.
            Err(error) if entry.is_ok() && !is_in_file => {
                findings.push(Grade::Note.on(TOPIC, error));
            }
            Err(error) => findings.push(Grade::Fail.on(TOPIC, error)),
        }
    }
    if !usable.is_empty() {
        findings.insert(0, Grade::Ok.on(TOPIC, usable.join(", ")));
    }
    let file = &home.settings_file;
    if holds_password && file.metadata().is_ok_and(|it| it.permissions().mode() & 0o044 != 0) {
        let finding = Grade::Note.on(TOPIC, "the settings hold a password, and are not private");
        findings.push(finding.fix(format_args!("chmod 600 {}", file.display())));
    }
    findings
}
