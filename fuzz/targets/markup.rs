//! The streaming decoder agrees with a plain reading of the format, in text and line numbers.
#![no_main]

use replhold::fuzzing::markup::{Decoder, ECHO_END, ECHO_START, REDRAW, Show};

/// What a line shows, or `None` if it is left out.
fn shown(line: &[u8], show: Show) -> Option<Vec<u8>> {
    let (mut text, mut in_echo, mut has_echo) = (Vec::new(), false, false);
    for &byte in line {
        match byte {
            REDRAW => (text, has_echo) = (Vec::new(), false),
            ECHO_START | ECHO_END => (in_echo, has_echo) = (byte == ECHO_START, true),
            _ if in_echo && show == Show::Output => {}
            _ => text.push(byte),
        }
    }
    (show == Show::Everything || !has_echo || !text.is_empty()).then_some(text)
}

libfuzzer_sys::fuzz_target!(|input: (bool, u8, &[u8])| {
    let (everything, piece, markup) = input;
    let show = if everything { Show::Everything } else { Show::Output };
    let mut decoder = Decoder::new(show, 1);
    markup.chunks(usize::from(piece) + 1).for_each(|piece| decoder.feed(piece));
    decoder.feed(b"\n");

    let mut expected = Vec::new();
    for (line, number) in markup.split(|&byte| byte == b'\n').zip(1..) {
        if let Some(text) = shown(line, show) {
            assert_eq!(decoder.line_at(expected.len()), number);
            expected.extend(text.into_iter().chain([b'\n']));
        }
    }
    assert_eq!(decoder.bytes(), expected);

    decoder.keep_last(piece.into());
    assert!(decoder.bytes().len() <= usize::from(piece) && expected.ends_with(decoder.bytes()));
    Decoder::from_anywhere(show, 1, markup).take_lines(piece.into());
});
