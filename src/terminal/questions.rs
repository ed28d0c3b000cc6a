//! Which prompts are questions: those that ask for a password, or to confirm something.
//!
//! Input that was meant for something else does harm at these, and their answers do harm elsewhere.

/// After a question mark, these ask about something that may not be undone.
const WEIGHTY_WORDS: [&str; 17] = [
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
];
/// A shell's prompt may hold any word, and `?` for untracked files.
const COMMAND_PROMPT_ENDS: [char; 4] = ['$', '#', '%', '❯'];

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
    if prompt.trim_end().ends_with(COMMAND_PROMPT_ENDS) {
        return false;
    }
    let prompt = prompt.to_lowercase();
    let words = words_of(&prompt);
    offers_yes_or_no(&words)
        || prompt.contains("to confirm")
        || (prompt.contains('?') && words.iter().any(|word| WEIGHTY_WORDS.contains(word)))
}

/// The same for a finished line above a wait with no prompt. As that is usually plain output, it
/// must end with the choices.
pub fn ends_with_choices(line: &str) -> bool {
    let line = line.to_lowercase();
    let words = words_of(&line);
    let is_asking = line.contains('?') || line.trim_end().ends_with([']', ')', ':']);
    let ends_with_one = matches!(words.last(), Some(&("y" | "n" | "yes" | "no")));
    is_asking && ends_with_one && offers_yes_or_no(&words[words.len().saturating_sub(3)..])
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
    #[case("Name: ", false)]
    #[case("What is your name? ", false)]
    #[case("~/app (remove-cache ?) $ ", false)]
    #[case("drop=> ", false)]
    fn a_prompt_asks_for_confirmation(#[case] prompt: &str, #[case] expected: bool) {
        assert_eq!(asks_for_confirmation(prompt), expected);
    }

    #[rstest]
    #[case("Delete everything? (y/n)", true)]
    #[case("Go on [yes or no]:", true)]
    #[case("Are you sure?", false)]
    #[case("the y/n answers are listed in the next table", false)]
    #[case("x y n", false)]
    #[case("read -p 'Sure? [y/n] ' answer", false)]
    fn a_line_ends_with_choices(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(ends_with_choices(line), expected);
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
