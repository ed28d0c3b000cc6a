//! The people who are attached to the session.

use std::time::Duration;

use super::connections::Connections;
use super::events::ClientId;
use crate::protocol::{Moment, Response};
use crate::terminal::screen::{Screen, Size};

const FRAME: Duration = Duration::from_millis(15);

struct Viewer {
    client: ClientId,
    /// What the screen had taken in when it was last painted for this viewer.
    shown: Option<(u64, Size)>,
    is_mid_line: bool,
}

#[derive(Default)]
pub struct Viewers {
    all: Vec<Viewer>,
    next_frame: Moment,
    is_behind: bool,
}

impl Viewers {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(&mut self, client: ClientId) {
        self.all.push(Viewer { client, shown: None, is_mid_line: false });
    }

    pub fn remove(&mut self, client: ClientId) {
        self.all.retain(|viewer| viewer.client != client);
    }

    pub fn due(&self) -> Option<Moment> {
        self.is_behind.then_some(self.next_frame)
    }

    /// Sends the screen to each viewer that lacks it and has taken the one before.
    pub fn advance(
        &mut self,
        now: Moment,
        screen: &Screen,
        has_ended: bool,
        clients: &mut Connections,
    ) {
        let version = Some((screen.counts().bytes, screen.size()));
        let is_behind =
            |viewer: &&mut Viewer| viewer.shown != version && clients.is_drained(viewer.client);
        let behind: Vec<&mut Viewer> = self.all.iter_mut().filter(is_behind).collect();
        self.is_behind = !behind.is_empty();
        if self.is_behind && (has_ended || self.next_frame <= now) {
            let picture = screen.paint();
            for viewer in behind {
                viewer.shown = version;
                clients.respond(viewer.client, Response::Picture(picture.clone()));
            }
            self.next_frame = now + FRAME;
            self.is_behind = false;
        }
        if has_ended {
            for viewer in self.all.drain(..) {
                clients.dismiss(viewer.client);
            }
        }
    }

    /// Says whether these keys begin a line, or gives `None` if they are not a viewer's.
    pub fn note_keys(&mut self, client: ClientId, keys: &str) -> Option<bool> {
        let viewer = self.all.iter_mut().find(|viewer| viewer.client == client)?;
        let begins_line = !viewer.is_mid_line;
        viewer.is_mid_line = !keys.ends_with(['\r', '\n']);
        Some(begins_line)
    }
}
