//! `replhold ls`.

use std::process::ExitCode;

use unicode_width::UnicodeWidthStr;

use super::{Place, say};
use crate::error::Result;
use crate::protocol::Exit;
use crate::tools::listing::{self, Row};

#[derive(clap::Args)]
pub struct Ls {
    /// Also list every ended session whose transcript is still kept
    #[arg(long, short)]
    all: bool,
    #[command(flatten)]
    place: Place,
}

impl Ls {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.place.client("cli")?;
        let rows = listing::rows(&client, self.all).await;
        if rows.is_empty() {
            eprintln!("No sessions in {}.", client.workspace.root.display());
            return Ok(ExitCode::SUCCESS);
        }
        let titles =
            ["ID", "STATUS", "PID", "AGE", "MEMORY", "COMMAND", "LAST LINE"].map(str::to_owned);
        print_table(&[titles].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>());
        Ok(ExitCode::SUCCESS)
    }
}

fn cells(row: &Row) -> [String; 7] {
    let status = row.summary.report.status.as_str();
    let status = match &row.summary.report.exit {
        Some(Exit::Code(code)) => format!("{status} ({code})"),
        Some(Exit::Signal(name)) => format!("{status} ({name})"),
        None => status.to_owned(),
    };
    let (id, pid) = (row.meta.id.to_string(), row.meta.pid.to_string());
    [id, status, pid, row.age(), row.memory().unwrap_or_default(), row.command(), row.last_line()]
}

fn print_table<const N: usize>(rows: &[[String; N]]) {
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in rows {
        // A command line may hold escapes, which must not reach the reader's terminal.
        let pad = |(cell, width): (&String, usize)| {
            cell.replace(char::is_control, " ") + &" ".repeat(width - cell.width() + 2)
        };
        say(row.iter().zip(widths).map(pad).collect::<String>().trim_end());
    }
}
