//! `session_control stacks`. It only asks the holder for the status, so it consumes no output.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::{Client, Ticket};
use crate::error::Result;
use crate::protocol::{Budget, Occupation};
use crate::stacks::{self, Group, Stacks};
use crate::store::Run;
use crate::tools::fields::Fields;
use crate::tools::outcome::{Outcome, SessionState};
use crate::tools::text::count_fitting;
use crate::wording::Wording;

pub async fn stacks(client: &Client, ticket: &Ticket, run: Run, budget: Budget) -> Result<Outcome> {
    let deadline = Instant::now() + Duration::from_millis(budget.timeout_ms);
    let report = client.describe(&run).await?.report;
    // The ticket is kept, so that an interrupt written after this call finds the stacks taken.
    let Stacks { groups, notes } = stacks::take(client, &run, deadline).await?;
    ticket.release();

    let fields =
        Fields::of_status(run.id(), &report).maybe("doing", report.doing.map(Occupation::as_str));
    let (text, left_out) = fit(&groups, budget.max_chars);
    let state = Some(SessionState::of(&run, &report));
    let mut outcome = Outcome { notes, state, ..Outcome::new(fields, text) };
    if left_out > 0 {
        outcome.mark_cut(Wording::new(|to| {
            let threads = if left_out == 1 { "thread" } else { "threads" };
            format!("{left_out} {threads} cut or left out: raise {}", to.argument("max_chars"))
        }));
    }
    Ok(outcome)
}

/// The whole groups that fit, or else the start of the first; and how many threads that slights.
fn fit(groups: &[Group], max_chars: usize) -> (String, usize) {
    let texts: Vec<String> = groups.iter().map(|group| group.lines.join("\n")).collect();
    let whole = count_fitting(&texts, max_chars + 1);
    let text = match groups.first() {
        Some(Group { lines, .. }) if whole == 0 => {
            lines[..count_fitting(lines, max_chars + 1)].join("\n")
        }
        _ => texts[..whole].join("\n"),
    };
    (text, groups[whole..].iter().map(|group| group.threads).sum())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::exactly(11, "a:\n 1\nb:\n 2", 0)]
    #[case::whole_groups(10, "a:\n 1", 3)]
    #[case::part_of_the_first(4, "a:", 5)]
    #[case::nothing(1, "", 5)]
    fn groups_fit(#[case] max_chars: usize, #[case] text: &str, #[case] left_out: usize) {
        let group =
            |threads, lines: [&str; 2]| Group { threads, lines: lines.map(Into::into).into() };
        let groups = [group(2, ["a:", " 1"]), group(3, ["b:", " 2"])];
        assert_eq!(fit(&groups, max_chars), (text.to_owned(), left_out));
    }
}
