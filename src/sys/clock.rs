//! The monotonic clock. Unlike an `Instant`, a reading of it can be sent to another process.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::protocol::Moment;

pub fn now() -> Moment {
    let reading = Duration::try_from(clock_gettime(ClockId::Monotonic));
    Moment::default() + reading.unwrap_or_default()
}
