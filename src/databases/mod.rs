//! Which database a name, a URL or a file means, for `replhold.db` and `replhold db`.
//!
//! No error here quotes a URL, since it may hold a password.

mod address;
pub mod client;
mod file;
mod url;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use serde::Serialize;

pub use address::Address;

use crate::error::{Error, Result};
use crate::refuse;
use crate::store::Home;
use crate::store::settings::{DatabaseSettings, LIMITS_VARIABLE};

/// Where a database is, and the rules for using it.
#[derive(Serialize)]
pub struct Database {
    /// Its name in the settings, if that is how it was asked for.
    pub name: Option<String>,
    #[serde(flatten)]
    pub address: Address,
    pub read_only: bool,
    /// In seconds, as is the next.
    pub statement_timeout: Option<f64>,
    pub transaction_timeout: Option<f64>,
}

/// Those of the process that will connect.
pub struct Surroundings<'a> {
    pub cwd: &'a Path,
    pub variables: &'a BTreeMap<String, String>,
}

impl Surroundings<'_> {
    pub fn own_variables() -> BTreeMap<String, String> {
        let text = |text: OsString| text.into_string().ok();
        let pairs = std::env::vars_os();
        pairs.filter_map(|(name, value)| Some((text(name)?, text(value)?))).collect()
    }
}

impl Database {
    /// A name in the settings wins over a file of that name, which a workspace could supply.
    pub fn find(home: &Home, target: &str, around: &Surroundings) -> Result<Self> {
        let target = target.trim();
        let named = home.settings()?.database.entries();
        if let Some((name, entry)) = named.iter().find(|(name, _)| name == target) {
            return Self::named(home, name, entry, around);
        }
        let Some(address) = Address::find(target, Some(around.cwd))? else {
            let names: Vec<&str> = named.iter().map(|(name, _)| name.as_str()).collect();
            return Err(not_found(home, target, &names, around.cwd));
        };
        let (statement_timeout, transaction_timeout) = (None, None);
        Ok(Self { name: None, address, read_only: false, statement_timeout, transaction_timeout })
    }

    pub fn named(
        home: &Home,
        name: &str,
        entry: &std::result::Result<DatabaseSettings, String>,
        around: &Surroundings,
    ) -> Result<Self> {
        let in_entry = |cause: &dyn std::fmt::Display| {
            Error::Refused(format!("{}, [database.{name}]: {cause}", home.settings_file.display()))
        };
        let entry = entry.as_ref().map_err(|cause| in_entry(cause))?;
        Ok(Self {
            name: Some(name.to_owned()),
            address: address_of(entry, around).map_err(|error| in_entry(&error))?,
            read_only: entry.read_only,
            statement_timeout: entry.statement_timeout.map(|time| time.as_secs_f64()),
            transaction_timeout: entry.transaction_timeout.map(|time| time.as_secs_f64()),
        })
    }
}

fn address_of(entry: &DatabaseSettings, around: &Surroundings) -> Result<Address> {
    let url = match (&entry.url, &entry.url_env) {
        (Some(url), None) => url,
        (None, Some(name)) if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
            refuse!("url_env takes the bare name of a variable, such as DATABASE_URL.")
        }
        (None, Some(name)) => match around.variables.get(name).filter(|url| !url.is_empty()) {
            Some(url) => url,
            None => refuse!(
                "{name} is not set here. Have the host pass it to replhold, leave it out of \
                 withhold_env, or use url."
            ),
        },
        _ => refuse!("give either url or url_env."),
    };
    match Address::find(url.trim(), None)? {
        Some(address) => Ok(address),
        None if url.starts_with(['/', '~']) => refuse!("there is no file {url}."),
        None => refuse!("give a URL such as postgres://user@host/db, or a file's whole path."),
    }
}

fn not_found(home: &Home, target: &str, names: &[&str], cwd: &Path) -> Error {
    let missing = if target.is_empty() || target.contains(['@', '=']) {
        "Give a database's name, a file, or a URL such as postgres://user@host/db.".to_owned()
    } else {
        format!(
            "{target:?} is no database's name, and no file in {}. A URL such as sqlite:///new.db \
             creates one.",
            cwd.display()
        )
    };
    let known = if std::env::var_os(LIMITS_VARIABLE).is_some() {
        "A sandbox cannot read the named ones.".to_owned()
    } else if names.is_empty() {
        format!("None is named in {}.", home.settings_file.display())
    } else {
        format!("Named: {}.", names.join(", "))
    };
    Error::Refused(format!("{missing} {known}"))
}
