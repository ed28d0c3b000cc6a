//! A database server's URL, as people write it.
//!
//! A strict parser would refuse libpq's lists of hosts. It would also take the rest of a password
//! with a `/` or `@` in it for a host or a path, which errors then quote.

use percent_encoding::percent_decode_str;

/// All but the password are as they were written.
pub struct Url<'a> {
    pub user: &'a str,
    pub password: Option<String>,
    /// With its port.
    pub host: &'a str,
    pub database: &'a str,
    pub options: Vec<(&'a str, &'a str)>,
}

impl<'a> Url<'a> {
    /// `text` is what follows `://`.
    pub fn split(text: &'a str) -> Self {
        let starts_query = |&(at, _): &(usize, &str)| {
            let is_in_key = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
            let (before, after) = (&text[..at], &text[at + 1..]);
            let is_in_password = ends_in_password(before) && after.contains('@');
            after.trim_start_matches(is_in_key).starts_with('=') && !is_in_password
        };
        let (place, query) = match text.match_indices('?').rfind(starts_query) {
            Some((at, _)) => (&text[..at], &text[at + 1..]),
            None => (text, ""),
        };
        let (login, place) = place.rsplit_once('@').unwrap_or(("", place));
        let (user, mut password) = login.split_once(':').unwrap_or((login, ""));
        let (host, database) = place.split_once('/').unwrap_or((place, ""));
        let mut options = Vec::new();
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or((option, "")) {
                (key, value) if key.eq_ignore_ascii_case("password") => password = value,
                pair => options.push(pair),
            }
        }
        let password = Some(decode(password)).filter(|password| !password.is_empty());
        Self { user, password, host, database, options }
    }

    pub fn without_password(&self, scheme: &str) -> String {
        let mut url = format!("{scheme}://");
        if !self.user.is_empty() {
            url += &format!("{}@", self.user.replace('@', "%40"));
        }
        url += &format!("{}/{}", self.host, self.database);
        for (index, (key, value)) in self.options.iter().enumerate() {
            url += &format!("{}{key}={value}", if index == 0 { '?' } else { '&' });
        }
        url
    }
}

/// Whether it has a colon that no port follows, and no `@` yet.
fn ends_in_password(text: &str) -> bool {
    let Some((_, rest)) = text.split_once(':') else { return false };
    let port = rest.split(['/', ',']).next().unwrap_or(rest);
    !text.contains('@') && !text.starts_with('[') && port.parse::<u16>().is_err()
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
