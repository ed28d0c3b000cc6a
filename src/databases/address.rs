//! Where a database is, with its password apart from the rest.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::file::{self, Format};
use super::url::{Url, decode};
use crate::error::Result;
use crate::refuse;

/// Kernels read this, and outlive the binary that started them, so it only ever gains fields.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "engine", rename_all = "snake_case")]
pub enum Address {
    Postgres(Postgres),
    Mysql(Mysql),
    /// One that is in memory has no path.
    Sqlite {
        path: Option<PathBuf>,
    },
    Duckdb {
        path: Option<PathBuf>,
    },
}

/// libpq has its own rules for URLs, so it is given the URL and not its parts.
#[derive(Debug, PartialEq, Serialize)]
pub struct Postgres {
    /// Without the password.
    pub url: String,
    pub password: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Mysql {
    /// Without the password.
    pub url: String,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub socket: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub database: Option<String>,
    pub ssl_ca: Option<String>,
    pub ssl_cert: Option<String>,
    pub ssl_key: Option<String>,
}

impl Address {
    /// `None` if `text` is neither a URL nor a file. Without a `cwd`, no path may be relative.
    pub fn find(text: &str, cwd: Option<&Path>) -> Result<Option<Self>> {
        if text == file::IN_MEMORY {
            return Ok(Some(Self::Sqlite { path: None }));
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            return match file::whole_path(text, cwd).filter(|path| path.is_file()) {
                Some(path) => Ok(Some(Self::of_file(Format::of(&path)?, Some(path)))),
                None => Ok(None),
            };
        };
        // SQLAlchemy's URLs name a driver too.
        let scheme = scheme.split('+').next().unwrap_or(scheme).to_ascii_lowercase();
        Ok(Some(match scheme.as_str() {
            "postgres" | "postgresql" => Self::Postgres(postgres(Url::split(rest))?),
            "mysql" | "mariadb" => Self::Mysql(mysql(&scheme, Url::split(rest))?),
            "sqlite" | "sqlite3" => Self::of_file(Format::Sqlite, file::in_url(rest, cwd)?),
            "duckdb" => Self::of_file(Format::Duckdb, file::in_url(rest, cwd)?),
            _ => refuse!(
                "A database's URL starts with postgres://, mysql://, mariadb://, sqlite:// or \
                 duckdb://. For another kind, run its own client in a session."
            ),
        }))
    }

    pub fn has_password(&self) -> bool {
        match self {
            Self::Postgres(Postgres { password, .. }) | Self::Mysql(Mysql { password, .. }) => {
                password.is_some()
            }
            Self::Sqlite { .. } | Self::Duckdb { .. } => false,
        }
    }

    fn of_file(format: Format, path: Option<PathBuf>) -> Self {
        match format {
            Format::Sqlite => Self::Sqlite { path },
            Format::Duckdb => Self::Duckdb { path },
        }
    }
}

fn postgres(url: Url) -> Result<Postgres> {
    if url.options.iter().any(|(key, _)| *key == "sslpassword") {
        refuse!("sslpassword would reach a command line. Put it in ~/.pg_service.conf instead.");
    }
    Ok(Postgres { url: url.without_password("postgresql"), password: url.password })
}

fn mysql(scheme: &str, url: Url) -> Result<Mysql> {
    let some = |text: &str| Some(decode(text)).filter(|text| !text.is_empty());
    let (host, port) = match url.host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => match port.parse() {
            Ok(port) => (host, Some(port)),
            Err(_) => refuse!("The URL's port is not a number. Write mysql://user@host:3306/db."),
        },
        None => (url.host, None),
    };
    let mut address = Mysql {
        url: url.without_password(scheme),
        host: some(host.trim_matches(['[', ']'])),
        port,
        user: some(url.user),
        database: some(url.database),
        password: url.password,
        ..Mysql::default()
    };
    for (key, value) in url.options {
        match key.to_ascii_lowercase().replace('-', "_").as_str() {
            "socket" | "unix_socket" => address.socket = some(value),
            "ssl_ca" => address.ssl_ca = some(value),
            "ssl_cert" => address.ssl_cert = some(value),
            "ssl_key" => address.ssl_key = some(value),
            "charset" if value.starts_with("utf8") => {}
            // Passing over one might drop the encryption that it asks for.
            _ => refuse!(
                "A MySQL URL's options are socket, ssl_ca, ssl_cert and ssl_key. Leave out {key}."
            ),
        }
    }
    Ok(address)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn find(text: &str) -> Result<Address> {
        Ok(Address::find(text, Some(Path::new("/work")))?.unwrap())
    }

    #[rstest]
    #[case::plain("postgres://u:pw@h:5/d", "postgresql://u@h:5/d", Some("pw"))]
    #[case::encoded("postgres://u:p%40w@h/d", "postgresql://u@h/d", Some("p@w"))]
    #[case::not_encoded("postgres://u:a@b/c?d#e@h/d", "postgresql://u@h/d", Some("a@b/c?d#e"))]
    #[case::in_the_query(
        "postgres:///d?password=pw&host=/s",
        "postgresql:///d?host=/s",
        Some("pw")
    )]
    #[case::like_a_query("postgres://u:a?x=b@h/d", "postgresql://u@h/d", Some("a?x=b"))]
    #[case::after_a_port("postgres://h:5/d?user=a@b", "postgresql://h:5/d?user=a@b", None)]
    #[case::at_in_the_query("postgres://h/d?user=a@b", "postgresql://h/d?user=a@b", None)]
    #[case::at_in_the_user("postgres://a@b:pw@h", "postgresql://a%40b@h/", Some("pw"))]
    #[case::sqlalchemy("PostgreSQL+psycopg://h1:1,h2:2/d", "postgresql://h1:1,h2:2/d", None)]
    fn a_password_is_taken_out(
        #[case] text: &str,
        #[case] url: &str,
        #[case] password: Option<&str>,
    ) {
        let expected = Postgres { url: url.to_owned(), password: password.map(str::to_owned) };
        assert_eq!(find(text).unwrap(), Address::Postgres(expected));
    }

    #[rstest]
    #[case("mysql://h:3307/d", Some("h"), Some(3307))]
    #[case("mariadb://u@[::1]/d", Some("::1"), None)]
    #[case("mysql://[::1]:7", Some("::1"), Some(7))]
    #[case("mysql://u@/d?unix_socket=/s", None, None)]
    fn a_mysql_url_has_parts(
        #[case] text: &str,
        #[case] host: Option<&str>,
        #[case] port: Option<u16>,
    ) {
        let Address::Mysql(found) = find(text).unwrap() else { panic!() };
        assert_eq!((found.host.as_deref(), found.port), (host, port));
    }

    #[rstest]
    #[case("sqlite://", None)]
    #[case("sqlite:///:memory:", None)]
    #[case("sqlite:///a%20b.db", Some("/work/a b.db"))]
    #[case("sqlite://a.db", Some("/work/a.db"))]
    #[case("sqlite:////data/a.db", Some("/data/a.db"))]
    fn a_file_url_has_a_path(#[case] text: &str, #[case] path: Option<&str>) {
        assert_eq!(find(text).unwrap(), Address::Sqlite { path: path.map(PathBuf::from) });
    }

    #[rstest]
    #[case("oracle://u:secret@h/d")]
    #[case("postgres://u@h/d?sslpassword=secret")]
    #[case("mysql://u:secret/d")]
    #[case("mysql://u:secret@h/d?ssl-mode=REQUIRED")]
    fn a_refusal_has_no_password(#[case] text: &str) {
        assert!(!find(text).unwrap_err().to_string().contains("secret"));
    }
}
