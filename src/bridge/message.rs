//! Jupyter's messages, and their signed frames. Their content stays JSON, since kernels differ in
//! what they leave out.

use std::time::SystemTime;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

const DELIMITER: &[u8] = b"<IDS|MSG>";

#[derive(Debug)]
pub struct Message {
    pub header: Value,
    pub parent: Value,
    pub content: Value,
}

impl Message {
    pub fn kind(&self) -> &str {
        self.header["msg_type"].as_str().unwrap_or_default()
    }

    /// The id of the request that it comes of.
    pub fn cause(&self) -> &str {
        self.parent["msg_id"].as_str().unwrap_or_default()
    }

    pub fn text(&self, member: &str) -> &str {
        self.content[member].as_str().unwrap_or_default()
    }
}

/// One client's side of the conversation.
pub struct Codec {
    session: String,
    key: String,
    count: u64,
}

impl Codec {
    pub fn new(session: String, key: String) -> Self {
        Self { session, key, count: 0 }
    }

    /// Whether it comes of a request of this client's.
    pub fn is_ours(&self, message: &Message) -> bool {
        message.cause().starts_with(&self.session)
    }

    /// Returns the message's id, and its frames.
    pub fn encode(
        &mut self,
        kind: &str,
        parent: &Value,
        content: &Value,
    ) -> (String, Vec<Vec<u8>>) {
        self.count += 1;
        let id = format!("{}_{}", self.session, self.count);
        let header = json!({
            "msg_id": id,
            "msg_type": kind,
            "session": self.session,
            "username": "replhold",
            "date": humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
            "version": "5.3",
        });
        let parts = [&header, parent, &json!({}), content].map(|it| it.to_string().into_bytes());
        let mut frames = vec![DELIMITER.to_vec(), self.signature(&parts).into_bytes()];
        frames.extend(parts);
        (id, frames)
    }

    /// `None` if it is not a message, or was not signed with the key.
    pub fn decode(&self, frames: &[impl AsRef<[u8]>]) -> Option<Message> {
        let start = frames.iter().position(|frame| frame.as_ref() == DELIMITER)? + 1;
        let (signature, parts) = frames.get(start..start + 5)?.split_first()?;
        if signature.as_ref() != self.signature(parts).as_bytes() {
            return None;
        }
        // A kernel passes on bytes that its program printed, whatever they are.
        let json = |at: usize| serde_json::from_str(&String::from_utf8_lossy(parts[at].as_ref()));
        Some(Message { header: json(0).ok()?, parent: json(1).ok()?, content: json(3).ok()? })
    }

    fn signature(&self, parts: &[impl AsRef<[u8]>]) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(self.key.as_bytes());
        // An empty key turns signing off.
        let Some(mut mac) = mac.ok().filter(|_| !self.key.is_empty()) else { return String::new() };
        parts.iter().for_each(|part| mac.update(part.as_ref()));
        mac.finalize().into_bytes().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codec(key: &str) -> Codec {
        Codec::new("session".to_owned(), key.to_owned())
    }

    #[test]
    fn the_signature_is_that_of_rfc_4231() {
        let signature = codec("Jefe").signature(&["what do ya want ", "for nothing?"]);
        assert_eq!(signature, "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    }

    #[test]
    fn only_a_whole_message_with_the_right_key_is_read() {
        let (_, mut frames) = codec("key").encode("stream", &json!({}), &json!({"text": "42"}));
        frames.insert(0, b"a topic".to_vec());
        assert_eq!(codec("key").decode(&frames).unwrap().text("text"), "42");
        assert!(codec("other").decode(&frames).is_none());
        assert!(codec("key").decode(&frames[..6]).is_none());
    }
}
