//! Which input must be kept out of the records: that typed at a password prompt, and any that the
//! program did not show, since it may be a password too.

use crate::terminal::screen::Screen;

#[derive(Default)]
pub struct Secrecy {
    /// Part of a password has been typed.
    is_mid_secret: bool,
    /// Inputs that have begun and are not logged yet. If they overlap, they share one fate.
    open: usize,
    was_hidden: bool,
    /// The latest keys stand for the caller's text, which the transcript shows in their place.
    is_disguised: bool,
}

impl Secrecy {
    /// Whether these keys, which are about to be typed, are part of a password.
    pub fn is_secret(&mut self, keys: &str, is_at_password: bool) -> bool {
        let secret = self.is_mid_secret || is_at_password;
        self.is_mid_secret = secret && !keys.contains(['\r', '\n', '\x03']);
        secret
    }

    pub fn note_new_prompt(&mut self, is_password: bool) {
        self.is_mid_secret &= is_password;
    }

    /// Keys are about to be typed. `can_show` is whether anything is set to show them at all.
    pub fn note_keys(
        &mut self,
        screen: &mut Screen,
        begins_input: bool,
        disguised: bool,
        can_show: bool,
    ) {
        if begins_input && self.open == 0 {
            screen.take_all_was_shown();
            self.was_hidden = false;
        } else if disguised != self.is_disguised {
            self.check(screen);
        }
        self.open += usize::from(begins_input);
        self.is_disguised = disguised;
        self.was_hidden |= !can_show;
    }

    /// Some of it was never typed, or may have met a prompt that we did not see.
    pub fn doubt(&mut self) {
        self.was_hidden = true;
    }

    /// Ends an input, and says whether it was shown. `is_on_screen` if a full screen has its text.
    pub fn end_input(&mut self, screen: &mut Screen, is_on_screen: bool) -> bool {
        if !is_on_screen {
            self.check(screen);
        }
        self.open = self.open.saturating_sub(1);
        !self.was_hidden
    }

    fn check(&mut self, screen: &mut Screen) {
        let all_was_shown = screen.take_all_was_shown();
        self.was_hidden |= !all_was_shown && !self.is_disguised;
    }
}
