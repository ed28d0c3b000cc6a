//! Our entries in each host's settings. Neither the host nor an entry's command is run.

use std::path::Path;

use clap::ValueEnum;

use super::{Finding, Grade};
use crate::error::Result;
use crate::hosts::cautions::{Caution, cautions};
use crate::hosts::extras::Extras;
use crate::hosts::guards::Guards;
use crate::hosts::registration::Registration;
use crate::hosts::site::Site;
use crate::hosts::{Host, Scope, ServerEntry, programs};

pub fn check(cwd: &Path) -> Vec<Finding> {
    let (mut findings, mut absent) = (Vec::new(), Vec::new());
    for &host in Host::value_variants() {
        match examine(host, cwd) {
            Ok(found) if found.is_empty() => absent.push(host.name()),
            Ok(found) => findings.extend(found),
            Err(error) => findings.push(Grade::Fail.on(&host.name(), error)),
        }
    }
    if findings.is_empty() {
        let none = Grade::Note.on("hosts", format_args!("found none of {}", absent.join(", ")));
        findings.push(none.fix("install one, then run `replhold install HOST`"));
    }
    findings
}

/// Finds nothing if there is no sign of the host.
fn examine(host: Host, cwd: &Path) -> Result<Vec<Finding>> {
    let (mut findings, mut entries) = (Vec::new(), Vec::new());
    for site in Site::all(host, cwd)? {
        let read = Registration::at(&site).and_then(|it| Ok(it.entry()?.map(|entry| (it, entry))));
        match read {
            Ok(entry) => entries.extend(entry),
            Err(error) if site.scope == Scope::Project => {
                findings.push(Grade::Note.on(&host.name(), error))
            }
            Err(error) => return Err(error),
        }
    }
    let Some((in_force, its_entry)) = entries.first() else {
        findings.extend(missing(&Site::chosen(host, Scope::User, cwd)?));
        return Ok(findings);
    };
    findings.extend(entries.iter().map(|(at, entry)| of_entry(at, entry)));
    // One that starts a server on another machine is the user's own work.
    let Some(flags) = its_entry.flags() else { return Ok(findings) };
    let site = &in_force.site;
    findings.extend(what_is_lacking(site, its_entry));
    for Caution { text, fix } in cautions(&flags, site, &Guards::of(host, cwd)?) {
        let finding = Grade::Note.on(&host.name(), text);
        findings.push(fix.into_iter().fold(finding, Finding::fix));
    }
    Ok(findings)
}

fn missing(site: &Site) -> Option<Finding> {
    // Claude Code's file is in the home folder, and each other one in a folder of its host's.
    let sign = site.path.parent().filter(|_| site.host != Host::Claude).unwrap_or(&site.path);
    let finding = Grade::Note.on(&site.host.name(), format_args!("not in {site}"));
    (sign.exists() || site.host.program().is_some()).then(|| finding.fix(site.command("install")))
}

fn of_entry(registration: &Registration, entry: &ServerEntry) -> Finding {
    let site = &registration.site;
    let (name, install) = (site.host.name(), site.command("install"));
    let source = match site.scope {
        Scope::User => String::new(),
        _ => format!(", by {site}"),
    };
    let runs = |grade: Grade, remark| grade.on(&name, format_args!("runs {entry}{source}{remark}"));
    let is_direct = entry.args.first().is_some_and(|first| first == "serve");
    match (registration.objection(), programs::find(&entry.command)) {
        (Some(objection), _) => Grade::Fail.on(&name, objection),
        (_, None) if site.host.expands(&entry.command) => {
            runs(Grade::Note, ", which was not checked")
        }
        (_, None) => runs(Grade::Fail, ", but there is no such program").fix(install),
        (_, Some(other)) if is_direct && !programs::is_this_program(&other) => {
            runs(Grade::Note, ", which is another copy of replhold").fix(install)
        }
        _ => runs(Grade::Ok, ""),
    }
}

/// What an installation would add to an entry that an earlier release, or the user, has written.
fn what_is_lacking(site: &Site, entry: &ServerEntry) -> Option<Finding> {
    let mut lacks = Vec::new();
    if let Ok(Some(extras)) = Extras::of(site)
        && extras.install(entry).is_ok_and(|change| change.is_needed())
    {
        lacks.push(format!("left out by --bare, or out of date: {}", extras.describe()));
    }
    let dropped = site.host.dropped_variables().iter().filter(|name| !entry.passes(name));
    let dropped: Vec<&str> = dropped.copied().collect();
    if !dropped.is_empty() {
        lacks.push(format!("sessions do not get {}", dropped.join(", ")));
    }
    let finding = Grade::Note.on(&site.host.name(), lacks.join("\n"));
    (!lacks.is_empty()).then(|| finding.fix(site.command("install")))
}
