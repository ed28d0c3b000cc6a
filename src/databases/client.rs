//! A database's own client, started under that database's rules.

use std::path::{Path, PathBuf};

use super::Database;
use super::address::{Address, Mysql, Postgres};
use super::file::IN_MEMORY;
use super::url::{Url, decode};
use crate::error::Result;
use crate::refuse;
use crate::sys::programs::{on_path, search_path};

/// The most that PostgreSQL and MySQL take for a time.
const LONGEST_MS: u64 = i32::MAX as u64;

#[derive(Default)]
pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// A password goes here, since any user can read a command line.
    pub variables: Vec<(&'static str, String)>,
    /// The settings that this client has no way to keep.
    pub unkept: Vec<&'static str>,
}

impl Database {
    pub fn client(&self) -> Result<Invocation> {
        match &self.address {
            Address::Postgres(address) => self.psql(address),
            Address::Mysql(address) => self.mysql(address),
            Address::Sqlite { path } => self.on_file("sqlite3", path.as_deref()),
            Address::Duckdb { path } => self.on_file("duckdb", path.as_deref()),
        }
    }

    fn psql(&self, address: &Postgres) -> Result<Invocation> {
        // A URL's `options` would take the place of ours.
        let (scheme, rest) = address.url.split_once("://").unwrap_or_default();
        let mut url = Url::split(rest);
        let own = url.options.extract_if(.., |(key, _)| *key == "options").last();
        let own = own.map(|(_, value)| decode(value)).or(std::env::var("PGOPTIONS").ok());
        let mut options = Vec::from_iter(own);
        if self.read_only {
            options.push("-c default_transaction_read_only=on".to_owned());
        }
        if let Some(time) = self.statement_timeout.map(milliseconds) {
            options.push(format!("-c statement_timeout={time}"));
        }
        if let Some(time) = self.transaction_timeout.map(milliseconds) {
            options.push(format!("-c idle_in_transaction_session_timeout={time}"));
        }
        let mut variables = vec![("PGOPTIONS", options.join(" "))];
        variables.extend(address.password.clone().map(|password| ("PGPASSWORD", password)));
        let arguments = vec![format!("--dbname={}", url.without_password(scheme))];
        Ok(Invocation { program: installed(&["psql"])?, arguments, variables, unkept: Vec::new() })
    }

    fn mysql(&self, address: &Mysql) -> Result<Invocation> {
        let is_for_mariadb = address.url.starts_with("mariadb:");
        let program =
            installed(if is_for_mariadb { &["mariadb", "mysql"] } else { &["mysql", "mariadb"] })?;
        let mut client = Invocation { program, ..Invocation::default() };
        if let Some(password) = &address.password {
            // One in an option file would win over the variable.
            client.arguments.push("--no-defaults".to_owned());
            client.variables.push(("MYSQL_PWD", password.clone()));
        }
        let is_remote = address.socket.is_none() && address.host.is_some();
        let options = [
            ("protocol", is_remote.then(|| "tcp".to_owned())),
            ("host", address.host.clone().filter(|_| is_remote)),
            ("port", address.port.filter(|_| is_remote).map(|port| port.to_string())),
            ("socket", address.socket.clone()),
            ("user", address.user.clone()),
            ("database", address.database.clone()),
            ("default-character-set", Some("utf8mb4".to_owned())),
            ("ssl-ca", address.ssl_ca.clone()),
            ("ssl-cert", address.ssl_cert.clone()),
            ("ssl-key", address.ssl_key.clone()),
            ("init-command", self.mysql_rules()),
        ];
        let given = options.into_iter().filter_map(|(name, it)| Some(format!("--{name}={}", it?)));
        client.arguments.extend(given);
        if address.ssl_ca.is_some() {
            // MariaDB installs its client under both names.
            let is_mariadbs = client.program.canonicalize().is_ok_and(|it| it.ends_with("mariadb"));
            let verify =
                if is_mariadbs { "--ssl-verify-server-cert" } else { "--ssl-mode=VERIFY_IDENTITY" };
            client.arguments.push(verify.to_owned());
        }
        Ok(client)
    }

    /// One statement for both servers. Only MariaDB reads `/*M!`, and it passes over MySQL 5.7's
    /// `/*!507`.
    fn mysql_rules(&self) -> Option<String> {
        let (mut mariadb, mut mysql) = (Vec::new(), Vec::new());
        if self.read_only {
            mariadb.push("tx_read_only=1".to_owned());
            mysql.push("transaction_read_only=1".to_owned());
        }
        if let Some(time) = self.statement_timeout.map(milliseconds) {
            mariadb.push(format!("max_statement_time={}", time as f64 / 1000.0));
            mysql.push(format!("max_execution_time={time}"));
        }
        if let Some(time) = self.transaction_timeout.map(milliseconds) {
            mariadb.push(format!("idle_transaction_timeout={}", time.div_ceil(1000)));
            // MySQL can only drop a connection that is idle, in a transaction or not.
            mysql.push(format!("wait_timeout={}", time.div_ceil(1000)));
        }
        let (mariadb, mysql) = (mariadb.join(","), mysql.join(","));
        (!mysql.is_empty()).then(|| format!("SET /*M! {mariadb} */ /*!50720 {mysql} */"))
    }

    fn on_file(&self, program: &str, path: Option<&Path>) -> Result<Invocation> {
        let mut client = Invocation { program: installed(&[program])?, ..Invocation::default() };
        if self.read_only && path.is_some() {
            client.arguments.push("-readonly".to_owned());
        }
        client.arguments.push(path.unwrap_or(IN_MEMORY.as_ref()).to_string_lossy().into_owned());
        client.unkept.extend(self.statement_timeout.map(|_| "statement_timeout"));
        client.unkept.extend(self.transaction_timeout.map(|_| "transaction_timeout"));
        Ok(client)
    }
}

fn milliseconds(seconds: f64) -> u64 {
    ((seconds * 1000.0).ceil() as u64).min(LONGEST_MS)
}

fn installed(names: &[&str]) -> Result<PathBuf> {
    match names.iter().find_map(|name| on_path(name, &search_path())) {
        Some(program) => Ok(program),
        None => refuse!(
            "{} is not on the PATH. Install it, or use replhold.db in a kernel.",
            names.join(" or ")
        ),
    }
}
