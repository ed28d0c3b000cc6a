//! Which prompts are questions: those that ask for a password, or to confirm something.
//!
//! Input that was meant for something else does harm at these, and their answers do harm elsewhere.

/// After a question mark, these ask about something that may not be undone.
const WEIGHTY_WORDS: [&str; 19] = [
    "y",
    "yes",
    "sure",
    "really",
    "continue",
    "proceed",
    "confirm",
    "remove",
    "delete",
    "drop",
    "overwrite",
    "replace",
    "clear",
    "destroy",
    "discard",
    "erase",
    "kill",
    "rm",
    "apply",
];
/// A shell's prompt may hold any word, and `?` for untracked files.
const COMMAND_PROMPT_ENDS: [char; 4] = ['$', '#', '%', '❯'];

/// How `find -ok` and `xargs -p` end their questions, and how others show the default answer.
const CONFIRMATION_ENDS: [&str; 4] = [" > ?", "?...", "? [y]", "? [n]"];

pub fn ends_like_shell_prompt(prompt: &str) -> bool {
    prompt.trim_end().ends_with(COMMAND_PROMPT_ENDS)
}

fn words_of(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// `[y/N]`, `(y or n)`, `yes|no` and the like.
fn offers_yes_or_no(words: &[&str]) -> bool {
    let choices: Vec<&str> = words.iter().copied().filter(|&word| word != "or").collect();
    let is_pair = |pair: &[&str]| {
        matches!(pair, ["y" | "yes", "n" | "no"] | ["n" | "no", "y" | "yes"] | ["y", "es"])
    };
    choices.windows(2).any(is_pair)
}

pub fn asks_for_confirmation(prompt: &str) -> bool {
    if ends_like_shell_prompt(prompt) {
        return false;
    }
    let prompt = prompt.to_lowercase();
    let words = words_of(&prompt);
    offers_yes_or_no(&words)
        || ["to confirm", "to abort", "'yes' to"].iter().any(|phrase| prompt.contains(phrase))
        || CONFIRMATION_ENDS.iter().any(|end| prompt.trim_end().ends_with(end))
        || (prompt.contains('?') && words.iter().any(|word| WEIGHTY_WORDS.contains(word)))
}

/// Which of the lines above a wait with no prompt is its question. It may have been printed as a
/// line of its own, or background output may have come after it. The nearest line is first.
/// `typed` is the latest input, which is no question however the program shows it.
pub fn find_question_above(lines: &[String], typed: &str, is_password: bool) -> Option<usize> {
    let asks = |line: &str| match is_password {
        true => line.match_indices([':', '?']).any(|(at, _)| asks_for_secret(&line[..=at], false)),
        false => asks_for_confirmation(line),
    };
    // A short answer may well be part of the next question.
    let shows_input = |line: &str| asks(typed) && line.contains(typed);
    lines.iter().position(|line| asks(line) && !shows_input(line))
}

/// `echo` is whether the terminal would show the answer.
pub fn asks_for_secret(text: &str, echo: bool) -> bool {
    let text = text.to_lowercase();
    let words = words_of(&text);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_question = text.trim_end().ends_with([':', '：', '›', '?', '>']) && !has(&["y", "yes"]);
    let is_certain = has(&["password", "passphrase", "passcode", "passwort", "contraseña", "密码"])
        || text.contains("pass phrase")
        || text.contains("mot de passe");
    let is_likely = has(&["pin", "secret", "token", "otp"])
        || text.contains("encryption key")
        || text.contains("api key");
    is_question && (is_certain || (is_likely && !echo && !text.trim_end().ends_with('>')))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("rm: remove regular empty file 'f'? ", true)]
    #[case("Start it from the beginning? (y or n) ", true)]
    #[case("Fetch updates [Y/n] ", true)]
    #[case("Are you sure you want to continue connecting (yes/no/[fingerprint])? ", true)]
    #[case("replace a.txt? [y]es, [n]o, [A]ll: ", true)]
    #[case("Type the name of the database to confirm: ", true)]
    #[case("Clear all breaks? ", true)]
    #[case("rm: descend into directory 'd'? ", true)]
    #[case("< mv ... ./b > ? ", true)]
    #[case("gzip notes?...", true)]
    #[case("Reversed (or previously applied) patch detected!  Assume -R? [n] ", true)]
    #[case("Type 'yes' to go on, or 'no' to stop: ", true)]
    #[case("Press RETURN to go on or any other key to abort: ", true)]
    #[case("Name: ", false)]
    #[case("What is your name? ", false)]
    #[case("~/app (remove-cache ?) $ ", false)]
    #[case("drop=> ", false)]
    fn a_prompt_asks_for_confirmation(#[case] prompt: &str, #[case] expected: bool) {
        assert_eq!(asks_for_confirmation(prompt), expected);
    }

    #[rstest]
    #[case::a_line_of_its_own(&["Delete everything? (y/n)"], "", false, Some(0))]
    #[case::buried(&["more", "rm: remove file 'f'? log line"], "y", false, Some(1))]
    #[case::a_buried_password(&["Password: log line"], "", true, Some(0))]
    #[case::not_this_kind(&["Sure? [y/n]"], "", true, None)]
    #[case::plain_output(&["42", "What next?"], "", false, None)]
    #[case::our_input(&["  1 Are you sure?", "Are you sure?"], "Are you sure?", false, None)]
    fn a_question_is_found_above(
        #[case] lines: &[&str],
        #[case] typed: &str,
        #[case] is_password: bool,
        #[case] expected: Option<usize>,
    ) {
        let lines: Vec<String> = lines.iter().map(|line| (*line).to_owned()).collect();
        assert_eq!(find_question_above(&lines, typed, is_password), expected);
    }

    #[rstest]
    #[case("[sudo] password for ada: ", true, true)]
    #[case("API key: ", false, true)]
    #[case("Token name: ", true, false)]
    #[case("Save the password? [y/N]: ", true, false)]
    #[case("secret> ", false, false)]
    fn a_prompt_asks_for_a_secret(#[case] text: &str, #[case] echo: bool, #[case] expected: bool) {
        assert_eq!(asks_for_secret(text, echo), expected);
    }
}
