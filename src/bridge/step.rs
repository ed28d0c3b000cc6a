//! When a kernel can take an interrupt.
//!
//! A kernel says that it has begun a cell, or asks a question, a moment before it is ready to be
//! interrupted there. In that moment ipykernel ignores the signal or drops the cell, and R only
//! notes it and then waits for the answer all the same. So an early interrupt is held back.

use std::time::Duration;

use tokio::time::Instant;

use crate::sys::process::{Process, State};

/// Ample for a kernel to get into a step. On a crowded machine it is counted in time on the CPU.
const HEAD_START: Duration = Duration::from_millis(200);
const LONGEST_HOLD: Duration = Duration::from_secs(2);

/// The beginning of a cell, or a question, that a kernel has announced.
pub struct Step {
    announced: Instant,
    cpu_before: Duration,
}

impl Step {
    /// `kernel` is absent where it is somebody else's.
    pub fn announced_now(kernel: Option<Process>) -> Self {
        let cpu_before = kernel.map(|kernel| kernel.cpu).unwrap_or_default();
        Self { announced: Instant::now(), cpu_before }
    }

    pub fn can_be_interrupted(&self, kernel: Option<Process>) -> bool {
        let running = kernel.filter(|kernel| kernel.state == State::Running);
        let worked = running.map(|kernel| kernel.cpu.saturating_sub(self.cpu_before));
        is_under_way(self.announced.elapsed(), worked)
    }
}

/// `worked` is the kernel's time on the CPU in this step, if it is running now.
fn is_under_way(elapsed: Duration, worked: Option<Duration>) -> bool {
    let is_starved = worked.is_some_and(|worked| worked < HEAD_START);
    elapsed >= if is_starved { LONGEST_HOLD } else { HEAD_START }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::just_announced(5, None, false)]
    #[case::asleep_in_the_step(200, None, true)]
    #[case::computing_in_the_step(250, Some(240), true)]
    #[case::its_other_threads_have_the_cpu(60, Some(240), false)]
    #[case::starved(900, Some(30), false)]
    #[case::stuck_on_a_disk(2000, Some(0), true)]
    fn a_kernel_gets_a_head_start(
        #[case] elapsed_ms: u64,
        #[case] worked_ms: Option<u64>,
        #[case] expected: bool,
    ) {
        let worked = worked_ms.map(Duration::from_millis);
        assert_eq!(is_under_way(Duration::from_millis(elapsed_ms), worked), expected);
    }
}
