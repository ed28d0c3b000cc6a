"""A password in a session's command reaches the program, and nothing that we store or show."""

import json

COMMAND = "PGPASSWORD='hunter2 hunter2' sh -c 'echo ${#PGPASSWORD}; cat' postgres://ann:hunter2@db"


def shown(host, place):
    listings = [place.cli(*words).stdout for words in (["ls"], ["ls", "--json"], ["save", "sh"])]
    return "".join([*listings, host.call("session_list").text, host.read("missing").text])


def test_it_is_masked_before_it_is_stored(host, place):
    host.call("shell_exec", command=COMMAND).expect("15", session_id="sh")
    assert b"hunter2" not in place.stored()
    text = shown(host, place)
    assert "hunter2" not in text and "ann:***@db" in text and "password was masked" in text


def test_one_that_an_earlier_release_stored_is_masked_when_read(host, place):
    host.start("cat", "sh")
    meta = {**place.meta("sh"), "command": COMMAND}
    (place.run_folder("sh") / "meta.json").write_text(json.dumps(meta))
    text = shown(host, place)
    assert "hunter2" not in text and "ann:***@db" in text


def test_a_command_with_no_password_is_stored_as_it_is(host, place):
    command = 'PGPASSWORD="$(echo $HOME)" find /var/lib/mysql -prune -perm 644; cat'
    host.start(command, "sh")
    assert place.meta("sh")["command"] == command
    assert "masked" not in place.cli("save", "sh").stdout
