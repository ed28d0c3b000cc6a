"""Menus and full screens say what is selected."""

import json

import pytest
from host import WAITING, python

ITEMS = "1 Keep 2 Archive 3 Delete"
CURSES = """
import curses
def menu(screen):
    curses.init_pair(1, curses.COLOR_CYAN, curses.COLOR_BLACK)
    at = 0
    while True:
        for row, item in enumerate(['Keep', 'Archive', 'Delete']):
            screen.addstr(row, 0, item, {style} if row == at else 0)
        at += screen.getch() == curses.KEY_DOWN
curses.wrapper(menu)
"""
QUESTION = "import questionary as q; print(q.select('Which', ['Keep', 'Archive']).ask().upper())"


@pytest.mark.parametrize("style", ["curses.A_REVERSE", "curses.color_pair(1)"])
def test_selection_follows_the_keys(any_host, place, style):
    (place.work / "menu.py").write_text(CURSES.format(style=style))
    any_host.repl("python3 menu.py").expect(highlighted="Keep", cursor="3,7", screen="true")
    any_host.raw(keys=["down"]).expect(highlighted="Archive")
    any_host.raw(keys=["down"]).expect(highlighted="Delete")


@pytest.mark.parametrize(
    ("program", "button"), [("dialog", " | < OK >"), ("whiptail", "")], ids=["dialog", "whiptail"]
)
def test_box_is_a_screen_with_real_lines(any_host, program, button):
    any_host.repl("PS1='$ ' bash --norc")
    reply = any_host.send(f"{program} --backtitle Setup --menu Choose 12 30 3 {ITEMS} 2>choice")
    reply.expect(has="└────", screen="true", highlighted=f"1 Keep{button}")
    any_host.raw(keys=["down"]).expect(highlighted=f"2 Archive{button}")
    any_host.raw(keys=["enter"]).expect("", prompt="$ ", screen=None, last_exit=0)
    any_host.send("cat choice").expect("2")


def test_box_that_only_informs_is_output(host):
    host.start("dialog --infobox Finished 5 20").expect(has="Finished", status="completed")


def test_htop_names_its_process_and_none_of_its_bars(host):
    reply = host.repl("sleep 600 & exec htop -p $!")
    assert (
        reply.fields["highlighted"].endswith("sleep 600") and "|" not in reply.fields["highlighted"]
    )


def test_nano_has_a_cursor_and_only_marked_text_is_highlighted(host, place):
    (place.work / "notes").write_text("one\n# two\nthree\n")
    host.repl("nano notes").expect(highlighted=None, cursor="2,1")
    host.raw(keys=["alt-a", "right", "right"]).expect(highlighted="on", cursor="2,3")


@pytest.mark.parametrize("options", ["", "--height 8", "--height 8 --reverse"])
def test_fzf_names_its_choice(host, options):
    host.start(f"printf 'alpha\\nbeta\\n' | fzf {options}", wait_for="2/2")
    host.read().expect(highlighted="alpha")
    host.raw(keys=["down" if "reverse" in options else "up"]).expect(highlighted="beta")
    host.raw(keys=["enter"])
    host.read(grep="^beta$").expect(matches=1)


def test_inline_menu_names_its_choice(any_host):
    any_host.repl(f'{python("3.13", full=True)} -c "{QUESTION}"').expect(highlighted="Keep")
    any_host.raw(keys=["down"]).expect(highlighted="Archive", status=WAITING, screen=None)
    any_host.raw(keys=["enter"])
    any_host.read(grep="^ARCHIVE$").expect(matches=1)


def test_binary_output_leaves_no_line_drawing_behind(host):
    host.repl("bash --norc")
    host.send(r"printf '\e(0'")
    host.send("echo quick").expect("quick")


def test_status_line_below_the_scrolling_rows_is_not_output(host):
    status = r"printf '\e7\e[1;39r\e8\e7\e[40;1Hno target\e8> '"
    host.repl(f"{status}; read line; echo $line; {status}; read").expect("")
    host.send("42").expect("42")


def test_trace_of_any_bytes_is_json(place):
    host = place.serve(REPLHOLD_TRACE="on")
    host.start(r"printf '➜ \177\233'").expect(status="completed")
    lines = (place.run_folder() / "trace.jsonl").read_bytes().splitlines()
    assert "\x7f\x9b" in "".join(json.loads(line).get("bytes", "") for line in lines)


def test_screen_shows_a_block_and_a_cell_as_they_were_written(host):
    host.repl()
    host.send("x = 6\nx * 7")
    host.read(screen=True).expect(">>> x = 6\nx * 7\n42\n>>>")
    host.cell("x = 6\nx * 7").expect("42")
    host.read("python", screen=True).expect(has="x * 7\n42")
