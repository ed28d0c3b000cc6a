//! Seeded property tests of the pure parts, through the library.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use replhold::protocol::{Budget, Op, Request, frame};
use replhold::store::markup::{Decoder, Show};
use replhold::store::transcript::{Position, Reader, Writer};
use replhold::terminal::screen::{Screen, Size};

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

/// The markup, the answers to queries and the last picture.
fn render<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> (String, Vec<u8>, String) {
    let mut screen = Screen::new(Size { columns: 20, rows: 5 });
    pieces.for_each(|piece| screen.feed(piece));
    let picture = screen.picture();
    screen.finish();
    (screen.take_markup(), screen.take_answers(), picture)
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn output_is_the_same_however_the_bytes_are_split(bytes in output(), size in 1..9usize) {
        prop_assert_eq!(render(bytes.chunks(size)), render([&bytes[..]].into_iter()));
    }

    #[test]
    fn printed_lines_come_back_whenever_replies_fall(
        lines in proptest::collection::vec("([a-z日 ]{0,150}[a-z])?", 0..20),
        size in 1..60usize,
    ) {
        let mut screen = Screen::new(Size { columns: 20, rows: 5 });
        for piece in lines.iter().map(|line| format!("{line}\r\n")).collect::<String>().as_bytes().chunks(size) {
            screen.feed(piece);
            screen.settle();
        }
        let mut decoder = Decoder::new(Show::Output, 1);
        decoder.feed(screen.take_markup().as_bytes());
        let text = String::from_utf8_lossy(decoder.bytes());
        prop_assert_eq!(text.lines().collect::<Vec<_>>(), lines);
    }

    #[test]
    fn transcript_gives_back_any_range_of_lines(
        lines in proptest::collection::vec("[a-z日]{0,40}", 1..120),
        first in any::<proptest::sample::Index>(),
        count in 1..20usize,
    ) {
        let folder = tempfile::tempdir()?;
        // Small enough for many segments, large enough that none is dropped.
        let mut writer = Writer::new(folder.path(), 16_000);
        for line in &lines {
            writer.append(&format!("{line}\n"));
            writer.flush();
        }
        let first = first.index(lines.len());
        let wanted: String = lines.iter().skip(first).take(count).map(|line| format!("{line}\n")).collect();
        for reader in [writer.reader(), Reader::open(folder.path())] {
            let range = (reader.seek(first as u64 + 1), reader.seek((first + count) as u64 + 1));
            prop_assert_eq!(&reader.excerpt(range, Show::Everything, 0, 10_000).head, &wanted);
            prop_assert_eq!(reader.line_count(), lines.len() as u64);
            prop_assert_eq!(reader.dropped(Position::default(), reader.end()), None);
        }
    }

    #[test]
    fn frames_survive_any_split(inputs in proptest::collection::vec(any::<String>(), 1..5), size in 1..50usize) {
        let request = |input| Request { version: 1, sender: None, written: None, caller: String::new(), budget: Budget::default(), op: Op::Send { input } };
        let sent: Vec<Request> = inputs.into_iter().map(request).collect();
        let wire: Vec<u8> = sent.iter().flat_map(|request| frame::encode(request).unwrap()).collect();
        let (mut buffer, mut received) = (Vec::new(), Vec::<Request>::new());
        for piece in wire.chunks(size) {
            buffer.extend(piece);
            received.extend(std::iter::from_fn(|| frame::take::<Request>(&mut buffer).unwrap()));
        }
        prop_assert_eq!(received, sent);
    }
}
