//! The facts of a reply: `key=value` pairs in its first line, or members of a JSON object.

use std::fmt::{self, Display};

use serde_json::{Map, Value};

use crate::protocol::{Exit, Occupation, Report};

struct Field {
    key: &'static str,
    value: Value,
    is_always_quoted: bool,
}

/// In the order in which they are shown.
#[derive(Default)]
pub struct Fields(Vec<Field>);

impl Fields {
    /// All that `report` says of the state of session `id`.
    pub fn of_report(id: &str, report: &Report) -> Self {
        let mut fields = Self::of_status(id, report);
        if !report.prompt.is_empty() {
            fields = fields.quoted("prompt", &report.prompt);
        }
        let highlighted = report.highlighted.join(" | ");
        fields
            .maybe("prompt_type", report.prompt_type.map(|kind| kind.as_str()))
            .maybe("doing", report.doing.map(Occupation::as_str))
            .maybe("last_exit", report.last_exit)
            .maybe("cwd", report.cwd.as_deref())
            .maybe("at", report.at.as_deref())
            .maybe("function", report.function.as_deref())
            .flag("failed", report.failed)
            .maybe("transaction", report.transaction.map(|state| state.as_str()))
            .maybe("sure", report.unsure.then_some(false))
            .maybe("guess", report.is_weak_guess.then_some("weak"))
            .flag("screen", report.screen)
            .maybe("highlighted", Some(highlighted).filter(|text| !text.is_empty()))
            .maybe("cursor", report.cursor.map(|(row, column)| format!("{row},{column}")))
    }

    pub fn of_status(id: &str, report: &Report) -> Self {
        let fields = Self::default().with("session_id", id).with("status", report.status.as_str());
        match &report.exit {
            Some(Exit::Code(code)) => fields.with("exit_code", *code),
            Some(Exit::Signal(name)) => fields.with("signal", name.as_str()),
            None => fields,
        }
    }

    /// For a reply of a kernel that does not come from the kernel itself.
    pub fn of_kernel(id: &str, report: &Report) -> Self {
        Self::of_status(id, report).maybe("transaction", report.transaction.map(|it| it.as_str()))
    }

    pub fn add(&mut self, key: &'static str, value: impl Into<Value>) {
        self.0.push(Field { key, value: value.into(), is_always_quoted: false });
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.add(key, value);
        self
    }

    pub fn maybe(self, key: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// A field that is either true or absent.
    pub fn flag(self, key: &'static str, is_set: bool) -> Self {
        self.maybe(key, is_set.then_some(true))
    }

    /// Names with commas between them, unless there are none. A long list ends in a count.
    pub fn list(self, key: &'static str, names: &[String]) -> Self {
        const SHOWN: usize = 20;
        let mut text = names[..names.len().min(SHOWN)].join(",");
        if names.len() > SHOWN {
            text += &format!(",+{}", names.len() - SHOWN);
        }
        self.maybe(key, Some(text).filter(|text| !text.is_empty()))
    }

    /// Free text, which is shown in quotes even where it happens to be one word.
    pub fn quoted(mut self, key: &'static str, text: &str) -> Self {
        self.0.push(Field { key, value: text.into(), is_always_quoted: true });
        self
    }

    pub fn to_json(&self) -> Map<String, Value> {
        self.0.iter().map(|field| (field.key.to_owned(), field.value.clone())).collect()
    }
}

impl Display for Fields {
    fn fmt(&self, line: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Field { key, value, is_always_quoted }) in self.0.iter().enumerate() {
            if index > 0 {
                line.write_str(" ")?;
            }
            match value {
                Value::String(word) if !is_always_quoted && is_plain(word) => {
                    write!(line, "{key}={word}")?;
                }
                json => write!(line, "{key}={json}")?,
            }
        }
        Ok(())
    }
}

fn is_plain(word: &str) -> bool {
    let needs_no_quotes = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '=' | '\\');
    !word.is_empty() && word.chars().all(needs_no_quotes)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::word(json!("idle"), "key=idle")]
    #[case::number(json!(-3), "key=-3")]
    #[case::flag(json!(false), "key=false")]
    #[case::empty(json!(""), r#"key="""#)]
    #[case::would_pass_for_a_field(json!("a=b"), r#"key="a=b""#)]
    #[case::would_end_the_line(json!("a\nb"), r#"key="a\nb""#)]
    fn a_value_is_quoted_only_where_it_must_be(#[case] value: Value, #[case] shown: &str) {
        let fields = Fields::default().with("key", value.clone());
        assert_eq!(fields.to_string(), shown);
        assert_eq!(fields.to_json()["key"], value);
    }
}
