//! Which runtime and interpreter a kernel gets, and which folder.

use std::path::{Path, PathBuf};

use super::abilities::runtime_of;
use super::target::Target;
use crate::advise;
use crate::error::Result;
use crate::kernel::interpreter::{self, FoundPython, Surroundings};
use crate::kernel::runtimes;
use crate::protocol::{KernelChoices, Runtime};
use crate::refuse;
use crate::store::Run;
use crate::tools::paths;
use crate::wording::Wording;

pub struct Placement {
    pub runtime: Runtime,
    pub python: PathBuf,
    pub folder: PathBuf,
    pub choices: KernelChoices,
    pub remark: Option<String>,
}

/// What a kernel passes on to one that replaces or copies it, of all that still exists.
#[derive(Default)]
struct Legacy {
    runtime: Runtime,
    python: Option<PathBuf>,
    is_default_python: bool,
    chosen_folder: Option<PathBuf>,
}

impl Legacy {
    fn of(run: Option<&Run>) -> Self {
        let Some(meta) = run.and_then(|run| run.meta().ok()) else { return Self::default() };
        let Some(kernel) = meta.kernel else { return Self::default() };
        Self {
            runtime: kernel.runtime,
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
        if legacy.runtime.is_joined() {
            legacy.runtime = Runtime::Python;
        }
        self.place(legacy, self.python.as_deref()).await
    }

    /// That of this kernel, whatever the caller has chosen.
    pub async fn own_placement(&self) -> Result<Placement> {
        self.place(Legacy::of(self.client.workspace.run(&self.id).as_ref()), None).await
    }

    /// The same if it is our Python, and otherwise the default one.
    pub async fn python_placement(&self) -> Result<Placement> {
        let legacy = Legacy::of(self.client.workspace.run(&self.id).as_ref());
        self.place(Legacy { runtime: Runtime::Python, ..legacy }, None).await
    }

    async fn place(&self, legacy: Legacy, given: Option<&str>) -> Result<Placement> {
        let chosen_folder = self.cwd.clone().or(legacy.chosen_folder);
        let is_chosen_folder = chosen_folder.is_some();
        let folder = match chosen_folder {
            Some(folder) => folder,
            None => paths::starting_folder(self.client, None)?,
        };
        let runtime = self.chosen_runtime(&folder).await?.unwrap_or(legacy.runtime);
        if !runtime.is_python() {
            self.refuse_python_for(&runtime, given)?;
            let choices = KernelChoices { is_default_python: false, is_chosen_folder };
            return Ok(Placement {
                runtime,
                python: PathBuf::new(),
                folder,
                choices,
                remark: None,
            });
        }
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
        Ok(Placement { runtime, python, folder, choices, remark })
    }

    async fn chosen_runtime(&self, folder: &Path) -> Result<Option<Runtime>> {
        let Some(given) = self.runtime.as_deref().map(str::trim) else { return Ok(None) };
        let variable = |name: &str| self.client.environment.path(name);
        let around = self.surroundings(folder, false, &variable).await;
        runtimes::chosen(given, paths::resolve(self.client, given), &around).map(Some)
    }

    fn refuse_python_for(&self, runtime: &Runtime, python: Option<&str>) -> Result<()> {
        if python.is_some() {
            advise!(
                |to| "Nothing was run: kernel \"{}\" is {}, which takes no {}. Leave that out.",
                self.id,
                runtime.name(),
                to.argument("python")
            );
        }
        Ok(())
    }

    async fn chosen_python(&self, given: &str) -> Result<PathBuf> {
        let from_cwd = self.cwd.as_ref().map(|cwd| cwd.join(given)).filter(|path| path.exists());
        let as_path = from_cwd.unwrap_or_else(|| paths::resolve(self.client, given));
        interpreter::chosen(given, as_path, self.client.search_path().await)
    }

    async fn default_python(&self, folder: &Path, is_chosen_folder: bool) -> Result<FoundPython> {
        let variable = |name: &str| self.client.environment.path(name);
        self.surroundings(folder, is_chosen_folder, &variable).await.default_python().await
    }

    async fn surroundings<'a>(
        &'a self,
        folder: &'a Path,
        is_chosen_folder: bool,
        variable: &'a (dyn Fn(&str) -> Option<PathBuf> + Sync),
    ) -> Surroundings<'a> {
        let (root, path) = (&self.client.workspace.root, self.client.search_path().await);
        Surroundings { root, folder, is_chosen_folder, path, variable }
    }

    /// Refuses if the caller has chosen another kind of kernel than the live one.
    pub async fn check_choices(&self, run: &Run) -> Result<()> {
        if self.runtime.is_none() && self.python.is_none() {
            return Ok(());
        }
        let running = runtime_of(run);
        if let Some(chosen) = self.chosen_runtime(&run.meta()?.cwd).await?
            && chosen.name() != running.name()
        {
            advise!(
                |to| "Nothing was run: kernel \"{}\" is {}. Leave {} out, or use another {}.",
                self.id,
                running.name(),
                to.argument("kernel"),
                to.choose("session_id", "id")
            );
        }
        match running {
            Runtime::Python => self.check_interpreter(run).await,
            other => self.refuse_python_for(&other, self.python.as_deref()),
        }
    }

    /// The folder that a live kernel is to move to.
    pub fn move_for(&self, run: &Run) -> Result<Option<PathBuf>> {
        let Some(folder) = &self.cwd else { return Ok(None) };
        if runtime_of(run).can_move() {
            return Ok(Some(folder.clone()));
        }
        if *folder != run.meta()?.cwd {
            refuse!(
                "Nothing was run: a Jupyter kernel takes cwd only as it starts. Move it in a cell."
            );
        }
        Ok(None)
    }

    async fn check_interpreter(&self, run: &Run) -> Result<()> {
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
