//! The checks that an entry's versions add up to.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Check<'a> {
    /// From 1, among all that the entry has had.
    pub number: u64,
    /// The version that added it.
    pub version: u64,
    pub code: &'a str,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredCheck {
    number: u64,
    version: u64,
    code: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checks {
    /// How many there have been, retired ones included.
    added: u64,
    in_force: Vec<StoredCheck>,
}

impl Checks {
    /// Takes in what the next version retires and adds.
    pub fn apply(&mut self, version: u64, retired: Option<u64>, added: &[String]) {
        self.in_force.retain(|check| Some(check.number) != retired);
        for code in added {
            if self.in_force.iter().all(|check| check.code != *code) {
                self.added += 1;
                self.in_force.push(StoredCheck { number: self.added, version, code: code.clone() });
            }
        }
    }

    pub fn in_force(&self) -> Vec<Check<'_>> {
        let stored = self.in_force.iter();
        stored.map(|it| Check { number: it.number, version: it.version, code: &it.code }).collect()
    }
}
