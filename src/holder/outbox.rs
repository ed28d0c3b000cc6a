//! The output, notes, news and kernel results that have not reached a caller.
//!
//! What a reply holds is only lent: the next caller does not get it too, but unless its own
//! caller confirms it, it comes back.

use std::collections::VecDeque;
use std::rc::Rc;

use super::events::{ClientId, Sender, Span};
use crate::protocol::{KernelReport, Moment, Notice, Stop};
use crate::store::transcript::Position;

const RESULTS_KEPT: usize = 8;
const ENDS_KEPT: usize = 16;
const IMAGES_IN_A_REPLY: usize = 8;

enum Content {
    Output(Span),
    Note(Notice),
    /// The program answered input with an error.
    Failure,
    /// A kernel has ended a transaction without a commit.
    Rollback,
    NewFolder(String),
    Stop(Rc<Stop>),
    Result {
        report: Box<KernelReport>,
        at: Moment,
    },
}

struct Parcel {
    content: Content,
    /// The sender whose input it came of.
    owner: Option<Sender>,
    lent_to: Vec<ClientId>,
}

#[derive(Default)]
pub struct Outbox {
    /// The oldest first.
    parcels: Vec<Parcel>,
    /// Output before this has been made into parcels.
    end: Position,
    /// The latest times at which that moved on, each with where it had been.
    earlier_ends: VecDeque<(Moment, Position)>,
    /// The latest that has reached a caller, who needs only what a step has changed since.
    known_stop: Option<Rc<Stop>>,
}

/// What one reply may take.
pub struct Claim<'a> {
    pub client: ClientId,
    /// What came after these is the caller's, even if another has been given it since.
    pub since: Position,
    pub began: Moment,
    /// Otherwise the reply is a picture of the screen, and the output stays here.
    pub takes_output: bool,
    /// What is older, and belongs to one of these, is left for them.
    pub leaves_to: &'a [Sender],
    /// Where a debugger is now. A stop that it has left is no news.
    pub stop: Option<&'a Rc<Stop>>,
}

#[derive(Default)]
pub struct Loan {
    pub spans: Vec<Span>,
    pub notes: Vec<Notice>,
    pub failed: bool,
    pub rolled_back: bool,
    pub cwd: Option<String>,
    pub stop: Option<Stop>,
    pub results: KernelReport,
}

impl Outbox {
    pub fn end(&self) -> Position {
        self.end
    }

    /// What [`Self::end`] was at a recent moment.
    pub fn end_as_of(&self, moment: Moment) -> Position {
        let moved = self.earlier_ends.iter().find(|(at, _)| *at > moment);
        moved.map_or(self.end, |(_, end)| *end)
    }

    /// All output before this has been confirmed.
    pub fn delivered(&self) -> Position {
        self.parcels.iter().find_map(Parcel::span).map_or(self.end, |(from, _)| from)
    }

    pub fn has_loans(&self) -> bool {
        self.parcels.iter().any(|parcel| !parcel.lent_to.is_empty())
    }

    /// The earlier output that nobody has been given, and then all that follows `since`.
    pub fn unclaimed(&self, since: Position) -> Vec<Span> {
        let unlent = self.parcels.iter().filter(|parcel| parcel.lent_to.is_empty());
        let earlier = unlent.filter_map(Parcel::span).filter(|(from, _)| *from < since);
        joined(earlier.chain([(since, self.end)]))
    }

    /// The transcript has grown to `end`.
    pub fn add_output(&mut self, end: Position, at: Moment, owner: Option<Sender>) {
        if end > self.end {
            if self.earlier_ends.len() == ENDS_KEPT {
                self.earlier_ends.pop_front();
            }
            self.earlier_ends.push_back((at, self.end));
            self.add(Content::Output((self.end, end)), owner);
            self.end = end;
        }
    }

    pub fn add_note(&mut self, note: Notice, owner: Option<Sender>) {
        let is_the_same = |parcel: &Parcel| {
            let says_it = matches!(&parcel.content, Content::Note(other) if *other == note);
            says_it && parcel.owner == owner && parcel.lent_to.is_empty()
        };
        if !self.parcels.iter().any(is_the_same) {
            self.add(Content::Note(note), owner);
        }
    }

    pub fn add_failure(&mut self, owner: Option<Sender>) {
        let is_the_same = |parcel: &Parcel| {
            let says_it = matches!(parcel.content, Content::Failure);
            says_it && parcel.owner == owner && parcel.lent_to.is_empty()
        };
        if !self.parcels.iter().any(is_the_same) {
            self.add(Content::Failure, owner);
        }
    }

    pub fn add_rollback(&mut self) {
        self.parcels.retain(|parcel| !matches!(parcel.content, Content::Rollback));
        self.add(Content::Rollback, None);
    }

    pub fn add_folder(&mut self, folder: String, owner: Option<Sender>) {
        self.parcels.retain(|parcel| !matches!(parcel.content, Content::NewFolder(_)));
        self.add(Content::NewFolder(folder), owner);
    }

    pub fn add_stop(&mut self, stop: Rc<Stop>, owner: Option<Sender>) {
        self.parcels.retain(|parcel| !matches!(parcel.content, Content::Stop(_)));
        self.add(Content::Stop(stop), owner);
    }

    pub fn add_result(&mut self, report: KernelReport, at: Moment, owner: Option<Sender>) {
        let is_result = |parcel: &Parcel| matches!(parcel.content, Content::Result { .. });
        if self.parcels.iter().filter(|parcel| is_result(parcel)).count() == RESULTS_KEPT
            && let Some(oldest) = self.parcels.iter().position(is_result)
        {
            self.parcels.remove(oldest);
        }
        self.add(Content::Result { report: report.into(), at }, owner);
    }

    fn add(&mut self, content: Content, owner: Option<Sender>) {
        self.parcels.push(Parcel { content, owner, lent_to: Vec::new() });
    }

    /// `running_cell` takes the place of any cell that has finished.
    pub fn lend(&mut self, claim: &Claim, running_cell: Option<u64>) -> Loan {
        self.take_back(claim.client);
        let mut loan = Loan::default();
        for parcel in self.parcels.iter_mut().filter(|parcel| parcel.goes_with(claim)) {
            match &parcel.content {
                Content::Output(span) => {
                    loan.spans.extend(Some(*span).filter(|(from, _)| *from < claim.since));
                    if !claim.takes_output {
                        continue;
                    }
                }
                Content::Note(note) => loan.notes.push(note.clone()),
                Content::Failure => loan.failed = true,
                Content::Rollback => loan.rolled_back = true,
                Content::NewFolder(folder) => loan.cwd = Some(folder.clone()),
                Content::Stop(stop) => loan.stop = Some(stop.after(self.known_stop.as_deref())),
                Content::Result { report, .. } => loan.merge(*report.clone()),
            }
            parcel.lent_to.push(claim.client);
        }
        loan.spans = joined(loan.spans.into_iter().chain([(claim.since, self.end)]));
        if running_cell.is_some() {
            loan.move_on_to(running_cell);
        }
        loan.drop_extra_images();
        loan
    }

    pub fn confirm(&mut self, client: ClientId, with_output: bool) {
        for parcel in self.parcels.iter().filter(|parcel| parcel.lent_to.contains(&client)) {
            if let Content::Stop(stop) = &parcel.content {
                self.known_stop = Some(stop.clone());
            }
        }
        self.parcels.retain(|parcel| {
            !parcel.lent_to.contains(&client) || (parcel.span().is_some() && !with_output)
        });
        self.take_back(client);
    }

    pub fn take_back(&mut self, client: ClientId) {
        for parcel in &mut self.parcels {
            parcel.lent_to.retain(|&other| other != client);
        }
    }
}

impl Parcel {
    fn span(&self) -> Option<Span> {
        match self.content {
            Content::Output(span) => Some(span),
            _ => None,
        }
    }

    fn goes_with(&self, claim: &Claim) -> bool {
        let is_new = match &self.content {
            Content::Output((from, _)) => *from >= claim.since,
            Content::Result { at, .. } => *at > claim.began,
            Content::Stop(stop) if claim.stop.is_none_or(|now| !Rc::ptr_eq(now, stop)) => {
                return false;
            }
            Content::Note(_)
            | Content::Stop(_)
            | Content::Failure
            | Content::Rollback
            | Content::NewFolder(_) => false,
        };
        let is_left = self.owner.as_ref().is_some_and(|owner| claim.leaves_to.contains(owner));
        is_new || (self.lent_to.is_empty() && !is_left)
    }
}

impl Loan {
    fn merge(&mut self, later: KernelReport) {
        let KernelReport {
            cell,
            error,
            images,
            text,
            interpreter,
            language,
            loss,
            reloaded,
            stale,
        } = later;
        if cell.is_some() {
            self.move_on_to(cell);
            self.results.error = error;
        }
        let results = &mut self.results;
        results.images.extend(images);
        results.text = [results.text.as_str(), &text].join("\n").trim_matches('\n').to_owned();
        results.interpreter = results.interpreter.take().or(interpreter);
        results.language = results.language.take().or(language);
        results.loss = results.loss.take().or(loss);
        results.reloaded.extend(reloaded);
        results.stale = stale;
    }

    /// A reply's header is about one cell, so the failure of an earlier one becomes a note.
    fn move_on_to(&mut self, cell: Option<u64>) {
        if let (Some(cell), Some(error)) = (self.results.cell, self.results.error.take()) {
            self.notes.push(Notice::CellHadFailed { cell, error });
        }
        self.results.cell = cell;
    }

    fn drop_extra_images(&mut self) {
        let count = self.results.images.len().saturating_sub(IMAGES_IN_A_REPLY);
        if count > 0 {
            self.results.images.drain(..count);
            self.notes.push(Notice::ImagesLeftOut { count });
        }
    }
}

/// Makes one span of any that touch.
fn joined(spans: impl Iterator<Item = Span>) -> Vec<Span> {
    let mut joined: Vec<Span> = Vec::new();
    for (from, to) in spans {
        match joined.last_mut() {
            Some((_, end)) if *end == from => *end = to,
            _ => joined.push((from, to)),
        }
    }
    joined
}
