//! The programs that a shell's line runs, and how much it asks of each.

use super::wording;
use crate::programs::program_name;

/// Words that stand before a command and run it.
const RUNNERS: &str =
    "env exec time timeout stdbuf sudo xargs uv run sh bash if then else while until do ! {";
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
    let line = without_here_documents(&line.replace("\\\n", " "));
    let mut all = Vec::new();
    for (command, is_piped) in simple_commands(&line) {
        // One that is not in quotes has been cut off already.
        if let Some((_, inner)) = command.split_once("$(") {
            all.extend(invocations(inner.rsplit_once(')').map_or(inner, |(inner, _)| inner)));
        }
        let words = shlex::split(command)
            .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
        let lead = words.iter().take_while(|word| is_lead(word)).count();
        let (lead, words) = words.split_at(lead);
        let Some((program, arguments)) = words.split_first() else { continue };
        if lead.last().is_some_and(|flag| flag == "-c" || flag == "-lc") {
            all.extend(invocations(program));
            continue;
        }
        if asks_nothing(arguments) {
            continue;
        }
        let is_fed = is_piped || command.contains('<') && !reads_nothing(command);
        let invocation = |name: String, arguments: &[String]| Invocation {
            name,
            has_commands: has_commands(arguments),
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
    RUNNERS.split(' ').any(|runner| runner == word)
        || is_assignment
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

/// Their lines are a command's input, and no commands themselves.
fn without_here_documents(text: &str) -> String {
    let (mut lines, mut kept) = (text.lines(), Vec::new());
    while let Some(line) = lines.next() {
        kept.push(line);
        let opening = line.split_once("<<").filter(|(_, rest)| !rest.starts_with('<'));
        let word = opening.and_then(|(_, rest)| rest.split_whitespace().next());
        if let Some(end) = word.map(|word| word.trim_matches(['-', '\'', '"']))
            && let Some(length) = lines.clone().position(|line| line.trim() == end)
        {
            lines.nth(length);
        }
    }
    kept.join("\n")
}

/// As in `psql --version 2>&1` and `sqlite3 shop.db .quit`.
fn asks_nothing(arguments: &[String]) -> bool {
    let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with('>');
    match &arguments[..arguments.iter().position(is_redirection).unwrap_or(arguments.len())] {
        [only] => ENQUIRIES.contains(&only.as_str()),
        [_, command] => wording::is_idle(command),
        _ => false,
    }
}

fn has_commands(arguments: &[String]) -> bool {
    arguments.iter().enumerate().any(|(at, word)| {
        let next = arguments.get(at + 1).map_or("", String::as_str);
        let (flag, command) = word.split_once('=').unwrap_or((word, next));
        flag.starts_with('-')
            && COMMAND_FLAGS.contains(&flag.trim_start_matches('-'))
            && !wording::is_idle(command)
    })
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
    #[case("gdb --version; gdb -v >/dev/null; sqlite3 db .quit", "")]
    #[case("gdb -batch \\\n -ex bt", "gdb+")]
    #[case("gdb -ex 'set pagination off' -ex quit", "gdb")]
    #[case("if sqlite3 db x; then ls | xargs -I{} psql {}; fi", "sqlite ls psql< fi")]
    #[case(r#"echo "total: $(sqlite3 db x)""#, "sqlite echo")]
    #[case("cat >f <<'END'\nsqlite3 db x\nEND\nls", "cat< ls")]
    fn a_line_runs_programs(#[case] line: &str, #[case] expected: &str) {
        let marked = super::invocations(line).into_iter().map(|it| {
            it.name + if it.has_commands { "+" } else { "" } + if it.is_fed { "<" } else { "" }
        });
        assert_eq!(Vec::from_iter(marked).join(" "), expected);
    }
}
