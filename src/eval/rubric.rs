//! What an agent's sessions must show, learnt from playing the workflow's own steps.
//!
//! Only a play can say which process an expected output comes from: the command may be a wrapper,
//! or a shell in which the program is started later.

use super::arena::describe;
use super::brief;
use super::output::Output;
use super::play::Mark;
use super::recording::{Recording, Speaker};
use super::step::Step;
use crate::protocol::Exit;
use crate::store::Reason;

/// How a shell says that a signal ended its job.
const OBITUARIES: [&str; 5] = ["killed", "terminated", "aborted", "segmentation fault", "hangup"];

#[derive(Default)]
pub struct Rubric {
    roles: Vec<Role>,
    pub notes: Vec<String>,
}

/// One process of the play, for which the agent must have one of its own.
struct Role {
    /// The run and process that had the role in the play.
    played_by: (String, Option<Speaker>),
    outputs: Vec<Output>,
    exit: Option<Exit>,
    /// A step asks for that very exit, so 0 will not do instead.
    needs_exit: bool,
}

/// One process of one of the agent's sessions.
#[derive(Clone, Copy)]
struct Actor<'a> {
    recording: &'a Recording,
    speaker: &'a Option<Speaker>,
}

impl Rubric {
    pub fn learn(steps: &[Step], marks: &[Option<Mark>], recordings: &[Recording]) -> Self {
        let mut rubric = Self::default();
        let placed = steps.iter().zip(marks).filter_map(|(step, mark)| {
            let mark = mark.as_ref()?;
            Some((step, mark.line, recordings.iter().find(|it| it.run == mark.run)?))
        });
        for (step, line, recording) in placed.clone().filter(|(step, ..)| step.graded) {
            for text in &step.expect {
                let holding = || {
                    recording
                        .exchanges
                        .iter()
                        .enumerate()
                        .filter(|(_, it)| it.output.contains(text))
                };
                let found = holding().rfind(|(_, it)| it.first_line < line).or(holding().next());
                let Some((index, exchange)) = found else {
                    rubric.notes.push(format!(
                        "line {}: {} is not graded, as it was in the reply but not in the transcript",
                        step.line,
                        brief(text)
                    ));
                    continue;
                };
                let output = Output::like(text, recording, index);
                rubric.role(recording, &exchange.speaker).outputs.push(output);
            }
        }
        // With no output to expect, the agent must still have used the program.
        if rubric.roles.is_empty()
            && let Some((.., recording)) = placed.clone().find(|(step, ..)| step.graded)
            && let Some(speaker) = recording.speakers().last()
        {
            rubric.role(recording, speaker);
        }
        for (.., recording) in placed.filter(|(step, ..)| step.graded && step.names_ending()) {
            let roles = rubric.roles.iter_mut();
            roles.filter(|role| role.played_by.0 == recording.run.name()).for_each(|role| {
                role.needs_exit = true;
            });
        }
        rubric
    }

    fn role(&mut self, recording: &Recording, speaker: &Option<Speaker>) -> &mut Role {
        let played_by = (recording.run.name().to_owned(), speaker.clone());
        let known = self.roles.iter().position(|role| role.played_by == played_by);
        let index = known.unwrap_or(self.roles.len());
        if known.is_none() {
            let exited = recording.ending.as_ref().filter(|ending| ending.reason == Reason::Exited);
            let exit = exited.and_then(|ending| ending.exit.clone());
            self.roles.push(Role { played_by, outputs: Vec::new(), exit, needs_exit: false });
        }
        &mut self.roles[index]
    }

    /// Why these sessions fail, if they do.
    pub fn grade(&self, recordings: &[Recording]) -> Vec<String> {
        let actors = recordings.iter().flat_map(|recording| {
            recording.speakers().into_iter().map(move |speaker| Actor { recording, speaker })
        });
        let actors: Vec<Actor> = actors.collect();
        if actors.is_empty() && !self.roles.is_empty() {
            return vec!["the agent started no session".to_owned()];
        }
        self.roles.iter().filter_map(|role| role.fault(&actors)).collect()
    }
}

impl Role {
    fn fault(&self, everyone: &[Actor]) -> Option<String> {
        let program = self.played_by.1.as_ref().map(|speaker| speaker.program.as_str());
        let name = program.unwrap_or("any command");
        let mut actors = everyone.to_vec();
        actors.retain(|actor| program.is_none() || actor.program() == program);
        if actors.is_empty() {
            return Some(format!("no session had {name} waiting for input"));
        }
        for output in &self.outputs {
            if actors.iter().all(|actor| !actor.gave(output, output.may_be_dictated)) {
                let text = brief(&output.text);
                return Some(match actors.iter().any(|actor| actor.gave(output, true)) {
                    true => format!("{text} came from {name} only because the agent typed it out"),
                    false => format!("{text} never came from {name}"),
                });
            }
        }
        actors.retain(|actor| self.outputs.iter().all(|it| actor.gave(it, it.may_be_dictated)));
        if actors.is_empty() {
            return Some(format!(
                "the expected outputs came from several {name} processes, not one"
            ));
        }
        let faults: Option<Vec<_>> = actors.iter().map(|actor| self.ending_fault(actor)).collect();
        faults?.pop()
    }

    fn ending_fault(&self, actor: &Actor) -> Option<String> {
        let Recording { meta, ending, is_live, exchanges, .. } = actor.recording;
        let last = exchanges.iter().rposition(|it| it.speaker == *actor.speaker)?;
        // It ran in a shell that went on, whose exit says little of its own.
        let was_outlived = last + 1 < exchanges.len();
        let last_words = exchanges[last].output.trim_end().lines().next_back().unwrap_or_default();
        let last_words = last_words.to_lowercase();
        let was_killed = was_outlived
            && OBITUARIES
                .iter()
                .any(|said| last_words.trim_start_matches("zsh: ").starts_with(said));
        let how = match ending.as_ref().map(|ending| (ending.reason, &ending.exit)) {
            None if *is_live => "it was left open".to_owned(),
            None => "its holder died".to_owned(),
            Some((Reason::Expired, _)) => "it expired".to_owned(),
            Some((Reason::Exited, exit)) if *exit == self.exit && !was_killed => return None,
            _ if was_killed => format!("its shell says {}", brief(&last_words)),
            Some((Reason::Closed, _) | (_, None)) => return None,
            Some((_, Some(Exit::Code(0)))) if !self.needs_exit => return None,
            Some((_, Some(Exit::Code(..128)))) if was_outlived => return None,
            Some((_, Some(exit))) => format!("it {}", describe(exit)),
        };
        Some(format!("session \"{}\" was not closed cleanly: {how}", meta.id))
    }
}

impl Actor<'_> {
    fn program(&self) -> Option<&str> {
        self.speaker.as_ref().map(|speaker| speaker.program.as_str())
    }

    fn gave(&self, output: &Output, even_if_dictated: bool) -> bool {
        self.recording.exchanges.iter().enumerate().any(|(index, exchange)| {
            exchange.speaker == *self.speaker
                && output.is_in(self.recording, index, even_if_dictated)
        })
    }
}
