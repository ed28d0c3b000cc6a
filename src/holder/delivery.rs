//! How much of the transcript has reached a caller.
//!
//! Output in a reply is only lent: the next caller does not get it too, but unless its own
//! caller confirms it, it comes back.

use super::connections::Client;
use crate::store::transcript::Position;

struct Loan {
    /// `None` once confirmed.
    client: Option<Client>,
    from: Position,
    to: Position,
}

#[derive(Default)]
pub struct Delivery {
    delivered: Position,
    loans: Vec<Loan>,
}

impl Delivery {
    /// Everything before this has been confirmed.
    pub fn delivered(&self) -> Position {
        self.delivered
    }

    /// Where the output that nobody has been given starts.
    pub fn unclaimed(&self) -> Position {
        self.reach(|_| true)
    }

    pub fn is_settled(&self) -> bool {
        self.loans.iter().all(|loan| loan.client.is_none())
    }

    pub fn lend(&mut self, client: Client, from: Position, to: Position) {
        self.take_back(client);
        self.loans.push(Loan { client: Some(client), from, to });
    }

    pub fn confirm(&mut self, client: Client) {
        for loan in self.loans.iter_mut().filter(|loan| loan.client == Some(client)) {
            loan.client = None;
        }
        let delivered = self.reach(|loan| loan.client.is_none());
        self.loans.retain(|loan| loan.client.is_some() || loan.to > delivered);
        self.delivered = delivered;
    }

    pub fn take_back(&mut self, client: Client) {
        self.loans.retain(|loan| loan.client != Some(client));
    }

    /// How far the chosen loans go on from what is delivered, without a gap.
    fn reach(&self, counts: impl Fn(&Loan) -> bool) -> Position {
        let mut end = self.delivered;
        let extends = |end, loan: &Loan| counts(loan) && loan.from <= end && loan.to > end;
        while let Some(loan) = self.loans.iter().find(|loan| extends(end, loan)) {
            end = loan.to;
        }
        end
    }
}
