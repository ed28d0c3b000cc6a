"""Output is what a person would have seen: clean, bounded, and all of it on disk."""

import re
from pathlib import Path

import pytest
from host import WAITING, until


def follow_marker(host, reply, **more):
    call = re.search(r"left out: session_read (.*) …\]", reply.body)[1]
    return host.read(**{k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", call)}, **more)


def memory_kb(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize(
    ("command", "seen"),
    [
        (r"for n in $(seq 1000); do printf '\r\e[1m%d%%\e[m' $n; done; echo", "1000%"),
        (
            r"printf 'a 1\nb 1\n'; for n in 2 3; do printf '\e[2Aa %d\nb %d\n' $n $n; done",
            "a 3\nb 3",
        ),
        (r"printf 'long line\r\e[Kshort\n'", "short"),
        (r"printf 'ab\bc\n\n\n  d'", "ac\n\n\n  d"),
        (r"printf 'a\0b\033]0;x'; echo after", "ab0;xafter"),
        (r"printf 'a\t\t\nb\t\n'", "a\t\t\nb\t"),
        (r"printf '\e(0lqk\e(B ok'", "┌─┐ ok"),
        (r"printf '\e]0;title\a\e]8;;file:///x\e\\link\e]8;;\e\\\n'", "link"),
        (r"printf 'e\314\201 \346'; sleep 0.1; printf '\227\245\n'", "e\u0301 日"),
        ("echo before; clear; echo after", "before\nafter"),
        (r"printf '\e[?1049hlast words'; exit 1", "last words"),
        (r"printf '\e[1;5r'; seq 9", "\n".join("123456789")),
    ],
)
def test_body_is_what_a_person_would_have_seen(host, command, seen):
    host.start(command).expect(seen, status="completed")


@pytest.mark.parametrize("piece", ["ab ", "a日", "field\t", "x", "abcdefg\t"])
def test_wrapped_lines_are_joined_exactly(host, place, piece):
    text = "\n".join("." * offset + piece * 400 + "end" for offset in range(9))
    (place.work / "text").write_text(text)
    host.start("cat text", max_chars=100_000).expect(text)


def test_random_bytes_leave_valid_text_and_a_working_session(host):
    host.repl()
    junk = "import os, random; random.seed(1); _ = os.write(1, random.randbytes(200_000))"
    reply = host.send(junk)
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", reply.text)
    host.raw(keys=["ctrl-u"])
    host.send(r"print('\033c', end='')")
    host.send("6 * 7").expect("42")


def test_long_line_is_cut_between_characters_and_can_be_fetched(host):
    reply = host.start("""python3 -c 'print("日" * 50000 + "本")'""")
    head, _, tail = reply.body.split("\n")
    assert len(reply.body) <= 10_000 and set(head) == {"日"} and tail.endswith("日本")
    assert head + follow_marker(host, reply, max_chars=50_000).body == "日" * 50000 + "本"


def test_marker_names_exactly_the_lines_left_out(host):
    host.repl()
    reply = host.send("print(*range(5000), sep='\\n')", max_chars=1000)
    assert len(reply.body) <= 1000
    head, tail = re.split(r"\n\[….*…\]\n", reply.body)
    middle = follow_marker(host, reply, max_chars=100_000).body
    assert f"{head}\n{middle}\n{tail}" == "\n".join(map(str, range(5000)))


def test_lookups_neither_wait_nor_consume(host, place):
    command = "until [ -e go ]; do sleep 0.01; done; seq 300000; printf unfinished; sleep 600"
    host.start(command, run_in_background=True)
    (place.work / "go").touch()
    until(lambda: host.read(grep="unfinished").body, "the last line is found")
    host.read(grep="^12345[67]$").expect("123456: 123456\n123457: 123457", status="running")
    host.read(from_line=250_000, max_lines=2).expect("250000\n250001", lines=300_001)
    host.read(from_line=-2).expect("300000\nunfinished")
    host.read(grep="7$", from_line=100, max_lines=2).expect("107: 107\n117: 117")
    host.read(from_line=999_999).expect("")
    many = host.read(grep="0$", max_chars=500).expect(matches=30_000, has="matches in lines")
    assert len(many.body) <= 500 and many.body.endswith("300000: 300000")
    assert host.read(timeout_ms=0).body.startswith("1\n2\n")


def test_unfinished_line_is_delivered_once_and_stored_whole(host, place):
    wait = "wait_for() { until [ -e $1 ]; do sleep 0.02; done; }"
    host.start(f"{wait}; wait_for on; printf 'Loading... '; wait_for go; echo done", timeout_ms=0)
    (place.work / "on").touch()
    host.read(wait_for="Loading").expect("Loading... ", status="running")
    (place.work / "go").touch()
    host.read().expect("done")
    host.read(from_line=1).expect("Loading... done")


def test_output_without_a_newline_is_split_from_the_prompt(any_host):
    any_host.repl()
    any_host.send("print('x', end='')").expect("x", prompt=">>> ")


def test_job_never_stalls_with_nobody_reading(host, place):
    host.start("seq 500000; touch fin", run_in_background=True)
    host.kill()
    until((place.work / "fin").exists, "the job finishes", seconds=80)


def test_flood_is_bounded_in_memory_and_on_disk(place):
    place.configure("max_transcript_mb = 1")
    host = place.serve()
    host.repl(session_id="calm")
    host.start("echo first; seq -f %0100.0f 1000000000", timeout_ms=200).expect(status="running")

    def lines():
        return int(host.read(from_line=-1).fields["lines"])

    until(lambda: lines() > 20_000, "the cap is passed", seconds=80)
    holder, so_far = place.meta()["holder_pid"], lines()
    before = memory_kb(holder)
    until(lambda: lines() > so_far + 80_000, "8 MB more", seconds=80)
    assert memory_kb(holder) < before + 1024
    host.send("6 * 7", "calm").expect("42")
    host.control("close").expect(has="were dropped from the transcript")
    assert sum(part.stat().st_size for part in place.run_folder().glob("lines-*")) <= 1 << 20
    host.read(from_line=1, max_lines=1).expect("first")
    host.read(from_line=10_000, max_lines=1).expect(has="were dropped")
    last = host.read(from_line=-2, max_lines=1)
    assert int(last.body) == int(last.fields["lines"]) - 2


def test_terminal_queries_are_answered_once(any_host, place):
    ask = r"printf '\e[6n'; read -sdR at; printf '\e]11;?\a'; read -sd $'\a' colour"
    leftover = "read -t 0.2 -n 1 extra"
    script = f'{ask}; {leftover}; echo "${{at#*[}} ${{colour#*;}} [$extra]" >answers'
    any_host.start(script, run_in_background=True)
    answers = place.work / "answers"
    until(lambda: answers.exists() and answers.read_text(), "they are answered between calls")
    assert answers.read_text() == "1;1 rgb:0000/0000/0000 []\n"
    any_host.read().expect("", status="completed")


def test_editor_comes_back_as_a_screen(any_host, place):
    any_host.repl("vim -u NONE -N -n -i NONE note.txt").expect(screen="true", prompt=None)
    assert any_host.raw("ihello").body.startswith("hello\n~")
    any_host.raw(keys=["escape"])
    any_host.raw(":wq\n").expect(status="completed", exit_code=0, screen=None)
    assert (place.work / "note.txt").read_text() == "hello\n"


def test_pager_asked_for_by_name_works(any_host):
    assert any_host.repl("seq 500 | less").expect(screen="true").body.startswith("1\n2\n")
    assert any_host.raw(keys=["down"]).body.startswith("2\n3\n")
    any_host.raw("q").expect(status="completed")


def test_display_that_paints_the_main_screen_is_a_screen(any_host):
    any_host.repl("top").expect(has="PID", screen="true")
    any_host.raw("q").expect(status="completed")


def test_screen_that_another_process_serves_is_ready(any_host):
    any_host.repl("tmux -S ./socket -f /dev/null new sh").expect(screen="true", sure="false")
    any_host.send("echo $((6 * 7))").expect(has="\n42\n", status=WAITING)
    any_host.send("exit").expect(status="completed")


def test_menu_below_the_cursor_is_shown(host):
    host.start(r"printf 'Pick? \e7\n> one\n  two\e8'; read").expect("> one\n  two", prompt="Pick? ")


def test_screen_can_be_asked_for_and_consumes_nothing(host):
    host.repl()
    host.send("6 * 7")
    host.read(screen=True).expect(">>> 6 * 7\n42\n>>>", screen="true", status=WAITING)


def test_resize_reaches_the_program_and_a_bad_size_is_refused(any_host):
    any_host.repl("bash --norc")
    any_host.send("echo " + "日本語" * 50)
    any_host.control("resize", columns=11, rows=2).expect(status=WAITING)
    any_host.send("stty size").expect("2 11")
    any_host.control("resize", columns=1, rows=1).refused("columns")
    any_host.control("resize", rows=100_000).refused("rows")
    any_host.control("resize").refused("columns")
    any_host.control("resize", columns=200, rows=50)
    any_host.send("stty size").expect("50 200")


@pytest.mark.parametrize("stray", [r"\e(0", r"\e[?7l", r"\e[?1049h"])
def test_mode_left_on_in_a_shell_costs_no_later_output(any_host, stray):
    any_host.repl("bash --norc")
    any_host.send(f"printf '{stray}'").expect(screen=None)
    lines = "\n".join(f"line{n:0200}" for n in range(1, 46))
    any_host.send("seq -f line%0200.0f 45").expect(lines)


def test_lookups_inside_a_line_of_many_segments(place, host):
    host.start("true").expect(status="completed")
    segment = ("é" * (1 << 19)).encode()
    for number in range(10):
        (place.run_folder() / f"lines-{number << 20}-1.txt").write_bytes(segment)
    (place.run_folder() / f"lines-{10 << 20}-1.txt").write_text("needle\nnext\n")
    length = 10 << 19
    host.read(from_line=1, from_char=length - 1).expect("ééneedle\nnext", lines=2)
    host.read(from_line=1, from_char=length + 100).expect("\nnext")
    host.read(grep="needle").expect(has="ééneedle", matches=1)
    host.read(grep="é").expect(matches=1)
    cut = host.read(from_line=1, from_char=length - 999, max_lines=1, max_chars=400)
    shown = cut.body.split("\n")[0]
    assert shown + follow_marker(host, cut).body == "é" * 1000 + "needle"
