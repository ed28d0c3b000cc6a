//! Whether the programs that a workflow names under `uses` were really used.

use super::actor::Actor;
use super::wording;
use crate::eval::recording::{Exchange, Recording};
use crate::eval::workflow::{Alternatives, Workflow};
use crate::programs::{Programs, program_name};
use crate::protocol::Exit;
use crate::store::events::Logged;

/// Words that stand before a command and run it.
const RUNNERS: [&str; 9] = ["env", "exec", "time", "timeout", "stdbuf", "uv", "run", "sh", "bash"];
const NOT_FOUND: Exit = Exit::Code(127);

pub fn unused_programs(workflow: &Workflow, sessions: &[Recording]) -> Vec<String> {
    let (programs, actors) = (Programs::built_in(), Actor::all(sessions));
    let is_unused = |wanted: &&Alternatives| users(&programs, wanted, &actors).is_empty();
    let unused = workflow.uses.iter().filter(is_unused);
    unused.map(|wanted| format!("{wanted} was not put to work in any session")).collect()
}

/// Each program that is to be used must have had a session that ended cleanly. Where none is
/// named, no session may be left open.
pub fn unclosed(workflow: &Workflow, actors: &[Actor]) -> Vec<String> {
    let fault = |actor: &Actor| actor.ending_fault(None, false);
    if workflow.uses.is_empty() {
        return Vec::from_iter(actors.iter().filter(|it| it.recording.is_live).find_map(fault));
    }
    let programs = Programs::built_in();
    let fault_of_all = |wanted| {
        let faults: Option<Vec<_>> = users(&programs, wanted, actors).iter().map(fault).collect();
        faults?.pop()
    };
    workflow.uses.iter().filter_map(fault_of_all).collect()
}

fn users<'a>(programs: &Programs, wanted: &Alternatives, actors: &[Actor<'a>]) -> Vec<Actor<'a>> {
    let is_wanted = |program: &str| {
        let mut names = wanted.names().map(program_name);
        names.any(|name| name == program || programs.named(&name).is_for(program))
    };
    let did_work = |actor: &&Actor| {
        let is_shell = actor.program().is_some_and(|program| programs.named(program).is_shell());
        let is_work = |(index, exchange): (usize, &Exchange)| {
            let typed = actor.recording.typed_in(index);
            let is_start = exchange.act.event == Logged::Start;
            let is_input = matches!(exchange.act.event, Logged::Input { .. } | Logged::Cell { .. });
            // The input that started a program in a shell is put down to that program.
            let is_first = actor.exchanges().next().is_some_and(|(first, _)| first == index);
            let hearers = [actor.program(), exchange.guest_before.as_deref()];
            let only_leaves = typed.trim().lines().count() == 1 && wording::is_leaving(&typed);
            if is_input && !is_first && !only_leaves && hearers.into_iter().flatten().any(is_wanted)
            {
                return true;
            }
            // Or it was given its work on its command line, and never waited.
            let ending = actor.recording.ending.as_ref();
            let was_found = ending.is_none_or(|ending| ending.exit != Some(NOT_FOUND));
            let has_waited =
                exchange.guest_after.is_some() || actor.program().is_some() && !is_shell;
            (is_start && was_found || is_shell)
                && !has_waited
                && commands(&typed).iter().any(|name| is_wanted(name))
        };
        actor.exchanges().any(is_work)
    };
    actors.iter().filter(did_work).copied().collect()
}

/// The programs and Python modules that a shell's line runs for more than their version or help.
fn commands(line: &str) -> Vec<String> {
    let mut names = Vec::new();
    for command in line.split(['\n', ';', '&', '|', '(']) {
        let is_lead = |word: &&str| {
            RUNNERS.contains(word)
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let words: Vec<&str> = command.split_whitespace().skip_while(is_lead).collect();
        if !matches!(words[..], [] | [_, "--version" | "-version" | "-V" | "--help" | "-h"]) {
            names.push(program_name(words[0]));
            names.extend(words.windows(2).find(|it| it[0] == "-m").map(|it| it[1].to_owned()));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("gdb -batch -ex run ./a", "gdb")]
    #[case("cd x && A=1 timeout 5 /usr/bin/sqlite3 db", "cd sqlite")]
    #[case("echo c | python3 -m pdb job.py", "echo python pdb")]
    #[case("yes | bash install.sh", "yes install.sh")]
    #[case("echo gdb", "echo")]
    #[case("gdb --version", "")]
    fn a_line_runs_commands(#[case] line: &str, #[case] expected: &str) {
        assert_eq!(super::commands(line).join(" "), expected);
    }
}
