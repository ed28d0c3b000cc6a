//! The people who are attached to the session.

use std::time::{Duration, Instant};

use super::connections::{Client, Connections};
use super::session::{Life, Session};
use crate::protocol::Response;
use crate::store::events::Event;
use crate::terminal::screen::Size;

const FRAME: Duration = Duration::from_millis(15);
const PERSON_TYPED: &str = "a person typed in this session, through replhold attach";

struct Viewer {
    client: Client,
    /// What the screen had taken in when it was last painted for this viewer.
    shown: Option<(u64, Size)>,
    is_mid_line: bool,
}

#[derive(Default)]
pub struct Viewers {
    all: Vec<Viewer>,
    next_frame: Option<Instant>,
    is_behind: bool,
}

impl Viewers {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(&mut self, client: Client) {
        self.all.push(Viewer { client, shown: None, is_mid_line: false });
    }

    pub fn remove(&mut self, client: Client) {
        self.all.retain(|viewer| viewer.client != client);
    }

    pub fn due(&self) -> Option<Instant> {
        self.next_frame.filter(|_| self.is_behind)
    }

    /// Sends the screen to each viewer that lacks it and has taken the one before.
    pub fn advance(&mut self, session: &Session, clients: &mut Connections) {
        let version = Some((session.screen.tally().bytes, session.screen.size()));
        let mut behind = self
            .all
            .iter_mut()
            .filter(|viewer| viewer.shown != version && clients.is_drained(viewer.client))
            .peekable();
        self.is_behind = behind.peek().is_some();
        let has_ended = matches!(session.life, Life::Ended(_));
        if self.is_behind && (has_ended || self.next_frame.is_none_or(|due| due <= Instant::now()))
        {
            let picture = Response::Picture(session.screen.paint());
            for viewer in behind.collect::<Vec<_>>() {
                viewer.shown = version;
                clients.respond(viewer.client, &picture);
            }
            (self.next_frame, self.is_behind) = (Some(Instant::now() + FRAME), false);
        }
        if has_ended {
            self.all.drain(..).for_each(|viewer| clients.dismiss(viewer.client));
        }
    }

    /// Types a person's keys. What they were is never logged: passwords are why people attach.
    pub fn type_for(&mut self, client: Client, caller: &str, input: &str, session: &mut Session) {
        let viewer = self.all.iter_mut().find(|viewer| viewer.client == client);
        let Some(viewer) = viewer.filter(|_| session.is_live()) else { return };
        session.type_input(input, Vec::new(), false);
        session.person_is_typing = true;
        if !std::mem::replace(&mut viewer.is_mid_line, !input.ends_with(['\r', '\n'])) {
            session.events.append(caller, Event::Input { raw: true, text: None, keys: Vec::new() });
        }
        if !session.notes.iter().any(|note| note == PERSON_TYPED) {
            session.notes.push(PERSON_TYPED.to_owned());
        }
    }
}
