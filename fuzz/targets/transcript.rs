//! What was appended is found again, under its own line number, from memory and from disk.
#![no_main]

use regex::Regex;
use replhold::fuzzing::markup::Show;
use replhold::fuzzing::transcript::{Position, Reader, Writer};

fn check(reader: &Reader, text: &str, max_chars: usize) {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let all = (Position::default(), reader.end());
    assert_eq!(reader.line_count(), lines.len() as u64);
    let dropped = reader.dropped(all.0, all.1);
    for (line, number) in lines.iter().zip(1..) {
        if !dropped.is_some_and(|gone| (gone.first..=gone.last + 1).contains(&number)) {
            let span = (reader.seek(number), reader.seek(number + 1));
            assert_eq!(reader.excerpt(span, Show::Everything, 0, 1 << 20).head, *line);
        }
    }
    let excerpt = reader.excerpt(all, Show::Output, 0, max_chars);
    let head = excerpt.head.strip_suffix('\n').unwrap_or(&excerpt.head);
    let tail = excerpt.cut.as_ref().map_or("", |cut| &cut.tail);
    assert!(head.chars().count() + tail.chars().count() <= max_chars);
    if dropped.is_some() {
        return assert_eq!(excerpt.dropped, dropped);
    }
    assert!(text.starts_with(&excerpt.head) && text.ends_with(tail), "{excerpt:?}");
    match &excerpt.cut {
        None => assert_eq!(excerpt.head, text),
        Some(cut) => assert_eq!(cut.lines.first, excerpt.head.matches('\n').count() as u64 + 1),
    }
    thread_local!(static LETTER: Regex = Regex::new("a").unwrap());
    let matches = LETTER.with(|letter| reader.grep(letter, all.0, u64::MAX, max_chars));
    assert_eq!(matches.count(), lines.iter().filter(|line| line.contains('a')).count() as u64);
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<(bool, &str)>)| {
    let (cap, max_chars, pieces) = input;
    let folder = tempfile::tempdir().unwrap();
    // So small that a short input fills segments and meets the cap.
    let mut writer = Writer::new(folder.path(), 64 + 8 * u64::from(cap));
    let mut text = String::new();
    for (flushes, piece) in pieces {
        let piece = piece.replace(|c: char| c.is_control(), "\n");
        writer.append(&piece);
        text += &piece;
        if flushes {
            writer.flush();
        }
    }
    writer.flush();
    for reader in [writer.reader(), Reader::open(folder.path())] {
        check(&reader, &text, usize::from(max_chars) + 1);
    }
});
