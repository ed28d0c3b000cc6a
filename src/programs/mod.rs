//! Every fact about a particular program. A program that has no profile still works.
//!
//! Each has a TOML file, in `profiles/` or among the user's own. The few behaviours that must be
//! code are in `blocks/`, `debuggers/` and `transactions/`, and a profile chooses them by name.

mod arguments;
pub mod blocks;
mod clients;
pub mod command_line;
pub mod debuggers;
pub mod launch;
pub mod passwords;
mod profile;
pub mod stack_dumps;
pub mod transactions;

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use profile::{Profile, Recognised, Trust};

use crate::error::{Doing, Error, Result};
use crate::refuse;
use crate::store::settings::parse_toml;
use crate::store::{Home, files};
use crate::terminal::prompts::PromptStyle;

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/profiles.rs"));
/// Linux keeps only this many bytes of a process's name.
const PROCESS_NAME_BYTES: usize = 15;
/// No profile's prompt is longer, so the rest of a line need not be searched.
const PROMPT_CHARS: usize = 100;

pub struct Programs {
    /// The user's come first, and so win.
    profiles: Vec<Rc<Profile>>,
    users: usize,
    unknown: Rc<Profile>,
}

impl Programs {
    pub fn built_in() -> Self {
        Self::with(Vec::new())
    }

    /// The user's profiles and the built-in ones, and what is wrong with those left out.
    pub fn load(home: &Home) -> (Self, Vec<Error>) {
        let folder = Self::folder(home);
        let mut names = files::names_in(&folder);
        // Editors and macOS leave hidden files beside the ones that people write.
        names.retain(|name| !name.starts_with('.') && name.to_lowercase().ends_with(".toml"));
        names.sort();
        let mut profiles = Vec::new();
        let mut faults = Vec::new();
        for name in names {
            match read(&folder.join(name)) {
                Ok(profile) => profiles.push(profile),
                Err(fault) => faults.push(fault),
            }
        }
        (Self::with(profiles), faults)
    }

    /// Where the user's profiles are. A workspace has no say in how programs are started.
    pub fn folder(home: &Home) -> PathBuf {
        home.settings_file.with_file_name("programs")
    }

    fn with(users_profiles: Vec<Profile>) -> Self {
        let users = users_profiles.len();
        // A test has checked these.
        let built_in =
            BUILT_IN.iter().flat_map(|(name, text)| parse(Path::new(name), text.as_bytes()));
        let profiles = users_profiles.into_iter().chain(built_in).map(Rc::new).collect();
        Self { profiles, users, unknown: Rc::default() }
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Rc<Profile>> {
        self.profiles.iter()
    }

    pub fn users_own(&self) -> &[Rc<Profile>] {
        &self.profiles[..self.users]
    }

    /// The programs whose built-in profile gives way to one of the user's.
    pub fn replaced(&self) -> Vec<&str> {
        let built_in = self.profiles[self.users..].iter().flat_map(|profile| &profile.names);
        let is_users = |name: &&String| self.users_own().iter().any(|it| it.names.contains(name));
        built_in.filter(is_users).map(String::as_str).collect()
    }

    /// For a program that we know nothing about.
    pub fn unknown(&self) -> &Rc<Profile> {
        &self.unknown
    }

    /// The profile of a program that has not shown a prompt.
    pub fn named(&self, program: &str) -> &Rc<Profile> {
        let is_named = |profile: &&Rc<Profile>| profile.names.iter().any(|name| name == program);
        self.all().find(is_named).unwrap_or(&self.unknown)
    }

    /// The profile that `text` before the cursor is a prompt of, when `program` shows it.
    pub fn prompting(&self, program: &str, text: &str) -> Option<&Rc<Profile>> {
        let start = text.char_indices().nth_back(PROMPT_CHARS).map_or(0, |(at, _)| at);
        let text = &text[start..];
        let own = self.named(program);
        let mut guests = self.all().filter(|guest| guest.runs_in.iter().any(|it| it == program));
        let could_be = |profile: &Profile| match profile.recognised {
            Recognised::ByName => false,
            Recognised::BehindRelays => own.relay,
            Recognised::Anywhere => true,
        };
        guests
            .find(|guest| guest.find_prompt(text).is_some())
            .or_else(|| own.find_prompt(text).map(|_| own))
            .or_else(|| self.all().find(|it| could_be(it) && it.prompt.find(text).is_some()))
    }
}

fn read(path: &Path) -> Result<Profile> {
    let bytes = fs::read(path).doing(format_args!("read {}", path.display()))?;
    let profile = parse(path, &bytes)?;
    match profile.fault() {
        Some(fault) => refuse!("{}: {fault}. Fix the file.", path.display()),
        None => Ok(profile),
    }
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Profile> {
    let mut profile: Profile = parse_toml(path, bytes)?;
    for names in [&mut profile.names, &mut profile.runs_in] {
        let shortened = |name: &String| name.get(..PROCESS_NAME_BYTES).map(program_name);
        let all =
            names.iter().map(|name| program_name(name)).chain(names.iter().flat_map(shortened));
        *names = all.collect();
        names.dedup();
    }
    Ok(profile)
}

/// `/usr/bin/Python3.11`, `python3.14t` and `-python` are all `python`.
pub fn program_name(path: &str) -> String {
    let name = file_name(path).trim_start_matches('-');
    let is_in_version = |c: char| c.is_ascii_digit() || c == '.';
    // Letters after a dotted version name a build of it.
    let unlettered = name.trim_end_matches(|c: char| c.is_ascii_lowercase());
    let stem = unlettered.trim_end_matches(is_in_version);
    let version = &unlettered[stem.len()..];
    let is_build =
        version.contains('.') && !version.ends_with('.') && name.len() - unlettered.len() <= 2;
    if is_build { stem } else { name.trim_end_matches(is_in_version) }.to_ascii_lowercase()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::protocol::PromptType::{self, Continuation};

    #[test]
    fn every_built_in_profile_is_sound() {
        for (name, text) in BUILT_IN {
            let profile = parse(Path::new(name), text.as_bytes()).unwrap();
            assert_eq!(profile.fault(), None, "{name}");
        }
    }

    #[rstest]
    #[case::own("python", ">>> ", Some(("python", None)))]
    #[case::after_output("python", "no newline>>> ", Some(("python", None)))]
    #[case::guest("python", "In [12]: ", Some(("ipython", None)))]
    #[case::anywhere("arm-none-eabi-gdb", "(gdb) ", Some(("gdb", None)))]
    #[case::behind_a_relay("ssh", ">>> ", Some(("python", None)))]
    #[case::only_behind_a_relay("chat", ">>> ", None)]
    #[case::only_by_name("ssh", "db=> ", None)]
    #[case::anothers_continuation("cat", "   ...> ", None)]
    #[case::zsh("zsh", "for dquote> ", Some(("zsh", Some(Continuation))))]
    #[case::psql("psql", "db'*# ", Some(("psql", Some(Continuation))))]
    #[case::redis("redis-cli", "127.0.0.1:6379[2](TX)> ", Some(("redis-cli", None)))]
    fn a_prompt_belongs_to_a_profile(
        #[case] program: &str,
        #[case] text: &str,
        #[case] expected: Option<(&str, Option<PromptType>)>,
    ) {
        let programs = Programs::built_in();
        let found = programs.prompting(program, text);
        let found = found.map(|it| (it.names[0].as_str(), it.find_prompt(text).unwrap().1));
        assert_eq!(found, expected);
    }

    #[rstest]
    #[case("/usr/bin/Python3.11", "python")]
    #[case("python3.14t", "python")]
    #[case("-bash", "bash")]
    #[case("w3m", "w3m")]
    #[case("step2.sh", "step2.sh")]
    fn a_name_loses_its_version(#[case] path: &str, #[case] expected: &str) {
        assert_eq!(program_name(path), expected);
    }

    #[rstest]
    #[case::as_people_write_it("Abacus2", "abacus")]
    #[case::as_linux_shortens_it("a-very-long-program-name", "a-very-long-pro")]
    #[case::in_place_of_a_built_in_one("gdb", "gdb")]
    fn a_users_profile_is_found(#[case] name: &str, #[case] process: &str) {
        let text = format!("names = ['{name}']\nprompt = 'mine'");
        let programs = Programs::with(vec![parse(Path::new(""), text.as_bytes()).unwrap()]);
        assert!(Rc::ptr_eq(programs.named(process), &programs.users_own()[0]));
    }
}
