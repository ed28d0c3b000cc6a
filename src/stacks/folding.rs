//! One stack as a few lines: the user's frames, with libraries and recursion folded.

/// The longest cycle of lines that counts as recursion.
const LONGEST_CYCLE: usize = 8;
const MOST_LINES: usize = 24;
/// Of those, how many are kept from the outer end.
const OUTER_LINES: usize = 6;
/// A stack with none of the user's frames names this many functions.
const NAMED_FUNCTIONS: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// The user's frame, in words.
    Own(String),
    /// A library's function, or nothing if it has no name.
    Library(String),
}

/// `steps` and the lines both begin with the innermost.
pub fn lines(steps: &[Step], is_partial: bool) -> Vec<String> {
    let mut lines = match steps.iter().rposition(|step| matches!(step, Step::Own(_))) {
        // What lies beyond only started the thread or the program.
        Some(outermost) => fold_recursion(&fold_libraries(&steps[..=outermost])),
        None => vec![only_libraries(steps)],
    };
    if lines.len() > MOST_LINES {
        let middle = MOST_LINES - OUTER_LINES..lines.len() - OUTER_LINES;
        let marker = format!("[{} more lines]", middle.len());
        lines.splice(middle, [marker]);
    }
    if is_partial {
        lines.push("[outer frames not read]".to_owned());
    }
    lines
}

fn names(steps: &[Step]) -> Vec<&str> {
    let mut names = Vec::new();
    for step in steps {
        if let Step::Library(name) = step
            && !name.is_empty()
        {
            names.push(name.as_str());
        }
    }
    names.dedup();
    names
}

fn only_libraries(steps: &[Step]) -> String {
    let names = names(steps);
    match names.len() {
        0 if steps.is_empty() => "[no frames]".to_owned(),
        0 => "[no symbols]".to_owned(),
        1..=NAMED_FUNCTIONS => format!("[{}]", names.join(" < ")),
        _ => format!("[{} < …]", names[..NAMED_FUNCTIONS].join(" < ")),
    }
}

/// A run keeps its two ends: what it is doing, and what the user called.
fn fold_libraries(steps: &[Step]) -> Vec<String> {
    let both_libraries =
        |a: &Step, b: &Step| matches!((a, b), (Step::Library(_), Step::Library(_)));
    let line = |run: &[Step]| match (run, names(run).as_slice()) {
        ([Step::Own(line)], _) => line.clone(),
        (_, []) => "[no symbols]".to_owned(),
        (_, [only]) => format!("[{only}]"),
        (_, [inner, outer]) => format!("[{inner} < {outer}]"),
        (_, [inner, .., outer]) => format!("[{inner} < … < {outer}]"),
    };
    steps.chunk_by(both_libraries).map(line).collect()
}

fn fold_recursion(lines: &[String]) -> Vec<String> {
    let mut folded = Vec::new();
    let mut rest = lines;
    while let Some(first) = rest.first() {
        let cycle = (1..=LONGEST_CYCLE.min(rest.len())).find_map(|length| {
            let times = rest.chunks(length).take_while(|chunk| *chunk == &rest[..length]).count();
            (times >= 3).then_some((length, times))
        });
        let (length, times) = cycle.unwrap_or((1, 1));
        match (length, times) {
            (_, 1) => folded.push(first.clone()),
            (1, _) => folded.push(format!("{first} ×{times}")),
            _ => {
                folded.extend_from_slice(&rest[..length]);
                folded.push(format!("[these {length} lines ×{times}]"));
            }
        }
        rest = &rest[length * times..];
    }
    folded
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Capitals are the user's, and `_` has no name.
    fn steps(letters: &str) -> Vec<Step> {
        let step = |letter: char| match letter {
            '_' => Step::Library(String::new()),
            'A'..='Z' => Step::Own(letter.into()),
            _ => Step::Library(letter.into()),
        };
        letters.chars().map(step).collect()
    }

    #[rstest]
    #[case::start_up_is_dropped("aABxy", "[a]|A|B")]
    #[case::a_run_keeps_its_ends("abcdA_efB", "[a < … < d]|A|[e < f]|B")]
    #[case::recursion("ABBBBC", "A|B ×4|C")]
    #[case::twice_is_not_worth_it("AAB", "A|A|B")]
    #[case::through_a_library("AxAxAxAB", "A|[x]|[these 2 lines ×3]|A|B")]
    #[case::only_libraries("ab_cdefgh", "[a < b < c < d < e < f < …]")]
    #[case::stripped("__", "[no symbols]")]
    #[case::empty("", "[no frames]")]
    fn a_stack_is_folded(#[case] letters: &str, #[case] expected: &str) {
        assert_eq!(lines(&steps(letters), false).join("|"), expected);
    }

    #[test]
    fn a_long_stack_keeps_both_ends() {
        let lines = lines(&steps("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), true).concat();
        assert_eq!(lines, "ABCDEFGHIJKLMNOPQR[2 more lines]UVWXYZ[outer frames not read]");
    }
}
