//! Keeps a program's routine notices out of replies. Look-ups still find them, as they do an echo.

use super::foreground::Foreground;
use crate::programs::{Profile, Programs, program_name};
use crate::store::markup::{self, ECHO_START};

pub fn set_aside(mut text: String, programs: &Programs, foreground: &mut Foreground) -> String {
    // Only whole lines are noise, and most calls bring none.
    if !text.contains('\n') {
        return text;
    }
    for profile in programs.all() {
        let is_there =
            |start: &String| memchr::memmem::find(text.as_bytes(), start.as_bytes()).is_some();
        if profile.noise.iter().any(is_there) && is_running(profile, foreground) {
            text = as_echo(&text, &profile.noise);
        }
    }
    text
}

fn is_running(profile: &Profile, foreground: &mut Foreground) -> bool {
    let tree = foreground.tree();
    tree.refresh();
    tree.members().any(|process| profile.is_for(&program_name(&process.name)))
}

fn as_echo(text: &str, starts: &[String]) -> String {
    let is_noise = |line: &&str| {
        starts.iter().any(|start| line.starts_with(start)) && !line.contains(char::from(ECHO_START))
    };
    let mut marked = String::new();
    for piece in text.split_inclusive(['\n', char::from(markup::REDRAW)]) {
        match piece.strip_suffix('\n').filter(is_noise) {
            Some(line) => {
                markup::push_echo(&mut marked, line);
                marked.push('\n');
            }
            None => marked.push_str(piece),
        }
    }
    marked
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::a_whole_line("a\nUsing x\nb\n", "a\n\x0eUsing x\x0f\nb\n")]
    #[case::within_a_line("a Using x\n", "a Using x\n")]
    #[case::unfinished("Using x", "Using x")]
    fn only_whole_lines_are_noise(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(as_echo(text, &["Using ".to_owned()]), expected);
    }
}
