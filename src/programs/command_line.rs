//! What a process's arguments say that it is running.

use std::rc::Rc;

use super::{Profile, Programs, file_name, program_name};

#[derive(Debug, PartialEq)]
enum Runs<'a> {
    Prompt,
    Script(&'a str),
    /// Code or a module that an option names.
    Code,
}

/// What an interpreter starts with, and whether `-i` makes it go on to its prompt.
fn read<'a>(profile: &Profile, arguments: &'a [String]) -> (Runs<'a>, bool) {
    let mut is_interactive = false;
    let mut words = arguments.iter().skip(1);
    while let Some(word) = words.next() {
        let takes_value = profile.options_with_values.iter().find(|it| word.starts_with(*it));
        if let Some(option) = takes_value {
            // Otherwise its value is joined to it.
            if word == option {
                words.next();
            }
        } else if word == "-" {
            break;
        } else if !word.starts_with(['-', '+']) {
            return (Runs::Script(word), is_interactive);
        } else if !word.starts_with("--") {
            let is_code = |letter| profile.code_options.contains(letter);
            is_interactive |= word.chars().take_while(|&c| !is_code(c)).any(|c| c == 'i');
            if word.contains(is_code) {
                return (Runs::Code, is_interactive);
            }
        }
    }
    (Runs::Prompt, is_interactive)
}

/// Whether an interpreter's arguments ask for its prompt, rather than only for a script.
pub fn asks_for_prompt(profile: &Profile, arguments: &[String]) -> bool {
    let (runs, is_interactive) = read(profile, arguments);
    // A shell given `-ic` runs the command and ends.
    !arguments.is_empty() && (runs == Runs::Prompt || (is_interactive && !profile.is_shell()))
}

/// Whether they ask for nothing else, so that no script can show a prompt first.
pub fn starts_at_prompt(profile: &Profile, arguments: &[String]) -> bool {
    !arguments.is_empty() && read(profile, arguments).0 == Runs::Prompt
}

/// Whether a shell command, or a relay's arguments, end by starting the profile's prompt.
pub fn ends_in_prompt(profile: &Profile, line: &str) -> bool {
    let unquoted = |word: &str| word.trim_matches(['\'', '"']).to_owned();
    let mut words: Vec<String> = line.split_whitespace().map(unquoted).collect();
    words.retain(|word| word != "2>&1");
    let start = words.iter().rposition(|word| profile.is_for(&program_name(word)));
    // It may be only an argument, as in `./chat --language python`.
    let is_command = |start: &usize| {
        let before = words[..*start].last().map_or("", String::as_str);
        !before.starts_with("--") || before == "--"
    };
    start.filter(is_command).is_some_and(|start| asks_for_prompt(profile, &words[start..]))
}

impl Programs {
    /// The file name of a process's program or, for a shell, of the script that it runs. Its other
    /// arguments may be secrets.
    pub fn public_name(&self, arguments: &[String]) -> Option<String> {
        // A process may have rewritten its name into a whole command line.
        let program = file_name(arguments.first()?).split_whitespace().next()?;
        let profile = self.named(&program_name(program));
        match read(profile, arguments) {
            (Runs::Script(script), _) if profile.is_shell() => Some(file_name(script).to_owned()),
            _ => Some(program.to_owned()),
        }
    }

    /// The database client that a relay's arguments ask it to run, if they name one.
    pub fn client_among(&self, arguments: &[String]) -> Option<&Rc<Profile>> {
        let words: Vec<&str> = arguments.iter().flat_map(|it| it.split_whitespace()).collect();
        // After an option, or with nothing after it, the name is a user's or a container's.
        let is_command = |three: &&[&str]| !three[0].starts_with('-') || three[0] == "--";
        let named = words.windows(3).filter(is_command).map(|it| self.named(&program_name(it[1])));
        named.rev().find(|profile| profile.server.is_some())
    }

    /// The name under which the user has a profile for the script that an interpreter runs.
    pub fn profiled_script(&self, arguments: &[String]) -> Option<String> {
        let interpreter = self.named(&program_name(arguments.first()?));
        let (Runs::Script(script), _) = read(interpreter, arguments) else { return None };
        // Any other interpreter is given its script by a `#!` line, which passes a path.
        let is_interpreter = !interpreter.code_options.is_empty()
            || (interpreter.names.is_empty() && script.contains('/'));
        let name = program_name(script);
        let is_profiled = self.users_own().iter().any(|profile| profile.names.contains(&name));
        (is_interpreter && is_profiled).then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[rstest]
    #[case("python3", true)]
    #[case("python3 -q -X dev -Wignore::DeprecationWarning", true)]
    #[case("python3 -qi setup.py", true)]
    #[case("python3 -ic x=1", true)]
    #[case("python3 -q - argument", true)]
    #[case("python3 chat.py", false)]
    #[case("python3 chat.py -i", false)]
    #[case("python3 -m asyncio", false)]
    #[case("python3 -mchit", false)]
    #[case("node --require ./setup.js", true)]
    #[case("node -e code", false)]
    #[case("bash --rcfile file -o vi", true)]
    #[case("bash -ic ./menu", false)]
    fn arguments_ask_for_the_prompt(#[case] line: &str, #[case] expected: bool) {
        let (programs, arguments) = (Programs::built_in(), words(line));
        let profile = programs.named(&program_name(&arguments[0]));
        assert_eq!(asks_for_prompt(profile, &arguments), expected);
    }

    #[rstest]
    #[case("ssh -t box python3 -q", true)]
    #[case("ssh box 'cd app && .venv/bin/python'", true)]
    #[case("kubectl exec -it pod -- python3", true)]
    #[case("ssh -t box 'python3 -q 2>&1'", true)]
    #[case("ssh box python3 chat.py", false)]
    #[case("python3; python3 chat.py", false)]
    #[case("./chat --language python", false)]
    #[case("ssh box", false)]
    fn a_line_ends_in_pythons_prompt(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(ends_in_prompt(Programs::built_in().named("python"), line), expected);
    }

    #[rstest]
    #[case("ssh box psql -f cleanup.sql", true)]
    #[case("kubectl exec pod -- mysql shop", true)]
    #[case("docker exec -it mysql bash", false)]
    #[case("sudo systemctl restart mariadb", false)]
    fn a_relay_runs_a_client(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(Programs::built_in().client_among(&words(line)).is_some(), expected);
    }

    #[rstest]
    #[case("/usr/bin/python3 secret.py", "python3")]
    #[case("bash --rcfile rc -e ./install.sh secret", "install.sh")]
    #[case("bash -c secret", "bash")]
    #[case("sh -s secret", "sh")]
    fn the_public_name_holds_no_argument(#[case] line: &str, #[case] expected: &str) {
        assert_eq!(Programs::built_in().public_name(&words(line)).unwrap(), expected);
    }
}
