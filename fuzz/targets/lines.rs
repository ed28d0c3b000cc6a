//! Plain lines reach the transcript once each and unbroken, through wrapping, scrolling, replies
//! in mid-line and resizes.
#![no_main]

use replhold::fuzzing::markup::{Decoder, Show};
use replhold::fuzzing::screen::{Screen, Size};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let mut screen = Screen::new(Size { columns: 10, rows: 3 }, "k");
    let (mut printed, mut story) = (String::new(), Vec::new());
    for &byte in script {
        let text = match byte {
            0..=99 => {
                char::from(b'a' + byte % 26).to_string().repeat(usize::from(byte / 26) * 3 + 1)
            }
            100..=119 => " ".to_owned(),
            120..=139 => "語".to_owned(),
            140..=149 => "e\u{301}".to_owned(),
            150..=199 => "\r\n".to_owned(),
            200..=219 => {
                story.push("settle".to_owned());
                screen.settle();
                continue;
            }
            _ => {
                let size =
                    Size { columns: 10 + u16::from(byte % 7), rows: 2 + u16::from(byte % 5) };
                story.push(format!("{size:?}"));
                screen.resize(size);
                continue;
            }
        };
        screen.feed(text.as_bytes());
        printed += &text;
        story.push(text);
    }
    screen.finish();
    let mut decoder = Decoder::new(Show::Output, 1);
    decoder.feed(screen.take_markup().as_bytes());
    let trimmed = |text: &str| -> Vec<String> {
        text.trim_end().lines().map(|line| line.trim_end().to_owned()).collect()
    };
    let recorded = str::from_utf8(decoder.bytes()).unwrap();
    assert_eq!(trimmed(recorded), trimmed(&printed), "{story:?}");
});
