//! The places where a host's settings can list our server.

use std::fmt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::Host;
use crate::error::Result;
use crate::refuse;
use crate::store::project_root;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Scope {
    /// All your projects
    #[default]
    User,
    /// This project, in files that can be shared with it
    Project,
    /// This project, in your own settings (Claude Code only)
    Local,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Site {
    pub host: Host,
    pub scope: Scope,
    pub project: PathBuf,
    pub path: PathBuf,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
        }
    }
}

impl Site {
    /// Where a new entry goes, for a command that is given in `cwd`.
    pub fn chosen(host: Host, scope: Scope, cwd: &Path) -> Result<Self> {
        match Self::at(host, scope, project_root(cwd))? {
            Some(site) => Ok(site),
            None if scope == Scope::Project && host.project_folder(cwd).is_some() => refuse!(
                "Your home folder has no project scope: its settings are those of all projects. Run \
                 this in a project's folder."
            ),
            None => refuse!("{} has no {} scope. Leave out --scope.", host.title(), scope.name()),
        }
    }

    /// All that apply in `cwd`. Of those that have an entry, the host uses the first.
    pub fn all(host: Host, cwd: &Path) -> Result<Vec<Self>> {
        let mut sites = Vec::new();
        for scope in [Scope::Local, Scope::Project] {
            for folder in project_folders(cwd) {
                sites.extend(Self::at(host, scope, folder)?);
            }
        }
        sites.extend(Self::at(host, Scope::User, project_root(cwd))?);
        Ok(sites)
    }

    fn at(host: Host, scope: Scope, project: &Path) -> Result<Option<Self>> {
        let users = host.user_servers_path()?;
        let path = match scope {
            Scope::User => Some(users),
            Scope::Local => Some(users).filter(|_| host == Host::Claude),
            // In the home folder, what looks like a project's folder of settings is the user's.
            Scope::Project if is_same(host.project_folder(project), host.user_folder()?) => None,
            Scope::Project => host.project_servers_path(project),
        };
        Ok(path.map(|path| Self { host, scope, project: project.to_owned(), path }))
    }

    /// The way to the list of servers in its file.
    pub fn servers_keys(&self) -> Vec<&str> {
        let project = self.project.to_str().unwrap_or_default();
        match self.scope {
            Scope::Local => vec!["projects", project, self.host.servers_key()],
            Scope::User | Scope::Project => vec![self.host.servers_key()],
        }
    }

    /// The host's folder for skills and hooks of the same scope. The local scope has none.
    pub fn folder(&self) -> Result<Option<PathBuf>> {
        Ok(match self.scope {
            Scope::User => Some(self.host.user_folder()?),
            Scope::Project => self.host.project_folder(&self.project),
            Scope::Local => None,
        })
    }

    /// A project may be somebody else's, and its links must not lead our edits to other files.
    pub fn require_inside(&self, path: &Path) -> Result<()> {
        let is_in_project = |path: &Path| path.starts_with(&self.project) && path != self.project;
        let links =
            path.ancestors().take_while(|it| is_in_project(it)).filter(|it| it.is_symlink());
        for link in links.filter(|_| self.scope == Scope::Project) {
            if !link.canonicalize().is_ok_and(|target| is_in_project(&target)) {
                refuse!(
                    "{} is a link that leads out of this project, or nowhere, so it was not \
                     followed. Remove the link, or use --scope user.",
                    link.display()
                );
            }
        }
        Ok(())
    }

    /// `replhold install` or `replhold uninstall`, for this site.
    pub fn command(&self, action: &str) -> String {
        let command = format!("replhold {action} {}", self.host.name());
        match self.scope {
            Scope::User => command,
            scope => format!("{command} --scope {}", scope.name()),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.path.display())?;
        if self.scope == Scope::Local {
            write!(out, " (for {})", self.project.display())?;
        }
        Ok(())
    }
}

/// `cwd` and the folders above it, up to the project's root.
pub fn project_folders(cwd: &Path) -> impl Iterator<Item = &Path> {
    let root = project_root(cwd);
    cwd.ancestors().take_while(move |folder| folder.starts_with(root))
}

fn is_same(one: Option<PathBuf>, other: PathBuf) -> bool {
    // The folder itself may not exist yet.
    let real = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    one.is_some_and(|one| real(&one).is_some() && real(&one) == real(&other))
}
