//! The keys that put a line of text in front of a program, unchanged.

use super::screen::Expected;

pub const ENTER: &str = "\r";
const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";
/// Ctrl-V: the next key is just text.
const QUOTE: char = '\x16';
const ERASE_TO_LINE_START: &str = "\x15";
/// Where indentation counts, as in Haskell, a tab is this many columns.
const TAB_SPACES: usize = 8;

/// In canonical mode the kernel acts on these: Ctrl-R, Ctrl-U, Ctrl-V, Ctrl-W and Backspace.
pub(super) const EDITING_KEYS: [u8; 5] = [0x12, 0x15, 0x16, 0x17, 0x7f];

/// What reads our keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Editor {
    /// The kernel, in canonical mode.
    Kernel,
    /// A line editor that understands Ctrl-V.
    Quoting,
    /// One that has no such key, and completes at a tab.
    Completing,
    /// A program in raw mode that we know no more about.
    Unknown,
    /// A full-screen program, to which all input is keys.
    FullScreen,
}

/// The line that input is typed on.
#[derive(Debug, Clone, Copy)]
pub struct InputLine {
    pub editor: Editor,
    pub accepts_paste: bool,
    /// Its editor has already indented it.
    pub is_indented: bool,
    /// Characters that fit after the prompt.
    pub room: usize,
}

/// What a step waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum After {
    Ready,
    /// The program shows no prompt in between, so it need only have read the step before.
    Read,
    /// The step is typed only if the program then asks for more.
    Continuation,
}

impl After {
    /// Whether its step is still to be typed, now that the program waits again.
    pub fn is_needed(self, asks_for_more: bool) -> bool {
        self != Self::Continuation || asks_for_more
    }
}

/// Keys that are typed in one go.
#[derive(Debug, Clone, PartialEq)]
pub struct TypingStep {
    pub after: After,
    pub keys: String,
    /// What a line editor will draw of them.
    pub echo: Vec<Expected>,
}

impl InputLine {
    /// A control character in `line` that would act as a key, however it was typed.
    pub fn unquotable(self, line: &str) -> Option<char> {
        let acts = |c: &char| match self.editor {
            Editor::Kernel => c.is_ascii() && EDITING_KEYS.contains(&(*c as u8)),
            // A line editor drops a NUL, or cuts the line short there.
            Editor::Unknown | Editor::Quoting | Editor::Completing if *c == '\0' => true,
            Editor::Completing if *c == '\t' => !self.accepts_paste && has_tab_in_quotes(line),
            Editor::Unknown | Editor::Completing => {
                !self.accepts_paste && c.is_ascii_control() && *c != '\t'
            }
            Editor::Quoting | Editor::FullScreen => false,
        };
        line.chars().find(acts).filter(|_| !is_only_keys(line))
    }

    /// Whether `line` holds characters that an editor would act on, and is meant as text.
    pub fn needs_quoting(self, line: &str) -> bool {
        let is_text = self.editor != Editor::FullScreen && !is_only_keys(line);
        line.contains('\t') || (is_text && line.contains(|c: char| c.is_ascii_control()))
    }

    /// Types `line`, then Enter.
    pub fn submit(self, line: &str) -> TypingStep {
        if self.editor == Editor::Completing && line.contains('\t') && !has_tab_in_quotes(line) {
            return self.submit(&line.replace('\t', &" ".repeat(TAB_SPACES)));
        }
        let mut text = line.to_owned();
        let mut shown = line.to_owned();
        if self.needs_quoting(line) && self.accepts_paste {
            text = bracketed(line);
            shown = with_carets(line);
        } else if self.needs_quoting(line) && self.editor == Editor::Quoting {
            text = quoted(line);
            shown = with_carets(line);
        }
        let keys = [self.erase(), &text, ENTER].concat();
        TypingStep { after: After::Ready, keys, echo: vec![Expected::Line(shown)] }
    }

    /// Pastes `text`, then presses `accept`.
    pub fn paste(self, text: &str, accept: &str) -> TypingStep {
        let keys = [self.erase(), &bracketed(text), accept].concat();
        TypingStep { after: After::Ready, keys, echo: vec![Expected::UntilAccepted] }
    }

    /// The same for a line that fits. Its echo can be told from output that comes meanwhile.
    pub fn paste_line(self, line: &str) -> TypingStep {
        TypingStep { echo: vec![Expected::Line(line.to_owned())], ..self.paste(line, ENTER) }
    }

    fn erase(self) -> &'static str {
        if self.is_indented { ERASE_TO_LINE_START } else { "" }
    }
}

/// Whether a tab may be part of a string, where spaces cannot stand for it.
fn has_tab_in_quotes(line: &str) -> bool {
    line.split_once(['"', '\'', '`']).is_some_and(|(_, after)| after.contains('\t'))
}

fn bracketed(text: &str) -> String {
    // The end mark stays text if the paste is ended and begun again in the middle of it.
    let split_end = [PASTE_END.trim_end_matches('~'), PASTE_END, PASTE_START, "~"].concat();
    [PASTE_START, &text.replace(PASTE_END, &split_end), PASTE_END].concat()
}

fn quoted(text: &str) -> String {
    let mut keys = String::new();
    for c in text.chars() {
        if c.is_ascii_control() {
            keys.push(QUOTE);
        }
        keys.push(c);
    }
    keys
}

/// As editors draw control characters: Escape is `^[`.
fn with_carets(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if c.is_ascii_control() && c != '\t' {
            shown.extend(['^', char::from(c as u8 ^ 0x40)]);
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The text that these keys type, without what quotes it.
pub fn unquoted(keys: &str) -> String {
    keys.replace(PASTE_START, "").replace(PASTE_END, "").replace(QUOTE, "").replace(ENTER, "\n")
}

/// Whether anything follows the first Enter in these keys. One inside a paste is only text.
pub fn goes_on_after_enter(keys: &str) -> bool {
    let after_pastes = keys.rsplit(PASTE_END).next().unwrap_or(keys);
    let before_pastes = keys.split_once(PASTE_START).map_or("", |(before, _)| before);
    before_pastes.contains(['\r', '\n'])
        || after_pastes.split_once(['\r', '\n']).is_some_and(|(_, rest)| !rest.is_empty())
}

/// Whether `line` has no text at all, but only keys such as the arrows that move through a menu.
pub fn is_only_keys(mut line: &str) -> bool {
    loop {
        line = match line.strip_prefix("\x1b[").or_else(|| line.strip_prefix("\x1bO")) {
            Some(sequence) => {
                let key = sequence.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
                key.strip_prefix(|c: char| c.is_ascii_uppercase() || c == '~').unwrap_or(key)
            }
            None => match line.strip_prefix(|c: char| c.is_ascii_control() || c == ' ') {
                Some(rest) => rest,
                None => return line.is_empty(),
            },
        };
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Editor::*;
    use super::*;

    #[rstest]
    #[case::plain(Quoting, false, "1 + 1", Ok("1 + 1\r"))]
    #[case::tab(Quoting, false, "a\tb", Ok("a\x16\tb\r"))]
    #[case::tab_as_blank(Completing, false, "a\tb", Ok("a        b\r"))]
    #[case::tab_in_a_string(Completing, false, "'a\tb'", Err('\t'))]
    #[case::kill_line(Quoting, false, "# off\x15ls", Ok("# off\x16\x15ls\r"))]
    #[case::pasted(Unknown, true, "a\x1bb", Ok("\x1b[200~a\x1bb\x1b[201~\r"))]
    #[case::no_way_to_quote(Unknown, false, "a\x1bb", Err('\x1b'))]
    #[case::no_editor_keeps_a_nul(Quoting, true, "a\0b", Err('\0'))]
    #[case::the_kernel_erases(Kernel, false, "a\x7fb", Err('\x7f'))]
    #[case::the_kernel_passes_escape(Kernel, false, "a\x1bb", Ok("a\x1bb\r"))]
    #[case::arrows_are_keys(Unknown, true, "\x1b[B\x1bOB ", Ok("\x1b[B\x1bOB \r"))]
    #[case::a_colour_is_text(Unknown, false, "\x1b[31m", Err('\x1b'))]
    #[case::an_editor_takes_keys(FullScreen, true, "\x1b:wq", Ok("\x1b:wq\r"))]
    fn a_line_arrives_as_text_or_not_at_all(
        #[case] editor: Editor,
        #[case] accepts_paste: bool,
        #[case] line: &str,
        #[case] expected: Result<&str, char>,
    ) {
        let at = InputLine { editor, accepts_paste, is_indented: false, room: 80 };
        let typed = at.unquotable(line).map_or_else(|| Ok(at.submit(line).keys), Err);
        assert_eq!(typed, expected.map(str::to_owned));
    }
}
