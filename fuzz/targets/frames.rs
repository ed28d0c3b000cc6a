//! Frames mean the same however the stream is cut, and what was read can be sent again.
#![no_main]

use replhold::fuzzing::{Budget, Op, Request, Response, VERSION, frame};
use serde_json::Value;

/// The frames of a stream, up to the first malformed one.
fn frames(stream: &[u8], piece: usize) -> Vec<Result<Value, String>> {
    let (mut received, mut found) = (Vec::new(), Vec::new());
    for piece in stream.chunks(piece) {
        received.extend_from_slice(piece);
        while let Some(next) = frame::take(&mut received).transpose() {
            found.push(next.map_err(|error| error.to_string()));
            if found.last().is_some_and(Result::is_err) {
                return found;
            }
        }
    }
    found
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (piece, bytes) = (usize::from(input.0) + 1, input.1);
    assert_eq!(frames(bytes, piece), frames(bytes, usize::MAX));

    let framed = [&(bytes.len() as u32).to_be_bytes(), bytes, b"next"].concat();
    let mut received = framed.clone();
    if let Ok(Some(request)) = frame::take::<Request>(&mut received) {
        let mut again = frame::encode(&request).unwrap();
        assert_eq!(frame::take(&mut again).unwrap(), Some(request));
    }
    assert_eq!(received, b"next", "a frame, good or bad, takes its own bytes and no others");
    if let Ok(Some(response)) = frame::take::<Response>(&mut framed.clone()) {
        let mut again = frame::encode(&response).unwrap();
        assert_eq!(frame::take(&mut again).unwrap(), Some(response));
    }

    let op =
        Op::Send { input: String::from_utf8_lossy(bytes).into_owned(), terms: Default::default() };
    let sent = Request {
        version: VERSION,
        sender: None,
        written: None,
        reads_notices: true,
        caller: String::new(),
        budget: Budget::default(),
        op,
    };
    let mut stream = frame::encode(&sent).unwrap();
    let mut unfinished = stream[..piece.min(stream.len() - 1)].to_vec();
    assert_eq!(frame::take::<Request>(&mut unfinished).unwrap(), None);
    assert_eq!(frame::take(&mut stream).unwrap(), Some(sent));
});
