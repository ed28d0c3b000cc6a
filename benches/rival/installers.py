"""The rival's scripts for suite/installers."""

from __future__ import annotations

import re

from scripts.reading import find

from scripts import installers

from . import tmux
from .tool import Shell

ENDED = "'exit '[0-9]*"


def has_ended(screen: str) -> bool:
    return bool(re.search(r"^exit \d+\Z", screen, re.MULTILINE))


def last_question(screen: str) -> str:
    return screen.splitlines()[-1]


def open_program(shell: Shell, command: str, show: str = tmux.SHOW) -> str:
    return shell.run(tmux.start_and_keep(command), tmux.wait_for_calm(), show)


def answer(shell: Shell, line: str, prompt_end: str) -> str:
    wait = tmux.wait_for_prompt(prompt_end, ENDED)
    return shell.run(tmux.send(line), wait, tmux.SHOW_WITHOUT_ECHO)


@installers.setup_wizard.rival
def _(shell: Shell, site: str, port: str, days: str) -> str:
    screen = open_program(shell, "./setup.sh")
    while not has_ended(screen):
        line = installers.wizard_reply(last_question(screen), site, port, days)
        screen = answer(shell, line, "]:")
    return find(r"instance (\d+)", screen)


@installers.careful_upgrade.rival
def _(shell: Shell) -> None:
    word = find(installers.WORD, open_program(shell, "./upgrade.sh"))
    shell.run(tmux.press("-R", "q"), tmux.wait_for_calm(), tmux.SHOW_LAST_LINE)
    screen = shell.run(tmux.send(word), tmux.wait_for_calm(), tmux.SHOW_WITHOUT_ECHO)
    while not has_ended(screen):
        screen = answer(shell, "n" if installers.destroys(last_question(screen)) else "y", "]")


@installers.arrow_menu.rival
def _(shell: Shell, *wanted: str) -> str:
    screen = open_program(shell, "./create-app")
    for done, choice in enumerate(wanted, 1):
        keys = ["Down"] * installers.menu_choices(screen).index(choice)
        new_lines = f'sed 1,{done - 1}d<<<"$s"' if done > 1 else tmux.SHOW
        screen = shell.run(tmux.press(*keys, "Enter"), tmux.wait_for_calm(), new_lines)
    return find(installers.PROJECT, screen)


@installers.checklist.rival
def _(shell: Shell, *toggled: str) -> None:
    """Once it has seen a dialog, it leaves out the frames."""
    words = """tr -cd ' -~\\n'<<<"$s"|tr -s ' '|grep '\\w'"""

    def press(*keys: str) -> str:
        names = ("NPage" if key == "pagedown" else key.title() for key in keys)
        return shell.run(tmux.press(*names), tmux.wait_for_calm(), words)

    screen = open_program(shell, "./modules.sh", f"{tmux.SHOW}|tr -s ' \\n'")
    installers.toggle_modules(screen, toggled, press)


installers.key_passphrase.rival(installers.give_passphrases_as_flags)
installers.partial_commit.rival(installers.stage_a_blob)
installers.tidy_branch.rival(installers.write_the_plan)
