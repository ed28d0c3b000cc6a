//! What must not be written into a workflow, which people share and commit.
//!
//! A false alarm costs only a `cp` or an expectation, so a name is enough, whatever its value.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::regex;
use crate::programs::passwords;

/// The name of a variable, a setting or a column.
const NAME: &str = r"(?i-u:(passw(or)?d|passphrase|secret|token|credentials?|(api|access|private|secret)[_ -]?key|(\b|_|db|pg)(pass|pwd?))(_\w+)?)";

static PATH: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi)
        (^|/)\.(env|envrc|netrc|pgpass|npmrc|pypirc|my\.cnf|htpasswd|ssh|aws|gnupg|kube|docker)\b
        | \.(env|pem|key|p12|pfx|jks|keystore|kdbx|gpg|tfvars|tfstate)$ | [._]history$
        | (^|/)id_(rsa|dsa|ecdsa|ed25519)
        | (^|[/_.-])(secrets?|credentials?|creds|passwords?|passwd|token|api_?keys?)([/_.-]|$)",
    )
});
static NAMED: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"{NAME}(?-u:\b)")));
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r#"{NAME}['"\]]*[ \t]*(:|=[^=])"#)));
static TABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i-u:create table)[^;\x00]*"));
static KEY: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"PRIVATE KEY-----|(?-u:\b(AKIA|gh[pos]_|github_pat_|glpat-|sk-|sk_live_|xox[bp]-|AIza)[\w-]{16})",
    )
});

pub fn are_in(text: &str) -> bool {
    // Masking is slow, and what it adds here are the passwords in URLs, options and SQL.
    let mut commands = text.lines().filter(|line| {
        line.len() < 1000 && ["://", " -", " '"].iter().any(|sign| line.contains(sign))
    });
    SETTING.is_match(text) || KEY.is_match(text) || commands.any(|it| passwords::masked(it) != it)
}

/// Whether a variable or a column is named as one that holds a secret.
pub fn are_named_in(text: &str) -> bool {
    NAMED.is_match(text)
}

pub fn are_in_file(root: &Path, path: &Path, bytes: &[u8]) -> bool {
    let [real_root, real] =
        [root, &root.join(path)].map(|it| it.canonicalize().unwrap_or_default());
    let names = [path, real.strip_prefix(real_root).unwrap_or(&real)];
    let text = String::from_utf8_lossy(bytes);
    let is_table = path.extension().is_some_and(|ending| ending == "csv" || ending == "tsv");
    let header = text.lines().next().filter(|_| is_table);
    let mut columns = TABLE.find_iter(&text).map(|table| table.as_str()).chain(header);
    names.iter().any(|name| PATH.is_match(&name.to_string_lossy()))
        || are_in(&text)
        || columns.any(are_named_in)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("app/.env.local", "", true)]
    #[case("tls/server.key", "", true)]
    #[case("aws_credentials.json", "", true)]
    #[case(".psql_history", "", true)]
    #[case("notes", "-----BEGIN OPENSSH PRIVATE KEY-----\nabc", true)]
    #[case("app.json", r#"{"apiKey":"abc"}"#, true)]
    #[case("app.toml", "url = 'postgres://ann:hunter2@db/shop'", true)]
    #[case("dump.sh", "mysqldump -phunter2 shop", true)]
    #[case("shop.db", "\0CREATE TABLE users(name,\n password text)\0", true)]
    #[case("job.py", "if token == 1: pass\nbypass = max_tokens = 2", false)]
    #[case("tokenizer.py", "", false)]
    #[case("environment.yml", "", false)]
    fn a_file_looks_secret(#[case] path: &str, #[case] text: &str, #[case] expected: bool) {
        assert_eq!(are_in_file("/absent".as_ref(), path.as_ref(), text.as_bytes()), expected);
    }
}
