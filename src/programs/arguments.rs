//! Adds the profiles' arguments to the commands at the start of a line, as far as that is plain
//! enough to be sure which words are programs.

use super::blocks::shell_quote;
use super::command_line::asks_for_prompt;
use super::launch::Placeholders;
use super::{Profile, Programs, program_name};

/// Whether the shell only takes the quotes off it.
fn is_plain(word: &str) -> bool {
    let mut quote = None;
    let is_literal = |c: char| match (quote, c) {
        (None, '\'' | '"') => quote.replace(c).is_none(),
        (None, _) => c.is_alphanumeric() || "/._-+=:,~@".contains(c),
        (Some(open), _) if c == open => quote.take().is_some(),
        (Some(open), _) => open == '\'' || !"$`\\".contains(c),
    };
    word.chars().all(is_literal) && quote.is_none()
}

/// Splits at the spaces outside quotes. Up to the first word that is not plain, so does the shell.
fn words_of(line: &str) -> Vec<&str> {
    let mut quote = None;
    let ends_word = |c: char| {
        if quote.take_if(|open| *open == c).is_none() && matches!(c, '\'' | '"') {
            quote.get_or_insert(c);
        }
        c == ' ' && quote.is_none()
    };
    line.split(ends_word).collect()
}

fn ends_command(word: &str) -> bool {
    word == "&&" || word.strip_suffix(';').is_some_and(is_plain)
}

impl Programs {
    pub(super) fn with_arguments(&self, line: &str, placeholders: &Placeholders) -> String {
        let mut rewritten = Vec::new();
        let words = words_of(line);
        let mut rest = &words[..];
        while let Some(&word) = rest.first() {
            let is_program = !word.contains('=') && !matches!(word, "" | "env" | "exec");
            if !is_plain(word) && !ends_command(word) {
                break;
            }
            let mut length = 1;
            if is_program && !ends_command(word) {
                let stop = rest.iter().position(|word| !is_plain(word));
                let goes_on = stop.is_some_and(|at| ends_command(rest[at]));
                length = stop.filter(|_| goes_on).map_or(rest.len(), |at| at + 1);
                let profile = self.named(&program_name(word));
                rewritten.extend(command(profile, &rest[..length], placeholders));
            } else {
                rewritten.push(word.to_owned());
            }
            rest = &rest[length..];
        }
        rewritten.extend(rest.iter().map(|word| (*word).to_owned()));
        rewritten.join(" ")
    }
}

/// Whether `word` is `option` or, if it `may_be_grouped`, a group of letters that has its own.
fn is_given(option: &str, word: &str, may_be_grouped: bool) -> bool {
    let letters = word.strip_prefix('-').filter(|it| it.chars().all(|c| c.is_ascii_alphabetic()));
    let is_in_group =
        |letter: &str| letter.len() == 1 && letters.is_some_and(|it| it.contains(letter));
    word == option || (may_be_grouped && option.strip_prefix('-').is_some_and(is_in_group))
}

/// `words` are a program and all that follows it, up to the next command if that can be told.
fn command(profile: &Profile, words: &[&str], placeholders: &Placeholders) -> Vec<String> {
    let mut words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
    let leads = |word: &String| profile.leading_options.iter().any(|start| word.starts_with(start));
    let place = 1 + words[1..].iter().take_while(|word| leads(word) && is_plain(word)).count();
    if words.get(place).is_some_and(leads) {
        return words;
    }
    let mut added: Vec<&String> = profile.arguments.iter().collect();
    let is_own = |word: &&String| !word.is_empty() && !word.starts_with(['&', '|', '>', '<']);
    let own: Vec<String> = words.iter().filter(is_own).cloned().collect();
    let is_prompt = asks_for_prompt(profile, &own);
    if is_prompt {
        added.extend(&profile.prompt_arguments);
    }
    let is_batch = |word: &String| {
        profile.batch_options.contains(word) || (word != "2>&1" && word.contains(['|', '>']))
    };
    if !words.iter().any(is_batch) {
        added.extend(&profile.terminal_arguments);
    }
    if let Some(bare) = profile.bare.as_ref()
        && let Some(at) = words
            .iter()
            .take_while(|word| is_plain(word))
            .position(|word| bare.options.iter().any(|it| is_given(it, word, !bare.is_replaced)))
    {
        added.extend(&bare.arguments);
        if bare.is_replaced && is_prompt {
            words.remove(at);
            words[0].insert_str(0, "env REPLHOLD_BARE=1 ");
        }
    }
    let added = added.into_iter().map(|argument| shell_quote(&placeholders.fill(argument)));
    words.splice(place..place, added);
    words
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("bash -l", "bash --rcfile /shims/bashrc -l")]
    #[case::after_others("cd x && A=1 exec bash", "cd x && A=1 exec bash --rcfile /shims/bashrc")]
    #[case::before_others(
        "bash -l; bash",
        "bash --rcfile /shims/bashrc -l; bash --rcfile /shims/bashrc"
    )]
    #[case::an_argument("echo bash", "echo bash")]
    #[case::not_plain("echo $x && bash", "echo $x && bash")]
    #[case::quoted("echo 'a && bash  b'", "echo 'a && bash  b'")]
    #[case::after_quotes(
        "PS1='$ ' A=\"it's\" bash",
        "PS1='$ ' A=\"it's\" bash --rcfile /shims/bashrc"
    )]
    #[case::leading(
        "mysql --no-defaults db",
        "mysql --no-defaults --skip-pager --skip-auto-rehash --skip-reconnect db"
    )]
    #[case::at_its_prompt("node", "node --require /shims/node.cjs")]
    #[case::for_a_script("node app.js", "node app.js")]
    #[case::in_a_pipe("lldb a | tail", "lldb a | tail")]
    #[case::in_batch_mode("lldb -b a", "lldb -b a")]
    #[case::bare("zsh -f", "env REPLHOLD_BARE=1 zsh")]
    #[case::bare_for_a_script("zsh -f run.zsh", "zsh -f run.zsh")]
    fn arguments_follow_the_program(#[case] line: &str, #[case] expected: &str) {
        let placeholders =
            Placeholders { shims: Path::new("/shims"), run: Path::new("/run"), token: "" };
        let rewritten = Programs::built_in().with_arguments(line, &placeholders);
        assert_eq!(shlex::split(&rewritten), shlex::split(expected));
    }
}
