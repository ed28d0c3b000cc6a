//! Splitting what was typed at psql into statements, as psql does, and telling their kinds.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Begin,
    /// `chains` if it opens the next transaction at once.
    Commit {
        chains: bool,
    },
    Rollback {
        chains: bool,
    },
    RollbackToSavepoint,
    /// A statement that may print rows.
    Query,
    /// A statement that prints only its tag.
    Change,
    /// A copy whose failure psql's variables do not record.
    Copy,
    /// A lone semicolon.
    Empty,
    /// A backslash command other than those below.
    Command,
    Connect,
    Quit,
    /// Runs statements that we cannot see, or decides which of them run.
    Unseen,
}

impl Verb {
    /// Whether psql's `ERROR` variable tells how it went.
    pub fn is_recorded(self) -> bool {
        !matches!(self, Self::Copy | Self::Command | Self::Connect | Self::Quit | Self::Unseen)
    }

    pub fn may_end_transaction(self) -> bool {
        matches!(self, Self::Commit { .. } | Self::Rollback { .. } | Self::Connect | Self::Unseen)
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Script {
    pub verbs: Vec<Verb>,
    /// The start of a statement that has not been sent.
    pub unfinished: String,
}

/// The statement that is being read.
#[derive(Default)]
struct Draft {
    text: String,
    /// In lower case, with a quote for each literal.
    words: Vec<String>,
    /// Open brackets and blocks of a routine's body, in which a semicolon ends nothing.
    depth: usize,
}

impl Draft {
    fn add_word(&mut self, word: String) {
        let is_routine = self.words.first().is_some_and(|first| first == "create")
            && self.words.iter().take(4).any(|it| it == "function" || it == "procedure");
        match word.as_str() {
            "(" => self.depth += 1,
            "begin" | "case" if is_routine => self.depth += 1,
            "end" if is_routine => self.depth = self.depth.saturating_sub(1),
            ")" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.words.push(word);
    }

    fn take_verb(&mut self) -> Verb {
        let Draft { words, .. } = std::mem::take(self);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let mut ending = words.iter().skip(1).filter(|it| !["work", "transaction"].contains(it));
        let chains = match ending.by_ref().take(4).copied().collect::<Vec<_>>()[..] {
            [] | ["and", "no", "chain"] => Some(false),
            ["and", "chain"] => Some(true),
            _ => None,
        };
        match (&words[..], chains) {
            ([], _) => Verb::Empty,
            ([":", ..], _) => Verb::Unseen,
            (["begin", ..] | ["start", "transaction", ..], _) => Verb::Begin,
            (["commit" | "end", ..], Some(chains)) => Verb::Commit { chains },
            (["prepare", "transaction", "'"], _) => Verb::Commit { chains: false },
            (["rollback" | "abort", ..], Some(chains)) => Verb::Rollback { chains },
            (["rollback", ..], _) if words.contains(&"to") => Verb::RollbackToSavepoint,
            (["copy", ..], _) if words.contains(&"stdin") => Verb::Copy,
            ([first, ..], _) if GIVE_ROWS.contains(first) || words.contains(&"returning") => {
                Verb::Query
            }
            _ => Verb::Change,
        }
    }
}

const GIVE_ROWS: [&str; 11] = [
    "select", "values", "table", "with", "show", "fetch", "explain", "execute", "call", "copy", "(",
];

pub fn read(mut text: &str) -> Script {
    let (mut verbs, mut draft) = (Vec::new(), Draft::default());
    while let Some(first) = text.chars().next() {
        if first == '\\' {
            text = command(&text[1..], &mut draft, &mut verbs);
            continue;
        }
        let Some((length, word)) = token(text, first) else {
            draft.text.push_str(text);
            return Script { verbs, unfinished: draft.text };
        };
        draft.text.push_str(&text[..length]);
        text = &text[length..];
        match word {
            Some(word) if word == ";" && draft.depth == 0 => verbs.push(draft.take_verb()),
            Some(word) => draft.add_word(word),
            None => {}
        }
        // Lines that were typed ahead of a copy are its data.
        if first == '\n' && verbs.contains(&Verb::Copy) && !text.trim().is_empty() {
            verbs.push(Verb::Unseen);
            return Script { verbs, unfinished: String::new() };
        }
    }
    let unfinished = if draft.words.is_empty() { String::new() } else { draft.text };
    Script { verbs, unfinished }
}

/// Takes in the command after a backslash, and returns what follows it.
fn command<'a>(text: &'a str, draft: &mut Draft, verbs: &mut Vec<Verb>) -> &'a str {
    if let Some(rest) = text.strip_prefix([';', ':']) {
        // Statements that go as one request share an implicit transaction.
        verbs.push(Verb::Unseen);
        return rest;
    }
    let (name, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || c == '\\').unwrap_or(text.len()));
    let line = rest.split('\n').next().unwrap_or_default();
    let takes_line = matches!(name, "!" | "copy" | "h" | "help" | "sf" | "sv" | "ef" | "ev")
        || line.trim_start().starts_with('|');
    let (arguments, rest) =
        rest.split_at(if takes_line { line.len() } else { arguments_length(line) });
    match name {
        "g" | "gx" | "gset" | "crosstabview" | "watch" => {
            // With nothing typed, it repeats the last statement.
            verbs.push(
                Some(draft.take_verb()).filter(|it| *it != Verb::Empty).unwrap_or(Verb::Unseen),
            );
            if !matches!(name, "g" | "gx") || !arguments.trim().is_empty() {
                verbs.push(Verb::Command);
            }
        }
        "r" | "reset" | "gdesc" => {
            *draft = Draft::default();
            verbs.push(Verb::Command);
        }
        "gexec" | "e" | "edit" | "ef" | "ev" => {
            *draft = Draft::default();
            verbs.push(Verb::Unseen);
        }
        "i" | "ir" | "include" | "include_relative" | "if" | "elif" | "else" | "endif" => {
            verbs.push(Verb::Unseen);
        }
        "c" | "connect" => verbs.push(Verb::Connect),
        "q" | "quit" => verbs.push(Verb::Quit),
        "copy" => verbs.push(Verb::Copy),
        _ => verbs.push(Verb::Command),
    }
    rest.strip_prefix("\\\\").unwrap_or(rest)
}

/// Up to the next backslash outside quotes.
fn arguments_length(line: &str) -> usize {
    let mut length = 0;
    while let Some(c) = line[length..].chars().next().filter(|&c| c != '\\') {
        length += match c {
            '\'' | '"' | '`' => {
                quoted_length(&line[length..], c == '\'').unwrap_or(line.len() - length)
            }
            _ => c.len_utf8(),
        };
    }
    length
}

/// The length of the token that `text` starts with, and its word unless it is a blank or a comment.
/// `None` for a quotation or a comment that is not closed.
fn token(text: &str, first: char) -> Option<(usize, Option<String>)> {
    let literal = |length| Some((length, Some("'".to_owned())));
    match first {
        '\'' | '"' => literal(quoted_length(text, false)?),
        'e' | 'E' if text[1..].starts_with('\'') => literal(1 + quoted_length(&text[1..], true)?),
        '-' if text.starts_with("--") => Some((text.find('\n').unwrap_or(text.len()), None)),
        '/' if text.starts_with("/*") => Some((comment_length(text)?, None)),
        '$' if let Some(tag) = dollar_tag(text) => {
            literal(text[tag.len()..].find(tag)? + 2 * tag.len())
        }
        _ if is_in_name(first) && !first.is_ascii_digit() => {
            let length = text.find(|c| !is_in_name(c) && c != '$').unwrap_or(text.len());
            Some((length, Some(text[..length].to_ascii_lowercase())))
        }
        _ => Some((first.len_utf8(), (!first.is_whitespace()).then(|| first.to_string()))),
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

/// `text` starts with its quote, which stands for itself where it is doubled.
fn quoted_length(text: &str, has_escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if has_escapes => at += 2,
            byte if byte != bytes[0] => at += 1,
            byte if bytes.get(at + 1) == Some(&byte) => at += 2,
            _ => return Some(at + 1),
        }
    }
}

/// Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

/// `$$` or `$name$`, at the start of `text`.
fn dollar_tag(text: &str) -> Option<&str> {
    let end = 1 + text[1..].find(|c| !is_in_name(c))?;
    let is_tag =
        text[end..].starts_with('$') && !text[1..].starts_with(|c: char| c.is_ascii_digit());
    is_tag.then(|| &text[..=end])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Verb::*;
    use super::*;

    const COMMIT: Verb = Commit { chains: false };

    #[rstest]
    #[case("START TRANSACTION; delete from t; END work;", &[Begin, Change, COMMIT])]
    #[case::chained("abort and chain;;", &[Rollback { chains: true }, Empty])]
    #[case::comments("-- rollback;\n/* abort; */ commit;", &[COMMIT])]
    #[case::nested_comments("/* /* */ ; abort; */ commit;", &[COMMIT])]
    #[case::dollar_quotes("do $x$ begin commit; end $x$;", &[Change])]
    #[case::dollars_in_a_name("select a$b$; commit;", &[Query, COMMIT])]
    #[case::escaped_quote("select e'a''\\';rollback;';", &[Query])]
    #[case::no_escapes("select date'\\'; commit;", &[Query, COMMIT])]
    #[case::a_routine("create function f() begin atomic select 1; end;", &[Change])]
    #[case::brackets("create rule r as on delete to t do (notify a; end);", &[Change])]
    #[case::prepared("rollback prepared 'x';", &[Change])]
    #[case::unseen_statements("begin; \\i file", &[Begin, Unseen])]
    #[case::arguments("\\echo a; rollback; 'b\\\\' \\\\ commit \\g", &[Command, COMMIT])]
    #[case::thrown_away("rollback \\r\ncommit;", &[Command, COMMIT])]
    #[case::copy_data("copy t from stdin;\n2;rollback;x\n", &[Copy, Unseen])]
    fn statements_have_verbs(#[case] input: &str, #[case] expected: &[Verb]) {
        assert_eq!(read(input), Script { verbs: expected.to_vec(), unfinished: String::new() });
    }

    #[rstest]
    #[case("begin; select ';\n", " select ';\n")]
    #[case("begin; /* ;\n", " /* ;\n")]
    #[case("commit \\echo x\n", "commit \n")]
    fn what_was_not_sent_is_kept(#[case] input: &str, #[case] expected: &str) {
        assert_eq!(read(input).unfinished, expected);
    }
}
