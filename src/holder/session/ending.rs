//! How a session ends, by itself or on request.

use super::{Life, Session};
use crate::holder::closing::Closing;
use crate::holder::kernel::Kernel;
use crate::store::events::Event;
use crate::store::{Ending, Reason, files, now_ms};
use crate::sys::process;

impl Session {
    pub fn reap(&mut self) {
        while let Some((pid, exit)) = process::reap() {
            if pid == self.meta.pid && self.exit.is_none() {
                self.exit = Some(exit);
                if !matches!(self.life, Life::Closing(_)) {
                    self.end(Reason::Exited);
                }
            }
        }
    }

    pub(super) fn end(&mut self, reason: Reason) {
        self.drain();
        self.screen.finish();
        self.save();
        self.database.end(&self.transcript);
        let ending = Ending { exit: self.exit.clone(), reason, at_ms: now_ms() };
        self.events.append("", Event::End(ending.clone()));
        self.events.flush();
        self.life = Life::Ended(ending);
        self.save_progress();
    }

    pub fn close(&mut self, reason: Reason) {
        if !matches!(self.life, Life::Closing(_)) {
            self.typist.give_up();
            let is_idle = self.is_idle_kernel();
            self.kernel.iter_mut().filter(|_| is_idle).for_each(Kernel::hang_up);
            let spared = is_idle.then_some(self.meta.pid);
            self.life = Life::Closing(Closing::begin(
                reason,
                self.exit.is_none(),
                &mut self.foreground.tree,
                spared,
            ));
        }
    }

    /// Whether nothing is left for a holder to hold.
    pub fn is_over(&mut self) -> bool {
        let Life::Ended(ending) = &self.life else { return false };
        if ending.reason == Reason::Exited {
            self.foreground.tree.refresh();
        }
        self.delivery.is_settled()
            && (ending.reason != Reason::Exited || self.foreground.tree.is_empty())
    }

    pub fn retire(mut self) {
        self.drain();
        self.screen.finish();
        self.save();
        self.save_progress();
        for name in files::names_in(self.run.folder()) {
            if name == "socket" || name.starts_with("history-") {
                let _ = std::fs::remove_file(self.run.folder().join(name));
            }
        }
    }
}
