//! The tools: their descriptions, arguments and replies, apart from any way of reaching them.

mod arguments;
mod catalog;
mod exec;
mod kernel;
mod library;
pub mod listing;
mod lookup;
mod notices;
mod playbook;
mod reply;
mod sessions;
mod terminal;

use serde_json::{Map, Value};

pub use catalog::{Menu, Tool};
pub use notices::introduce_on_first_use;
pub use playbook::{Editor, Stored};
pub use reply::{Reply, age, megabytes, shorten};
pub use sessions::{close_all, close_id, find};

use crate::agents::Party;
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
    if menu == Menu::Library && name == library::TOOL {
        return library::call(client, given).await;
    }
    let tool = offered(menu, name)?;
    let arguments = Arguments::check(tool, given)?;
    let mut reply = match tool.name {
        "shell_exec" => Box::pin(exec::exec(client, &arguments)).await,
        "shell_send" => terminal::send(client, &arguments).await,
        "shell_send_raw" => terminal::send_raw(client, &arguments).await,
        "session_read" => Box::pin(terminal::read(client, &arguments)).await,
        "session_control" => Box::pin(terminal::control(client, &arguments)).await,
        "kernel_exec" => kernel::exec(client, menu, &arguments).await,
        "kernel_state" => Box::pin(kernel::state(client, &arguments)).await,
        "playbook" => playbook::call(&editor(client, menu)?, &arguments).await,
        _ => Ok(Box::pin(listing::reply(client)).await),
    }?;
    if menu != Menu::Library {
        notices::add(client, tool, &arguments, &mut reply);
    }
    Ok(reply)
}

/// Runs the `playbook` tool in an editor's name.
pub async fn call_playbook(editor: &Editor<'_>, given: Map<String, Value>) -> Result<Reply> {
    playbook::call(editor, &Arguments::check(offered(Menu::All, "playbook")?, given)?).await
}

fn offered(menu: Menu, name: &str) -> Result<&'static Tool> {
    let Some(tool) = menu.tools().find(|tool| tool.name == name) else {
        let names: Vec<_> = menu.tools().map(|tool| tool.name).collect();
        refuse!("There is no tool {name:?} here. The tools are {}.", names.join(", "));
    };
    Ok(tool)
}

fn editor(client: &Client, menu: Menu) -> Result<Editor<'_>> {
    if menu != Menu::Library {
        return Ok(Editor::new(client, Party::current(&client.workspace)?, "agent".to_owned()));
    }
    let party = library::caller(&client.workspace)?;
    let author = format!("kernel:{}", party.kernel);
    Ok(Editor::new(client, party, author))
}
