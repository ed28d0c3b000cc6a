//! The examples at the end of each command's help.

use clap::Command;

/// Each command's examples, under the words that name it. A line that begins with `#` explains.
const EXAMPLES: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "replhold demo",
            "replhold install claude",
            "replhold exec --id py python3 -q",
            "replhold send py '6 * 7'",
        ],
    ),
    ("serve", &["replhold serve", "replhold serve --workspace ~/analysis --tools kernel"]),
    ("ls", &["replhold ls", "replhold ls --all-workspaces --json"]),
    ("summary", &["replhold summary"]),
    ("attach", &["replhold attach py", "replhold attach py --watch"]),
    (
        "exec",
        &[
            "replhold exec --id py python3 -q",
            "# Start a server, and return once it says that it listens.",
            "replhold exec --id web --wait-for Serving python3 -m http.server",
        ],
    ),
    (
        "send",
        &[
            "replhold send py '6 * 7'",
            "replhold send py < script.py",
            "# Type the text, then press Tab and Enter.",
            "replhold send py 'copyr' --keys tab enter",
        ],
    ),
    (
        "read",
        &[
            "replhold read py",
            "# Look up earlier output, without waiting.",
            "replhold read py --grep Error",
            "replhold read py --from-line -20",
        ],
    ),
    (
        "control",
        &["replhold control py interrupt", "replhold control py resize --columns 200 --rows 50"],
    ),
    (
        "cell",
        &[
            "replhold cell 'prices = [19, 23]'",
            "replhold cell 'sum(prices)'",
            "replhold cell --id js --kernel javascript '6 * 7'",
        ],
    ),
    (
        "db",
        &[
            "replhold db shop.sqlite 'select count(*) from orders'",
            "# Open the database that your settings call shop.",
            "replhold db shop",
        ],
    ),
    (
        "call",
        &[
            "replhold call kernel_state action=checkpoint name=start",
            "replhold call kernel_state action=undo",
        ],
    ),
    ("logs", &["replhold logs py", "replhold logs web --follow"]),
    ("close", &["replhold close py web", "replhold close --all"]),
    (
        "playbook",
        &[
            "replhold playbook put testing --text 'Run the tests with make check.'",
            "replhold playbook list",
        ],
    ),
    ("playbook list", &["replhold playbook list --kind skill"]),
    ("playbook get", &["replhold playbook get testing --version 1"]),
    (
        "playbook put",
        &[
            "replhold playbook put testing --text 'Run the tests with make check.'",
            "replhold playbook put testing < lesson.txt",
            "replhold playbook put double --file double.py --check 'assert double(2) == 4'",
        ],
    ),
    ("playbook delete", &["replhold playbook delete testing"]),
    ("playbook history", &["replhold playbook history double"]),
    ("playbook rollback", &["replhold playbook rollback testing --version 1"]),
    ("playbook review", &["replhold playbook review"]),
    ("playbook export", &["replhold playbook export > playbook.toml"]),
    ("playbook import", &["replhold playbook import playbook.toml"]),
    ("playbook proposals", &["replhold playbook proposals"]),
    ("playbook accept", &["replhold playbook accept 1"]),
    ("playbook reject", &["replhold playbook reject 1"]),
    (
        "playbook retire",
        &[
            "# Stop requiring the first check of the skill double.",
            "replhold playbook retire double 1",
        ],
    ),
    ("agent", &["replhold agent start 'Find out why the tests fail.'"]),
    ("agent start", &["replhold agent start --name tester 'Find out why the tests fail.'"]),
    ("agent wait", &["# ID is what `replhold agent start` printed.", "replhold agent wait ID"]),
    (
        "eval",
        &[
            "replhold eval repeat.toml",
            "# Give the task to an agent three times, and grade it.",
            "replhold eval repeat.toml --runs 3 --agent 'my-agent {mcp_config} {prompt}'",
            "# Compare your own model with replhold and with only its shell.",
            "replhold eval --suite --host claude --jobs 4",
        ],
    ),
    ("save", &["replhold save py --output repeat.toml"]),
    (
        "install",
        &[
            "replhold install claude",
            "replhold install codex --scope project --dry-run",
            "# What follows -- is for `replhold serve`.",
            "replhold install claude-desktop -- --workspace ~/analysis",
        ],
    ),
    ("uninstall", &["replhold uninstall claude"]),
    ("doctor", &["replhold doctor"]),
    ("demo", &["replhold demo"]),
    ("completions", &["replhold completions fish > ~/.config/fish/completions/replhold.fish"]),
];

/// Gives the program and all its subcommands their examples.
pub fn add_to(program: Command) -> Command {
    add_below(program, "")
}

fn add_below(mut command: Command, path: &str) -> Command {
    if let Some((_, lines)) = EXAMPLES.iter().find(|(owner, _)| *owner == path) {
        let style = *command.get_styles().get_header();
        let lines = lines.join("\n  ");
        command = command.after_help(format!("{style}Examples:{style:#}\n  {lines}"));
    }
    command.mut_subcommands(|subcommand| {
        let path = format!("{path} {}", subcommand.get_name());
        add_below(subcommand, path.trim_start())
    })
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, FromArgMatches};

    use super::*;
    use crate::cli::Cli;

    /// Every command that the help lists, with the words that name it.
    fn visible(command: &Command, path: &str) -> Vec<(String, Command)> {
        let mut found = vec![(path.to_owned(), command.clone())];
        for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
            let path = format!("{path} {}", subcommand.get_name());
            found.extend(visible(subcommand, path.trim_start()));
        }
        found
    }

    #[test]
    fn every_command_shows_an_example_of_itself_that_parses() {
        for (path, mut command) in visible(&add_to(Cli::command()), "") {
            let help = command.render_help().to_string();
            let (_, shown) = help.split_once("\nExamples:\n").unwrap_or_default();
            let examples: Vec<_> =
                shown.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
            assert!(!examples.is_empty(), "`replhold {path}` needs a row in EXAMPLES");

            for example in examples {
                assert!(example.starts_with(&format!("replhold {path}")), "{path}: {example}");
                let words = shlex::split(example).expect(example);
                let arguments = words.iter().take_while(|word| *word != "<" && *word != ">");
                let parsed = Cli::command()
                    .try_get_matches_from(arguments)
                    .and_then(|matches| Cli::from_arg_matches(&matches));
                if let Err(error) = parsed {
                    panic!("{example}\n{error}");
                }
            }
        }
    }

    #[test]
    fn every_row_belongs_to_a_command_of_its_own() {
        let mut commands: Vec<_> =
            visible(&Cli::command(), "").into_iter().map(|it| it.0).collect();
        let mut rows: Vec<_> = EXAMPLES.iter().map(|(path, _)| *path).collect();
        commands.sort();
        rows.sort();
        assert_eq!(rows, commands);
    }
}
