//! Faults that the targets in `fuzz/` found, each cut down to its smallest story.

use replhold::store::markup::{Decoder, Show};
use replhold::terminal::screen::{Screen, Size};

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
        let mut screen = Screen::new(Size { columns: 20, rows: 3 });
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
    let mut screen = Screen::new(Size { columns: 10, rows: 3 });
    for (text, columns, rows) in pieces {
        screen.feed(text.as_bytes());
        screen.resize(Size { columns, rows });
    }
    assert_eq!(transcript(screen), pieces.map(|(text, ..)| text).concat());
}
