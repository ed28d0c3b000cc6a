//! What a host gets besides the server: skills, and a hook. For Claude Code they are a plugin.
//!
//! The installed plugin leaves out the server that `plugin/` has. Claude Code would rename its tools
//! from `mcp__replhold__*`, and every permission rule that names them, a denial too, would silently
//! stop matching. The server stays an entry of its own.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::file::{self, SettingsFile};
use super::site::{Scope, Site};
use super::{Host, NAME, ServerEntry, hook};
use crate::error::{Doing, Result};
use crate::refuse;
use crate::store::files;

const MANIFEST: (&str, &str) =
    (".claude-plugin/plugin.json", include_str!("../../plugin/.claude-plugin/plugin.json"));
const PLUGIN_HOOKS: &str = "hooks/hooks.json";
const SKILLS: [(&str, &str); 3] = [
    ("replhold-sessions", include_str!("../../plugin/skills/replhold-sessions/SKILL.md")),
    ("replhold-debugging", include_str!("../../plugin/skills/replhold-debugging/SKILL.md")),
    ("replhold-databases", include_str!("../../plugin/skills/replhold-databases/SKILL.md")),
];

/// Where they are, or would be, for one site.
pub struct Extras {
    site: Site,
    /// The host's folder of settings.
    folder: PathBuf,
}

/// What it takes to bring them to a wanted state. Nothing is written before [`Self::apply`].
pub struct ExtrasChange {
    top: PathBuf,
    /// Our own files, each with its text, or with none if it is to go.
    files: Vec<(PathBuf, Option<String>)>,
    /// A file of the user's, with our hook put in or taken out.
    hooks: Option<SettingsFile>,
    /// Whether that file stays even if nothing is left in it.
    is_main_file: bool,
}

impl Extras {
    /// `None` where the host, or the scope, has no place for them.
    pub fn of(site: &Site) -> Result<Option<Self>> {
        let folder = site.folder()?.filter(|_| site.host.is_for_terminals());
        Ok(folder.map(|folder| Self { site: site.clone(), folder }))
    }

    pub fn describe(&self) -> String {
        match self.hooks_path() {
            None => format!("the plugin with skills and a hook, in {}", self.root().display()),
            Some(hooks) => {
                let skills = self.folder.join("skills");
                format!("skills in {} and a hook in {}", skills.display(), hooks.display())
            }
        }
    }

    /// What holds `skills/`. Claude Code loads a plugin that it finds among the skills.
    fn root(&self) -> PathBuf {
        match self.site.host {
            Host::Claude => self.folder.join("skills").join(NAME),
            _ => self.folder.clone(),
        }
    }

    /// The user's file that takes the hook, unless the plugin does.
    fn hooks_path(&self) -> Option<PathBuf> {
        match self.site.host {
            Host::Codex => Some(self.folder.join("hooks.json")),
            Host::Gemini => Some(self.folder.join("settings.json")),
            _ => None,
        }
    }

    /// Whether the plugin's place is taken by something that an installation did not write.
    fn is_foreign(&self) -> bool {
        let root = self.root();
        let has_files = !files::names_in(&root).is_empty();
        self.site.host == Host::Claude
            && (root.is_symlink() || has_files && !root.join(MANIFEST.0).exists())
    }

    pub fn install(&self, entry: &ServerEntry) -> Result<ExtrasChange> {
        if self.is_foreign() {
            refuse!(
                "{} is not a plugin that replhold installed. Nothing was changed. Move it away, or \
                 install only the server with --bare.",
                self.root().display()
            );
        }
        self.change(Some(&hook::groups(self.site.host, entry)?))
    }

    pub fn remove(&self) -> Result<ExtrasChange> {
        let mut change = self.change(None)?;
        if self.is_foreign() {
            change.files.clear();
        }
        Ok(change)
    }

    /// With no `hooks`, everything is to go.
    fn change(&self, hooks: Option<&[Value]>) -> Result<ExtrasChange> {
        let mut texts = Vec::new();
        if self.site.host == Host::Claude {
            let file = json!({ "hooks": { "SessionStart": hooks } });
            texts.push((MANIFEST.0.to_owned(), MANIFEST.1.to_owned()));
            texts.push((PLUGIN_HOOKS.to_owned(), format!("{file:#}\n")));
        }
        texts.extend(
            SKILLS.map(|(name, text)| (format!("skills/{name}/SKILL.md"), text.to_owned())),
        );
        let wanted =
            texts.into_iter().map(|(name, text)| (self.root().join(name), hooks.map(|_| text)));
        let differs = |(path, text): &(PathBuf, Option<String>)| match text {
            Some(text) => !file::read(path).is_ok_and(|found| found == text.as_bytes()),
            None => path.is_file(),
        };
        let files: Vec<_> = wanted.filter(differs).collect();
        for (path, _) in &files {
            self.site.require_inside(path)?;
        }

        let mut edited = None;
        if let Some(path) = self.hooks_path() {
            let mut file = SettingsFile::open(&path)?;
            let hooks = hooks.unwrap_or_default();
            if hook::installed(&file) != hooks {
                self.site.require_inside(&path)?;
                hook::replace(&mut file, hooks)?;
                edited = Some(file);
            }
        }
        let is_main_file = (self.site.host, self.site.scope) == (Host::Gemini, Scope::User);
        Ok(ExtrasChange { top: self.folder.clone(), files, hooks: edited, is_main_file })
    }
}

impl ExtrasChange {
    pub fn is_needed(&self) -> bool {
        !self.files.is_empty() || self.hooks.is_some()
    }

    pub fn changes_hook(&self) -> bool {
        self.hooks.is_some()
    }

    pub fn apply(self) -> Result<()> {
        if let Some(mut file) = self.hooks {
            file.save()?;
            if !self.is_main_file {
                file.delete_if_empty()?;
            }
        }
        for (path, text) in &self.files {
            match text {
                Some(text) => write(path, text).doing(format_args!("write {}", path.display()))?,
                None => remove(path, &self.top).doing(format_args!("remove {}", path.display()))?,
            }
        }
        Ok(())
    }
}

/// A link at `path` is replaced, and what it leads to is left alone.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    fs::write(path, text)
}

/// Also removes the folders that it leaves empty, up to and including `top`.
fn remove(path: &Path, top: &Path) -> std::io::Result<()> {
    fs::remove_file(path)?;
    for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}
