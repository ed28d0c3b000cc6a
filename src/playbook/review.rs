//! Which cells a review has not yet covered.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Playbook, records};
use crate::error::Result;
use crate::kernel::history::{self, Cell};
use crate::store::events::{self, Logged};
use crate::store::{Run, Workspace};

/// Each keeps its own place, so that neither takes the other's cells.
#[derive(Clone, Copy)]
pub enum ReviewReader {
    Agent,
    Reviewer,
}

/// How far each run's history has been covered.
#[derive(Default, Serialize, Deserialize)]
struct Bookmarks {
    runs: BTreeMap<String, Bookmark>,
}

#[derive(Default, Clone, Copy, Serialize, Deserialize)]
struct Bookmark {
    cell: u64,
    /// The history's length, which spares reading one that has not changed.
    bytes: u64,
}

pub struct Unreviewed {
    /// Each kernel's id and finished cells.
    pub kernels: Vec<(String, Vec<Cell>)>,
    places: Bookmarks,
    path: PathBuf,
}

impl Unreviewed {
    pub fn find(
        workspace: &Workspace,
        reader: ReviewReader,
        counts: impl Fn(&Run) -> bool,
    ) -> Self {
        let path = Playbook::of(workspace).folder.join(match reader {
            ReviewReader::Agent => "reviewed.toml",
            ReviewReader::Reviewer => "reviewed-by-reviewer.toml",
        });
        let before: Bookmarks = records::read(&path).unwrap_or_default();
        let (mut kernels, mut places) = (Vec::new(), Bookmarks::default());
        let mut runs = workspace.runs();
        runs.sort_by_cached_key(|run| std::cmp::Reverse(run.untouched_for()));
        for run in runs.into_iter().filter(counts) {
            let Ok(file) = history::path(&run).metadata() else { continue };
            let mut place = before.runs.get(run.name()).copied().unwrap_or_default();
            if place.bytes != file.len() {
                let cells = cells_after(&run, place.cell);
                let cell = cells.last().map_or(place.cell, |cell| cell.number);
                place = Bookmark { cell, bytes: file.len() };
                kernels.extend((!cells.is_empty()).then(|| (run.id().to_owned(), cells)));
            }
            places.runs.insert(run.name().to_owned(), place);
        }
        Self { kernels, places, path }
    }

    pub fn count(&self) -> usize {
        self.kernels.iter().map(|(_, cells)| cells.len()).sum()
    }

    pub fn mark_reviewed(self) -> Result<()> {
        records::write(&self.path, &self.places)
    }
}

fn cells_after(run: &Run, last: u64) -> Vec<Cell> {
    // A fork or a restore brings cells that ran elsewhere.
    let number = |entry: events::LogEntry| match entry.event {
        Logged::Cell { number } => Some(number),
        _ => None,
    };
    let ran_here: BTreeSet<u64> = events::read(run).into_iter().filter_map(number).collect();
    let (mut cells, is_live) = (history::read(run), run.is_live());
    cells.pop_if(|cell| is_live && cell.outcome.is_none());
    cells.retain(|cell| cell.number > last && ran_here.contains(&cell.number));
    cells
}
