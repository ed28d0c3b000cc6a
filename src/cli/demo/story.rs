//! What the demo shows: three things that a command in a shell cannot do.

use std::time::Duration;

use serde_json::{Value, json};

use super::stage::Stage;
use crate::cli::calling::into_object;
use crate::cli::printing::say;
use crate::error::Result;
use crate::mcp::host::McpClient;
use crate::refuse;

const PROGRAM: &str = "\
def total(prices):
    amount = 0
    for price in prices:
        amount += price
    return amount


print(total([19, 23]))
";

/// Cells that come within 100 ms of each other are taken for a script, and are undone together.
const BETWEEN_CELLS: Duration = Duration::from_millis(300);

pub async fn tell(stage: &Stage) -> Result<()> {
    stage.write("cart.py", PROGRAM)?;
    let server = stage.start_server().await?;
    hold_a_breakpoint(&server).await?;
    let server = survive_a_kill(stage, server).await?;
    undo_a_cell(&server).await
}

async fn hold_a_breakpoint(server: &McpClient) -> Result<()> {
    say("1. A debugger stays at its breakpoint from one call to the next.\n");
    let start = json!({ "command": "python3 -m pdb cart.py", "session_id": "pdb" });
    show(server, "shell_exec", start, "at=cart.py:1").await?;
    show(server, "shell_send", to_pdb("break 4"), "Breakpoint 1").await?;
    show(server, "shell_send", to_pdb("continue"), "amount=0, price=19").await
}

async fn survive_a_kill(stage: &Stage, server: McpClient) -> Result<McpClient> {
    say("2. The server is killed, and a new one goes on from the same breakpoint.\n");
    let killed = server.pid();
    server.kill().await?;
    say(format_args!("Killed the server, pid {killed}, with SIGKILL."));
    let server = stage.start_server().await?;
    say(format_args!("Started another, pid {}.\n", server.pid()));
    show(&server, "session_list", json!({}), "session_id=pdb status=awaiting_input").await?;
    show(&server, "shell_send", to_pdb("continue"), "amount=19, price=23").await?;
    Ok(server)
}

async fn undo_a_cell(server: &McpClient) -> Result<()> {
    say("3. A cell empties a list by mistake, and the kernel takes that back.\n");
    let cell = |code: &str| json!({ "code": code });
    show(server, "kernel_exec", cell("prices = [19, 23]; sum(prices)"), "\n42").await?;
    tokio::time::sleep(BETWEEN_CELLS).await;
    show(server, "kernel_exec", cell("prices.clear(); prices"), "\n[]").await?;
    show(server, "kernel_state", json!({ "action": "undo" }), "Put back: prices").await?;
    show(server, "kernel_exec", cell("prices"), "\n[19, 23]").await
}

fn to_pdb(input: &str) -> Value {
    json!({ "session_id": "pdb", "input": input })
}

/// Prints a call and its reply, and stops the demo unless the reply has `expected` in it.
async fn show(server: &McpClient, tool: &str, arguments: Value, expected: &str) -> Result<()> {
    say(format_args!("→ {tool} {arguments}"));
    let reply = server.call(tool, into_object(arguments)).await?;
    say(format_args!("← {}\n", reply.text.replace('\n', "\n  ")));
    if reply.is_error || !reply.text.contains(expected) {
        refuse!(
            "The demo stopped, because that reply lacks {:?}. It needs a working python3, 3.9 or \
             later; `replhold doctor` checks this machine.",
            expected.trim()
        );
    }
    Ok(())
}
