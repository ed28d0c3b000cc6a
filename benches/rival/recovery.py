"""The rival's scripts for suite/recovery. A second life knows no name that the first one chose."""

from __future__ import annotations

from scripts.reading import find, lone_number

from scripts import recovery

from . import tmux
from .tool import Shell, until


def find_session(shell: Shell) -> None:
    """There is only one, which later commands then need not name."""
    shell.run("tmux lsp -aF '#S #{pane_start_command}'", "tmux capturep -p|grep .|tail -1")


def ask(shell: Shell, line: str, prompt: str) -> str:
    return shell.run(tmux.send(line), tmux.wait_for_prompt(prompt), tmux.SHOW_WITHOUT_ECHO)


@recovery.unlock_vault.rival
def _(shell: Shell, code: str) -> None:
    calm = tmux.wait_for_calm()
    shell.run(tmux.start("./vault"), calm, tmux.press(code, "Enter"), calm, tmux.SHOW)


@recovery.read_vault.rival
def _(shell: Shell, name: str) -> str:
    find_session(shell)
    return find(r"^(\w+)$", ask(shell, f"get {name}", "'vault>'"))


@recovery.raise_prices.rival
def _(shell: Shell, rise: str, supplier: str) -> None:
    prompt = tmux.wait_for_prompt("'sqlite>'")
    shell.run(
        tmux.start("sqlite3 prices.db"),
        prompt,
        tmux.send(recovery.price_rise(rise, supplier)),
        prompt,
        'grep -i error<<<"$s"||touch ready',
    )


@recovery.commit_prices.rival
def _(shell: Shell, ticket: str) -> None:
    find_session(shell)
    ask(shell, recovery.approval(ticket), "'sqlite>'")


@recovery.stop_payout.rival
def _(shell: Shell) -> None:
    shell.run(
        tmux.start("python3 -m pdb -c 'b pay' payout.py"),
        tmux.wait_for("Breakpoint 1"),
        tmux.wait_for_prompt("'(Pdb)'"),
        tmux.send("c"),
        tmux.wait_for_prompt("'pay()'*'(Pdb)'"),
        tmux.SHOW_WITHOUT_ECHO,
        "touch paused",
    )


@recovery.finish_payout.rival
def _(shell: Shell, fee: str) -> str:
    find_session(shell)
    return lone_number(ask(shell, f"p gross;; !fee = {fee};; c", "'(Pdb)'"))


@recovery.send_invoices.rival
def _(shell: Shell) -> None:
    shell.run("setsid ./send-invoices &>invoices.log & " + until("grep -sm1 . invoices.log"))


@recovery.find_bounce.rival
def _(shell: Shell) -> str:
    """Guesses that the output went to a file in the folder."""
    search = "grep -rIi bounced --exclude=send-invoices ."
    return find(recovery.BOUNCED, shell.run(until(search)))
