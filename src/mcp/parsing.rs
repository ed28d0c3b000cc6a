//! Turns a line of input into a message, or into the error that answers it. rmcp's own reader drops
//! what it cannot parse, and the host would wait for ever.

use rmcp::RoleServer;
use rmcp::model::{CallToolRequest, ClientRequest, ErrorData, JsonRpcMessage, RequestId};
use rmcp::service::RxJsonRpcMessage;

use super::lines::HostLine;
use super::outline::Outline;
use crate::limits;

pub const LINE_BYTES: usize = 2 * limits::FRAME_BYTES;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Parsed {
    Message(Box<RxJsonRpcMessage<RoleServer>>),
    Unusable(ErrorData, Option<RequestId>),
    /// It is blank, or is unusable but asks for no answer.
    Nothing,
}

pub fn parse(line: HostLine) -> Parsed {
    let bytes = match line {
        HostLine::Whole(bytes) => bytes,
        HostLine::TooLong(outline) => {
            let message = format!(
                "Nothing was done: the message is over the limit of {LINE_BYTES} bytes. Put long \
                 text in a file and name the file."
            );
            return unusable(outline, ErrorData::invalid_request(message, None));
        }
    };
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).trim_ascii();
    if bytes.is_empty() {
        return Parsed::Nothing;
    }
    // Nearly every message is a call, which rmcp would try only after a dozen other requests.
    if let Ok(JsonRpcMessage::<CallToolRequest>::Request(call)) = serde_json::from_slice(bytes) {
        let request = ClientRequest::CallToolRequest(call.request);
        return Parsed::Message(Box::new(JsonRpcMessage::request(request, call.id)));
    }
    match serde_json::from_slice(bytes) {
        // A request whose id is of the wrong type passes for one.
        Ok(JsonRpcMessage::Notification(_)) if Outline::of(bytes).has_id => {
            unusable(Outline::of(bytes), wrong_shape())
        }
        Ok(message) => Parsed::Message(Box::new(message)),
        Err(error) if error.is_data() => unusable(Outline::of(bytes), wrong_shape()),
        Err(error) => {
            let message = format!(
                "Nothing was done: the message is not valid JSON ({error}). Send one message a \
                 line, in UTF-8, with no unpaired surrogate such as \\ud83d in a string."
            );
            unusable(Outline::of(bytes), ErrorData::parse_error(message, None))
        }
    }
}

fn wrong_shape() -> ErrorData {
    let message = "Nothing was done: this is not a JSON-RPC request. Send one object with \
                   \"jsonrpc\": \"2.0\", a string or whole number as id, a method, and an object \
                   as params.";
    ErrorData::invalid_request(message, None)
}

fn unusable(outline: Outline, error: ErrorData) -> Parsed {
    if outline.expects_answer() { Parsed::Unusable(error, outline.id) } else { Parsed::Nothing }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    const PARSE: i32 = -32700;
    const INVALID: i32 = -32600;

    fn parsed(line: &[u8]) -> Parsed {
        parse(HostLine::Whole(line.to_vec()))
    }

    #[rstest]
    #[case::surrogate(br#"{"id":1,"method":"m","params":{"a":"\ud83d"}}"#, PARSE, json!(1))]
    #[case::id_comes_last(br#"{"method":"m","params":["\ud83d"],"id":"a"}"#, PARSE, json!("a"))]
    #[case::not_utf8(b"{\"method\":\"\xff\", \"id\" : 2 }", PARSE, json!(2))]
    #[case::cut_short(br#"{"id":3,"method":"m","params":{"a"#, PARSE, json!(3))]
    #[case::cut_before_its_id(br#"{"method":"m","params":{"a"#, PARSE, json!(null))]
    #[case::nested_id(br#"{"params":{"id":9,"a":"\ud83d"},"id":4}"#, PARSE, json!(4))]
    #[case::id_in_a_string(br#"{"id":5,"a":"\ud83d\",\"id\":9,}\\"}"#, PARSE, json!(5))]
    #[case::not_json(b"hello", PARSE, json!(null))]
    #[case::no_method(br#"{"jsonrpc":"2.0","id":6}"#, INVALID, json!(6))]
    #[case::wrong_version(br#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#, INVALID, json!(7))]
    #[case::id_is_a_list(br#"{"jsonrpc":"2.0","id":[],"method":"ping"}"#, INVALID, json!(null))]
    #[case::batch(br#"[{"jsonrpc":"2.0","id":8,"method":"ping"}]"#, INVALID, json!(null))]
    fn is_answered(#[case] line: &[u8], #[case] code: i32, #[case] id: Value) {
        let Parsed::Unusable(error, found) = parsed(line) else { panic!("it gets no error") };
        assert_eq!((error.code.0, json!(found)), (code, id));
    }

    #[rstest]
    #[case::blank(b" \r\n")]
    #[case::notification(br#"{"jsonrpc":"2.0","method":"m","params":{"a":"\ud83d"}}"#)]
    #[case::response(br#"{"jsonrpc":"2.0","id":1,"result":"\ud83d"}"#)]
    fn is_not_answered(#[case] line: &[u8]) {
        assert!(matches!(parsed(line), Parsed::Nothing));
    }

    #[test]
    fn a_byte_order_mark_and_a_carriage_return_are_allowed() {
        let line = "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\r\n";
        assert!(matches!(parsed(line.as_bytes()), Parsed::Message(_)));
    }
}
