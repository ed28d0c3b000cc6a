"""Pieces of a command that drives tmux. A wait leaves the screen in `$s`, without its empty end."""

from __future__ import annotations

from shlex import quote

SHOW = 'echo "$s"'
SHOW_WITHOUT_ECHO = 'sed 1d<<<"$s"'
SHOW_LAST_LINE = 'tail -1<<<"$s"'


def start(command: str) -> str:
    """The window is so large that lines do not wrap, and a pager shows everything at once."""
    return f"tmux new -d -x200 -y200 {quote(command)}"


def start_and_keep(command: str) -> str:
    """The last output stays on the screen, above the exit code."""
    return start(f"{command};echo exit $?;cat")


def send(line: str) -> str:
    """Clears the screen first, so that no old prompt ends a wait and no old output is paid for."""
    # A final semicolon would end tmux's own command.
    return f"tmux send -R {quote(line + ' ' * line.endswith(';'))} Enter"


def press(*keys: str) -> str:
    return f"tmux send {' '.join(keys)}"


def wait_for(text: str) -> str:
    return _poll(f"$s = *{quote(text)}*")


def wait_for_prompt(*prompts: str) -> str:
    """Each is a pattern of bash's for the screen's end."""
    return _poll("||".join(f"$s = *{prompt}" for prompt in prompts))


def wait_for_calm() -> str:
    """Where nothing tells what will come: until the screen has text, and has stopped changing."""
    return "s=;" + _poll('$s&&$s = "$o"', before="o=$s;", pause=".3")


def _poll(condition: str, before: str = "", pause: str = ".1") -> str:
    """After 200 looks it gives up, shows the screen, and runs none of the later commands."""
    look = f"{before}s=$(tmux capturep -p);[[ {condition} ]]"
    return f"until {look};do ((i++<200))||{{ {SHOW};exit 1;}};sleep {pause};done"
