"""The manual's examples and links. manual.py describes how an example is written."""

import getpass
import os
import re
import shutil
import subprocess
from pathlib import Path

import manual
import pytest
import tomllib
from host import FIXTURES, PROJECT, python

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
# These need not open with an example. Any that they have are still run.
WITHOUT_OPENING = {"architecture", "formats", "releasing"}


def data_libraries(reader, _):
    """`python3` is 3.13 with IPython, pandas and the drivers, in place of a bare 3.11."""
    reader.put_on_path(Path(python("3.13", full=True)).parent)


def postgres(reader, servers):
    """An empty database `shop`, which `psql shop` and `postgres:///shop` reach."""
    reader.place.env.update(PGHOST=servers.arguments("postgres")[1], PGUSER="postgres")
    status, output = reader.shell("dropdb --if-exists --force shop && createdb shop")
    assert status == 0, output


def ssh(reader, _):
    """`ssh build-box` reaches a real sshd through a pipe, and lands in the same home folder."""
    place, keys = reader.place, reader.place.root / "ssh"
    keys.mkdir()
    for name in ["host", "user"]:
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name]
        subprocess.run(keygen, check=True)
    (keys / "known").write_text(f"build-box {(keys / 'host.pub').read_text()}")
    (keys / "sshd_config").write_text(
        f"HostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\n"
        f"SetEnv HOME={place.home} PATH={place.env['PATH']}\n"
        "AuthenticationMethods publickey\nDisableForwarding yes\nPermitUserRC no\nStrictModes no\n"
    )
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    (keys / "config").write_text(
        f"ProxyCommand {sshd} -i -f {keys}/sshd_config -E {keys}/log\n"
        f"User {getpass.getuser()}\nIdentityFile {keys}/user\nUserKnownHostsFile {keys}/known\n"
        "BatchMode yes\nIdentitiesOnly yes\nIdentityAgent none\n"
    )
    if os.geteuid() == 0:
        # The service manager makes this folder, and a root sshd will not run without it.
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
    # ssh finds ~/.ssh/config through the password file, and not through $HOME.
    wrapper = reader.programs / "ssh"
    wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {keys}/config "$@"\n')
    wrapper.chmod(0o755)


NEEDS = {
    "README": [postgres],
    "database-clients": [postgres],
    "remote": [ssh],
}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@each([page for page in PAGES if page.stem not in WITHOUT_OPENING])
def test_page_opens_with_an_example(page):
    assert manual.opens_with_example(page.read_text())


@pytest.mark.linux
@each(PAGES)
def test_examples_show_what_really_happens(page, database_servers, place):
    reader = manual.Reader(place)
    for provide in NEEDS.get(page.stem, []):
        provide(reader, database_servers)
    if (files := FIXTURES / "manual" / page.stem).exists():
        reader.copy_in(files)
    text = page.read_text()
    differences = reader.follow(text)
    if differences and os.environ.get("MANUAL_UPDATE"):
        page.write_text(manual.corrected(text, differences))
    if differences:
        pytest.fail("\n\n".join(f"{page.name}, {found}" for found in differences), pytrace=False)


@pytest.mark.parametrize(
    "page", [*PAGES, PROJECT / "benches/README.md"], ids=lambda page: str(page.relative_to(PROJECT))
)
def test_links_resolve(page):
    assert manual.broken_links(page) == []


@each(PAGES)
def test_no_example_shows_a_path_of_this_checkout(page):
    assert not re.findall(r"\S*/target/test-env\S*", page.read_text()), "write … in its place"


def test_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def sample_settings():
    """The page, and the text of its sample file."""
    page = (PROJECT / "docs/settings.md").read_text()
    return page, manual.FENCE.search(page, page.index("## A sample file"))[2]


def test_doctor_accepts_the_sample_settings(place):
    place.configure(sample_settings()[1])
    place.env["STAGING_URL"] = "postgres://db.example.com/staging"
    assert re.search(r"^ok +settings", place.cli("doctor").stdout, re.M)


@pytest.mark.parametrize("table", ["", "agent", "playbook", "database.shop"])
def test_sample_and_tables_have_every_setting(place, table):
    # The error about an unknown key lists the keys that the binary knows.
    place.configure(f"[{table}]\nunknown = 1" if table else "unknown = 1")
    refusal = place.cli("db", "shop").stderr
    known = set(re.findall(r"`(\w+)`", refusal.partition("expected")[2]))
    assert known, refusal

    page, text = sample_settings()
    sample = tomllib.loads(text)
    if table == "database.shop":
        assert {key for entry in sample["database"].values() for key in entry} == known
    else:
        assert set(sample[table] if table else sample) == known
    described = manual.FENCE.sub("", page)
    assert [key for key in known if not re.search(rf"`\[?{key}[].`]", described)] == []


SAMPLE = """\
```text file=word.txt
six
```

```console
$ cat word.txt
six
$ test -e word.txt
```

```
→ shell_exec {"command":"python3 -q"}
← session_id=python3 status=awaiting_input prompt=">>> "
(the host restarts)
→ shell_send {"session_id":"python3"}
  total = 40
  total + 2
← session_id=python3 status=awaiting_input prompt=">>> "
  42
```
"""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("  42\n", "  43\n"),
        ("  42\n", ""),
        ('prompt=">>> "\n(', 'prompt="... "\n('),
        ("six\n$", "seven\n$"),
    ],
)
def test_runner_rejects_a_wrong_reply_and_can_correct_it(place, right, wrong):
    page = SAMPLE.replace(right, wrong)
    (difference,) = manual.Reader(place).follow(page)
    assert manual.corrected(page, [difference]) == SAMPLE


def test_runner_rejects_a_command_that_fails_silently(place):
    (difference,) = manual.Reader(place).follow("```console\n$ false\n```\n")
    assert difference.real == ["(exit status 1)"]


def test_runner_rejects_a_reply_without_a_call():
    with pytest.raises(ValueError, match="line 2"):
        manual.examples("```\n← session_id=s\n```\n")


@pytest.mark.parametrize(
    ("shown", "real", "agree"),
    [
        (["pid … ended"], ["pid 17 ended"], True),
        (["py  …      idle"], ["py  23799  idle"], True),
        (["pid …"], ["pid 17", "more"], False),
        (["a", "  …", "d"], ["a", "b", "c", "d"], True),
        (["a", "…", "d"], ["a", "b", "c"], False),
        (["a.c"], ["abc"], False),
        (["a", "b"], ["a"], False),
    ],
)
def test_ellipsis_stands_for_part_of_a_line_or_for_whole_lines(shown, real, agree):
    assert manual.matches(shown, real) == agree


@pytest.mark.parametrize(
    ("text", "opens"),
    [
        ("# A\n```console\n$ true\n```\n## B\n", True),
        ("# A\n## B\n```console\n$ true\n```\n", False),
        ("# A\n```sh\ntrue\n```\n", False),
    ],
)
def test_only_a_run_example_before_the_first_section_opens_a_page(text, opens):
    assert manual.opens_with_example(text) == opens


def test_missing_page_and_missing_heading_are_broken_links(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## The `x` flag\n[a](#the-x-flag) [b](a.md#y) [c](b.md) [d](https://x.test)")
    assert manual.broken_links(page) == ["a.md#y", "b.md"]
