//! Our entry in each host's settings. Neither the host nor the entry's command is run.

use clap::ValueEnum;

use super::{Finding, Grade};
use crate::error::Result;
use crate::hosts::file::SettingsFile;
use crate::hosts::{Host, programs};

pub fn check() -> Vec<Finding> {
    let (mut findings, mut absent) = (Vec::new(), Vec::new());
    for &host in Host::value_variants() {
        match examine(host) {
            Ok(Some(finding)) => findings.push(finding),
            Ok(None) => absent.push(host.name()),
            Err(error) => findings.push(Grade::Fail.on(&host.name(), error)),
        }
    }
    if findings.is_empty() {
        let none = Grade::Note.on("hosts", format_args!("found none of {}", absent.join(", ")));
        findings.push(none.fix("install one, then run `replhold install HOST`"));
    }
    findings
}

/// `None` if there is no sign of the host.
fn examine(host: Host) -> Result<Option<Finding>> {
    let (name, file) = (host.name(), SettingsFile::of(host)?);
    let install = format!("replhold install {name}");
    let Some(entry) = file.entry()? else {
        // Claude Code's file is in the home folder, and each other one in a folder of its host's.
        let sign = file.path.parent().filter(|_| host != Host::Claude).unwrap_or(&file.path);
        let missing = Grade::Note.on(&name, format_args!("not in {}", file.path.display()));
        return Ok((sign.exists() || host.program().is_some()).then(|| missing.fix(install)));
    };
    let runs = |grade: Grade, remark| grade.on(&name, format_args!("runs {entry}{remark}"));
    let is_direct = entry.args.first().is_some_and(|first| first == "serve");
    Ok(Some(match (file.objection(), programs::find(&entry.command)) {
        (Some(objection), _) => Grade::Fail.on(&name, objection),
        (_, None) if host.expands(&entry.command) => runs(Grade::Note, ", which was not checked"),
        (_, None) => runs(Grade::Fail, ", but there is no such program").fix(install),
        (_, Some(other)) if is_direct && !programs::is_this_program(&other) => {
            runs(Grade::Note, ", which is another copy of replhold").fix(install)
        }
        _ => runs(Grade::Ok, ""),
    }))
}
