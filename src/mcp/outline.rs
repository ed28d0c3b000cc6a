//! Finds out whom to answer about a message that cannot be parsed.
//!
//! The `id` may come after the part that is broken or too long to keep, so no JSON parser gets to
//! it. This splits the outermost object into its members, and parses only the short ones.

use rmcp::model::RequestId;

/// Far more than an id takes.
const MEMBER_BYTES: usize = 1_000;

#[derive(Default)]
pub struct Outline {
    pub id: Option<RequestId>,
    /// Also if it is of no valid type.
    pub has_id: bool,
    has_method: bool,
    is_response: bool,
    is_closed: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The start of the current member: `"key": value`.
    member: Vec<u8>,
}

impl Outline {
    pub fn of(message: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(message);
        outline
    }

    /// Notifications and responses get no answer, however broken they are.
    pub fn expects_answer(&self) -> bool {
        let is_notification = self.has_method && !self.has_id && self.is_closed;
        let is_response = self.is_response && !self.has_method;
        !is_notification && !is_response
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if !self.is_closed {
                self.step(byte);
            }
        }
    }

    fn step(&mut self, byte: u8) {
        let is_outermost = self.depth == 1 && !self.is_in_string;
        if is_outermost && matches!(byte, b',' | b'}' | b']') {
            self.end_member();
            self.is_closed = byte != b',';
            return;
        }
        if self.depth > 0 && self.member.len() < MEMBER_BYTES {
            self.member.push(byte);
        }
        if self.is_escaped {
            self.is_escaped = false;
        } else if self.is_in_string {
            self.is_escaped = byte == b'\\';
            self.is_in_string = byte != b'"';
        } else if byte == b'"' {
            self.is_in_string = true;
        } else if matches!(byte, b'{' | b'[') {
            self.depth += 1;
        } else if matches!(byte, b'}' | b']') {
            self.depth = self.depth.saturating_sub(1);
        }
    }

    fn end_member(&mut self) {
        let member = std::mem::take(&mut self.member);
        let member = String::from_utf8_lossy(&member);
        let Some((key, value)) = member.split_once(':') else { return };
        match key.trim() {
            "\"id\"" => {
                self.has_id = true;
                self.id = serde_json::from_str(value).ok();
            }
            "\"method\"" => self.has_method = true,
            "\"result\"" | "\"error\"" => self.is_response = true,
            _ => {}
        }
    }
}
