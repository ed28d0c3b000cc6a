//! Seeded properties, and faults that the fuzzers found, each cut down to its smallest story.

use proptest::prelude::*;

use super::{Screen, Size};
use crate::store::markup::{Decoder, Show};
use crate::testing::seeded;

fn transcript(mut screen: Screen) -> String {
    screen.finish();
    let mut decoder = Decoder::new(Show::Output, 1);
    decoder.feed(screen.take_markup().as_bytes());
    String::from_utf8_lossy(decoder.bytes()).into_owned()
}

/// The resize pushed the line's first row off the screen. What was left looked like a redraw, and
/// withdrew the whole line.
#[test]
fn resize_keeps_the_start_of_a_wrapped_unfinished_line() {
    let line = "0123456789abcdefghijK";
    for smaller in [Size { columns: 20, rows: 2 }, Size { columns: 10, rows: 3 }] {
        let mut screen = Screen::new(Size { columns: 20, rows: 3 }, "");
        screen.feed(line.repeat(2).as_bytes());
        screen.resize(smaller);
        assert_eq!(transcript(screen), line.repeat(2), "{smaller:?}");
    }
}

/// The emulator's reflow misplaced the cursor, so what came next overwrote the line's end.
#[test]
fn line_goes_on_where_it_stopped_after_each_resize() {
    let pieces =
        [("jjjjjjjjjjjjjjiiiiiiiiiikkkkkkke", 15, 6), ("nnnnnnnnnn語", 11, 3), ("f", 10, 3)];
    let mut screen = Screen::new(Size { columns: 10, rows: 3 }, "");
    for (text, columns, rows) in pieces {
        screen.feed(text.as_bytes());
        screen.resize(Size { columns, rows });
    }
    assert_eq!(transcript(screen), pieces.map(|(text, ..)| text).concat());
}

/// Pieces of what programs really print, and some that none should.
fn output() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        4 => "[a-z ]{0,30}".prop_map(String::into_bytes),
        1 => proptest::collection::vec(any::<u8>(), 0..4),
        6 => proptest::sample::select(vec![
            "\r\n", "\r", "\n", "\t", "\x08", "日本", "é", "e\u{301}", "\x1b[31m", "\x1b[K", "\x1b[2A",
            "\x1b[H", "\x1b[2J", "\x1b[6n", "\x1b]0;title\x07", "\x1b]0;", "\x1b]11;?\x1b\\", "\x1b[?1049h",
            "\x1b[?1049l", "\x1b[2;4r", "\x1b[?2004h", "\x1b[?2026h",
        ])
        .prop_map(Vec::from),
    ];
    proptest::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

/// Runs of plain lines, between things that change how a line is drawn or leave a sequence open.
fn floods() -> impl Strategy<Value = Vec<u8>> {
    let line = prop_oneof![
        30 => "[a-z ]{0,45}\r\n",
        10 => "[0-9]{0,3}\r\n",
        1 => "[a-z\r]{0,9}\n",
    ];
    let setting = proptest::sample::select(vec![
        "",
        "\x1b[",
        "\x1b[?",
        "\x1b(",
        "\x1b(0",
        "\x1b)0\x0e",
        "\x1b[?7l",
        "\x1b[4h",
        "\x1b[3b",
        "\x1b[44m",
        "\x1b[r",
        "\x1b[5H",
        "\x1bM",
        "\x1bc",
    ]);
    // Stray bytes end line drawing for the whole of the read that they come in.
    let before = output().prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let flood = (before, setting, proptest::collection::vec(line, 0..30))
        .prop_map(|(before, setting, lines)| before + setting + &lines.concat());
    proptest::collection::vec(flood, 1..4).prop_map(|floods| floods.concat().into_bytes())
}

/// The markup, the answers to queries and the last picture.
fn render<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> (String, Vec<u8>, String) {
    let mut screen = Screen::new(Size { columns: 20, rows: 5 }, "");
    pieces.for_each(|piece| drop(screen.feed(piece)));
    let picture = screen.picture();
    screen.finish();
    (screen.take_markup(), screen.take_answers(), picture)
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn lines_that_pass_the_emulator_leave_what_drawn_ones_do(bytes in floods()) {
        let outcome = |size| {
            let mut screen = Screen::new(Size { columns: 20, rows: 5 }, "");
            bytes.chunks(size).for_each(|piece| drop(screen.feed(piece)));
            let seen = (screen.paint(), screen.cursor(), screen.counts(), screen.below_cursor());
            screen.finish();
            (seen, screen.take_markup())
        };
        prop_assert_eq!(outcome(1), outcome(usize::MAX));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn output_is_the_same_however_the_bytes_are_split(bytes in output(), size in 1..9usize) {
        prop_assert_eq!(render(bytes.chunks(size)), render([&bytes[..]].into_iter()));
    }

    #[test]
    fn printed_lines_come_back_whenever_replies_fall(
        lines in proptest::collection::vec("([a-z日 ]{0,150}[a-z])?", 0..20),
        size in 1..60usize,
    ) {
        let mut screen = Screen::new(Size { columns: 20, rows: 5 }, "");
        for piece in lines.iter().map(|line| format!("{line}\r\n")).collect::<String>().as_bytes().chunks(size) {
            screen.feed(piece);
            screen.settle();
        }
        let mut decoder = Decoder::new(Show::Output, 1);
        decoder.feed(screen.take_markup().as_bytes());
        let text = String::from_utf8_lossy(decoder.bytes());
        prop_assert_eq!(text.lines().collect::<Vec<_>>(), lines);
    }
}
