//! An outcome as text for a model or a person, or as JSON for a program.

use serde_json::{Value, json};

use super::fields::Fields;
use super::outcome::{Body, Outcome, Trim};
use super::text::shorten;
use crate::error::Error;
use crate::protocol::Label;
use crate::wording::Audience;

const LABEL_CHARS: usize = 30;

impl Outcome {
    /// A line of fields, the body, and then our notes.
    pub fn to_text(&self, audience: Audience) -> String {
        let mut text = self.fields.to_string();
        let body = self.output.to_text(audience);
        if !body.is_empty() {
            text.push('\n');
            text.push_str(&body);
        }
        for note in &self.notes {
            text.push_str("\n[replhold: ");
            text.push_str(note.to(audience));
            text.push(']');
        }
        text
    }

    /// The fields, `output` and `notes`. No word of ours is mixed into a program's output.
    pub fn to_json(&self, audience: Audience) -> Value {
        let mut object = self.fields.to_json();
        let mut notes: Vec<&str> = self.notes.iter().map(|note| note.to(audience)).collect();
        if let Some(gap) = &self.output.gap {
            object.insert("cut_at".to_owned(), self.output.head.chars().count().into());
            notes.insert(0, gap.marker.to(audience));
        }
        object.insert("output".to_owned(), self.output.exact().into());
        object.insert("notes".to_owned(), notes.into());
        if let Some(rows) = &self.rows {
            object.insert("rows".to_owned(), rows.iter().map(Fields::to_json).collect());
        }
        object.into()
    }
}

pub fn refusal_as_json(error: &Error, audience: Audience) -> Value {
    json!({ "refused": error.wording().to(audience), "output": "", "notes": [] })
}

impl Body {
    /// With a marker at the gap, if there is one.
    pub fn to_text(&self, audience: Audience) -> String {
        let mut whole = self.labelled_head();
        if let Some(gap) = &self.gap {
            end_line(&mut whole);
            whole += &format!("[… {} …]\n{}", gap.marker.to(audience), gap.tail);
        }
        let trimmed = match self.trim {
            Trim::Nothing => &whole,
            Trim::FinalNewline => whole.strip_suffix('\n').unwrap_or(&whole),
            Trim::Newlines => whole.trim_matches('\n'),
            Trim::Blanks => whole.trim_start_matches('\n').trim_end_matches([' ', '\n']),
        };
        let separator = if trimmed.is_empty() || self.kernel_text.is_empty() { "" } else { "\n" };
        [trimmed, separator, &self.kernel_text].concat()
    }

    fn labelled_head(&self) -> String {
        let mut text = String::new();
        let mut from = 0;
        for Label { at, line, input } in &self.labels {
            let Some(before) = self.head.get(from..*at) else { break };
            text.push_str(before);
            end_line(&mut text);
            text += &format!("[line {line}: {}]\n", shorten(input.trim(), LABEL_CHARS));
            from = *at;
        }
        text + &self.head[from..]
    }

    /// All that fitted, less one final newline.
    fn exact(&self) -> String {
        let mut text = self.head.clone();
        if let Some(gap) = &self.gap {
            text.push_str(&gap.tail);
        }
        if !self.kernel_text.is_empty() {
            end_line(&mut text);
            text.push_str(&self.kernel_text);
        }
        if text.ends_with('\n') {
            text.pop();
        }
        text
    }
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::client::{Answer, Receipt};
    use crate::protocol::{Cut, Excerpt, Exit, Lines, Report, Status};
    use crate::store::Run;

    fn outcome(report: Report) -> Outcome {
        Answer { run: Run::at("s.1-1".into()), report, receipt: Receipt::default() }.into()
    }

    #[rstest]
    #[case::one_line(Status::Idle, "42\n", "\n42", "42")]
    #[case::nothing(Status::Idle, "", "", "")]
    #[case::empty_rows(Status::Idle, "\n1\n\n", "\n1", "\n1\n")]
    #[case::trailing_spaces(Status::Idle, "a  \n", "\na", "a  ")]
    #[case::unfinished_line(Status::Running, "\nLoading ", "\nLoading ", "\nLoading ")]
    #[case::like_a_note(Status::Idle, "[replhold: x]\n", "\n[replhold: x]", "[replhold: x]")]
    fn text_is_trimmed_and_data_is_exact(
        #[case] status: Status,
        #[case] written: &str,
        #[case] after_fields: &str,
        #[case] data: &str,
    ) {
        let body = Excerpt::whole(written.to_owned());
        let outcome = outcome(Report { status, body, ..Report::default() });
        let status = status.as_str();
        let text = format!("session_id=s status={status}{after_fields}");
        assert_eq!(outcome.to_text(Audience::Model), text);
        assert_eq!(
            outcome.to_json(Audience::Model),
            json!({"session_id": "s", "status": status, "output": data, "notes": []})
        );
    }

    #[test]
    fn a_cut_is_told_to_each_reader_in_its_own_terms() {
        let lines = Lines { first: 2, last: 8 };
        let cut = Some(Cut { lines, chars_shown: 0, tail: "9\n".to_owned() });
        let body = Excerpt { head: "é\n".to_owned(), cut, dropped: None };
        let exit = Some(Exit::Code(3));
        let outcome =
            outcome(Report { status: Status::Completed, exit, body, ..Report::default() });
        assert_eq!(
            outcome.to_text(Audience::Model),
            "session_id=s status=completed exit_code=3 cut=true\né\n\
             [… lines 2-8 left out: session_read from_line=2 max_lines=7 …]\n9"
        );
        let marker = "lines 2-8 left out: `replhold read s --from-line 2 --max-lines 7`";
        assert!(outcome.to_text(Audience::Person).contains(marker));
        assert_eq!(
            outcome.to_json(Audience::Person),
            json!({
                "session_id": "s", "status": "completed", "exit_code": 3, "cut": true, "cut_at": 2,
                "output": "é\n9", "notes": [marker],
            })
        );
    }
}
