use proptest::prelude::*;

use super::{Position, Reader, Writer};
use crate::store::markup::Show;
use crate::testing::seeded;

proptest! {
    #![proptest_config(seeded(200))]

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
}
