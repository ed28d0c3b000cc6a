//! The tables of a profile that describe a database client: its errors, and its server.

use serde::Deserialize;

use super::profile::Pattern;

/// How its errors are told from rows that look the same, and when it is to stop at one.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Errors {
    /// In its raw output, what comes with an error and with no row: a colour or a bell.
    pub sign: Pattern,
    /// In its raw output, what shows that it would have given the sign.
    pub styled: Pattern,
    /// Or the sign is that a file grows. This matches the argument that names it, in a group.
    pub log_argument: Pattern,
    /// Lines with errors that come without the sign.
    pub unsigned: Pattern,
    /// Input whose errors come without it.
    pub unsigned_input: Pattern,
    /// Lines that are errors only in the output of such input, since many a row looks like them.
    pub of_commands: Pattern,
    /// These three match an argument, a line of `startup_file` or a line of input.
    pub ends_signs: Pattern,
    pub stop_on: Pattern,
    pub stop_off: Pattern,
    /// In the home folder.
    pub startup_file: Option<String>,
}

/// Its statements run in a server, which goes on with them when the client has been ended.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// At SIGINT the client asks the server to cancel the statement.
    pub cancels: bool,
    /// A line of output which says that the server's answer will not come.
    pub lost: Pattern,
    /// One which says that the connection has gone.
    pub dropped: Pattern,
    /// One which says that the client has made another, and sends its statement again.
    pub retried: Pattern,
    /// What to send for a new connection, if the client makes none by itself.
    pub reconnect: Option<String>,
    /// Input, or a statement in its arguments, of which the client may run more after a cancel.
    pub goes_on: Pattern,
    /// The options that give it a statement, and a file of them.
    pub statement_option: Pattern,
    pub script_option: Pattern,
    /// Input, or an argument, that leaves nothing running once the connection is closed.
    pub ends_with_client: Pattern,
}

impl Errors {
    pub(super) fn patterns(&self) -> [(&'static str, &Pattern); 9] {
        [
            ("[errors] sign", &self.sign),
            ("[errors] styled", &self.styled),
            ("[errors] log_argument", &self.log_argument),
            ("[errors] unsigned", &self.unsigned),
            ("[errors] unsigned_input", &self.unsigned_input),
            ("[errors] of_commands", &self.of_commands),
            ("[errors] ends_signs", &self.ends_signs),
            ("[errors] stop_on", &self.stop_on),
            ("[errors] stop_off", &self.stop_off),
        ]
    }
}

impl Server {
    pub(super) fn patterns(&self) -> [(&'static str, &Pattern); 7] {
        [
            ("[server] lost", &self.lost),
            ("[server] dropped", &self.dropped),
            ("[server] retried", &self.retried),
            ("[server] goes_on", &self.goes_on),
            ("[server] statement_option", &self.statement_option),
            ("[server] script_option", &self.script_option),
            ("[server] ends_with_client", &self.ends_with_client),
        ]
    }

    /// Whether a client that was started with these would run one statement and exit.
    pub fn runs_one_statement(&self, arguments: &[String]) -> bool {
        let mut places =
            (0..arguments.len()).filter(|&at| self.statement_option.is_in(&arguments[at]));
        let (Some(at), None) = (places.next(), places.next()) else { return false };
        // The statement is joined to its option, or is the next argument.
        !arguments[at..].iter().take(2).any(|it| self.goes_on.is_in(it))
            && !arguments.iter().any(|it| self.script_option.is_in(it))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use crate::programs::Programs;

    #[rstest]
    #[case("psql -XAtc 'delete from t;' shop", true)]
    #[case("psql -c 'delete from t' -c 'delete from u'", false)]
    #[case("psql -c 'delete from t' -f more.sql", false)]
    #[case("psql -c '\\i more.sql'", false)]
    #[case("psql --set='a=b;c' -c 'delete from t'", true)]
    #[case("psql shop", false)]
    #[case("mariadb --execute='delete from t'", true)]
    #[case("mariadb -e 'delete from t; commit'", false)]
    #[case("mariadb -e 'source more.sql'", false)]
    fn arguments_give_one_statement(#[case] line: &str, #[case] expected: bool) {
        let (programs, arguments) = (Programs::built_in(), shlex::split(line).unwrap());
        let server = programs.named(&arguments[0]).server.as_ref().unwrap();
        assert_eq!(server.runs_one_statement(&arguments), expected);
    }

    #[rstest]
    #[case("psql", "/mnt/old disk/t.csv: Read-only file system", true)]
    #[case("psql", "psql:a.sql:2: error: could not write COPY data: Broken pipe", true)]
    #[case("psql", " t.csv: Read-only file system", false)]
    #[case("psql", "NOTICE:  t.csv: Permission denied", false)]
    #[case("mysql", "ERROR:", true)]
    #[case("sqlite", "Error near line 1 of a.sql: integer overflow", true)]
    #[case("sqlite", "line 4: a row", false)]
    #[case("redis-cli", r#""a\"",1,ERROR,"ERR x""#, true)]
    #[case("redis-cli", r#""ERROR,","x""#, false)]
    #[case("redis-cli", r#"["error:","x"]"#, false)]
    fn a_line_looks_like_an_error(#[case] name: &str, #[case] line: &str, #[case] expected: bool) {
        assert_eq!(Programs::built_in().named(name).is_error(line), expected);
    }
}
