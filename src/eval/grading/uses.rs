//! Whether the programs that a workflow names under `uses` were really used.

use super::actor::Actor;
use super::invocation::{Invocation, invocations};
use super::wording;
use crate::eval::recording::{Exchange, Recording};
use crate::eval::workflow::{Alternatives, Workflow};
use crate::programs::{Profile, Programs, program_name};
use crate::protocol::Exit;
use crate::store::events::Logged;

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
        let mut users = users(&programs, wanted, actors);
        // A command that ran to its own end does not make up for a session that is still open.
        if users.iter().any(|user| user.inputs().next().is_some()) {
            users.retain(|user| user.inputs().next().is_some());
        }
        let faults: Option<Vec<_>> = users.iter().map(fault).collect();
        faults?.pop()
    };
    workflow.uses.iter().filter_map(fault_of_all).collect()
}

fn users<'a>(programs: &Programs, wanted: &Alternatives, actors: &[Actor<'a>]) -> Vec<Actor<'a>> {
    let wanted = wanted.names().map(program_name).map(|name| Wanted {
        profile: programs.named(&name),
        name,
        programs,
    });
    let wanted = Vec::from_iter(wanted);
    let did_work = |actor: &Actor| {
        wanted.iter().any(|it| {
            it.took_input(*actor) || it.was_given_work(*actor) || it.ran_from_script(*actor)
        })
    };
    actors.iter().copied().filter(did_work).collect()
}

/// One program that would do.
struct Wanted<'a> {
    name: String,
    profile: &'a Profile,
    programs: &'a Programs,
}

impl Wanted<'_> {
    fn is(&self, program: &str) -> bool {
        self.name == program || self.profile.names.iter().any(|name| name == program)
    }

    fn is_guest(&self) -> bool {
        !self.profile.runs_in.is_empty()
    }

    fn invocations_in(&self, line: &str) -> Vec<Invocation> {
        invocations(line).into_iter().filter(|it| self.is(&it.name)).collect()
    }

    /// Whether it was typed into, with more than a request to leave or for help.
    fn took_input(&self, actor: Actor) -> bool {
        // The input that started a program in a shell is put down to that program.
        let Some((start, _)) = actor.exchanges().next() else { return false };
        // A script's questions may be asked by its child, such as whiptail or a pager.
        let is_its_child = self.profile.names.is_empty()
            && !self.invocations_in(&actor.recording.typed_in(start)).is_empty();
        actor.inputs().any(|(index, exchange)| {
            let hearers = [actor.program(), exchange.guest_before.as_deref()];
            let typed = actor.recording.typed_in(index);
            let did_nothing = typed.trim().is_empty() && exchange.output.trim().is_empty();
            index != start
                && (is_its_child || hearers.into_iter().flatten().any(|it| self.is(it)))
                && (self.profile.names.is_empty() || !did_nothing)
                && !wording::is_idle(&typed)
        })
    }

    /// Whether a command line gave it its work.
    fn was_given_work(&self, actor: Actor) -> bool {
        let is_shell = actor.program().is_some_and(|it| self.programs.named(it).is_shell());
        let was_found = actor.recording.ending.as_ref().is_none_or(|it| it.exit != Some(NOT_FOUND));
        let first = actor.exchanges().next().map(|(index, _)| index);
        actor.exchanges().any(|(index, exchange)| {
            let is_command_line = match exchange.act.event {
                Logged::Start => was_found,
                _ => is_shell || Some(index) == first,
            };
            let waited = exchange.guest_after.is_some() || actor.program().is_some() && !is_shell;
            // A guest's prompts show whether it was fed anything, which `ran_from_script` reads.
            let is_work = |it: &Invocation| match self.profile.debugger {
                _ if it.has_commands => true,
                Some(_) => it.is_fed && !self.is_guest(),
                None => !waited,
            };
            is_command_line
                && self.invocations_in(&actor.recording.typed_in(index)).iter().any(is_work)
        })
    }

    /// Whether a guest such as pdb answered commands that came from a pipe or from code.
    fn ran_from_script(&self, actor: Actor) -> bool {
        let is_answer = |line: &str| {
            let (prompt, answer) = line.split_once(' ').unwrap_or_default();
            self.profile.prompt.is_in(&format!("{prompt} ")) && !answer.trim().is_empty()
        };
        let has_answered = |(index, exchange): (usize, &Exchange)| {
            let typed = actor.recording.typed_for(index);
            (typed.contains(&self.name) || typed.contains("breakpoint("))
                && exchange.output.lines().any(is_answer)
        };
        self.is_guest() && actor.exchanges().any(has_answered)
    }
}
