//! Which interpreter a kernel gets, and which folder.

use std::path::{Path, PathBuf};

use super::target::Target;
use crate::advise;
use crate::error::Result;
use crate::kernel::interpreter::{self, FoundPython, Surroundings};
use crate::protocol::KernelChoices;
use crate::store::Run;
use crate::tools::paths;
use crate::wording::Wording;

pub struct Placement {
    pub python: PathBuf,
    pub folder: PathBuf,
    pub choices: KernelChoices,
    pub remark: Option<String>,
}

/// What a kernel passes on to one that replaces or copies it, of all that still exists.
#[derive(Default)]
struct Legacy {
    python: Option<PathBuf>,
    is_default_python: bool,
    chosen_folder: Option<PathBuf>,
}

impl Legacy {
    fn of(run: Option<&Run>) -> Self {
        let Some(meta) = run.and_then(|run| run.meta().ok()) else { return Self::default() };
        let Some(kernel) = meta.kernel else { return Self::default() };
        Self {
            python: Some(kernel.python).filter(|python| python.exists()),
            is_default_python: kernel.choices.is_default_python,
            chosen_folder: Some(meta.cwd)
                .filter(|it| kernel.choices.is_chosen_folder && it.is_dir()),
        }
    }
}

impl Target<'_> {
    /// The caller's choices, or else what follows from the kernel `before`.
    pub async fn placement_after(&self, before: Option<&Run>) -> Result<Placement> {
        self.place(Legacy::of(before), self.python.as_deref()).await
    }

    /// An interpreter that nobody chose is looked for again, since a venv may have been made.
    pub async fn placement_for_restart(&self, before: Option<&Run>) -> Result<Placement> {
        let mut legacy = Legacy::of(before);
        legacy.python.take_if(|_| legacy.is_default_python);
        self.place(legacy, self.python.as_deref()).await
    }

    /// That of this kernel, whatever the caller has chosen.
    pub async fn own_placement(&self) -> Result<Placement> {
        self.place(Legacy::of(self.client.workspace.run(&self.id).as_ref()), None).await
    }

    async fn place(&self, legacy: Legacy, given: Option<&str>) -> Result<Placement> {
        let chosen_folder = self.cwd.clone().or(legacy.chosen_folder);
        let is_chosen_folder = chosen_folder.is_some();
        let folder = match chosen_folder {
            Some(folder) => folder,
            None => paths::starting_folder(self.client, None)?,
        };
        let owners = || self.owners.python_for(&self.id).filter(|python| python.exists());
        let mut remark = None;
        let (python, is_default_python) = if let Some(given) = given {
            (self.chosen_python(given).await?, false)
        } else if let Some(earlier) = legacy.python {
            (earlier, legacy.is_default_python)
        } else if let Some(owners) = owners() {
            (owners, false)
        } else {
            let found = self.default_python(&folder, is_chosen_folder).await?;
            remark = found.lender.as_deref().map(borrowing_remark);
            (found.python, true)
        };
        let choices = KernelChoices { is_default_python, is_chosen_folder };
        Ok(Placement { python, folder, choices, remark })
    }

    async fn chosen_python(&self, given: &str) -> Result<PathBuf> {
        let from_cwd = self.cwd.as_ref().map(|cwd| cwd.join(given)).filter(|path| path.exists());
        let as_path = from_cwd.unwrap_or_else(|| paths::resolve(self.client, given));
        interpreter::chosen(given, as_path, self.client.search_path().await)
    }

    async fn default_python(&self, folder: &Path, is_chosen_folder: bool) -> Result<FoundPython> {
        let client = self.client;
        let surroundings = Surroundings {
            root: &client.workspace.root,
            folder,
            is_chosen_folder,
            path: client.search_path().await,
            variable: &|name| client.environment.path(name),
        };
        surroundings.default_python().await
    }

    /// Refuses if the caller has chosen another interpreter than the live kernel's.
    pub async fn check_interpreter(&self, run: &Run) -> Result<()> {
        let Some(given) = &self.python else { return Ok(()) };
        let Some(running) = run.meta().ok().and_then(|meta| meta.kernel).map(|it| it.python) else {
            return Ok(());
        };
        if !interpreter::are_same(&running, &self.chosen_python(given).await?) {
            let id = self.id.as_str();
            advise!(
                |to| "Nothing was run: kernel \"{id}\" is on {}. Leave {} out, use another {}, or \
                      switch with {}.",
                running.display(),
                to.argument("python"),
                to.choose("session_id", "id"),
                to.state(id, to.choose("restart and python", "restart python=PYTHON"))
            );
        }
        Ok(())
    }

    /// For a kernel that has been moved to a folder with an interpreter of its own.
    pub async fn note_on_other_python(&self, run: &Run) -> Option<Wording> {
        let folder = self.cwd.as_ref()?;
        let meta = run.meta().ok().filter(|meta| meta.cwd != *folder)?;
        let running = meta.kernel.filter(|kernel| kernel.choices.is_default_python)?.python;
        let theirs = self.default_python(folder, true).await.ok()?.python;
        let note = Wording::new(|to| {
            format!(
                "this kernel is on {}; one with another {} would be on that folder's {}",
                running.display(),
                to.choose("session_id", "id"),
                theirs.display()
            )
        });
        (!interpreter::are_same(&running, &theirs)).then_some(note)
    }
}

fn borrowing_remark(main: &Path) -> String {
    format!(
        "this worktree has no venv, so this is that of {}; its editable installs import that \
         checkout's files, not these",
        main.display()
    )
}
