//! Fixed bounds, each far above real use. `docs/limits.md` lists them for users.

use std::ops::RangeInclusive;

pub const INPUT_BYTES: usize = 4 << 20;
/// Linux refuses a single argument of 128 KiB.
pub const COMMAND_BYTES: usize = 100_000;
pub const KEYS: usize = 1_000;
pub const PATTERN_BYTES: usize = 4_096;
pub const COMPILED_PATTERN_BYTES: usize = 4 << 20;
pub const PROMPT_CHARS: usize = 200;
/// Room for the largest input even if JSON spells every byte as `\u0000`.
pub const FRAME_BYTES: usize = 32 << 20;

pub const TIMEOUT_MS: RangeInclusive<u64> = 0..=86_400_000;
pub const MAX_CHARS: RangeInclusive<u64> = 1..=1_000_000;
pub const COLUMNS: RangeInclusive<u64> = 10..=1_000;
pub const ROWS: RangeInclusive<u64> = 2..=500;
