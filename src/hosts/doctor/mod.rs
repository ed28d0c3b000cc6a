//! What works on this machine, found by trying it. Nothing of the user's is changed.

mod databases;
mod entries;
mod pythons;
mod sandbox;
mod self_test;
mod stale;
mod trial;

use std::fmt;

use super::programs;
use crate::client::Client;
use crate::kernel::interpreter::Surroundings;
use crate::kernel::runtimes;
use crate::programs::Programs;
use crate::store::Home;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    Ok,
    /// Something optional is missing, or works less well than it could.
    Note,
    Fail,
}

pub struct Finding {
    pub grade: Grade,
    topic: String,
    /// What was found and then, on lines of their own, what to do about it.
    text: String,
}

impl Grade {
    fn on(self, topic: &str, text: impl fmt::Display) -> Finding {
        Finding { grade: self, topic: topic.to_owned(), text: text.to_string() }
    }
}

impl Finding {
    fn fix(mut self, how: impl fmt::Display) -> Self {
        self.text = format!("{}\nFix: {how}", self.text);
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let grade = match self.grade {
            Grade::Ok => "ok",
            Grade::Note => "note",
            Grade::Fail => "FAIL",
        };
        // Other programs' words may hold escapes, which must not reach the reader's terminal.
        let lines: Vec<_> = self.text.lines().map(|l| l.replace(char::is_control, " ")).collect();
        write!(out, "{grade:<6}{:<16}{}", self.topic, lines.join(&format!("\n{:22}", "")))
    }
}

pub async fn examine(client: &Client) -> Vec<Finding> {
    let home = &client.workspace.home;
    let program = programs::this_program();
    let version = format!("{} at {}", env!("CARGO_PKG_VERSION"), program.display());
    let mut findings = vec![
        Grade::Ok.on("replhold", version),
        Grade::Ok.on("system", self_test::system()),
        Grade::Ok.on("workspace", client.workspace.root.display()),
        settings(home),
        state(home),
    ];
    findings.extend(profiles(home));
    findings.extend(databases::check(home));
    findings.extend(trial::run(&client.workspace.root).await);
    findings.extend(pythons::on_path(client.search_path().await).await);
    findings.push(kernels(client).await);
    findings.push(sandbox::check());
    findings.extend(entries::check(&client.cwd));
    findings.extend(stale::check(client).await);
    findings
}

async fn kernels(client: &Client) -> Finding {
    let around = Surroundings {
        root: &client.workspace.root,
        folder: &client.cwd,
        is_chosen_folder: false,
        path: client.search_path().await,
        variable: &|name| client.environment.path(name),
    };
    Grade::Ok.on("kernels", runtimes::names(&around).join(", "))
}

fn settings(home: &Home) -> Finding {
    let path = home.settings_file.display();
    match home.settings() {
        Ok(_) if home.settings_file.exists() => Grade::Ok.on("settings", path),
        Ok(_) => Grade::Ok.on("settings", format_args!("the defaults; there is no {path}")),
        Err(error) => Grade::Fail.on("settings", error),
    }
}

fn profiles(home: &Home) -> Vec<Finding> {
    let (loaded, faults) = Programs::load(home);
    let mut findings: Vec<_> =
        faults.iter().map(|fault| Grade::Fail.on("profiles", fault)).collect();
    if let own @ [_, ..] = loaded.users_own() {
        let mut summary = format!("{} in {}", own.len(), Programs::folder(home).display());
        if let names @ [_, ..] = loaded.replaced().as_slice() {
            summary += &format!(", in place of all that is built in for {}", names.join(", "));
        }
        findings.push(Grade::Ok.on("profiles", summary));
    }
    findings
}

fn state(home: &Home) -> Finding {
    let nearest = home.state.ancestors().find(|folder| folder.exists()).unwrap_or(&home.state);
    let write = |mut file| std::io::Write::write_all(&mut file, b"\n");
    match tempfile::tempfile_in(nearest).and_then(write) {
        Ok(()) => Grade::Ok.on("state", home.state.display()),
        Err(error) => Grade::Fail
            .on("state", format_args!("cannot write in {}: {}", nearest.display(), error.kind()))
            .fix("make it a writable folder with free space, or set REPLHOLD_HOME to one"),
    }
}
