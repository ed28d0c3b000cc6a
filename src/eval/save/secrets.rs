//! The files that must not be written into a workflow, which people share and commit.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::regex;

/// A shorter word is too common to give a secret away.
const TELLING_CHARS: usize = 6;

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi)
        (^|/)\.(env|envrc|netrc|pgpass|npmrc|pypirc|my\.cnf|htpasswd|ssh|aws|gnupg|kube|docker)\b
        | \.(env|pem|key|p12|pfx|jks|keystore|kdbx|gpg|tfvars|tfstate)$
        | (^|/)id_(rsa|dsa|ecdsa|ed25519)
        | (^|[/_.-])(secrets?|credentials?|creds|passwords?|passwd|token|api_?keys?)([/_.-]|$)",
    )
});
static CONTENT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xm)
        (-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY(?s:.*))
        | \b((?:AKIA|ghp_|github_pat_|glpat-|sk-|sk_live_|xox[bp]-|AIza)[\w-]{16,})
        | ://[^\s:/]+:([^\s/@{$]+)@
        | (?i:password|passwd|secret|token|api_?key|(?:secret|access)_key)['"]?\ *[:=]\ *
          (?:['"]([^'"\s{$]{4,})['"] | ([\w+/-]*\d[\w+/-]{3,}|[\w+/-]{3,}\d)\r?$)"#,
    )
});

/// The parts of a file that are secret, if it looks as if any are.
pub fn within<'a>(path: &Path, text: &'a str) -> Option<Vec<&'a str>> {
    if NAME.is_match(&path.to_string_lossy()) {
        return Some(vec![text]);
    }
    let parts: Vec<_> =
        CONTENT.captures_iter(text).map(|found| found.extract::<1>().1[0]).collect();
    (!parts.is_empty()).then_some(parts)
}

/// Whether a line of output gives any of them away.
pub fn are_shown(secrets: &[String], line: &str) -> bool {
    let words = line.split(|c: char| !c.is_alphanumeric());
    let mut telling = words.filter(|word| word.len() >= TELLING_CHARS).chain([line]);
    telling.any(|word| secrets.iter().any(|secret| secret.contains(word) && word.len() > 3))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(".env", "", true)]
    #[case("app/.env.local", "", true)]
    #[case("tls/server.key", "", true)]
    #[case("aws_credentials.json", "", true)]
    #[case("notes", "-----BEGIN OPENSSH PRIVATE KEY-----\nabc", true)]
    #[case("job.py", "PASSWORD = 'tin-kettle'", true)]
    #[case("app.ini", "[db]\npassword = hunter2\n", true)]
    #[case("app.toml", "url = 'postgres://ann:hunter2@db/shop'", true)]
    #[case("job.py", "password = getpass()\ntoken = words[0]", false)]
    #[case("tokenizer.py", "", false)]
    #[case("environment.yml", "", false)]
    fn a_file_looks_secret(#[case] path: &str, #[case] text: &str, #[case] expected: bool) {
        assert_eq!(within(path.as_ref(), text).is_some(), expected);
    }

    #[rstest]
    #[case("KEY=abc123xyz", true)]
    #[case("{'key': 'abc123xyz'}", true)]
    #[case("9", false)]
    #[case("1", false)]
    fn output_shows_a_secret(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(are_shown(&["KEY=abc123xyz\n".to_owned()], line), expected);
    }
}
