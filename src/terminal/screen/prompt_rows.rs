//! Sorts what is drawn around a program's marks into output and prompt.

use super::backlog::Marker;
use super::tap::Tap;
use crate::terminal::marks::{Mark, Step};
use crate::terminal::prompt_text::shape;

#[derive(Default)]
pub struct PromptRows {
    /// How few rows the user's own hooks have ever printed before a prompt.
    fewest_hook_rows: Option<usize>,
    /// The shapes of those that were last taken for part of the prompt, the lowest first.
    hook_shapes: Vec<String>,
    are_hooks_running: bool,
    /// The prompt that is being drawn came after such hooks, so it has its line to itself.
    is_after_hooks: bool,
}

impl PromptRows {
    pub fn follow(&mut self, mark: &Mark, tap: &mut Tap) {
        match mark.step {
            Step::BeforeHooks => self.before_hooks(tap),
            Step::AfterHooks if std::mem::take(&mut self.are_hooks_running) => {
                self.after_hooks(tap)
            }
            Step::Start => {
                tap.stop_hiding();
                let has_own_line = std::mem::take(&mut self.is_after_hooks);
                tap.with_backlog(|backlog, rows| {
                    backlog.forget_mark();
                    match has_own_line {
                        true => backlog.set_mark_above(rows, 0),
                        false => backlog.set_mark(rows, Marker::Hook),
                    }
                });
            }
            // Its upper lines are complete. Any that follow come from the background.
            Step::Ready if mark.is_fresh => tap.with_backlog(|backlog, rows| {
                if backlog.marker() == Some(Marker::Hook) && backlog.rows_since_mark(rows) > Some(0)
                {
                    backlog.record_finished(rows, true);
                    backlog.set_mark_above(rows, 0);
                }
            }),
            _ => {}
        }
    }

    fn before_hooks(&mut self, tap: &mut Tap) {
        tap.leave_full_screen();
        tap.stop_line_drawing();
        tap.stop_hiding();
        // A shell takes its prompt to start at the left edge, and would draw over output.
        if !tap.rows().cursor_line().is_empty() {
            tap.next_line();
        }
        tap.with_backlog(|backlog, rows| backlog.set_mark_above(rows, 0));
        self.are_hooks_running = true;
    }

    /// What hooks print every time is part of the prompt. The rest is news, such as direnv's, or
    /// comes from the background.
    fn after_hooks(&mut self, tap: &mut Tap) {
        self.is_after_hooks = true;
        let Some(printed) = tap.backlog.rows_since_mark(tap.rows()) else { return };
        let rows = tap.rows();
        let above = (0..rows.line_at(rows.cursor_row()).start).rev().take(printed);
        let mut shapes: Vec<String> = above.map(|row| shape(&rows.text(row..row + 1))).collect();
        if self.fewest_hook_rows.is_some_and(|fewest| printed != fewest) {
            let alike = shapes.iter().zip(&self.hook_shapes).take_while(|(now, then)| now == then);
            shapes.truncate(alike.count());
        }
        self.fewest_hook_rows = Some(self.fewest_hook_rows.unwrap_or(printed).min(printed));
        tap.with_backlog(|backlog, rows| {
            backlog.set_mark_above(rows, shapes.len());
            backlog.record_finished(rows, true);
            backlog.forget_mark();
        });
        self.hook_shapes = shapes;
    }
}
