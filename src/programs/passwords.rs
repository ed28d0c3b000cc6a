//! Masking the passwords in a command line, before it is stored or shown.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Programs, program_name};

const MASK: &str = "***";
const SECRET_NAME: &str =
    r"[a-z0-9_.-]*(?:password|passwd|passphrase|_pwd|_pass|cli_auth)|pwd|pass";

/// Up to the last `@`, since people leave those in a password unescaped.
static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"://[^\s:/]*:([^\s/]+|[^\s@]*[^\s@0-9/][^\s@]*)@"));
static AFTER_NAME: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r#"(?i-u)(?:^|[\s?&;'"=(,])-*(?:{SECRET_NAME})(?:=| = )"#)));

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a test has compiled it")
}

/// The same as [`Programs::masked`], by the built-in profiles.
pub fn masked(command: &str) -> String {
    thread_local!(static BUILT_IN: Programs = Programs::built_in());
    BUILT_IN.with(|programs| programs.masked(command))
}

pub fn has_mask(command: &str) -> bool {
    let probe = command.replace(MASK, "x");
    probe != command && masked(&probe) != probe
}

impl Programs {
    /// `command` with each password that can be recognised replaced by `***`.
    pub fn masked(&self, command: &str) -> String {
        let mut secrets = self.option_values(command, 0);
        secrets.extend(named_values(command));
        if command.contains("://") {
            secrets.extend(IN_URL.captures_iter(command).filter_map(|it| Some(it.get(1)?.range())));
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| secret.start);
        let (mut text, mut copied) = (String::new(), 0);
        for secret in secrets {
            if secret.start >= copied {
                text += &command[copied..secret.start];
                text += MASK;
            }
            copied = copied.max(secret.end);
        }
        text + &command[copied..]
    }

    /// The values of the options with which a program is given its password. `line` starts at byte
    /// `offset` of the command.
    fn option_values(&self, line: &str, offset: usize) -> Vec<Range<usize>> {
        let mut values = Vec::new();
        let mut options: &[String] = &[];
        let mut is_value = false;
        let mut start = 0;
        while let Some(first) = line[start..].chars().next() {
            let length = word_length(&line[start..]);
            if length == 0 {
                if ";&|\n".contains(first) && !line[..start].ends_with(['>', '\\']) {
                    (options, is_value) = (&[], false);
                }
                start += first.len_utf8();
                continue;
            }
            let (word, at) = (&line[start..start + length], offset + start);
            start += length;
            if word == "\\\n" {
                continue;
            }
            let inner = unquoted(word);
            let inner_at = at + (word.len() - inner.len()) / 2;
            let joined = options
                .iter()
                .filter_map(|it| it.strip_suffix('*'))
                .find(|it| inner.starts_with(it));
            if std::mem::take(&mut is_value) {
                values.push(at..at + length);
            } else if let Some(option) = joined {
                values.push(inner_at + option.len()..inner_at + inner.len());
            } else if options.iter().any(|option| option == inner) {
                is_value = true;
            } else if inner != word && inner.contains(' ') {
                // It may be a command for another shell, as after `ssh host` or `bash -c`.
                values.extend(self.option_values(inner, inner_at));
            } else if let Some(own) = self.password_options(inner) {
                options = own;
            } else if options.is_empty() {
                is_value = inner == "--password" && !line[start..].trim_start().starts_with('-');
            }
        }
        values
    }

    fn password_options(&self, word: &str) -> Option<&[String]> {
        let name = program_name(word);
        // A client's companions, such as `mysqldump`, take its options.
        let is_family = |known: &String| name.starts_with(known.as_str());
        let mut profiles = self.all().filter(|profile| !profile.password_options.is_empty());
        Some(&profiles.find(|profile| profile.names.iter().any(is_family))?.password_options)
    }
}

/// What follows `password=` and the like: in a variable, an option, a query or a connection string.
fn named_values(command: &str) -> Vec<Range<usize>> {
    if !command.contains('=') {
        return Vec::new();
    }
    let value = |name: regex::Match| {
        let rest = &command[name.end()..];
        let enclosed = match open_quote(&command[..name.end()]) {
            Some(quote) => &rest[..closing_quote(rest, quote)],
            None => rest,
        };
        // Inside quotes only a query ends a value at `&`, and nothing ends one at a bracket.
        let is_in_query = name.as_str().starts_with(['?', '&']);
        let mut length = word_length(enclosed);
        while enclosed.len() < rest.len()
            && enclosed[length..]
                .starts_with(|c: char| !c.is_whitespace() && (c != '&' || !is_in_query))
        {
            length += 1 + word_length(&enclosed[length + 1..]);
        }
        name.end()..name.end() + length
    };
    // The shell's own `PWD` is a folder.
    let is_folder = |name: &regex::Match| name.as_str().trim_start() == "PWD=";
    AFTER_NAME.find_iter(command).filter(|name| !is_folder(name)).map(value).collect()
}

fn unquoted(word: &str) -> &str {
    let inside = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(word)
}

/// The quote that is still open at the end of `text`.
fn open_quote(mut text: &str) -> Option<char> {
    while let Some(at) = text.find(['\'', '"']) {
        let (quote, rest) = (char::from(text.as_bytes()[at]), &text[at + 1..]);
        if text[..at].ends_with('\\') {
            text = rest;
            continue;
        }
        match rest.get(closing_quote(rest, quote) + 1..) {
            Some(after) => text = after,
            None => return Some(quote),
        }
    }
    None
}

/// Where the quotation that `text` is inside of ends.
fn closing_quote(text: &str, quote: char) -> usize {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return at;
        }
        if c == '\\' && quote == '"' {
            chars.next();
        }
    }
    text.len()
}

/// The length of the shell word that `text` starts with.
fn word_length(text: &str) -> usize {
    let mut length = 0;
    while let Some(c) = text[length..].chars().next() {
        let rest = &text[length + c.len_utf8()..];
        length += match c {
            '\'' | '"' => 1 + rest.len().min(closing_quote(rest, c) + 1),
            '\\' => 1 + rest.chars().next().map_or(0, char::len_utf8),
            '$' if rest.starts_with('(') => 1 + rest.find(')').map_or(rest.len(), |at| at + 1),
            _ if c.is_whitespace() || ";&|()<>".contains(c) => break,
            _ => c.len_utf8(),
        };
    }
    length
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::url("psql postgres://ann:pw@db/shop", "psql postgres://ann:***@db/shop")]
    #[case::no_user("redis-cli -u 'redis://:p@w@db:1'", "redis-cli -u 'redis://:***@db:1'")]
    #[case::a_slash("git clone https://ann:p/w@host/x", "git clone https://ann:***@host/x")]
    #[case::query("psql 'postgres://db?password=pw&a=b'", "psql 'postgres://db?password=***&a=b'")]
    #[case::conninfo("psql 'host=db password=p;w&x user=a'", "psql 'host=db password=*** user=a'")]
    #[case::spaced(r#"psql "password = 'p w' user=a""#, r#"psql "password = *** user=a""#)]
    #[case::variable("PGPASSWORD='p w' psql", "PGPASSWORD=*** psql")]
    #[case::exported("export MYSQL_PWD=pw; mariadb", "export MYSQL_PWD=***; mariadb")]
    #[case::passed_on("docker run -e REDISCLI_AUTH=pw x", "docker run -e REDISCLI_AUTH=*** x")]
    #[case::joined("mariadb -u ann -p'p w' shop", "mariadb -u ann -p*** shop")]
    #[case::companion("/bin/mysqldump -ppw | ssh -p22 x", "/bin/mysqldump -p*** | ssh -p22 x")]
    #[case::long("mariadb --password=pw shop", "mariadb --password=*** shop")]
    #[case::next_word("redis-cli -a pw ping", "redis-cli -a *** ping")]
    #[case::next_line("redis-cli \\\n --pass \\\n pw", "redis-cli \\\n --pass \\\n ***")]
    #[case::any_programs("mongosh --password pw", "mongosh --password ***")]
    #[case::remote("ssh -p22 x 'mariadb -ppw shop'", "ssh -p22 x 'mariadb -p*** shop'")]
    #[case::unclosed("mariadb -p'é", "mariadb -p***")]
    fn a_password_is_masked(#[case] command: &str, #[case] expected: &str) {
        assert_eq!(masked(command), expected);
        assert_eq!(masked(expected), expected);
        assert!(has_mask(expected));
    }

    #[rstest]
    #[case::a_port("psql -p5432 postgres://ann@db:5432/shop")]
    #[case::a_path("curl http://db:80/@ann")]
    #[case::it_will_ask("mariadb -p shop --password shop")]
    #[case::a_file("PGPASSFILE=x PWD=/ tool --password-file=x --bypass=1")]
    #[case::stars("echo '***'")]
    fn the_rest_is_kept(#[case] command: &str) {
        assert_eq!(masked(command), command);
        assert!(!has_mask(command));
    }
}
