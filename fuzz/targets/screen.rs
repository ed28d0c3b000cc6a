//! Whatever a program prints, and however it is cut into reads, the markup is well formed and
//! the same.
#![no_main]

use replhold::fuzzing::screen::{Expected, Screen, Size};

fn size(a: u8, b: u8) -> Size {
    Size { columns: 10 + u16::from(a % 40), rows: 2 + u16::from(b % 10) }
}

/// Plays a script in which `0xff` starts each piece, whose first bytes say what else happens.
fn play(script: &[u8], read_bytes: usize) -> (String, String, Vec<u8>) {
    let mut screen = Screen::new(size(0, 2), "k");
    for piece in script.split(|&byte| byte == 0xff) {
        let Some((&[action, a, b], output)) = piece.split_first_chunk() else { continue };
        output.chunks(read_bytes).for_each(|read| drop(screen.feed(read)));
        match action % 8 {
            0 => screen.resize(size(a, b)),
            1 => screen.settle(),
            2 => screen.settle_at_prompt(&screen.cursor(), 0, a % 2 == 0),
            3 => screen.expect_echo(vec![Expected::Line("ab".into())], a % 2 == 0),
            4 => screen.expect_echo(vec![Expected::UntilAccepted], a % 2 == 0),
            5 => screen.feed_kernel_echo(if a % 2 == 0 { b"\r\n" } else { b"ab\r\n" }),
            6 => screen.start_line(),
            _ => drop((screen.take_all_was_shown(), screen.unsettled_markup())),
        }
        let cursor = screen.cursor();
        assert!(cursor.marked_start.is_none_or(|start| cursor.text.is_char_boundary(start)));
        assert!(screen.picture().lines().count() <= usize::from(screen.size().rows));
        screen.below_cursor();
        screen.highlights(b % 2 == 0);
    }
    let picture = screen.picture();
    screen.finish();
    (screen.take_markup(), picture, screen.take_answers())
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let whole = play(script, usize::MAX);
    let mut in_echo = false;
    for c in whole.0.chars() {
        match c {
            '\x0e' | '\x0f' => {
                assert_eq!(in_echo, c == '\x0f', "{:?}", whole.0);
                in_echo = !in_echo;
            }
            '\n' | '\r' => assert!(!in_echo, "{:?}", whole.0),
            _ => assert!(c == '\t' || !c.is_control(), "{:?}", whole.0),
        }
    }
    assert_eq!(whole, play(script, 1));
});
