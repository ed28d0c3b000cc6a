//! What a host allows one call. Past these limits the host gives up on the call, or cuts its
//! reply, and the model learns neither the session's state nor where the rest is.

use std::time::Duration;

use super::call::Call;
use super::outcome::{Body, Gap, Outcome};
use crate::protocol::{Budget, Status};
use crate::wording::Audience;

/// Room in a reply for its fields, a marker and notes.
const FRAME_BYTES: usize = 500;
const LARGEST_MARGIN: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Allowance {
    pub time: Option<Duration>,
    pub bytes: Option<usize>,
}

impl Allowance {
    /// When a call stops waiting for its program, so that there is time to answer.
    fn longest_wait(self) -> Option<Duration> {
        self.time.map(|time| time - margin(time))
    }

    /// When a call that is held up by anything else must be answered all the same.
    pub fn last_moment(self) -> Option<Duration> {
        self.time.map(|time| time - margin(time) / 5)
    }

    /// `spent` is how long the call has waited for its turn. Returns whether its wait is now shorter.
    pub(super) fn apply_to_call(self, call: &mut Call, spent: Duration) -> bool {
        let asked = call.budget();
        let left = self.longest_wait().map(|wait| wait.saturating_sub(spent).as_millis() as u64);
        call.limit_to(Budget {
            timeout_ms: left.unwrap_or(u64::MAX),
            max_chars: self.bytes.map_or(usize::MAX, |bytes| body_bytes(bytes).max(1)),
        });
        call.budget().timeout_ms < asked.timeout_ms
    }

    pub(super) fn explain_short_wait(self, outcome: &mut Outcome) {
        let is_running = outcome.state.as_ref().is_some_and(|it| it.status == Status::Running);
        if let Some(time) = self.time.filter(|_| is_running) {
            let time = humantime::format_duration(time);
            outcome.note(format!("this host ends a call after {time}, so the wait was shortened"));
        }
    }

    /// `max_chars` is not enough where characters take several bytes, or there are many notes.
    pub fn apply_to_reply(self, outcome: &mut Outcome) {
        let Some(allowed) = self.bytes else { return };
        let length = outcome.to_text(Audience::Model).len();
        if length <= allowed {
            return;
        }
        let body = outcome.output.to_text(Audience::Model);
        let each_end = body_bytes(allowed).saturating_sub(length - body.len()) / 2;
        let each_end = each_end.min(body.len() / 2);
        let head = &body[..body.floor_char_boundary(each_end)];
        let tail = &body[body.ceil_char_boundary(body.len() - each_end)..];

        let lines_shown = head.matches('\n').count().saturating_sub(outcome.output.labels.len());
        let max_chars = body_bytes(allowed) / char::MAX_LEN_UTF8;
        let advice = match outcome.state.as_ref().and_then(|state| state.first_line) {
            Some(first) => format!("session_read from_line={}", first + lines_shown as u64),
            None => "ask with".to_owned(),
        };
        let marker = format!("more than this host takes left out: {advice} max_chars={max_chars}");
        let gap = Some(Gap { marker: marker.into(), tail: tail.to_owned() });
        outcome.output = Body { head: head.to_owned(), gap, ..Body::default() };
        if !outcome.fields.to_json().contains_key("cut") {
            outcome.fields.add("cut", true);
        }
    }
}

fn margin(time: Duration) -> Duration {
    (time / 4).min(LARGEST_MARGIN)
}

fn body_bytes(reply_bytes: usize) -> usize {
    reply_bytes.saturating_sub(FRAME_BYTES)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::tools::fields::Fields;
    use crate::tools::{Catalog, Menu};

    #[rstest]
    #[case::within_the_limit(300, 60_000, 0, 60_000)]
    #[case::beyond_it(300, 900_000, 0, 295_000)]
    #[case::after_waiting_its_turn(300, 290_000, 100, 195_000)]
    #[case::a_short_limit(4, 30_000, 0, 3_000)]
    #[case::no_time_left(60, 30_000, 58, 0)]
    fn a_wait_ends_before_the_hosts_does(
        #[case] limit_s: u64,
        #[case] asked_ms: u64,
        #[case] spent_s: u64,
        #[case] given_ms: u64,
    ) {
        let given = serde_json::from_value(json!({ "timeout_ms": asked_ms })).unwrap();
        let mut call = Catalog::of(Menu::All).find("session_read").unwrap().parse(given).unwrap();
        let allowance = Allowance { time: Some(Duration::from_secs(limit_s)), bytes: None };
        let is_shorter = allowance.apply_to_call(&mut call, Duration::from_secs(spent_s));
        assert_eq!((call.budget().timeout_ms, is_shorter), (given_ms, given_ms < asked_ms));
    }

    #[rstest]
    #[case::fits("é", 900, false)]
    #[case::two_bytes("é", 1_100, true)]
    #[case::four_bytes("🦀", 1_100, true)]
    fn a_reply_fits_in_bytes(#[case] letter: &str, #[case] count: usize, #[case] is_cut: bool) {
        let mut outcome = Outcome::new(Fields::default(), format!("<{}>", letter.repeat(count)));
        Allowance { time: None, bytes: Some(2_000) }.apply_to_reply(&mut outcome);
        let text = outcome.to_text(Audience::Model);
        assert!(text.len() <= 2_000 && text.contains("\n<") && text.ends_with('>'), "{text}");
        assert_eq!(text.starts_with("cut=true"), is_cut);
    }
}
