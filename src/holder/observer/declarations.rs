//! Whether a program's word that it waits still holds.

use std::time::Duration;

use super::InputKind;
use super::sample::Sample;
use crate::protocol::Moment;
use crate::terminal::marks::{Mark, Step};
use crate::terminal::readiness::{Listening, Word};
use crate::terminal::screen::PlacedMark;

/// By then it has finished drawing its prompt, even if it has work in the background.
const DRAWING: Duration = Duration::from_millis(20);

struct Standing {
    mark: Mark,
    at: Moment,
    /// How many lines had been ended by then.
    linefeeds: u64,
    /// It is fresh, and there was no further input for the program to go on to.
    is_proof: bool,
    /// Keys have been typed at its prompt.
    is_edited: bool,
}

#[derive(Default)]
pub struct Declarations {
    standing: Option<Standing>,
    /// A prompt has begun, and its last line has not.
    is_drawing: bool,
    /// How many lines had been ended when Enter was last pressed, if that was the last input.
    entered_at: Option<u64>,
    /// The program may have been given more than it has answered.
    is_typed_ahead: bool,
    /// A prompt since the last input has told of an error.
    has_failed: bool,
    count: u64,
}

impl Declarations {
    /// How many prompts have been declared.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// `is_awaited` if the program was known to wait for it.
    pub fn note_input(&mut self, kind: InputKind, is_awaited: bool, linefeeds: u64) {
        (self.is_drawing, self.has_failed) = (false, false);
        self.entered_at = kind.has_enter().then_some(linefeeds);
        match kind {
            InputKind::Edit => {
                self.is_typed_ahead |= !is_awaited;
                if let Some(standing) = &mut self.standing {
                    standing.is_edited = true;
                }
                return;
            }
            InputKind::Enter => self.is_typed_ahead = !is_awaited,
            InputKind::TypedAhead => self.is_typed_ahead = true,
            InputKind::Signal => self.is_typed_ahead = false,
        }
        self.standing = None;
    }

    pub fn note_mark(&mut self, now: Moment, PlacedMark { mark, linefeeds }: PlacedMark) {
        if !mark.is_fresh {
            let is_redraw = self.standing.as_ref().is_some_and(|it| {
                it.mark.step == mark.step && it.mark.pid == mark.pid && it.mark.is_fresh
            });
            // After Enter, a program that counts its prompts would have counted this one.
            let is_stale =
                mark.step == Step::Ready && mark.pid.is_some() && self.entered_at.is_some();
            if let Some(standing) = self.standing.as_mut().filter(|_| is_redraw) {
                standing.linefeeds = linefeeds;
            }
            if is_redraw || is_stale {
                return;
            }
        }
        self.is_drawing = mark.step < Step::Ready;
        self.standing = None;
        if matches!(mark.step, Step::Ready | Step::Continuation) {
            // A mark that came before the echo of Enter may have been on its way already.
            let follows_input = self.entered_at.is_none_or(|then| linefeeds > then);
            let is_answer = follows_input || mark.step == Step::Continuation;
            let is_proof = mark.is_fresh && is_answer && !self.is_typed_ahead;
            self.has_failed |= mark.facts.failed == Some(true);
            self.standing = Some(Standing { mark, at: now, linefeeds, is_proof, is_edited: false });
            self.count += 1;
        }
    }

    /// What its word is worth in this sample, and its mark unless that is nothing. `linefeeds` is
    /// how many lines have been ended.
    pub fn judge(&mut self, now: Moment, sample: &Sample, linefeeds: u64) -> (Word, Option<&Mark>) {
        let Sample { job, mode, .. } = sample;
        let no_word = if self.is_drawing { Word::Coming } else { Word::Absent };
        // A line editor shows its prompt only once it has the terminal, and adds no line to it.
        self.standing.take_if(|it| {
            let is_output = !it.mark.is_fresh && mode.canonical && !it.mark.facts.is_plain_read;
            !it.is_proof && (is_output || linefeeds > it.linefeeds)
        });
        let Some(standing) = &mut self.standing else { return (no_word, None) };
        let innermost = job.candidates.first();
        let is_declarer = |pid| match standing.mark.pid {
            Some(declarer) => pid == declarer,
            None => innermost.is_some_and(|it| {
                it.pid == pid && Some(&it.program) == standing.mark.facts.program.as_ref()
            }),
        };
        let Some(declarer) = job.members.iter().find(|member| is_declarer(member.pid)) else {
            return (no_word, None);
        };
        let has_rival = job.listening != Listening::Unknown
            && innermost.is_some_and(|listener| listener.pid != declarer.pid);
        let is_confirmed = match standing.is_proof {
            true => !declarer.is_running || now.since(standing.at) >= DRAWING,
            false => !declarer.is_running && (!mode.canonical || standing.mark.facts.is_plain_read),
        };
        if standing.is_edited || has_rival || sample.unread_input || !is_confirmed {
            return (Word::Unconfirmed, Some(&standing.mark));
        }
        // Whatever is printed from now on comes from the background.
        standing.is_proof = true;
        (Word::Given, Some(&standing.mark))
    }

    /// Whether a program has declared its own prompt, rather than some code's question.
    pub fn is_at_own_prompt(&self) -> bool {
        self.standing.as_ref().is_some_and(|standing| standing.mark.facts.program.is_some())
    }

    /// Something else has taken the terminal.
    pub fn withdraw(&mut self) {
        self.standing = None;
    }

    /// Whether the cursor is still on the line of the standing mark.
    pub fn is_on_its_line(&self, linefeeds: u64) -> bool {
        self.standing.as_ref().is_some_and(|standing| standing.linefeeds == linefeeds)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::holder::observer::sample::{Candidate, Job, Member};
    use crate::terminal::marks::Facts;
    use crate::terminal::prompts::InputMode;
    use crate::terminal::readiness::Busiest;

    /// What happens, in order, to a program whose pid is 7.
    #[derive(Clone, Copy)]
    enum Then {
        Typed(InputKind),
        TypedWhileBusy,
        Line,
        Fresh(Step),
        Again(Step),
        Cooked,
        Running,
        Gone,
    }
    use InputKind::*;
    use Step::*;
    use Then::*;

    #[rstest]
    #[case::at_start(&[Fresh(Ready)], Word::Given)]
    #[case::after_input(&[Typed(Enter), Line, Fresh(Ready)], Word::Given)]
    #[case::without_a_line_editor(&[Typed(Enter), Line, Fresh(Ready), Cooked], Word::Given)]
    #[case::buried(&[Typed(Enter), Line, Fresh(Ready), Line], Word::Given)]
    #[case::continuation(&[Typed(Enter), Line, Again(Continuation)], Word::Given)]
    #[case::redrawn_after_ctrl_c(&[Typed(Signal), Again(Ready)], Word::Given)]
    #[case::typed_ahead_and_done(&[Typed(TypedAhead), Line, Fresh(Ready)], Word::Given)]
    #[case::begun(&[Typed(Enter), Line, Fresh(Start)], Word::Coming)]
    #[case::still_drawing(&[Fresh(Ready), Running], Word::Unconfirmed)]
    #[case::edited(&[Fresh(Ready), Typed(Edit)], Word::Unconfirmed)]
    #[case::typed_ahead_unechoed(&[TypedWhileBusy, Line, Fresh(Ready), Cooked], Word::Unconfirmed)]
    #[case::answered(&[Fresh(Ready), Typed(Enter), Line], Word::Absent)]
    #[case::typed_ahead_and_at_work(&[Typed(TypedAhead), Line, Fresh(Ready), Line], Word::Absent)]
    #[case::crossed_with_input(&[Typed(Enter), Fresh(Ready), Line], Word::Absent)]
    #[case::printed(&[Typed(Enter), Line, Again(Ready)], Word::Absent)]
    #[case::printed_continuation(&[Typed(Enter), Line, Again(Continuation), Cooked], Word::Absent)]
    #[case::timed_out(&[Fresh(Ready), Fresh(Left)], Word::Absent)]
    #[case::ended(&[Fresh(Ready), Gone], Word::Absent)]
    fn a_programs_word(#[case] story: &[Then], #[case] expected: Word) {
        let now = Moment::default();
        let job = Job {
            group: 7,
            listening: Listening::Unknown,
            threads: Busiest::Nobody,
            processes: Busiest::Blocked,
            candidates: vec![Candidate { pid: 7, program: "bash".to_owned() }],
            members: vec![Member { pid: 7, is_running: false }],
            cpu: Duration::ZERO,
            is_stalled: false,
            is_napping: false,
        };
        let mode = InputMode::default();
        let mut sample = Sample {
            job,
            mode,
            unread_input: false,
            heeds_silence: true,
            is_mid_statement: false,
            watched: Duration::ZERO,
        };
        let mut declarations = Declarations::default();
        let mut linefeeds = 0;
        for then in story {
            match *then {
                Typed(kind) => declarations.note_input(kind, true, linefeeds),
                TypedWhileBusy => declarations.note_input(Enter, false, linefeeds),
                Line => linefeeds += 1,
                Fresh(step) | Again(step) => {
                    let is_fresh = matches!(then, Fresh(_));
                    let mark = Mark { step, pid: Some(7), is_fresh, facts: Facts::default() };
                    declarations.note_mark(now, PlacedMark { mark, linefeeds });
                }
                Cooked => sample.mode.canonical = true,
                Running => sample.job.members[0].is_running = true,
                Gone => sample.job.members.clear(),
            }
        }
        assert_eq!(declarations.judge(now, &sample, linefeeds).0, expected);
    }
}
