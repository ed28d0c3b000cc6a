//! Masking the passwords in a command line, before it is stored or shown.
//!
//! A saved workflow runs the masked command, so what is plainly no password is left as it is.

mod quoting;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use self::quoting::{closing_quote, open_quote, unquoted, word_length};
use super::profile::Pattern;
use super::{Programs, program_name};

const MASK: &str = "***";

/// How a program takes a password among its arguments.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Passwords {
    /// Options whose next word is a password or, after a `*`, to which one is joined.
    pub options: Vec<String>,
    /// The names of other programs that take those options.
    pub companions: Pattern,
    /// A command, in any letter case, whose arguments are all credentials.
    pub command: Option<String>,
}

/// Up to the last `@`, since people leave those in a password unescaped.
static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"://[^\s:/]*:([^\s/]+|[^\s@]*[^\s@0-9/][^\s@]*)@"));
static PORT_AND_QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9]+[/?#].*="));
/// `pass` and `pwd` alone are ordinary words, so they count only in an option, a query or a
/// connection string, or as the variable `PASS`.
static AFTER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xi-u)(?:
            (?:^|[\s?&;'"=(,])-*(?:
                [a-z0-9_.-]*(?:password|passwd|passphrase|_pwd|_pass|cli_auth)
                |(?:db|pg|ssh|sql|mysql|admin|root)(?:pass|pwd)|(?-i:PASS))
            |(?:\s-+|[?&;])(?:pass|pwd)
        )(?:=|\ =\ )"#,
    )
});
static IN_SQL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i-u:(?:\w\s+password|\bidentified\s+(?:with\s+\w+\s+)?by)\s+)'([^']*)'")
});
/// The options of two common programs that have no profile.
static BEFORE_WORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"sshpass +-p *|curl [^;|\n]*?(?:-[a-zA-Z]*u|--user) *['"]?[^ :'"/-]*:"#)
});
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^"?\$(?:[A-Z_][A-Z0-9_]*|\{[A-Za-z0-9_]+\}|\(.*\))"?$"#));

/// For a pattern that is written in our own code.
pub fn regex(source: &str) -> Regex {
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
        secrets.extend(other_values(command));
        // A variable that stands for a password gives nothing away.
        let is_variable = |text: &str| text.contains('$') && VARIABLE.is_match(text);
        secrets.retain(|secret| !secret.is_empty() && !is_variable(&command[secret.clone()]));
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
        let mut simple = SimpleCommand::default();
        let mut start = 0;
        while let Some(first) = line[start..].chars().next() {
            let length = word_length(&line[start..]);
            if length == 0 {
                if ";&|\n".contains(first) && !line[..start].ends_with(['>', '\\']) {
                    simple = SimpleCommand::default();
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
            let options = simple.client.map_or(&[][..], |it| &it.options);
            let joined = options
                .iter()
                .filter_map(|it| it.strip_suffix('*'))
                .find(|it| inner.starts_with(it));
            let command = simple.client.and_then(|it| it.command.as_ref());
            if simple.secret_words > 0 {
                simple.secret_words -= 1;
                values.push(at..at + length);
            } else if let Some(option) = joined {
                values.push(inner_at + option.len()..inner_at + inner.len());
            } else if options.iter().any(|option| option == inner) {
                simple.secret_words = 1;
            } else if command.is_some_and(|command| command.eq_ignore_ascii_case(inner)) {
                simple.secret_words = usize::MAX;
            } else if inner != word && inner.contains(' ') {
                // It may be a command for another shell, as after `ssh host` or `bash -c`.
                values.extend(self.option_values(inner, inner_at));
            } else if let Some(client) = self.client(inner).filter(|_| simple.may_run(inner)) {
                simple.client = Some(client);
            } else if options.is_empty()
                && inner == "--password"
                && !line[start..].trim_start().starts_with('-')
            {
                simple.secret_words = 1;
            }
            simple.previous = inner;
        }
        values
    }

    /// How the program that `word` names takes its password.
    fn client(&self, word: &str) -> Option<&Passwords> {
        let name = program_name(word);
        let mut clients = self.all().filter(|profile| !profile.passwords.options.is_empty());
        let found =
            clients.find(|it| it.names.contains(&name) || it.passwords.companions.is_in(&name))?;
        Some(&found.passwords)
    }
}

/// What has been read of one command of a pipeline or a list.
#[derive(Default)]
struct SimpleCommand<'a> {
    client: Option<&'a Passwords>,
    previous: &'a str,
    /// This many of the next words are secret.
    secret_words: usize,
}

impl SimpleCommand<'_> {
    /// Whether a client's name here may be a program, as after `sudo` or `docker exec db`, and is
    /// not a folder or a container that is named after it.
    fn may_run(&self, word: &str) -> bool {
        let is_first = self.previous.is_empty() || self.previous.contains('=');
        let is_folder = word.starts_with('/') && !word.contains("/bin/");
        let is_value = ["--name", "--hostname", "--network"].contains(&self.previous);
        is_first || !(is_folder || is_value)
    }
}

/// What follows `password=` and the like: in a variable, an option, a query or a connection string.
fn named_values(command: &str) -> Vec<Range<usize>> {
    if !command.contains('=') {
        return Vec::new();
    }
    let is_of_name = |c: char| c.is_ascii_alphanumeric() || "_= ".contains(c);
    let value = |name: regex::Match| {
        let (before, rest) = command.split_at(name.end());
        let quote = open_quote(before);
        let enclosed = quote.map_or(rest, |quote| &rest[..closing_quote(rest, quote)]);
        let mut length = word_length(enclosed);
        if quote.is_some() && is_argument_of_call(before.trim_end_matches(is_of_name)) {
            // In a program's code, only a string can be the password itself.
            let Some(literal) = enclosed.chars().next().filter(|c| "'\"".contains(*c)) else {
                return 0..0;
            };
            let start = name.end() + 1;
            return start..start + closing_quote(&enclosed[1..], literal);
        }
        // Inside quotes only a query ends a value at `&`, and nothing ends one at a bracket.
        let is_in_query = name.as_str().starts_with(['?', '&']);
        while enclosed.len() < rest.len()
            && enclosed[length..]
                .starts_with(|c: char| !c.is_whitespace() && (c != '&' || !is_in_query))
        {
            length += 1 + word_length(&enclosed[length + 1..]);
        }
        name.end()..name.end() + length
    };
    AFTER_NAME.find_iter(command).map(value).collect()
}

/// Whether a name that follows `text` is that of a keyword argument.
fn is_argument_of_call(text: &str) -> bool {
    text.ends_with(['(', ',']) && text.matches('(').count() > text.matches(')').count()
}

/// The passwords in URLs and in SQL, and those of `curl` and `sshpass`.
fn other_values(command: &str) -> Vec<Range<usize>> {
    let group = |found: regex::Captures| Some(found.get(1)?.range());
    let mut values = Vec::new();
    if command.contains("://") {
        let in_urls = IN_URL.captures_iter(command).filter_map(group);
        values.extend(in_urls.filter(|value| !PORT_AND_QUERY.is_match(&command[value.clone()])));
    }
    if command.contains(" '") {
        values.extend(IN_SQL.captures_iter(command).filter_map(group));
    }
    if command.contains("curl") || command.contains("sshpass") {
        for before in BEFORE_WORD.find_iter(command) {
            let rest = &command[before.end()..];
            let quote = open_quote(&command[..before.end()]);
            let enclosed = quote.map_or(rest, |quote| &rest[..closing_quote(rest, quote)]);
            let is_own_quote = quote.is_some_and(|quote| before.as_str().contains(quote));
            let length = if is_own_quote { enclosed.len() } else { word_length(enclosed) };
            values.push(before.end()..before.end() + length);
        }
    }
    values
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
    #[case::in_a_container("docker exec mysql mysql -p123", "docker exec mysql mysql -p***")]
    #[case::run_together("DBPASS=pw PASS=pw app", "DBPASS=*** PASS=*** app")]
    #[case::odbc("isql 'Uid=a;Pwd=pw'", "isql 'Uid=a;Pwd=***'")]
    #[case::code(r#"py -c "f(a, password='p w',b=1)""#, r#"py -c "f(a, password='***',b=1)""#)]
    #[case::role(
        r#"psql -c "alter role a password 'p'""#,
        r#"psql -c "alter role a password '***'""#
    )]
    #[case::user(r#"x "user a IDENTIFIED BY 'p'""#, r#"x "user a IDENTIFIED BY '***'""#)]
    #[case::curl("curl -su ann:pw http://x:1", "curl -su ann:*** http://x:1")]
    #[case::curl_quoted("curl x --user 'ann:p w' -v", "curl x --user 'ann:***' -v")]
    #[case::sshpass("sshpass -p 'p w' ssh -p 22 x", "sshpass -p *** ssh -p 22 x")]
    #[case::auth("redis-cli AUTH ann pw; ls", "redis-cli AUTH *** ***; ls")]
    #[case::a_dollar("psql 'postgres://ann:$ecret@db'", "psql 'postgres://ann:***@db'")]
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
    #[case::a_folder("find /var/lib/mysql -print")]
    #[case::a_host("ssh mysql-prod -p2222")]
    #[case::a_container("docker run --name mysql -p3306:3306 mariadb")]
    #[case::variables(r#"PGPASSWORD=$DB_PW mysql -p"${pw}" postgres://ann:$PW@db"#)]
    #[case::a_lookup("PGPASSWORD=$(pass show db) psql")]
    #[case::code("python3 -c 'connect(password=read(x), host=h)'")]
    #[case::a_column("psql -c 'select 1 where pass=1'")]
    #[case::an_address("curl 'http://localhost:3000?email=a@b.c'")]
    #[case::a_helper("SSH_ASKPASS=/bin/ask ssh x")]
    fn the_rest_is_kept(#[case] command: &str) {
        assert_eq!(masked(command), command);
        assert!(!has_mask(command));
    }
}
