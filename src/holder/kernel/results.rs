//! What the kernel has said that no caller has confirmed. Like output, it is lent to a reply, and
//! comes with the next if that reply is lost or nobody was waiting.

use std::time::Instant;

use crate::holder::connections::Client;
use crate::protocol::KernelReport;

const KEPT: usize = 8;
const IMAGES_IN_A_REPLY: usize = 8;

struct Finished {
    at: Instant,
    report: KernelReport,
    refusal: Option<String>,
    lent_to: Vec<Client>,
}

#[derive(Default)]
pub struct Results(Vec<Finished>);

impl Results {
    pub fn add(&mut self, report: KernelReport, refusal: Option<String>) {
        if self.0.len() == KEPT {
            self.0.remove(0);
        }
        self.0.push(Finished { at: Instant::now(), report, refusal, lent_to: Vec::new() });
    }

    /// Why the request that was made at `began` was refused, if it was.
    pub fn take_refusal(&mut self, began: Instant) -> Option<String> {
        self.0.pop_if(|last| last.at >= began && last.refusal.is_some())?.refusal
    }

    /// Merges what nobody has been given, and what has finished since the call `began`.
    pub fn lend(
        &mut self,
        client: Client,
        began: Instant,
        running: Option<u64>,
        notes: &mut Vec<crate::protocol::Remark>,
    ) -> KernelReport {
        let mut merged = KernelReport::default();
        let mut supersede = |merged: &mut KernelReport, cell| {
            if let (Some(earlier), Some(error)) =
                (std::mem::replace(&mut merged.cell, cell), merged.error.take())
            {
                notes.push(format!("cell {earlier} had ended with {error}").into());
            }
        };
        let mut refusals = Vec::new();
        for finished in self.0.iter_mut().filter(|f| f.lent_to.is_empty() || f.at >= began) {
            finished.lent_to.push(client);
            let KernelReport { cell, error, images, text, interpreter, loss } =
                finished.report.clone();
            if cell.is_some() {
                supersede(&mut merged, cell);
                merged.error = error;
            }
            merged.images.extend(images);
            merged.text = [merged.text.as_str(), &text].join("\n").trim_matches('\n').to_owned();
            merged.interpreter = merged.interpreter.or(interpreter);
            merged.loss = merged.loss.or(loss);
            refusals.extend(finished.refusal.clone());
        }
        if running.is_some() {
            supersede(&mut merged, running);
        }
        notes.extend(refusals.into_iter().map(Into::into));
        if let Some(extra @ 1..) = merged.images.len().checked_sub(IMAGES_IN_A_REPLY) {
            merged.images.drain(..extra);
            notes.push(format!("{extra} images of earlier cells are left out").into());
        }
        merged
    }

    pub fn confirm(&mut self, client: Client) {
        self.0.retain(|finished| !finished.lent_to.contains(&client));
    }

    pub fn take_back(&mut self, client: Client) {
        self.0.iter_mut().for_each(|finished| finished.lent_to.retain(|&other| other != client));
    }
}
