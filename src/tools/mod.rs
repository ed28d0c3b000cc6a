//! The tools: their descriptions, arguments and replies, apart from any way of reaching them.

mod arguments;
mod catalog;
mod exec;
mod kernel;
pub mod listing;
mod lookup;
mod reply;
mod sessions;
mod terminal;

use serde_json::{Map, Value};

pub use catalog::{Menu, Tool};
pub use reply::{Reply, age, megabytes, shorten};
pub use sessions::{close_all, close_id, find};

use crate::client::Client;
use crate::error::Result;
use crate::refuse;
use arguments::Arguments;

/// Runs a tool. The reply's receipt must be confirmed once the reply has been passed on.
pub async fn call(client: &Client, menu: Menu, name: &str, given: Map<String, Value>) -> Reply {
    dispatch(client, menu, name, given).await.unwrap_or_else(Reply::error)
}

async fn dispatch(
    client: &Client,
    menu: Menu,
    name: &str,
    given: Map<String, Value>,
) -> Result<Reply> {
    let Some(tool) = menu.tools().find(|tool| tool.name == name) else {
        let names: Vec<_> = menu.tools().map(|tool| tool.name).collect();
        refuse!("There is no tool {name:?} here. The tools are {}.", names.join(", "));
    };
    let arguments = Arguments::check(tool, given)?;
    match tool.name {
        "shell_exec" => exec::exec(client, &arguments).await,
        "shell_send" => terminal::send(client, &arguments).await,
        "shell_send_raw" => terminal::send_raw(client, &arguments).await,
        "session_read" => terminal::read(client, &arguments).await,
        "session_control" => terminal::control(client, &arguments).await,
        "kernel_exec" => kernel::exec(client, &arguments).await,
        "kernel_state" => kernel::state(client, &arguments).await,
        _ => Ok(listing::reply(client).await),
    }
}
