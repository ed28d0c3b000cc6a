//! The programs that a shell's line runs, and how much it asks of each.

use crate::programs::program_name;

/// Words that stand before a command and run it.
const RUNNERS: [&str; 9] = ["env", "exec", "time", "timeout", "stdbuf", "uv", "run", "sh", "bash"];
const ENQUIRIES: [&str; 6] = ["--version", "-version", "-V", "-v", "--help", "-h"];
/// The flags by which debuggers and clients take commands.
const COMMAND_FLAGS: [&str; 9] =
    ["c", "ex", "x", "o", "s", "cmd", "command", "eval-command", "one-line"];

pub struct Invocation {
    /// A program, or a module that Python runs.
    pub name: String,
    /// A flag gives it commands of its own.
    pub has_commands: bool,
    /// Its input comes from a pipe, a file or a here-document.
    pub is_fed: bool,
}

/// Leaves out those that are asked only for their version or their help.
pub fn invocations(line: &str) -> Vec<Invocation> {
    let mut all = Vec::new();
    for (command, is_piped) in simple_commands(line) {
        let words = shlex::split(command)
            .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
        let lead = words.iter().take_while(|word| is_lead(word)).count();
        let (lead, words) = words.split_at(lead);
        let Some((program, arguments)) = words.split_first() else { continue };
        if lead.last().is_some_and(|flag| flag == "-c" || flag == "-lc") {
            all.extend(invocations(program));
            continue;
        }
        if matches!(arguments, [only] if ENQUIRIES.contains(&only.as_str())) {
            continue;
        }
        let is_fed = is_piped || command.contains('<') && !reads_nothing(command);
        let invocation = |name: String, arguments: &[String]| Invocation {
            name,
            has_commands: arguments.iter().any(|word| is_command_flag(word)),
            is_fed,
        };
        let name = program_name(program);
        let module = arguments.iter().position(|word| word == "-m").filter(|_| name == "python");
        all.push(invocation(name, arguments));
        if let Some((module, rest)) = module.and_then(|at| arguments[at + 1..].split_first()) {
            all.push(invocation(module.clone(), rest));
        }
    }
    all
}

/// Cuts at the separators that are not in quotes. Says of each piece whether a pipe leads to it.
fn simple_commands(line: &str) -> Vec<(&str, bool)> {
    let (mut commands, mut start, mut quote) = (Vec::new(), 0, None);
    let mut push = |start: usize, end: usize| {
        let is_piped = line[..start].ends_with('|') && !line[..start].ends_with("||");
        commands.push((&line[start..end], is_piped));
    };
    for (at, character) in line.char_indices() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '\n' | ';' | '&' | '|' | '(') => {
                push(start, at);
                start = at + 1;
            }
            _ => {}
        }
    }
    push(start, line.len());
    commands
}

fn is_lead(word: &str) -> bool {
    let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains(' '));
    RUNNERS.contains(&word)
        || is_assignment
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

fn is_command_flag(word: &str) -> bool {
    let flag = word.split('=').next().unwrap_or_default();
    flag.starts_with('-') && COMMAND_FLAGS.contains(&flag.trim_start_matches('-'))
}

fn reads_nothing(command: &str) -> bool {
    command.replace(' ', "").contains("</dev/null")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    /// `+` marks one that has commands, and `<` one that is fed.
    #[rstest]
    #[case("gdb -batch -ex 'p a; b' ./a", "gdb+")]
    #[case("cd x && A=1 timeout 5 /usr/bin/sqlite3 db", "cd sqlite")]
    #[case("echo c | python3 -m pdb job.py", "echo python< pdb<")]
    #[case("false || gdb ./a", "false gdb")]
    #[case("yes | bash install.sh", "yes install.sh<")]
    #[case("bash -c 'cd x; sqlite3 db <in.sql'", "cd sqlite<")]
    #[case("gdb ./a < /dev/null", "gdb")]
    #[case("echo gdb -m pdb", "echo")]
    #[case("echo 'a | gdb'", "echo")]
    #[case("gdb --version; gdb -v", "")]
    fn a_line_runs_programs(#[case] line: &str, #[case] expected: &str) {
        let marked = super::invocations(line).into_iter().map(|it| {
            it.name + if it.has_commands { "+" } else { "" } + if it.is_fed { "<" } else { "" }
        });
        assert_eq!(Vec::from_iter(marked).join(" "), expected);
    }
}
