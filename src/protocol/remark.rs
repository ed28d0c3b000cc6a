//! A refusal or a note, as it crosses from a holder to a client.

use serde::{Deserialize, Deserializer, Serialize};

use super::Notice;
use crate::wording::{Audience, Wording};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Remark {
    /// The client words `notice` itself, so that an old holder does not keep its old advice.
    /// `fallback` is for a client that does not know the notice.
    Typed {
        #[serde(deserialize_with = "known_or_other")]
        notice: Notice,
        fallback: Wording,
    },
    /// All that version 1 of the protocol has.
    Text(String),
}

/// A later release may add values at any depth.
fn known_or_other<'de, D: Deserializer<'de>>(source: D) -> Result<Notice, D::Error> {
    let value = serde_json::Value::deserialize(source)?;
    Ok(Notice::deserialize(value).unwrap_or(Notice::Other))
}

impl Remark {
    /// `id` is that of the session that it is about.
    pub fn new(notice: Notice, id: &str) -> Self {
        Self::Typed { fallback: notice.wording(id), notice }
    }

    pub fn wording(&self, id: &str) -> Wording {
        match self {
            Self::Typed { notice: Notice::Other, fallback } => fallback.clone(),
            Self::Typed { notice, .. } => notice.wording(id),
            Self::Text(text) => text.clone().into(),
        }
    }

    /// Makes it readable by a client of version 1.
    pub fn flatten(&mut self) {
        if let Self::Typed { fallback, .. } = self {
            *self = Self::Text(fallback.to(Audience::Model).to_owned());
        }
    }
}

impl From<Wording> for Remark {
    fn from(fallback: Wording) -> Self {
        Self::Typed { notice: Notice::Other, fallback }
    }
}

impl From<String> for Remark {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    fn typed(notice: Value) -> Value {
        json!({"notice": notice, "fallback": {"for_model": "old words", "for_person": "old words"}})
    }

    #[rstest]
    #[case::version_1(json!("old words"), "old words")]
    #[case::worded_here(typed(json!({"kind": "paused"})), "`replhold control py resume`")]
    #[case::a_later_notice(typed(json!({"kind": "teleported"})), "old words")]
    #[case::a_later_value(typed(json!({"kind": "block_not_run", "because": "rain"})), "old words")]
    fn any_holders_remark_is_worded(#[case] sent: Value, #[case] expected: &str) {
        let wording = Remark::deserialize(sent).unwrap().wording("py");
        assert!(wording.to(Audience::Person).contains(expected), "{wording:?}");
    }

    #[test]
    fn a_client_of_version_1_gets_a_string() {
        let mut remark = Remark::new(Notice::Closing, "py");
        remark.flatten();
        assert_eq!(json!(remark), json!("Nothing was done: session \"py\" is being closed."));
    }
}
