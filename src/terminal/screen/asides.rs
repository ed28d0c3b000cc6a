//! What a debugger's hook prints for us, and not for the screen.

use crate::terminal::marks::{Mark, Step};

/// More of one text than this is dropped.
const TEXT_BYTES: usize = 256 << 10;
/// A hook may run once for each thread at a stop.
const TEXTS: usize = 16;
/// It ends a mark, and comes with the text that follows.
const BELL: char = '\x07';
const CLEAR_LINE: &str = "\r\x1b[K";

/// All since they were last taken, the oldest first.
#[derive(Debug, Default)]
pub struct Told {
    /// The JSON of the latest stop that was declared.
    pub stop: Option<String>,
    /// The texts between the marks that hide and show, less their escape sequences.
    pub texts: Vec<String>,
}

#[derive(Default)]
struct Hiding {
    lines: String,
    /// The unfinished line, as it came.
    line: String,
    /// A line that starts with one of these is past the end, since the hook has failed.
    until: Vec<String>,
    ends_with_line: bool,
}

#[derive(Default)]
pub struct Asides {
    hiding: Option<Hiding>,
    told: Told,
}

impl Asides {
    /// `None` for a mark that is about a prompt. Otherwise, what to draw in its place.
    pub fn follow(&mut self, mark: &Mark) -> Option<&'static str> {
        match mark.step {
            Step::Stopped => self.told.stop.clone_from(&mark.facts.stop),
            Step::Hide => {
                let is_new = self.hiding.is_none();
                let hiding = self.hiding.get_or_insert_default();
                hiding.until.clone_from(&mark.facts.until);
                hiding.ends_with_line = false;
                return Some(if is_new { CLEAR_LINE } else { "" });
            }
            Step::Show => {
                if let Some(hiding) = &mut self.hiding {
                    hiding.ends_with_line = true;
                }
            }
            _ => return None,
        }
        Some("")
    }

    pub fn is_hiding(&self) -> bool {
        self.hiding.is_some()
    }

    /// Takes in text while it is hiding, and returns what is to be drawn after all.
    pub fn absorb(&mut self, text: &str) -> String {
        let mut shown = String::new();
        for piece in text.split_inclusive('\n') {
            let Some(hiding) = &mut self.hiding else {
                shown.push_str(piece);
                continue;
            };
            if hiding.line.len() < TEXT_BYTES {
                hiding.line.push_str(piece);
            }
            if !piece.ends_with('\n') {
                continue;
            }
            let raw = std::mem::take(&mut hiding.line);
            let line = as_drawn(&raw);
            if hiding.until.iter().any(|start| line.starts_with(start)) {
                shown.push_str(&raw);
                self.end_text();
            } else if hiding.ends_with_line {
                self.end_text();
            } else if hiding.lines.len() < TEXT_BYTES {
                hiding.lines.extend([&line, "\n"]);
            }
        }
        shown
    }

    fn end_text(&mut self) {
        if self.told.texts.len() == TEXTS {
            self.told.texts.remove(0);
        }
        self.told.texts.extend(self.hiding.take().map(|hiding| hiding.lines));
    }

    /// The end has not come. Returns what was hidden, to be drawn.
    pub fn give_up(&mut self) -> String {
        let restored = |it: Hiding| it.lines.replace('\n', "\r\n") + &it.line;
        self.hiding.take().map(restored).unwrap_or_default()
    }

    pub fn take(&mut self) -> Told {
        std::mem::take(&mut self.told)
    }
}

/// A line less its colours, and less any prompt that a line editor drew there and took back.
fn as_drawn(raw: &str) -> String {
    let mut parts = raw.trim_end_matches(['\r', '\n']).split("\x1b[");
    let mut line = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| c.is_ascii_alphabetic()).map_or(part.len(), |at| at + 1);
        if &part[..end] == "1G" {
            line.clear();
        }
        line.push_str(&part[end..]);
    }
    line.rsplit('\r').next().unwrap_or_default().replace(BELL, "")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use crate::terminal::screen::{Screen, Size};

    /// `<` hides, `^` hides until a line that starts with `Z`, and `>` shows.
    #[rstest]
    #[case::between_marks("a\n(x) <\nb\n>\nc", "a\nc", &["\nb\n"])]
    #[case::colours_and_prompts("<\n(x) \x1b[1G\x1b[31mb\x1b[0m\n>\nc", "c", &["\nb\n"])]
    #[case::the_hook_fails("<\nZ1\n^\nb\nZ2\nc", "Z2\nc", &["\nZ1\n\nb\n"])]
    #[case::only_an_end("a>\nc", "a\nc", &[])]
    #[case::no_end("<b\nc", "b\nc", &[])]
    fn text_is_set_aside(#[case] output: &str, #[case] shown: &str, #[case] texts: &[&str]) {
        let mark = |step| format!("\x1b]7788;key;;;{step}\x07");
        let output = output.replace('<', &mark("hide")).replace('^', &mark("hide;until=Z"));
        let mut screen = Screen::new(Size { columns: 80, rows: 10 }, "key");
        for byte in output.replace('>', &mark("show")).replace('\n', "\r\n").bytes() {
            screen.feed(&[byte]);
        }
        screen.finish();
        assert_eq!(screen.picture().trim_end(), shown);
        assert_eq!(screen.take_told().texts, texts);
    }
}
