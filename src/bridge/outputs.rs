//! A cell's outputs, as text for the terminal and as a report for the holder.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::message::Message;
use crate::kernel::history::{ShownValue, ValueRole};
use crate::protocol::Image;

const IMAGE_TYPES: [&str; 2] = ["image/png", "image/jpeg"];
const TEXT_TYPES: [&str; 5] =
    ["text/plain", "text/markdown", "application/json", "text/latex", "text/html"];
const IMAGES: usize = 6;
const IMAGE_BYTES: usize = 750_000;
/// The history keeps no more of a cell's output.
const KEPT_BYTES: usize = 20_000;

static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").ok());

/// To the terminal, which has gone if this fails.
pub fn write(bytes: &[u8]) {
    let mut terminal = std::io::stdout();
    let _ = terminal.write_all(bytes).and_then(|()| terminal.flush());
}

#[derive(Default)]
pub struct Outputs {
    /// What has yet to be written.
    text: String,
    is_mid_line: bool,
    pub error: Option<String>,
    pub notes: Vec<String>,
    images: Vec<Image>,
    images_left_out: usize,
    shown: Vec<ShownValue>,
    shown_bytes: usize,
    /// The latest state of each display that has changed. A progress bar has thousands.
    updates: BTreeMap<String, Value>,
}

impl Outputs {
    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub fn add(&mut self, message: &Message) {
        let content = &message.content;
        match message.kind() {
            "stream" => self.print(message.text("text")),
            "execute_result" => self.display(ValueRole::Result, &content["data"]),
            "display_data" => self.display(ValueRole::Display, &content["data"]),
            "update_display_data" => {
                let id = content["transient"]["display_id"].to_string();
                self.updates.insert(id, content["data"].clone());
            }
            "error" => self.fail(message),
            _ => {}
        }
    }

    /// Once all its other messages have come.
    pub fn finish(&mut self, reply: &Message) {
        for data in std::mem::take(&mut self.updates).values() {
            self.display(ValueRole::Display, data);
        }
        // Help comes as a page.
        for payload in reply.content["payload"].as_array().into_iter().flatten() {
            if payload["source"] == "page" {
                self.display(ValueRole::Display, &payload["data"]);
            }
        }
        match reply.text("status") {
            "error" if self.error.is_none() => self.fail(reply),
            "abort" | "aborted" => _ = self.error.get_or_insert("Aborted".to_owned()),
            _ => {}
        }
    }

    /// The holder's `cell_ended`.
    pub fn report(mut self) -> Value {
        if self.images_left_out > 0 {
            self.notes.push(format!(
                "{} left out: a cell gives {IMAGES} images, of at most {IMAGE_BYTES} bytes each",
                self.images_left_out
            ));
        }
        let Self { error, images, shown, notes, .. } = self;
        json!({ "kind": "cell_ended", "error": error, "images": images, "shown": shown, "notes": notes })
    }

    fn print(&mut self, text: &str) {
        self.text += text;
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
    }

    fn display(&mut self, role: ValueRole, data: &Value) {
        let image = IMAGE_TYPES.iter().find_map(|mime| self.keep_image(mime, data[mime].as_str()?));
        let text = TEXT_TYPES.iter().find_map(|mime| match &data[mime] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        });
        let types = data.as_object().into_iter().flatten().map(|(mime, _)| mime.as_str());
        let types: Vec<&str> = types.collect();
        let text = match text {
            Some(text) => text,
            None if types.is_empty() => return,
            None => format!("<{}>", types.join(", ")),
        };
        let html = data["text/html"].as_str().filter(|html| html.len() <= KEPT_BYTES);
        self.show(ShownValue { role, text, html: html.map(str::to_owned), image });
    }

    /// Returns its index, if it is kept.
    fn keep_image(&mut self, mime: &str, base64: &str) -> Option<usize> {
        let data: String = base64.split_whitespace().collect();
        if self.images.len() == IMAGES || data.len() / 4 * 3 > IMAGE_BYTES {
            self.images_left_out += 1;
            return None;
        }
        self.images.push(Image { mime: mime.to_owned(), data });
        Some(self.images.len() - 1)
    }

    fn fail(&mut self, message: &Message) {
        let (name, value) = (message.text("ename"), message.text("evalue"));
        self.error = Some(if name.is_empty() { "Error" } else { name }.to_owned());
        let lines = message.content["traceback"].as_array().into_iter().flatten();
        let lines: Vec<String> = lines.filter_map(Value::as_str).map(without_colour).collect();
        // IPython starts with a rule.
        let lines = lines.iter().skip_while(|line| line.chars().all(|c| c == '-'));
        let mut text = lines.map(|line| line.trim_end()).collect::<Vec<_>>().join("\n");
        if text.is_empty() {
            text = format!("{name}: {value}");
        }
        self.show(ShownValue { role: ValueRole::Traceback, text, html: None, image: None });
    }

    fn show(&mut self, mut value: ShownValue) {
        value.text = without_colour(value.text.trim_end());
        let start = if self.is_mid_line { "\n" } else { "" };
        self.print(&format!("{start}{}\n", value.text));
        let bytes = value.text.len() + value.html.as_ref().map_or(0, String::len);
        if self.shown_bytes + bytes <= 2 * KEPT_BYTES {
            self.shown_bytes += bytes;
            self.shown.push(value);
        }
    }
}

fn without_colour(text: &str) -> String {
    COLOUR.as_ref().map_or(text.into(), |colour| colour.replace_all(text, "")).into_owned()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn message(kind: &str, content: Value) -> Message {
        Message { header: json!({ "msg_type": kind }), parent: json!({}), content }
    }

    #[rstest]
    #[case::plain_first("display_data", json!({"data": {"text/html": "<b>", "text/plain": "b"}}), "b\n")]
    #[case::json("display_data", json!({"data": {"application/json": [1]}}), "[1]\n")]
    #[case::unknown("display_data", json!({"data": {"image/svg+xml": "<svg>"}}), "<image/svg+xml>\n")]
    #[case::nothing("execute_result", json!({"data": {}}), "")]
    #[case::no_traceback("error", json!({"ename": "E", "evalue": "v"}), "E: v\n")]
    #[case::a_rule("error", json!({"traceback": ["\u{1b}[31m---\u{1b}[0m", "E: v"]}), "E: v\n")]
    fn an_output_becomes_text(#[case] kind: &str, #[case] content: Value, #[case] text: &str) {
        let mut outputs = Outputs::default();
        outputs.add(&message(kind, content));
        assert_eq!(outputs.take_text(), text);
    }

    #[test]
    fn only_the_last_state_of_a_display_is_shown() {
        let mut outputs = Outputs::default();
        outputs.add(&message("stream", json!({"text": "working"})));
        for state in ["1%", "100%"] {
            let content = json!({"data": {"text/plain": state}, "transient": {"display_id": "a"}});
            outputs.add(&message("update_display_data", content));
        }
        outputs.finish(&message("execute_reply", json!({"status": "ok"})));
        assert_eq!(outputs.take_text(), "working\n100%\n");
    }
}
