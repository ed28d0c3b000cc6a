//! No mark counts without the token, none is fresh twice, and none shows or depends on how the
//! output is cut into reads.
#![no_main]

use replhold::fuzzing::marks::COMMAND;
use replhold::fuzzing::screen::{PlacedMark, Screen, Size};

const STEPS: [&str; 7] = ["hooks", "hooked", "start", "drawing", "ready", "more", "left"];
const TOKEN: &str = "secret";

/// Each line of the script is the end of a mark whose start its first bytes choose, or output.
fn output_of(script: &[u8], token: &str) -> Vec<u8> {
    let mut output = Vec::new();
    for line in script.split(|&byte| byte == b'\n') {
        let Some((&[kind, count, step], rest)) = line.split_first_chunk() else { continue };
        let rest: String = String::from_utf8_lossy(rest).replace(char::is_control, "");
        let step = STEPS[usize::from(step) % STEPS.len()];
        let piece = match kind % 4 {
            0 => format!("{}\r\n", rest.replace(TOKEN, "")),
            1 => format!("\x1b]{COMMAND}{token};{rest}\x07"),
            pid => format!("\x1b]{COMMAND}{token};{pid}.a;{count};{step};{rest}\x07"),
        };
        output.extend(piece.bytes());
    }
    output
}

fn screen() -> Screen {
    Screen::new(Size { columns: 20, rows: 4 }, TOKEN)
}

fn feed(screen: &mut Screen, output: &[u8], read_bytes: usize) -> Vec<PlacedMark> {
    output.chunks(read_bytes).flat_map(|read| screen.feed(read)).collect()
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    assert_eq!(feed(&mut screen(), &output_of(script, "other"), usize::MAX), []);

    let output = output_of(script, TOKEN);
    let mut whole = screen();
    let marks = feed(&mut whole, &output, usize::MAX);
    assert_eq!(marks, feed(&mut screen(), &output, 1));
    let replayed = feed(&mut whole, &output, usize::MAX);
    assert!(replayed.iter().all(|placed| !placed.mark.is_fresh), "{replayed:?}");
    whole.finish();
    assert!(!whole.take_markup().contains(TOKEN));
});
