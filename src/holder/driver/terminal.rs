//! What is being typed at the terminal for callers, and what they must be told if that is cut short.

use super::turn::Turn;
use crate::holder::events::{
    Debuggee, Effect, Keystrokes, Origin, Prompt, RawInput, Sender, Statement,
};
use crate::protocol::{Because, Notice};
use crate::store::transcript::Position;
use crate::terminal::screen::Expected;
use crate::terminal::typing::After;

#[derive(Default)]
pub struct TerminalDriver {
    turn: Option<Turn>,
    /// Bytes that the terminal has not taken yet.
    untyped: usize,
    notes: Vec<(Notice, Sender)>,
    /// Those of the latest turn that has ended.
    statements: Vec<Statement>,
}

impl TerminalDriver {
    /// Whose turn it is, if it is anybody's.
    pub fn sender(&self) -> Option<&Sender> {
        self.turn.as_ref().map(Turn::sender)
    }

    /// What the next step of the plan that is being typed waits for.
    pub fn next_step(&self) -> Option<After> {
        self.turn.as_ref()?.next_step_after()
    }

    /// Whether a turn only waits for the answer to its last line.
    pub fn has_typed_all(&self) -> bool {
        self.untyped == 0 && self.turn.as_ref().is_some_and(Turn::has_typed_all)
    }

    /// Whether a turn can neither go on nor end until the debuggee stops.
    pub fn waits_for(&self, debuggee: &Debuggee) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.waits_for(debuggee))
    }

    pub fn has_started_background_job(&self) -> bool {
        self.turn.as_ref().is_some_and(Turn::starts_background_job)
    }

    /// Those of the latest turn whose outputs a reader needs help to tell apart.
    pub fn statements(&self) -> Vec<Statement> {
        self.turn.as_ref().map_or(&self.statements[..], Turn::statements).to_vec()
    }

    pub fn set_untyped(&mut self, bytes: usize) {
        self.untyped = bytes;
    }

    /// What was not sent, each with the sender whose it was.
    pub fn take_notes(&mut self) -> Vec<(Notice, Sender)> {
        if let Some(turn) = &mut self.turn {
            let sender = turn.sender().clone();
            self.notes.extend(turn.take_notes().into_iter().map(|note| (note, sender.clone())));
        }
        std::mem::take(&mut self.notes)
    }

    /// `end` is that of the transcript. The error says why nothing may be typed.
    pub fn begin_turn(
        &mut self,
        origin: &Origin,
        input: &str,
        stop_on_error: bool,
        prompt: &Prompt,
        end: Position,
    ) -> Result<Option<Effect>, Notice> {
        let (turn, keystrokes) = Turn::begin(origin, input, stop_on_error, prompt, end)?;
        self.turn = Some(turn);
        Ok(keystrokes.map(Effect::Submit))
    }

    /// What the turn types now that the program is ready again, if it has more.
    pub fn on_ready(&mut self, prompt: &Prompt, end: Position) -> Option<Effect> {
        self.turn.as_mut()?.on_ready(prompt, end).map(Effect::Submit)
    }

    pub fn on_input_read(&mut self) -> Option<Effect> {
        self.turn.as_mut()?.on_input_read().map(Effect::Submit)
    }

    pub fn end_turn(&mut self) -> Option<Effect> {
        self.turn.as_mut()?.conclude();
        self.notes = self.take_notes();
        self.statements = self.statements();
        self.turn.take()?.finish()
    }

    /// The turn's caller has stopped waiting. A plan that has been begun is typed to its end.
    pub fn cut_turn_short(&mut self, because: Because) -> Vec<Effect> {
        match &mut self.turn {
            Some(turn) if turn.is_mid_plan(self.untyped) => {
                turn.leave_rest(because);
                Vec::new()
            }
            _ => self.abort_turn(because),
        }
    }

    pub fn abort_turn(&mut self, because: Because) -> Vec<Effect> {
        let Some(turn) = &mut self.turn else { return Vec::new() };
        turn.stop(because, std::mem::take(&mut self.untyped));
        let mut effects = vec![Effect::StopTyping];
        effects.extend(self.end_turn());
        effects
    }

    pub fn begin_raw(&self, input: &RawInput) -> Effect {
        let lines = input.text.split_terminator(['\r', '\n']);
        Effect::Type(Keystrokes {
            keys: input.keys.clone(),
            echo: lines.map(|line| Expected::Line(line.to_owned())).collect(),
            begins_input: true,
            ..Keystrokes::default()
        })
    }

    /// Its caller has stopped waiting. What is untyped is dropped, unless it may be another's.
    pub fn end_raw(
        &mut self,
        origin: &Origin,
        input: &RawInput,
        has_other_raw: bool,
        because: Because,
    ) -> Vec<Effect> {
        let mut effects = Vec::new();
        if self.untyped > 0 && self.turn.is_none() && !has_other_raw {
            let total = input.keys.len();
            let bytes = total.saturating_sub(std::mem::take(&mut self.untyped));
            let note = Notice::PartlySent { bytes, total, line: None, because };
            self.notes.push((note, origin.sender.clone()));
            effects.push(Effect::StopTyping);
        }
        effects.push(Effect::LogInput {
            caller: origin.caller.clone(),
            text: input.text.clone(),
            raw_keys: Some(input.key_names.clone()),
        });
        effects
    }
}
