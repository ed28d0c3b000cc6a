//! The tools that act on a session that exists.

use super::arguments::Arguments;
use super::{Reply, lookup, sessions};
use crate::client::Client;
use crate::error::Result;
use crate::protocol::Op;
use crate::refuse;
use crate::terminal::keys;

async fn call(client: &Client, arguments: &Arguments, op: Op) -> Result<Reply> {
    let run = sessions::resolve(client, arguments)?;
    Ok(client.call(run, op, arguments.budget()).await?.into())
}

fn input(arguments: &Arguments) -> String {
    arguments.text("input").unwrap_or_default().to_owned()
}

pub async fn send(client: &Client, arguments: &Arguments) -> Result<Reply> {
    let input = input(arguments);
    // The terminal would act on these in the middle of the line, and run what follows.
    if input.trim().len() > 1 && input.contains(['\x03', '\x04', '\x1a', '\x1c']) {
        refuse!(
            "Nothing was sent: input holds a Ctrl-C, Ctrl-D, Ctrl-Z or Ctrl-\\ character. Spell it as an \
             escape in the program's language, or press it with shell_send_raw keys."
        );
    }
    call(client, arguments, Op::Send { input }).await
}

pub async fn send_raw(client: &Client, arguments: &Arguments) -> Result<Reply> {
    let (input, keys) = (input(arguments), arguments.keys());
    let needs_hint = keys.is_empty() && keys::looks_like_mistaken_escape(&input);
    let run = sessions::resolve(client, arguments)?;
    let mut answer = client.call(run, Op::Raw { input, keys }, arguments.budget()).await?;
    if needs_hint {
        let hint = r#"input was typed literally. To press a key, use keys, such as ["enter"] or ["ctrl-c"]"#;
        answer.report.notes.push(hint.to_owned().into());
    }
    Ok(answer.into())
}

pub async fn read(client: &Client, arguments: &Arguments) -> Result<Reply> {
    let wait_for = arguments.text("wait_for").map(str::to_owned);
    let screen = arguments.flag("screen").unwrap_or(false);
    let Some(query) = lookup::Query::from(arguments)? else {
        return call(client, arguments, Op::Read { wait_for, screen }).await;
    };
    if wait_for.is_some() || screen {
        refuse!(
            "grep, from_line and max_lines look up the transcript as it is, so they do not go with \
             wait_for or screen. Make two calls."
        );
    }
    query.run(client, sessions::resolve(client, arguments)?).await
}

pub async fn control(client: &Client, arguments: &Arguments) -> Result<Reply> {
    let size = |name| arguments.count(name).map(|count| count as u16);
    let op = match (arguments.text("action"), size("columns"), size("rows")) {
        (Some("interrupt"), ..) => Op::Interrupt,
        (Some("pause"), ..) => Op::Pause,
        (Some("resume"), ..) => Op::Resume,
        (Some("resize"), None, None) => refuse!("resize needs columns, rows or both."),
        (Some("resize"), columns, rows) => Op::Resize { columns, rows },
        _ => {
            let run = sessions::resolve(client, arguments)?;
            return Ok(sessions::close(client, run, arguments.budget()).await?.into());
        }
    };
    call(client, arguments, op).await
}
