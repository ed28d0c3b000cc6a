//! Reads the two forms in which a Python writes its stacks.

use super::{Frame, Stack};
use crate::sys::process::Pid;

/// What our handler wrote for this process, or `None` until it is all there. Each row has the pid,
/// since a handler that was kept waiting writes long after it was asked.
pub fn parse_report(text: &str, pid: Pid) -> Option<Vec<Stack>> {
    let prefix = format!("{pid}\t");
    let mut stacks: Vec<Stack> = Vec::new();
    for row in text.lines().filter_map(|line| line.strip_prefix(&prefix)) {
        match row.splitn(4, '\t').collect::<Vec<_>>()[..] {
            ["thread", id, name, ..] => {
                let name = Some(name.to_owned()).filter(|name| !name.is_empty());
                stacks.push(Stack { id: id.to_owned(), name, ..Stack::default() });
            }
            ["frame", line, function, file] => {
                let place = Some((file.to_owned(), line.parse().unwrap_or(0)));
                let frame = Frame { function: function.to_owned(), place, library: None };
                stacks.last_mut()?.frames.push(frame);
            }
            ["more"] => stacks.last_mut()?.is_partial = true,
            ["end"] => {
                stacks.iter_mut().for_each(drop_start);
                stacks.sort_by_key(|it| {
                    (it.name.as_deref() != Some("main"), it.id.parse::<u64>().ok())
                });
                return Some(stacks);
            }
            _ => {}
        }
    }
    None
}

/// What `faulthandler` wrote for one thread.
pub fn parse_forced(text: &str) -> Stack {
    let frames = text.lines().filter_map(parse_frame).collect();
    let is_partial = text.lines().any(|line| line == "  ...");
    let mut stack = Stack { frames, is_partial, ..Stack::default() };
    drop_start(&mut stack);
    stack
}

/// Drops what started a thread or a worker. A forked worker has all of its parent's frames there.
fn drop_start(stack: &mut Stack) {
    let starts = |frame: &Frame| {
        let file = frame.place.as_ref().map_or("", |(file, _)| file);
        frame.function == "run"
            && (file.ends_with("/threading.py") || file.ends_with("/multiprocessing/process.py"))
    };
    if let Some(start @ 1..) = stack.frames.iter().position(starts) {
        stack.frames.truncate(start);
        stack.is_partial = false;
    }
}

fn parse_frame(line: &str) -> Option<Frame> {
    let (file, rest) = line.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (number, function) = rest.split_once(" in ")?;
    // From 3.13 on, the interpreter adds such a frame once it has specialised a call of a class.
    if file == "__init__" {
        return None;
    }
    let place = Some((unescaped(file), number.parse().unwrap_or(0)));
    Some(Frame { function: unescaped(function), place, library: None })
}

/// `faulthandler` writes only ASCII.
fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let digits = match after.chars().next() {
            Some('x') => 2,
            Some('u') => 4,
            Some('U') => 8,
            _ => 0,
        };
        let code = after.get(1..=digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let character = code.and_then(char::from_u32);
        plain.push(character.unwrap_or('\\'));
        rest = if character.is_some() { &after[digits + 1..] } else { after };
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain(r#"  File "/a/b.py", line 3 in f"#, Some(("/a/b.py", 3, "f")))]
    #[case::cell(r#"  File "<cell 2>", line 1 in <module>"#, Some(("<cell 2>", 1, "<module>")))]
    #[case::escapes(r#"  File "/\xe9\q.py", line 3 in \u03c0"#, Some(("/é\\q.py", 3, "π")))]
    #[case::no_line(r#"  File "a.py", line ??? in f"#, Some(("a.py", 0, "f")))]
    #[case::interpreters_own(r#"  File "__init__", line ??? in __init__"#, None)]
    #[case::no_frame("  <no Python frame>", None)]
    fn a_frame_is_read(#[case] line: &str, #[case] expected: Option<(&str, u32, &str)>) {
        let expected = expected.map(|(file, line, function)| Frame {
            function: function.to_owned(),
            place: Some((file.to_owned(), line)),
            library: None,
        });
        assert_eq!(parse_frame(line), expected);
    }

    #[rstest]
    #[case::main_first("7\tthread\t9\tw\n7\tthread\t7\tmain\n7\tend\n", Some("7 9"))]
    #[case::anothers_late_answer("8\tthread\t8\tmain\n8\tend\n7\tthread\t7\t\n7\tend\n", Some("7"))]
    #[case::unfinished("7\tthread\t7\tmain\n", None)]
    fn a_report_is_read(#[case] text: &str, #[case] expected: Option<&str>) {
        let ids =
            |stacks: Vec<Stack>| stacks.into_iter().map(|it| it.id).collect::<Vec<_>>().join(" ");
        assert_eq!(parse_report(text, 7).map(ids).as_deref(), expected);
    }
}
