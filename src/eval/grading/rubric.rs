//! What an agent's sessions must show, learnt from playing the workflow's own steps.
//!
//! Only a play can say which process an expected output comes from: the command may be a wrapper,
//! or a shell in which the program is started later.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::ending::Closing;
use super::output::{Output, stands_apart};
use super::wording;
use crate::eval::brief;
use crate::eval::play::Mark;
use crate::eval::recording::{Exchange, Recording};
use crate::eval::workflow::{Expectation, Likeness, Step, Workflow};
use crate::programs::Programs;
use crate::protocol::Exit;
use crate::store::Reason;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rubric {
    roles: Vec<Role>,
    /// The texts that the checks printed as words of their own, so that `invalid` is not `valid`.
    whole_words: Vec<Expectation>,
    pub notes: Vec<String>,
}

/// One process of the play, for which the agent must have one of its own.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Role {
    /// The run and process that had the role in the play.
    played_by: (String, Option<i32>),
    program: Option<String>,
    /// The debugger that ran within that process.
    guest: Option<String>,
    is_debugger: bool,
    outputs: Vec<Output>,
    /// The files that it was told to write.
    files: Vec<String>,
    exit: Option<Exit>,
    /// A step names that exit, and the program came to it by itself.
    needs_exit: bool,
}

impl Rubric {
    pub fn learn(workflow: &Workflow, marks: &[Option<Mark>], recordings: &[Recording]) -> Self {
        let (mut rubric, programs) = (Self::default(), Programs::built_in());
        let actors = Actor::all(recordings);
        let steps = workflow.steps.iter().zip(marks).zip(1..);
        let graded = steps.filter_map(|((step, mark), number)| {
            let mark = mark.as_ref().filter(|_| step.graded != Some(false))?;
            let own: Vec<Actor> =
                actors.iter().filter(|it| it.recording.run == mark.run).copied().collect();
            Some((step, format!("step {number} (line {})", step.line), mark.line, own))
        });
        for (step, name, line, own) in graded.clone() {
            for expected in
                step.expectations.iter().filter(|it| !matches!(it, Expectation::Lacks(_)))
            {
                let Some((actor, index)) = source(expected, line, &own) else {
                    rubric.notes.push(format!(
                        "{name}: {expected} is not graded, as it was in the reply but not in the transcript"
                    ));
                    continue;
                };
                let exchange = &actor.recording.exchanges[index];
                let role = rubric.role(&programs, actor);
                match checked_file(workflow, step, exchange) {
                    Some(file) => role.files.push(file.to_owned()),
                    None => {
                        let mut output =
                            Output::like(name.clone(), expected, actor.recording, index);
                        output.guest = debugger_in(&programs, exchange);
                        role.outputs.push(output);
                    }
                }
            }
        }
        // With no output to expect, the agent must still have used the program.
        if rubric.roles.is_empty()
            && let Some(actor) = graded.clone().find_map(|(.., own)| own.last().copied())
        {
            rubric.role(&programs, actor);
        }
        for (.., own) in graded.filter(|(step, ..)| step.names_ending()) {
            for actor in own.into_iter().filter(|actor| !actor.was_told_to_leave()) {
                if let Some(role) = rubric.roles.iter_mut().find(|it| it.played_by == key(actor)) {
                    role.needs_exit = true;
                }
            }
        }
        rubric
    }

    fn role(&mut self, programs: &Programs, actor: Actor) -> &mut Role {
        let known = self.roles.iter().position(|role| role.played_by == key(actor));
        let index = known.unwrap_or(self.roles.len());
        if known.is_none() {
            let ending = actor.recording.ending.as_ref();
            let guest = actor.exchanges().find_map(|(_, it)| debugger_in(programs, it));
            let profile = actor.program().map(|program| programs.named(program));
            self.roles.push(Role {
                played_by: key(actor),
                program: actor.program().map(str::to_owned),
                is_debugger: guest.is_some() || profile.is_some_and(|it| it.debugger.is_some()),
                guest,
                exit: ending
                    .filter(|it| it.reason == Reason::Exited)
                    .and_then(|it| it.exit.clone()),
                ..Role::default()
            });
        }
        &mut self.roles[index]
    }

    /// Takes note of what a check printed after the play.
    pub fn learn_from_check(&mut self, expected: &Expectation, output: &str) {
        if matches!(expected, Expectation::Contains(_)) && is_whole_word(expected, output) {
            self.whole_words.push(expected.clone());
        }
    }

    /// What is wrong with a check's output, though it has what is expected.
    pub fn check_fault(&self, expected: &Expectation, output: &str) -> Option<String> {
        (self.whole_words.contains(expected) && !is_whole_word(expected, output))
            .then(|| format!("has {expected} only as part of another word"))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.roles.is_empty()
    }

    pub(super) fn faults(&self, actors: &[Actor], closing: Closing) -> Vec<String> {
        self.roles.iter().filter_map(|role| role.fault(actors, closing)).collect()
    }
}

fn key(actor: Actor) -> (String, Option<i32>) {
    (actor.recording.run.name().to_owned(), actor.speaker.as_ref().map(|speaker| speaker.pid))
}

fn is_whole_word(expected: &Expectation, output: &str) -> bool {
    // Where the steps left a number by itself, `1,250` is one number and no row of CSV.
    let has_comma = |at: usize| {
        let is_digit = |c: char| c.is_ascii_digit();
        output[..at].ends_with(is_digit)
            && output[at..].strip_prefix(',').is_some_and(|rest| rest.starts_with(is_digit))
    };
    expected.places(output, Likeness::Numeric).iter().any(|place| {
        let follows_comma = output[..place.start].ends_with(',') && has_comma(place.start - 1);
        stands_apart(output, place) && !follows_comma && !has_comma(place.end)
    })
}

/// Who gave an expected output to a step that ended before this line, and in which exchange.
fn source<'a>(expected: &Expectation, line: u64, own: &[Actor<'a>]) -> Option<(Actor<'a>, usize)> {
    let exchanges = own.first()?.recording.exchanges.iter().enumerate();
    let mut holding =
        exchanges.filter(|(_, it)| !expected.places(&it.output, Likeness::Literal).is_empty());
    let earlier = holding.clone().rfind(|(_, it)| it.first_line < line);
    let (index, exchange) = earlier.or_else(|| holding.next())?;
    Some((*own.iter().find(|actor| *actor.speaker == exchange.speaker)?, index))
}

fn debugger_in(programs: &Programs, exchange: &Exchange) -> Option<String> {
    let mut guests = exchange.guest_before.iter().chain(&exchange.guest_after);
    guests.find(|guest| programs.named(guest).debugger.is_some()).cloned()
}

/// The `2` with which Python answers a `write` is one way's wording. If a check reads the file,
/// then all that the session need show is that the program was told of that file.
fn checked_file<'a>(workflow: &Workflow, step: &'a Step, exchange: &Exchange) -> Option<&'a str> {
    let input = step.argument("input").or(step.argument("code"))?;
    let file = wording::file_written(input, &exchange.output)?;
    let is_checked = workflow.checks.iter().any(|check| check.run.contains(file));
    (is_checked && step.graded.is_none()).then_some(file)
}

impl Role {
    fn fault(&self, everyone: &[Actor], closing: Closing) -> Option<String> {
        let name = self.guest.as_deref().or(self.program.as_deref()).unwrap_or("any command");
        let mut actors = everyone.to_vec();
        actors.retain(|&actor| self.could_be(actor));
        if actors.is_empty() {
            return Some(format!("no session had {name} waiting for input"));
        }
        for output in &self.outputs {
            if actors.iter().all(|&actor| !self.gave(actor, output, output.may_be_dictated)) {
                let Output { step, expected, .. } = output;
                return Some(match actors.iter().any(|&actor| self.gave(actor, output, true)) {
                    true => format!(
                        "{step}: {expected} came from {name} only because the agent typed it out"
                    ),
                    false => format!("{step}: {expected} never came from {name}"),
                });
            }
        }
        for file in &self.files {
            actors.retain(|&actor| was_told_of(actor, file));
            if actors.is_empty() {
                return Some(format!("{name} was never told to write {}", brief(file)));
            }
        }
        actors.retain(|&actor| {
            self.outputs.iter().all(|it| self.gave(actor, it, it.may_be_dictated))
        });
        if actors.is_empty() {
            return Some(format!(
                "the expected outputs came from several {name} processes, not one"
            ));
        }
        let may_stay_open = closing == Closing::Unasked && !self.needs_exit;
        if closing == Closing::Waived || may_stay_open && !actors.iter().all(|it| it.has_died()) {
            return None;
        }
        let fault = |actor: &Actor| actor.ending_fault(self.exit.as_ref(), self.needs_exit);
        actors.iter().map(fault).collect::<Option<Vec<_>>>()?.pop()
    }

    fn could_be(&self, actor: Actor) -> bool {
        let has_guest = |guest: &String| actor.exchanges().any(|(_, it)| it.is_with(guest));
        (self.program.is_none() || actor.program() == self.program.as_deref())
            && self.guest.as_ref().is_none_or(has_guest)
    }

    fn gave(&self, actor: Actor, output: &Output, even_if_dictated: bool) -> bool {
        let mut own = actor.exchanges();
        let gave_itself = own.any(|(index, exchange)| {
            output.guest.as_ref().is_none_or(|guest| exchange.is_with(guest))
                && output.is_in(actor.recording, index, even_if_dictated)
        });
        // What `replhold.debug` finds is shown by the kernel, and not by the debugger's session.
        let gave_through = |kernel: &Recording| {
            (0..kernel.exchanges.len()).any(|index| output.is_in(kernel, index, even_if_dictated))
        };
        gave_itself || self.is_debugger && actor.driver.is_some_and(gave_through)
    }
}

fn was_told_of(actor: Actor, file: &str) -> bool {
    actor.exchanges().any(|(index, _)| actor.recording.typed_for(index).contains(file))
}
