//! psql's own variables, as our start-up file puts them in the tag of each prompt.

/// The default is for a prompt that has no tag.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Variables<'a> {
    /// `ERROR`: the last statement failed.
    pub has_failed: bool,
    /// `LAST_ERROR_SQLSTATE`.
    pub last_error: &'a str,
    /// `ON_ERROR_STOP`.
    pub stops: bool,
    /// `ON_ERROR_ROLLBACK`: a statement that fails leaves its transaction usable.
    pub recovers: bool,
    /// `AUTOCOMMIT` is off.
    pub begins_itself: bool,
    /// `QUIET`: it prints no command tags.
    pub is_quiet: bool,
    /// The server's process, which tells one connection from the next.
    pub backend: &'a str,
}

impl<'a> Variables<'a> {
    pub fn read(tag: &'a str) -> Option<Self> {
        let parts: Vec<&str> = tag.split(';').collect();
        let [_state, error, last_error, stop, rollback, autocommit, quiet, backend] = parts[..]
        else {
            return None;
        };
        Some(Self {
            has_failed: is_on(error),
            last_error,
            stops: is_on(stop),
            recovers: is_on(rollback),
            begins_itself: !is_on(autocommit),
            is_quiet: is_on(quiet),
            backend,
        })
    }

    pub fn has_never_failed(&self) -> bool {
        self.last_error == "00000"
    }
}

/// psql takes any beginning of `true` and `yes`, and for `ON_ERROR_ROLLBACK` also `interactive`.
fn is_on(value: &str) -> bool {
    value.starts_with(['t', 'T', 'y', 'Y', '1', 'i', 'I']) || value.eq_ignore_ascii_case("on")
}
