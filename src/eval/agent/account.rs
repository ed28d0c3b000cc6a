//! What an agent's standard output says: its last message, what it did, and what that cost.
//!
//! It is plain text, unless it is the JSON of Claude Code, Codex or Gemini CLI.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Default, PartialEq)]
pub struct Account {
    pub message: String,
    /// For a person to read.
    pub story: String,
    /// Why the host itself gave up.
    pub error: Option<String>,
    pub usage: Usage,
}

/// As far as the host reports it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Of any tool, its shell included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<u64>,
    /// Cached ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn add(&mut self, more: Self) {
        fn sum<T: std::iter::Sum>(one: Option<T>, other: Option<T>) -> Option<T> {
            (one.is_some() || other.is_some()).then(|| one.into_iter().chain(other).sum())
        }
        self.tool_calls = sum(self.tool_calls, more.tool_calls);
        self.input_tokens = sum(self.input_tokens, more.input_tokens);
        self.output_tokens = sum(self.output_tokens, more.output_tokens);
        self.cost_usd = sum(self.cost_usd, more.cost_usd);
    }

    pub fn tokens(&self) -> Option<u64> {
        Some(self.input_tokens? + self.output_tokens?)
    }
}

impl Account {
    pub fn read(output: &str) -> Self {
        let events = match serde_json::from_str(output) {
            Ok(Value::Array(events)) => events,
            Ok(event) => vec![event],
            Err(_) => output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        };
        let mut account = Self::default();
        let known = events.iter().filter(|event| account.take(event)).count();
        if known == 0 {
            return Self {
                message: output.to_owned(),
                story: output.to_owned(),
                ..Self::default()
            };
        }
        account
    }

    /// Returns whether it is an event of a known host.
    fn take(&mut self, event: &Value) -> bool {
        match event["type"].as_str().unwrap_or_default() {
            "system" if event["subtype"] == "init" => self.count_calls(0),
            "assistant" | "user" if event["message"]["content"].is_array() => {
                list(&event["message"]["content"]).for_each(|block| self.claude_block(block));
            }
            "result" if event["is_error"].is_boolean() => self.claude_result(event),
            "thread.started" => self.count_calls(0),
            "item.completed" => self.codex_item(&event["item"]),
            "turn.completed" => self.count_tokens(&event["usage"], &["input_tokens"]),
            "turn.failed" => self.error = Some(text(&event["error"]["message"])),
            "" if event["stats"]["models"].is_object() => self.gemini(event),
            _ => return false,
        }
        true
    }

    fn tell(&mut self, lead: &str, text: &str) {
        let _ = writeln!(self.story, "{lead}{}", text.trim_end().replace('\n', "\n  "));
    }

    fn count_calls(&mut self, count: u64) {
        self.usage.add(Usage { tool_calls: Some(count), ..Usage::default() });
    }

    fn count_tokens(&mut self, usage: &Value, inputs: &[&str]) {
        for input in inputs {
            self.usage.add(Usage { input_tokens: usage[input].as_u64(), ..Usage::default() });
        }
        self.usage
            .add(Usage { output_tokens: usage["output_tokens"].as_u64(), ..Usage::default() });
    }

    fn claude_block(&mut self, block: &Value) {
        match block["type"].as_str().unwrap_or_default() {
            "text" => self.tell("", &text(&block["text"])),
            "tool_use" => {
                self.count_calls(1);
                self.tell("→ ", &format!("{} {}", text(&block["name"]), block["input"]));
            }
            "tool_result" => self.tell("← ", &text(&block["content"])),
            _ => {}
        }
    }

    fn claude_result(&mut self, event: &Value) {
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        self.count_tokens(&event["usage"], &inputs);
        self.usage.cost_usd = event["total_cost_usd"].as_f64();
        match event["is_error"] == true {
            true => self.error = Some(text(event.get("result").unwrap_or(&event["subtype"]))),
            false => self.message = text(&event["result"]),
        }
        if self.story.is_empty() {
            self.story = self.message.clone();
        }
    }

    fn codex_item(&mut self, item: &Value) {
        let (call, result) = match item["type"].as_str().unwrap_or_default() {
            "agent_message" => {
                self.message = text(&item["text"]);
                return self.tell("", &text(&item["text"]));
            }
            "command_execution" => (text(&item["command"]), text(&item["aggregated_output"])),
            "mcp_tool_call" => (
                format!("{} {}", text(&item["tool"]), item["arguments"]),
                text(&item["result"]["content"]) + &text(&item["error"]["message"]),
            ),
            "file_change" => (format!("edit {}", item["changes"]), text(&item["status"])),
            _ => return,
        };
        self.count_calls(1);
        self.tell("→ ", &call);
        self.tell("← ", &result);
    }

    fn gemini(&mut self, report: &Value) {
        self.message = text(&report["response"]);
        self.story = self.message.clone();
        self.error = report.get("error").map(|error| text(&error["message"]));
        self.usage.tool_calls = report["stats"]["tools"]["totalCalls"].as_u64();
        for (_, model) in report["stats"]["models"].as_object().into_iter().flatten() {
            let count = |name| model["tokens"][name].as_u64();
            let input_tokens = count("prompt");
            let output_tokens =
                count("total").map(|all| all.saturating_sub(input_tokens.unwrap_or(0)));
            self.usage.add(Usage { input_tokens, output_tokens, ..Usage::default() });
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A text, or the texts in a list of blocks.
fn text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => Vec::from_iter(list(value).filter_map(|it| it["text"].as_str())).join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_that_is_no_hosts_is_the_message() {
        for output in ["42", "[1, 2]", "{\"type\": \"result\", \"total\": 3}", "Done.\n{}"] {
            assert_eq!(Account::read(output).message, output);
        }
    }

    #[test]
    fn a_tools_output_is_not_the_message_of_a_host_that_was_cut_off() {
        let output = r#"{"type":"user","message":{"content":[{"type":"tool_result","content":"ANSWER: 4"}]}}"#;
        let account = Account::read(output);
        assert_eq!((&*account.message, &*account.story), ("", "← ANSWER: 4\n"));
    }

    #[test]
    fn cached_tokens_count_as_input() {
        let output = r#"{"type":"result","is_error":false,"result":"4","total_cost_usd":0.5,
            "usage":{"input_tokens":1,"cache_read_input_tokens":20,"output_tokens":300}}"#;
        let Account { message, usage, .. } = Account::read(output);
        assert_eq!((&*message, usage.tokens(), usage.cost_usd), ("4", Some(321), Some(0.5)));
    }
}
