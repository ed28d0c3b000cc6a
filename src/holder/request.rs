//! Turns a request on the wire into an event for the machine, checking what it can on the way.

use super::events::{Ask, ClientId, Conditions, Event, Origin, RawInput, Sender};
use crate::error::{Error, Result};
use crate::protocol::{Budget, Moment, Op, Request, Terms, compile_pattern};
use crate::terminal::keys;
use crate::terminal::screen::{Screen, Size};
use crate::{limits, refuse};

/// Who made `request`, and on what terms.
pub fn origin(client: ClientId, request: &Request, now: Moment) -> Origin {
    let Request { caller, sender, written, budget, .. } = request;
    Origin {
        client,
        caller: caller.clone(),
        sender: Sender(sender.as_ref().unwrap_or(caller).clone()),
        written: written.unwrap_or(now).min(now),
        arrived: now,
        budget: Budget {
            timeout_ms: budget.timeout_ms.min(*limits::TIMEOUT_MS.end()),
            max_chars: budget.max_chars.clamp(1, *limits::MAX_CHARS.end() as usize),
        },
    }
}

/// `None` for a request that the machine does not know.
pub fn event(origin: Origin, op: Op, screen: &Screen) -> Result<Option<Event>> {
    let client = origin.client;
    let ask = match op {
        Op::Delivered => return Ok(Some(Event::Delivered { client, with_output: true })),
        Op::ResultsDelivered => return Ok(Some(Event::Delivered { client, with_output: false })),
        Op::Start(_) | Op::Attach | Op::Type { .. } | Op::Unknown => return Ok(None),
        Op::Send { input, terms } => Ask::Send(input, conditions(&terms)?),
        Op::Raw { input, keys } => Ask::Raw(raw_input(input, keys, screen)?),
        Op::Read { wait_for, screen } => {
            let compile = |pattern: String| compile_pattern("wait_for", &pattern);
            Ask::Read { wait_for: wait_for.map(compile).transpose()?, screen }
        }
        Op::Interrupt => Ask::Interrupt,
        Op::Pause => Ask::Pause,
        Op::Resume => Ask::Resume,
        Op::Resize { columns, rows } => Ask::Resize(new_size(screen.size(), columns, rows)?),
        Op::Close => Ask::Close,
        Op::Kernel(op) => Ask::Kernel(op),
        Op::Describe { shows_prompt } => Ask::Describe { shows_prompt },
    };
    Ok(Some(Event::Asked(origin, ask)))
}

pub fn conditions(terms: &Terms) -> Result<Conditions> {
    let Terms { wait_for, stop_on_error, returns_once_typed } = terms.clone();
    let wait_for = wait_for.map(|pattern| compile_pattern("wait_for", &pattern)).transpose()?;
    Ok(Conditions { wait_for, stop_on_error, returns_once_typed })
}

fn raw_input(text: String, mut key_names: Vec<String>, screen: &Screen) -> Result<RawInput> {
    let pressed = key_names.iter().map(|name| keys::encode(name, screen.uses_application_keys()));
    let keys = text.clone() + &pressed.collect::<std::result::Result<String, Error>>()?;
    key_names.retain(|name| !keys::is_text(name));
    Ok(RawInput { text, key_names, keys })
}

fn new_size(old: Size, columns: Option<u16>, rows: Option<u16>) -> Result<Size> {
    let columns = columns.unwrap_or(old.columns);
    let rows = rows.unwrap_or(old.rows);
    if !limits::COLUMNS.contains(&columns.into()) || !limits::ROWS.contains(&rows.into()) {
        refuse!("A terminal cannot have {columns} columns and {rows} rows.");
    }
    Ok(Size { columns, rows })
}
