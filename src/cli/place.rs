//! Where a command acts: the workspace, and the sandbox in it, if any.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::client::Client;
use crate::error::{Doing, Result};
use crate::protocol::Name;
use crate::sandbox::Sandbox;
use crate::store::{Home, Workspace};
use crate::{hosts, sys};

#[derive(clap::Args)]
pub struct Place {
    /// The workspace [default: this folder, taken up to its git root]
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<PathBuf>,
    /// Confine sessions: they write only in the workspace and temporary folders, with no network
    #[arg(long)]
    sandbox: bool,
    /// Let confined sessions use the network
    #[arg(long, requires = "sandbox")]
    allow_network: bool,
}

impl Place {
    /// With `--sandbox` this does not return: the whole command starts again inside.
    pub fn client(&self, kind: &str) -> Result<Client> {
        match self.sandbox()? {
            Some(sandbox) => self.enter(&sandbox),
            None => self.unconfined_client(kind),
        }
    }

    pub fn unconfined_client(&self, kind: &str) -> Result<Client> {
        let (workspace, cwd) = self.find()?;
        Ok(Client::new(workspace, cwd, kind))
    }

    /// The sandbox that [`Self::client`] would enter.
    pub fn sandbox(&self) -> Result<Option<Sandbox>> {
        if !self.sandbox {
            return Ok(None);
        }
        Ok(Some(Sandbox::new(&self.find()?.0, self.allow_network)))
    }

    /// The same as [`Self::client`], but also enters a sandbox unasked if the session `id` is to be found only there.
    pub fn client_for(&self, id: &str, kind: &str) -> Result<Client> {
        let client = self.client(kind)?;
        let Ok(id) = Name::try_from(id.to_owned()) else { return Ok(client) };
        let rank = |workspace: &Workspace| workspace.run(&id).map(|run| run.socket().exists());
        let outside = rank(&client.workspace);
        let sandbox =
            Sandbox::existing(&client.workspace).find(|sandbox| rank(&sandbox.inside()) > outside);
        sandbox.map_or(Ok(client), |sandbox| self.enter(&sandbox))
    }

    /// Whether nothing but the folder in which desktop applications start says where to work.
    pub fn is_in_no_project(&self) -> bool {
        let Ok(cwd) = std::env::current_dir() else { return false };
        let home = sys::user::home().and_then(|home| home.canonicalize().ok());
        self.given().is_none() && (cwd.parent().is_none() || Some(cwd) == home)
    }

    /// No shell stands between a host's settings and us, and an editor with no folder open has
    /// nothing to put in place of its variable.
    pub fn given(&self) -> Option<PathBuf> {
        let given = self.workspace.as_ref()?;
        if given == Path::new(hosts::PROJECT_VARIABLE) {
            return None;
        }
        match (given.strip_prefix("~"), sys::user::home()) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => Some(given.to_owned()),
        }
    }

    fn find(&self) -> Result<(Workspace, PathBuf)> {
        let home = Home::find()?;
        let Some(given) = &self.given() else {
            let cwd = std::env::current_dir().doing("find the current folder; pass --workspace")?;
            return Ok((Workspace::around(home, &cwd), cwd));
        };
        // The sessions of a workspace that has been deleted can still be listed and closed.
        let known =
            || home.workspaces().into_iter().map(|known| known.root).find(|root| root == given);
        let root = given.canonicalize().or_else(|error| known().ok_or(error));
        let root = root.doing(format_args!("use --workspace {}", given.display()))?;
        Ok((Workspace::at(home, root.clone()), root))
    }

    fn enter(&self, sandbox: &Sandbox) -> Result<Client> {
        Err(self.again_inside(sandbox)?.exec()).doing("start bubblewrap")
    }

    /// This whole command, in `sandbox`.
    pub fn again_inside(&self, sandbox: &Sandbox) -> Result<Command> {
        let (workspace, cwd) = self.find()?;
        let mut arguments = Vec::new();
        let mut given = std::env::args_os().skip(1);
        while let Some(argument) = given.next() {
            match argument.to_str().unwrap_or_default() {
                "--sandbox" | "--allow-network" => {}
                "--" => arguments.extend([argument].into_iter().chain(given.by_ref())),
                // It may be relative to a folder that the sandbox does not have.
                flag if flag == "--workspace" || flag.starts_with("--workspace=") => {
                    (flag == "--workspace").then(|| given.next());
                    arguments.extend(["--workspace".into(), workspace.root.clone().into()]);
                }
                _ => arguments.push(argument),
            }
        }
        sandbox.command(&cwd, &arguments)
    }
}

/// This program with `arguments`, in each sandbox of `workspace` that has sessions.
pub fn in_each_sandbox(workspace: &Workspace, arguments: &[&str]) -> Result<Vec<Command>> {
    let mut arguments: Vec<OsString> = arguments.iter().map(OsString::from).collect();
    arguments.splice(1..1, ["--workspace".into(), workspace.root.clone().into()]);
    let sandboxes =
        Sandbox::existing(workspace).filter(|sandbox| !sandbox.inside().sessions().is_empty());
    sandboxes.map(|sandbox| sandbox.command("/".as_ref(), &arguments)).collect()
}
