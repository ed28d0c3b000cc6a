//! Numbers the program's waits, and remembers which of them each sender has been shown.
//!
//! Input is typed only if it is meant for the wait that it would go to. It is not in two cases:
//! that wait is a question which its sender had not seen when it wrote the input, or the last
//! thing that its sender had seen was a question which has gone.

use std::collections::VecDeque;

use crate::holder::events::{ClientId, Origin, Prompt, Sender, Spot};
use crate::protocol::Moment;

/// More than the calls that can wait at once.
const REMEMBERED: usize = 512;

/// A reply, or a refusal that quoted the prompt.
pub struct Showing {
    pub sender: Sender,
    pub at: Moment,
    /// The wait that it told of, unless it found the program busy.
    pub wait: Option<u64>,
    pub is_question: bool,
    /// Until it is confirmed, its sender may or may not have it.
    pub unconfirmed: Option<ClientId>,
}

enum Memory {
    Shown(Showing),
    /// What this sender wrote then has been typed, so its later input is meant for a later wait.
    Typed {
        sender: Sender,
        written: Moment,
        arrived: Moment,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clearance {
    Clear,
    UnseenQuestion,
    QuestionHasGone,
    /// It depends on a reply that is still on its way.
    Undecided,
}

#[derive(Default)]
pub struct Waits {
    count: u64,
    /// Where the latest wait was, if nothing has been typed since.
    latest: Option<Spot>,
    last_input: Moment,
    last_sender: Option<Sender>,
    memories: VecDeque<Memory>,
}

impl Waits {
    /// The number of the wait at `prompt`: the latest one's, unless it is another.
    pub fn number(&mut self, prompt: &Prompt) -> u64 {
        if !self.latest.as_ref().is_some_and(|latest| prompt.spot.is_same_as(latest)) {
            self.begin();
            self.latest = Some(prompt.spot.clone());
        }
        self.count
    }

    /// Ends the latest wait, and returns the number of a new one.
    pub fn begin(&mut self) -> u64 {
        self.latest = None;
        self.count += 1;
        self.count
    }

    /// The program is given input, which ends the latest wait. `sender` is `None` for a person.
    pub fn note_input(&mut self, at: Moment, sender: Option<Sender>) {
        self.latest = None;
        self.last_input = at;
        self.last_sender = sender;
    }

    pub fn last_input(&self) -> Moment {
        self.last_input
    }

    pub fn last_sender(&self) -> Option<&Sender> {
        self.last_sender.as_ref()
    }

    /// The call's input has begun to be typed.
    pub fn note_typed(&mut self, Origin { sender, written, arrived, .. }: &Origin) {
        self.remember(Memory::Typed {
            sender: sender.clone(),
            written: *written,
            arrived: *arrived,
        });
    }

    pub fn note_shown(&mut self, showing: Showing) {
        self.remember(Memory::Shown(showing));
    }

    fn remember(&mut self, memory: Memory) {
        if self.memories.len() == REMEMBERED {
            self.memories.pop_front();
        }
        self.memories.push_back(memory);
    }

    pub fn confirm(&mut self, client: ClientId) {
        for memory in self.memories.iter_mut().rev() {
            if let Memory::Shown(showing) = memory
                && showing.unconfirmed == Some(client)
            {
                showing.unconfirmed = None;
                return;
            }
        }
    }

    pub fn take_back(&mut self, client: ClientId) {
        let is_lost =
            |memory: &Memory| memory.showing().is_some_and(|it| it.unconfirmed == Some(client));
        self.memories.retain(|memory| !is_lost(memory));
    }

    /// Whether the latest reply said that the program waits, and it has had no input since.
    pub fn is_known_to_wait(&self) -> bool {
        let latest = self.memories.iter().rev().find_map(Memory::showing);
        latest.is_some_and(|showing| showing.wait.is_some() && showing.at > self.last_input)
    }

    /// Whether the call's input may be typed at the wait `number`.
    pub fn clear(&self, origin: &Origin, number: u64, is_question: bool) -> Clearance {
        let sender = &origin.sender;
        let has_questions =
            self.memories.iter().filter_map(Memory::showing).any(|it| it.is_question);
        if !is_question && !has_questions {
            return Clearance::Clear;
        }
        let is_known = |memory: &&Memory| match memory {
            Memory::Shown(showing) => showing.at < origin.written,
            Memory::Typed { arrived, .. } => memory.sender() == sender && *arrived < origin.arrived,
        };
        let mut known: Vec<&Memory> = self.memories.iter().filter(is_known).collect();
        let if_all_arrive = clearance(&known, sender, number, is_question);
        known.retain(|memory| memory.showing().is_none_or(|showing| showing.unconfirmed.is_none()));
        match clearance(&known, sender, number, is_question) {
            if_none_arrives if if_none_arrives == if_all_arrive => if_all_arrive,
            _ => Clearance::Undecided,
        }
    }
}

fn clearance(known: &[&Memory], sender: &Sender, number: u64, is_question: bool) -> Clearance {
    let own = || known.iter().filter(|memory| memory.sender() == sender);
    let shows_this = |memory: &&Memory| memory.showing().is_some_and(|it| it.wait == Some(number));
    if is_question {
        // A sender that is new here, as each run of the command line is, goes by what others saw.
        let was_seen = match own().next() {
            Some(_) => own().any(shows_this),
            None => known.iter().any(shows_this),
        };
        return if was_seen { Clearance::Clear } else { Clearance::UnseenQuestion };
    }
    let latest = known.iter().max_by_key(|memory| memory.at());
    let own_latest = own().max_by_key(|memory| memory.at());
    let was_question =
        |memory: &&Memory| memory.showing().is_some_and(|showing| showing.is_question);
    if latest.is_some_and(was_question) || own_latest.is_some_and(was_question) {
        Clearance::QuestionHasGone
    } else {
        Clearance::Clear
    }
}

impl Memory {
    fn showing(&self) -> Option<&Showing> {
        match self {
            Self::Shown(showing) => Some(showing),
            Self::Typed { .. } => None,
        }
    }

    fn sender(&self) -> &Sender {
        match self {
            Self::Shown(Showing { sender, .. }) | Self::Typed { sender, .. } => sender,
        }
    }

    fn at(&self) -> Moment {
        match self {
            Self::Shown(Showing { at, .. }) | Self::Typed { written: at, .. } => *at,
        }
    }
}
